"""The SQL dialects that a task can be run and graded in."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

from taskmill.engines.results.records import Cell, Row

# A spec that names its dialect. Releases that know only DuckDB refuse it, in every family.
DIALECT_SPEC_VERSION = 3

_PADDED = re.compile(
    r"(\d{4}-\d\d-\d\d) 00:00:00|0(\d)"
)  # a midnight, or a month, day or hour from `strftime`


class SqlDialect(StrEnum):
    """Each value is also sqlglot's name for the dialect."""

    DUCKDB = "duckdb"
    SQLITE = "sqlite"

    @classmethod
    def _missing_(cls, value: object) -> "SqlDialect | None":
        spelt = str(value).strip().lower().replace("sqlite3", "sqlite")
        return next((each for each in cls if each == spelt), None)

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> "SqlDialect":
        """The dialect of the task that has this spec."""
        return cls(spec.get("dialect", cls.DUCKDB))

    @property
    def engine(self) -> str:
        """The name that prompts and messages use."""
        return "SQLite" if self is SQLITE else "DuckDB"

    def marked(self, spec: Mapping[str, Any]) -> dict[str, Any]:
        """A spec that was written for DuckDB, as that of a task in this dialect."""
        return (
            {**spec, "version": DIALECT_SPEC_VERSION, "dialect": self.value} if self is SQLITE else {**spec}
        )

    def comparable(self, rows: Sequence[Row]) -> Sequence[Row]:
        """Rows as they are graded. SQLite gives as text what DuckDB gives as a date or a number.

        So there a date equals its midnight, and the month '03' equals 3, as they do in DuckDB.
        """
        return [tuple(map(_comparable, row)) for row in rows] if self is SQLITE else rows


DUCKDB, SQLITE = SqlDialect.DUCKDB, SqlDialect.SQLITE


def _comparable(cell: Cell) -> Cell:
    found = _PADDED.fullmatch(cell) if isinstance(cell, str) else None
    return found[1] or found[2] if found else cell
