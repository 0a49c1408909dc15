"""One build's work, as plain methods that the flow calls in turn."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from taskmill.corpora.atomic_io import check_writable
from taskmill.corpora.history.parent_version import open_parent
from taskmill.corpora.history.tags import check_tag, set_tag
from taskmill.corpora.read.corpus import load
from taskmill.corpora.release.commit_version import sole_build
from taskmill.corpora.release.release_version import Released, check_splits, release
from taskmill.flows.build_request import BuildRequest
from taskmill.flows.process_pool import Progress, Workers
from taskmill.flows.verify_parallel import audit
from taskmill.generators.base import Shard
from taskmill.generators.builder.checkpoints import open_checkpoints
from taskmill.generators.builder.task_selection import TaskSelector
from taskmill.generators.sources import read_sources
from taskmill.schemas.errors import TaskmillError

if TYPE_CHECKING:
    from taskmill.corpora.hub.push_pull import Pushed

HOLDS_SHOWN = 3


class Built(NamedTuple):
    released: Released
    pushed: "Pushed | None"
    used_up: bool  # there was nothing to add, so `released` is the parent
    shards_made: int
    shards_resumed: int


@dataclass
class BuildRun:
    request: BuildRequest
    selector: TaskSelector
    workers: Workers
    progress: Progress
    _waiting: list[Shard] | None = None
    _started: dict[str, Future[None]] = field(default_factory=dict)
    _unsettled: int = 0  # tasks of this round's finished shards
    _made: int = 0
    _resumed: int = 0

    def start_round(self) -> list[Shard]:
        """The round's shards that no earlier build finished. Our own workers need not wait for Prefect."""
        if self._waiting is None:
            checkpoints = self.selector.checkpoints
            self._waiting = [shard for shard in self.selector.round if not checkpoints.has(shard)]
            self._made += len(self._waiting)
            self._resumed += len(self.selector.round) - len(self._waiting)
            if not self.request.recipe.cluster:
                self._started = {
                    shard.name: self.workers.submit(checkpoints.run, shard) for shard in self._waiting
                }
        return self._waiting

    def wait_for(self, name: str) -> None:
        self.workers.result(self._started.pop(name))

    def report_progress(self) -> None:
        wanted = sum(self.selector.wanted.values())
        self.progress("Making tasks", min(self.selector.kept + self._unsettled, wanted), wanted)

    def note_finished(self, shard: Shard) -> None:
        self._unsettled += len(self.selector.checkpoints.result(shard).accepted)
        self.report_progress()

    def settle_round(self) -> None:
        self.selector.settle()
        self._waiting, self._unsettled = None, 0

    def release(self) -> Released:
        self.progress("Writing the version", 0, 0)
        request = self.request
        released = release(
            self.selector.draft(),
            request.out,
            verify=self._verify,
            accept=request.accept,
            start=self.workers.start,
        )
        if not released.holds:  # a held version's shards stay, so that accepting it makes none again
            if request.tag:
                set_tag(request.out, request.tag, released.version)
            self.selector.checkpoints.clear()
        return released

    def finish(self, released: Released) -> Built:
        if holds := released.holds:
            more = f" And {len(holds) - HOLDS_SHOWN} more." if holds[HOLDS_SHOWN:] else ""
            causes = " ".join(" ".join(hold.sentence.split()) for hold in holds[:HOLDS_SHOWN])
            raise TaskmillError(
                f"{released.version} is held: LATEST has not moved, and nothing was pushed. {causes}{more}\n"
                f"See `taskmill report {released.folder}`. Mend the cause, or build again with --accept."
            )
        publish = self.request.recipe.publish
        pushed = self._push(released, publish.repo) if publish else None
        parent = self.selector.parent
        used_up = parent is not None and parent.version == released.version
        return Built(released, pushed, used_up, self._made, self._resumed)

    def __getstate__(self) -> None:
        """Prefect sends a cluster the flow with all that it refers to. Shards have no use for the job."""

    def _push(self, released: Released, repo: str) -> "Pushed":
        from taskmill.corpora.hub.push_pull import push  # most builds need no Hub client

        self.progress("Pushing", 0, 0)
        try:
            return push(released.folder, repo)
        except TaskmillError as error:
            raise TaskmillError(
                f"{error}\n{released.folder} is built: `taskmill push` tries again."
            ) from None

    def _verify(self, folder: Path) -> None:
        if problems := audit(load(folder), self.workers, self.progress, trusted=True, inherited=False):
            raise TaskmillError(f"{problems[0]}\nNothing was released. Problems in all: {len(problems):,}.")
        self.progress("Validating", 0, 0)


@contextmanager
def open_build_run(request: BuildRequest, workers: Workers, progress: Progress) -> Iterator[BuildRun]:
    """Whatever can be refused before any work is refused here. The job has the output folder to itself."""
    recipe = request.recipe
    check_writable(request.out)
    if request.tag is not None:
        check_tag(request.tag)
    if recipe.publish:
        from taskmill.corpora.hub.push_pull import check_repo, require_token

        check_repo(recipe.publish.repo)
        require_token()
    progress("Reading sources", 0, 0)
    sources = read_sources(recipe, request.base)
    if not request.extend:  # before the folder is made
        check_splits(recipe, sources)
    with sole_build(request.out):
        parent = open_parent(request.out) if request.extend else None
        check_splits(recipe, sources, parent.manifest.splits if parent else None)
        checkpoints = open_checkpoints(request.out, recipe)
        job = BuildRun(request, TaskSelector(recipe, sources, checkpoints, parent), workers, progress)
        job.start_round()
        job.report_progress()
        try:
            yield job
        except BaseException:
            workers.kill()  # before the next build can have the folder
            raise
