"""What the report's sections share."""

from dataclasses import dataclass
from functools import cached_property

from taskmill.corpora.history import versions_and_diff
from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Json


@dataclass
class Subject:
    """A version, among the others in its folder or repository."""

    corpus: Corpus

    @cached_property
    def versions(self) -> list[versions_and_diff.Version]:
        return versions_and_diff.versions(self.corpus.location)

    @cached_property
    def yields(self) -> versions_and_diff.Yields:
        return versions_and_diff.yields(self.corpus)

    @cached_property
    def diff(self) -> Json | None:
        """From the version before, if there is one and it can be read."""
        try:
            before = versions_and_diff.previous(self.corpus, self.versions)
            return versions_and_diff.diff(before, self.corpus) if before else None
        except TaskmillError:
            return None

    def change(self, family: str, environment: str) -> Json | None:
        return self._changes.get((family, environment))

    @cached_property
    def _changes(self) -> dict[tuple[str, str], Json]:
        changes = self.diff["yields"] if self.diff else ()
        return {(change["family"], change["environment"]): change for change in changes}


def total(yields: versions_and_diff.Yields, family: str | None = None) -> versions_and_diff.Yield:
    return sum(
        (own for (name, _), own in yields.items() if family in (None, name)), versions_and_diff.Yield()
    )
