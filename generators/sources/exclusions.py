"""Applies a recipe's `exclude`, and notices patterns that match nothing."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

from taskmill.schemas.database import Database, Table
from taskmill.schemas.errors import InputError


class Patterns:
    """Names or globs, matched in any case. Remembers what it was asked and what matched."""

    def __init__(self, key: str, patterns: Iterable[str]) -> None:
        self._key = key
        self._patterns = tuple(patterns)
        self._unmatched = dict.fromkeys(self._patterns)
        self._seen: set[str] = set()

    def match(self, *parts: str) -> bool:
        """Whether the last part matches, alone or after any of the parts before it."""
        names = [".".join(parts[start:]).casefold() for start in range(len(parts))]
        self._seen.update(names)
        found = [pattern for pattern in self._patterns if _matches(names, pattern.casefold())]
        for pattern in found:
            self._unmatched.pop(pattern, None)
        return bool(found)

    def excuse(self, environment: str) -> None:
        """Patterns that name an environment which was not read had no chance to match."""
        for pattern in list(self._unmatched):
            if pattern.casefold().startswith(f"{environment.casefold()}."):
                del self._unmatched[pattern]

    def require_all_matched(self) -> None:
        for pattern in self._unmatched:
            near = get_close_matches(pattern.casefold(), sorted(self._seen), n=1)
            fix = f"Did you mean {near[0]!r}?" if near else "Correct it or remove it."
            raise InputError(f"exclude.{self._key}: {pattern!r} matches nothing in the usable sources. {fix}")


def _matches(names: list[str], pattern: str) -> bool:
    # Only a pattern with a dot meets qualified names, or `user*` would take all of the table `users`.
    tried = names if "." in pattern else names[-1:]
    return any(name == pattern or fnmatchcase(name, pattern) for name in tried)


def without_columns(environment: str, database: Database, excluded: Patterns) -> Database:
    """For a database that was made, not read. Readers drop columns before they look at them."""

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
