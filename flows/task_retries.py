"""Which failures Prefect retries: those of the machine, never bad input or a failed check."""

from collections.abc import Callable, Sequence
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

from taskmill.flows.process_pool import is_transient
from taskmill.generators.builder.run_shard import ShardResult
from taskmill.schemas.errors import EngineError
from taskmill.schemas.rejection import CRASH

RETRY_DELAYS = (1, 5)  # seconds before each further attempt


def retried_task(
    name: str,
    when: Callable[[BaseException], bool] = is_transient,
    delays: Sequence[float] = RETRY_DELAYS,
    **options: Any,
) -> Any:
    """As `@task`, for one that runs again after each of `delays` if `when` accepts its exception.

    Prefect stores no result: checkpoints do that, under a fingerprint of the code and the sources.
    """
    return task(
        name=name,
        retries=len(delays),
        retry_delay_seconds=list(delays),
        retry_condition_fn=lambda _task, _run, state: when(state.result(raise_on_failure=False)),
        cache_policy=NO_CACHE,
        persist_result=False,
        **options,
    )


def retry_engine_crash(result: ShardResult) -> ShardResult:
    """Fails a shard's task if an engine failed on a candidate. On the last attempt, the crash is kept."""
    for rejection in result.rejections:
        in_engine = rejection.gate == CRASH and rejection.reason.startswith(EngineError.__name__)
        if in_engine and task_run.run_count <= len(RETRY_DELAYS):
            raise EngineError(rejection.detail)
    return result
