"""Matches a recipe's patterns to environments and columns, and notices those that match nothing."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

from taskmill.schemas.database import ColumnPath, Database, Table
from taskmill.schemas.errors import InputError


class NamePatterns:
    """The names or globs under one key of a recipe, matched in any case. Tracks those that never match."""

    def __init__(self, key: str, patterns: Iterable[str]) -> None:
        self._key = key
        self._patterns = tuple(patterns)
        self._unmatched = dict.fromkeys(self._patterns)
        self._seen: set[str] = set()

    def match(self, *parts: str) -> bool:
        """Whether a name matches. ("crm", "users", "ssn") matches ssn, users.ssn or crm.users.ssn."""
        names = [".".join(parts[start:]).casefold() for start in range(len(parts))]
        self._seen.update(names)
        found = [pattern for pattern in self._patterns if _matches(names, pattern.casefold())]
        for pattern in found:
            self._unmatched.pop(pattern, None)
        return bool(found)

    def match_column(self, environment: str, paths: Iterable[ColumnPath]) -> bool:
        """Whether any of the paths to one column matches."""
        return sum(self.match(environment, *path) for path in paths) > 0  # each pattern that fits is marked

    def ignore_environment(self, environment: str) -> None:
        """Stops requiring a match of the patterns for an environment that was not read."""
        for pattern in list(self._unmatched):
            if pattern.casefold().startswith(f"{environment.casefold()}."):
                del self._unmatched[pattern]

    def require_all_matched(self) -> None:
        """Raises for a pattern that matched nothing: it may be a mistyped private column."""
        for pattern in self._unmatched:
            near = get_close_matches(pattern.casefold(), sorted(self._seen), n=1)
            fix = f"Did you mean {near[0]!r}?" if near else "Correct it or remove it."
            raise InputError(f"{self._key}: {pattern!r} matches nothing in the usable sources. {fix}")


def _matches(names: list[str], pattern: str) -> bool:
    # Only a pattern with a dot meets qualified names, or `user*` would take all of the table `users`.
    tried = names if "." in pattern else names[-1:]
    return any(name == pattern or fnmatchcase(name, pattern) for name in tried)


def without_columns(environment: str, database: Database, excluded: NamePatterns) -> Database:
    """A built-in world without its excluded columns, and without the keys that used them.

    A user's source needs none of this: its columns are dropped while it is read.
    """

    def narrowed(table: Table) -> Table:
        columns = tuple(c for c in table.columns if not excluded.match(environment, table.name, c.name))
        names = [column.name for column in columns]
        key = table.primary_key if set(table.primary_key) <= set(names) else ()
        return replace(table, columns=columns, data=table.data.select(names), primary_key=key)

    tables = tuple(table for table in map(narrowed, database.tables) if table.columns)
    kept = {(table.name, column.name) for table in tables for column in table.columns}
    links = tuple(
        link
        for link in database.foreign_keys
        if all((link.table, name) in kept for name in link.columns)
        and all((link.parent, name) in kept for name in link.parent_columns)
    )
    return Database(tables, links)
