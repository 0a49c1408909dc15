"""Runs shards on a Dask cluster. Each takes its source along and brings its tasks back: no disk is shared."""

import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import distributed
from prefect_dask import DaskTaskRunner
from prefect_dask.task_runners import PrefectDaskFuture

from taskmill.flows.task_retries import retried_task, retry_engine_crash
from taskmill.generators.base import Shard
from taskmill.generators.builder.checkpoints import ShardCheckpoints, code_fingerprint
from taskmill.generators.builder.run_shard import ShardResult, run_shard
from taskmill.schemas.errors import TaskmillError

SHARDS_PER_THREAD = 4  # sent ahead; more would only fill the scheduler's memory
NO_WORKERS_SECONDS = 300  # how long a cluster may have no workers
POLL_SECONDS = 10  # between checks that it has some

_ONE_AT_A_TIME = threading.Lock()  # the shards of one process share their catalogues


@retried_task("shard", task_run_name="{name}")
def remote_shard_task(shard: bytes, name: str, code: str) -> ShardResult:
    """Makes a shard on a Dask worker, whose code must have the fingerprint `code`.

    The shard comes pickled, or Prefect and Dask would each search every table in it.
    """
    return retry_engine_crash(_run_pickled(shard, code))  # apart: the task is sent by value, a lock cannot be


def _run_pickled(shard: bytes, code: str) -> ShardResult:
    work = pickle.loads(shard)
    if code_fingerprint(work.family) != code:
        raise TaskmillError(
            "cluster: a worker runs other code than this build, so its tasks could differ.\n"
            "Install the same taskmill, Python and libraries on every worker, and restart it."
        )
    with _ONE_AT_A_TIME:
        return run_shard(work)


@contextmanager
def cluster_runner(checkpoints: ShardCheckpoints, address: str) -> Iterator[Callable[..., Iterator[int]]]:
    """Connects to a scheduler, and gives a function that makes shards there: see `prefect_flow.RunShards`."""
    warnings.filterwarnings("ignore", "Sending large graph")  # a shard is as large as its source
    try:
        with DaskTaskRunner(address=address) as runner:
            yield partial(_run_shards, checkpoints, runner)
    except distributed.KilledWorker:
        raise _failed(address, "a shard killed several workers, most likely for lack of memory") from None
    except distributed.exceptions.WorkerStartTimeoutError:
        raise _failed(address, f"it has had no workers for {NO_WORKERS_SECONDS} seconds") from None
    except (OSError, distributed.CancelledError):
        raise _failed(address, "no Dask scheduler answers there") from None


def _run_shards(
    checkpoints: ShardCheckpoints, runner: DaskTaskRunner, shards: Sequence[Shard]
) -> Iterator[int]:
    waiting = deque(shards)
    sent: dict[distributed.Future, tuple[Shard, PrefectDaskFuture[ShardResult]]] = {}
    while waiting or sent:
        runner.client.wait_for_workers(1, timeout=NO_WORKERS_SECONDS)
        room = SHARDS_PER_THREAD * sum(runner.client.nthreads().values())
        while waiting and len(sent) < room:
            shard = waiting.popleft()
            code = code_fingerprint(shard.family)
            run = runner.submit(
                remote_shard_task, {"shard": pickle.dumps(shard), "name": shard.name, "code": code}
            )
            sent[run.wrapped_future] = shard, run
        with runner.client.as_current(), suppress(TimeoutError):
            distributed.wait(list(sent), POLL_SECONDS, "FIRST_COMPLETED")
        for future in [future for future in sent if future.done()]:
            shard, run = sent.pop(future)
            result = run.result()
            checkpoints.keep(shard, result)
            yield len(result.accepted)


def _failed(address: str, cause: str) -> TaskmillError:
    return TaskmillError(
        f"cluster.scheduler {address}: {cause}.\nMend that, or remove `cluster`. Finished shards are kept."
    )
