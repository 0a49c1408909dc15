"""What the report's sections share."""

from dataclasses import dataclass
from functools import cached_property

from taskmill.corpora import history
from taskmill.corpora.corpus import Corpus
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Json


@dataclass
class Subject:
    """A version, among the others in its folder or repository."""

    corpus: Corpus

    @cached_property
    def versions(self) -> list[history.Version]:
        return history.versions(self.corpus.location)

    @cached_property
    def yields(self) -> history.Yields:
        return history.yields(self.corpus)

    @cached_property
    def diff(self) -> Json | None:
        """From the version before, if there is one and it can be read."""
        try:
            before = history.previous(self.corpus, self.versions)
            return history.diff(before, self.corpus) if before else None
        except TaskmillError:
            return None

    def change(self, family: str, environment: str) -> Json | None:
        return self._changes.get((family, environment))

    @cached_property
    def _changes(self) -> dict[tuple[str, str], Json]:
        changes = self.diff["yields"] if self.diff else ()
        return {(change["family"], change["environment"]): change for change in changes}


def total(yields: history.Yields, family: str | None = None) -> history.Yield:
    return sum((own for (name, _), own in yields.items() if family in (None, name)), history.Yield())
