"""One build's work, as plain methods that the flow calls in turn."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from taskmill.corpora.corpus import load
from taskmill.corpora.release import Released, release
from taskmill.flows.audit import audit
from taskmill.flows.workers import Progress, Workers
from taskmill.generators.generator import Shard
from taskmill.generators.ledger import Ledger
from taskmill.generators.shard import ShardResult
from taskmill.generators.spool import Spool
from taskmill.schemas.errors import TaskmillError

if TYPE_CHECKING:
    from taskmill.corpora.hub import Pushed


class Built(NamedTuple):
    released: Released
    pushed: "Pushed | None"


@dataclass
class Job:
    ledger: Ledger
    spool: Spool
    workers: Workers
    out: Path
    progress: Progress
    _started: dict[tuple[str, str, int], Future[ShardResult]] = field(default_factory=dict)

    def start_round(self) -> None:
        """Sets the workers going, so that they need not wait for Prefect."""
        for shard in self.ledger.round:
            if _key(shard) not in self._started:
                self._started[_key(shard)] = self.workers.submit(self.spool.run, shard)

    def result(self, shard: Shard) -> ShardResult:
        return self.workers.result(self._started.pop(_key(shard)))

    def settle_round(self, results: Iterable[Callable[[], ShardResult]]) -> None:
        self.ledger.settle(self._counted(results))

    def release(self) -> Built:
        self.progress("Writing the version", 0, 0)
        released = release(self.ledger.draft(self.spool.asset), self.out, verify=self._verify)
        publish = self.ledger.recipe.publish
        return Built(released, self._push(released, publish.repo) if publish else None)

    def _push(self, released: Released, repo: str) -> "Pushed":
        from taskmill.corpora.hub import push  # most builds need no Hub client

        self.progress("Pushing", 0, 0)
        try:
            return push(released.folder, repo)
        except TaskmillError as error:
            raise TaskmillError(
                f"{error}\n{released.folder} is built: `taskmill push` tries again."
            ) from None

    def _counted(self, results: Iterable[Callable[[], ShardResult]]) -> Iterator[ShardResult]:
        for result in results:
            self.progress("Making tasks", len(self.ledger.tasks), sum(self.ledger.wanted.values()))
            yield result()

    def _verify(self, folder: Path) -> None:
        if problems := audit(load(folder), self.workers, self.progress, trusted=True):
            raise TaskmillError(f"{problems[0]}\nNothing was released. Problems in all: {len(problems):,}.")
        self.progress("Validating", 0, 0)


def _key(shard: Shard) -> tuple[str, str, int]:
    return shard.family, shard.environment.name, shard.number
