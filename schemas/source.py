"""The records that reading a recipe's sources gives: each usable source, and each skipped one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from taskmill.schemas.database import Database, names_of
from taskmill.schemas.manifest import ColumnRecord


@dataclass(frozen=True)
class Commit:
    """One commit of a repository's history, without its author."""

    message: str
    # By the path of each source file that it changed: the lines of each hunk, as in a unified diff.
    hunks: Mapping[str, tuple[tuple[str, ...], ...]]


@dataclass(frozen=True)
class RepositoryDetails:
    """What tasks on a whole repository need besides its files."""

    test: str | None  # this and `requirements` are as in the recipe
    requirements: tuple[str, ...] | None
    commits: tuple[Commit, ...] = field(repr=False)  # those that changed both code and tests, newest first
    whole: bool  # no file was left out for want of room


@dataclass(frozen=True)
class Source:
    """One input, read. Nothing in it holds a local path, so it can go into a manifest or to a worker."""

    name: str
    kind: str  # database (a built-in world too), table, text2sql, search, repo or trajectory
    file: str  # the file's or folder's own name, or "built-in"
    sha256: str  # changes with the bytes, and with an encoding that the recipe gives
    content: Any = field(repr=False)  # a Database, source questions, a Workspace, or a Trajectory or Reject
    licence: str | None = None
    decisions: tuple[str, ...] = ()  # every change made while reading, a sentence each
    encoding: str | None = None  # of its text files; several, for a folder, are joined by commas
    repository: RepositoryDetails | None = None
    warnings: tuple[str, ...] = ()  # the decisions that a user should see without asking
    pseudonymised: tuple[str, ...] = ()  # the columns and JSON fields that hold stand-ins, as table.column
    key_fingerprint: str | None = None  # tells whether two builds made the same stand-ins

    @property
    def columns(self) -> list[ColumnRecord]:
        return [
            ColumnRecord(
                table=table.name,
                name=column.name,
                type=column.type,
                role=column.role.value,
                reason=column.reason,
                description=column.description,
                paths=tuple(names_of(table, column)),
            )
            for table in (self.content.tables if isinstance(self.content, Database) else ())
            for column in table.columns
        ]


@dataclass(frozen=True)
class SkippedSource:
    """An input that could not be used. `reason` is a clause with the cause and the fix."""

    name: str
    file: str
    reason: str


@dataclass(frozen=True)
class Sources:
    """Everything that was read for one recipe."""

    usable: tuple[Source, ...]  # sorted by name
    skipped: tuple[SkippedSource, ...] = ()
    duplicates: tuple[
        tuple[str, ...], ...
    ] = ()  # groups of names that hold the same data, and so share a split
    listed: frozenset[str] = frozenset()  # the keys under the recipe's `sources` that have entries
    excluded: frozenset[str] = frozenset()  # the families' built-in environments that the recipe rules out

    def of_kind(self, kind: str) -> list[Source]:
        return [source for source in self.usable if source.kind == kind]
