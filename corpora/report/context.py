"""The data that several sections of the report need: the other versions, the yields and the diff."""

from dataclasses import dataclass
from functools import cached_property

from taskmill.corpora.history.versions_and_diff import (
    Version,
    Yield,
    Yields,
    diff,
    previous,
    versions,
    yields,
)
from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Json


@dataclass
class ReportContext:
    """The version that is reported on. Each fact about it is computed once, when a section asks for it."""

    corpus: Corpus

    @cached_property
    def versions(self) -> list[Version]:
        return versions(self.corpus.location)

    @cached_property
    def yields(self) -> Yields:
        return yields(self.corpus)

    @cached_property
    def diff(self) -> Json | None:
        """The changes since the version before, if there is one and it can be read."""
        try:
            before = previous(self.corpus, self.versions)
            return diff(before, self.corpus) if before else None
        except TaskmillError:
            return None

    @cached_property
    def yield_changes(self) -> dict[tuple[str, str], Json]:
        """The entries of the diff's `yields`, by family and environment."""
        changes = self.diff["yields"] if self.diff else ()
        return {(change["family"], change["environment"]): change for change in changes}


def total_yield(by_environment: Yields, family: str | None = None) -> Yield:
    """The sum over one family's environments, or over every family's."""
    return sum((each for (name, _), each in by_environment.items() if family in (None, name)), Yield())
