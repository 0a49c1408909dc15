"""The build flow and its Prefect tasks: read the sources, make shards, release, verify, validate and push."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from prefect import flow
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from taskmill.corpora.history.parent_version import open_parent
from taskmill.corpora.history.tags import set_tag
from taskmill.corpora.read.corpus import load
from taskmill.corpora.release.assign_splits import assign_splits
from taskmill.corpora.release.commit_version import Released, build_lock
from taskmill.corpora.release.release_version import VersionContents, release
from taskmill.flows.build_request import BuildRequest
from taskmill.flows.prefect_artifacts import publish_artifacts
from taskmill.flows.process_pool import Progress, Workers, is_io_fault
from taskmill.flows.task_retries import retried_task, retry_engine_crash
from taskmill.flows.verify_parallel import verify_corpus
from taskmill.generators.base import Shard
from taskmill.generators.builder.checkpoints import (
    ShardCheckpoints,
    drop_exposed_checkpoints,
    open_checkpoints,
)
from taskmill.generators.builder.default_tasks import with_default_tasks
from taskmill.generators.builder.task_mix import TaskMix
from taskmill.generators.builder.task_selection import TaskSelector
from taskmill.generators.sources import read_sources
from taskmill.generators.sources.privacy.check import (
    changed_key_warnings,
    check_personal_data,
    is_guarded,
    require_no_personal_data,
)
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.source import Sources

if TYPE_CHECKING:
    from taskmill.corpora.hub.push_pull import Pushed

HOLDS_SHOWN = 3
PUSH_DELAYS = (10, 60)  # seconds; these come on top of the Hub client's short retries of each request

# Makes and checkpoints shards. As each one finishes, it yields how many tasks that one accepted.
RunShards = Callable[[Sequence[Shard]], Iterator[int]]


class BuildResult(NamedTuple):
    """What a build released and pushed, and how many of its shards came from checkpoints."""

    released: Released
    pushed: "Pushed | None"
    used_up: bool  # there was nothing to add, so `released` is the parent
    shards_made: int
    shards_resumed: int
    notes: Sequence[tuple[str, str]]  # on environments, each after its name


def run_flow(request: BuildRequest, workers: Workers, validator: Workers, progress: Progress) -> BuildResult:
    """Runs a build as a new run of the flow `build`."""
    run, recipe = _LocalCall(run_build, request, workers, validator, progress), request.recipe

    @flow(name="build", persist_result=False)
    def build_flow(recipe: str, seed: int, wanted: dict[str, int]) -> BuildResult:
        return run()

    return build_flow(recipe.name, recipe.seed, with_default_tasks(recipe).counts)


class _LocalCall(partial[BuildResult]):
    """A `partial` that is pickled as an empty object: Prefect sends a cluster the flow with its closure."""

    def __reduce__(self) -> tuple[Any, ...]:
        return object, ()


def run_build(request: BuildRequest, workers: Workers, validator: Workers, progress: Progress) -> BuildResult:
    """The body of the flow, whether a command or a schedule started it. Raises if the version is held."""
    recipe, out = request.recipe, request.out
    for family in recipe.counts:
        TaskMix(family, recipe.tasks[family])  # refuses an unknown level or kind before anything is read
    progress("Reading sources", 0, 0)
    sources = read_task(quote(request))  # Prefect would search every table of an argument that is not quoted
    if out.is_dir():  # before the scan, which may hold the build
        with build_lock(out):
            drop_exposed_checkpoints(out, recipe, sources)
    notes = [(source.name, f"Warning: {text}") for source in sources.usable for text in source.warnings]
    notes += scan_task(quote(request), quote(sources))
    if not request.extend:
        assign_splits(recipe, sources)  # refuses impossible splits before the folder is made
    with build_lock(out):
        drop_exposed_checkpoints(out, recipe, sources)
        parent = open_parent(out) if request.extend else None
        notes += changed_key_warnings(parent, sources)
        selector = TaskSelector(recipe, sources, open_checkpoints(out, recipe), parent)
        with _shard_runner(selector, workers) as run_shards:
            made, resumed = _make_tasks(selector, run_shards, progress)
        released = release_task(quote(selector.contents()), quote(request), workers, validator, progress)
        if not released.holds:  # a held version's checkpoints stay, so that accepting it makes no shard again
            if request.tag:
                set_tag(out, request.tag, released.version)
            selector.checkpoints.clear()
    publish_artifacts(released)
    _require_not_held(released)
    pushed = push_task(released.folder, recipe.publish.repo, progress) if recipe.publish else None
    used_up = parent is not None and parent.version == released.version
    return BuildResult(released, pushed, used_up, made, resumed, [*selector.notes, *notes])


@retried_task("read sources")
def read_task(request: BuildRequest) -> Sources:
    return read_sources(request.recipe, request.base)


@retried_task("scan for personal data")
def scan_task(request: BuildRequest, sources: Sources) -> list[tuple[str, str]]:
    return check_personal_data(request.recipe, request.base, sources)


@retried_task("shard", task_run_name="{shard.name}")
def shard_task(shard: Shard, checkpoints: ShardCheckpoints, workers: Workers) -> int:
    """Has a worker process make and checkpoint a shard, and gives how many tasks it accepted."""
    workers.result(workers.submit(checkpoints.run, shard))
    return len(retry_engine_crash(checkpoints.result(shard)).accepted)


@retried_task("release", when=is_io_fault)  # the tasks within it retry their own failures
def release_task(
    contents: VersionContents, request: BuildRequest, workers: Workers, validator: Workers, progress: Progress
) -> Released:
    """Writes the version, and makes it the latest once the tasks `verify` and `validate` have passed."""

    def verify(folder: Path) -> None:
        if is_guarded(request.recipe):
            require_no_personal_data(load(folder), contents.parent, contents.sources)
        verify_task(folder, workers, progress)

    progress("Writing the version", 0, 0)
    return release(
        contents,
        request.out,
        verify=verify,
        start=lambda check: validate_task.submit(quote(check), validator).result,
        accept=request.accept,
    )


@retried_task("validate")
def validate_task(check: Callable[[], Any], validator: Workers) -> Any:
    """Has Great Expectations' process evaluate a check, and gives its results."""
    return validator.result(validator.submit(check))


