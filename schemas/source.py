"""What reading a recipe's sources gives."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Source:
    """One input, read. Nothing in it holds a local path, so it can go into a manifest or to a worker."""

    name: str
    kind: str  # "database" or "table"; a built-in world is a database
    file: str  # the file's or folder's own name, or "built-in"
    sha256: str
    content: Any = field(repr=False)  # a Database, for both of those kinds
    licence: str | None = None
    decisions: tuple[str, ...] = ()  # every change made while reading, a sentence each
    encoding: str | None = None  # of its text files; several, for a folder, are joined by commas


@dataclass(frozen=True)
class SkippedSource:
    name: str
    file: str
    reason: str


@dataclass(frozen=True)
class Sources:
    usable: tuple[Source, ...]  # sorted by name
    skipped: tuple[SkippedSource, ...] = ()
    kin: tuple[tuple[str, ...], ...] = ()  # groups of names that hold the same data, and so share a split
    listed: frozenset[str] = frozenset()  # the keys under the recipe's `sources` that have entries
    excluded: frozenset[str] = frozenset()  # the families' built-in environments that the recipe rules out

    def of_kind(self, kind: str) -> list[Source]:
        return [source for source in self.usable if source.kind == kind]
