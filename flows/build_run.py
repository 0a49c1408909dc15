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
from taskmill.flows.build_request import Order
from taskmill.flows.process_pool import Progress, Workers
from taskmill.flows.verify_parallel import audit
from taskmill.generators.base import Shard
from taskmill.generators.builder.checkpoints import open_spool
from taskmill.generators.builder.task_selection import Ledger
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
class Job:
    order: Order
    ledger: Ledger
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
            spool = self.ledger.spool
            self._waiting = [shard for shard in self.ledger.round if not spool.has(shard)]
            self._made += len(self._waiting)
            self._resumed += len(self.ledger.round) - len(self._waiting)
            if not self.order.recipe.cluster:
                self._started = {shard.name: self.workers.submit(spool.run, shard) for shard in self._waiting}
        return self._waiting

    def wait_for(self, name: str) -> None:
        self.workers.result(self._started.pop(name))

    def report_progress(self) -> None:
        wanted = sum(self.ledger.wanted.values())
        self.progress("Making tasks", min(self.ledger.kept + self._unsettled, wanted), wanted)

    def note_finished(self, shard: Shard) -> None:
        self._unsettled += len(self.ledger.spool.result(shard).accepted)
        self.report_progress()

    def settle_round(self) -> None:
        self.ledger.settle()
        self._waiting, self._unsettled = None, 0

    def release(self) -> Released:
        self.progress("Writing the version", 0, 0)
        order = self.order
        released = release(
            self.ledger.draft(), order.out, verify=self._verify, accept=order.accept, start=self.workers.start
        )
        if not released.holds:  # a held version's shards stay, so that accepting it makes none again
            if order.tag:
                set_tag(order.out, order.tag, released.version)
            self.ledger.spool.clear()
        return released

    def finish(self, released: Released) -> Built:
        if holds := released.holds:
            more = f" And {len(holds) - HOLDS_SHOWN} more." if holds[HOLDS_SHOWN:] else ""
            causes = " ".join(" ".join(hold.sentence.split()) for hold in holds[:HOLDS_SHOWN])
            raise TaskmillError(
                f"{released.version} is held: LATEST has not moved, and nothing was pushed. {causes}{more}\n"
                f"See `taskmill report {released.folder}`. Mend the cause, or build again with --accept."
            )
        publish = self.order.recipe.publish
        pushed = self._push(released, publish.repo) if publish else None
        parent = self.ledger.parent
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
def open_job(order: Order, workers: Workers, progress: Progress) -> Iterator[Job]:
    """Whatever can be refused before any work is refused here. The job has the output folder to itself."""
    recipe = order.recipe
    check_writable(order.out)
    if order.tag is not None:
        check_tag(order.tag)
    if recipe.publish:
        from taskmill.corpora.hub.push_pull import check_repo, require_token

        check_repo(recipe.publish.repo)
        require_token()
    progress("Reading sources", 0, 0)
    sources = read_sources(recipe, order.base)
    if not order.extend:  # before the folder is made
        check_splits(recipe, sources)
    with sole_build(order.out):
        parent = open_parent(order.out) if order.extend else None
        check_splits(recipe, sources, parent.manifest.splits if parent else None)
        spool = open_spool(order.out, recipe.exclude.columns)
        job = Job(order, Ledger(recipe, sources, spool, parent), workers, progress)
        job.start_round()
        job.report_progress()
        try:
            yield job
        except BaseException:
            workers.kill()  # before the next build can have the folder
            raise