@retried_task("verify")
def verify_task(folder: Path, workers: Workers, progress: Progress) -> None:
    """Checks a staged version's files, and replays its new tasks in the worker processes."""
    if problems := verify_corpus(load(folder), workers, progress, trusted=True, inherited=False):
        raise TaskmillError(f"{problems[0]}\nNothing was released. Problems in all: {len(problems):,}.")
    progress("Validating", 0, 0)


def _hub_may_recover(error: BaseException) -> bool:
    from taskmill.corpora.hub.retries import RetryableHubError

    return isinstance(error.__cause__, RetryableHubError)


@retried_task("push", when=_hub_may_recover, delays=PUSH_DELAYS)
def push_task(folder: Path, repo: str, progress: Progress) -> "Pushed":
    from taskmill.corpora.hub.push_pull import push  # most builds need no Hub client

    progress("Pushing", 0, 0)
    try:
        return push(folder, repo)
    except TaskmillError as error:
        raise TaskmillError(f"{error}\n{folder} is built: `taskmill push` tries again.") from error


def _make_tasks(selector: TaskSelector, run_shards: RunShards, progress: Progress) -> tuple[int, int]:
    """Runs rounds of shards until the selector asks for no more. Gives how many were made, and resumed."""
    made = resumed = 0
    wanted = sum(selector.wanted.values())
    while selector.round:
        missing = [shard for shard in selector.round if not selector.checkpoints.has(shard)]
        made += len(missing)
        resumed += len(selector.round) - len(missing)
        done = selector.kept
        progress("Making tasks", done, wanted)
        for accepted in run_shards(missing):
            done += accepted
            progress("Making tasks", min(done, wanted), wanted)
        selector.settle()
    return made, resumed


@contextmanager
def _local_runner(checkpoints: ShardCheckpoints, workers: Workers) -> Iterator[RunShards]:
    def run_shards(shards: Sequence[Shard]) -> Iterator[int]:
        shared = {"checkpoints": checkpoints, "workers": workers}
        runs = [threads.submit(shard_task, shared | {"shard": quote(shard)}) for shard in shards]
        return (run.result() for run in runs)

    # One task more than there are workers, so that a worker that finishes finds its next shard waiting.
    with ThreadPoolTaskRunner[int](workers.count + 1) as threads:
        try:
            yield run_shards
        except BaseException:
            workers.kill()  # Prefect waits for its tasks, and they for the workers
            raise


def _shard_runner(selector: TaskSelector, workers: Workers) -> AbstractContextManager[RunShards]:
    """Runs shards on the recipe's cluster if it names one, and otherwise in `workers`."""
    if not (cluster := selector.recipe.cluster):
        return _local_runner(selector.checkpoints, workers)
    if not find_spec("prefect_dask"):
        raise InputError("cluster: prefect-dask is not installed. Install taskmill with its `dask` extra.")
    from taskmill.flows.dask_runner import cluster_runner

    return cluster_runner(selector.checkpoints, cluster.scheduler)


def _require_not_held(released: Released) -> None:
    if holds := released.holds:
        more = f" And {len(holds) - HOLDS_SHOWN} more." if holds[HOLDS_SHOWN:] else ""
        causes = " ".join(" ".join(hold.sentence.split()) for hold in holds[:HOLDS_SHOWN])
        raise TaskmillError(
            f"{released.version} is held: LATEST has not moved, and nothing was pushed. {causes}{more}\n"
            f"See `taskmill report {released.folder}`. Mend the cause, or build again with --accept."
        )
