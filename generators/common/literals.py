"""Writes names and values into SQL and Python, so that a source's text stays text."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from taskmill.engines.results.records import Row
from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.engines.sql.typed_names import sql_name as sql_name


@dataclass(frozen=True)
class Spelling:
    """How one language's code must spell names. Prompts, notes and documents show them so."""

    table: Callable[[str], str]
    column: Callable[[str], str]  # alone
    qualified: Callable[[str, str], str]  # a table's column


SQL_SPELLING = Spelling(sql_name, sql_name, lambda table, column: f"{sql_name(table)}.{sql_name(column)}")
# Its tables have been renamed to variables. A column that is one word needs no quotes to show its ends.
PANDAS_SPELLING = Spelling(
    str,
    lambda column: column if column.isidentifier() else python_literal(column),
    lambda table, column: f"{table}[{python_literal(column)}]",
)


def number_text(value: float) -> str:
    """A number as both people and code write it: no exponent, no separators and no idle decimals."""
    return f"{value:.8f}".rstrip("0").removesuffix(".")


def sql_literal(value: object, dialect: SqlDialect = DUCKDB) -> str:
    """A value as a constant. SQLite has 1 and 0 for booleans, and text for dates."""
    match value:
        case None:
            return "NULL"
        case bool():
            return str(int(value)) if dialect is SQLITE else str(value).upper()
        case int():
            return str(value)
        case float():
            return number_text(value)
        case date() if dialect is DUCKDB:
            return f"DATE '{value}'"
    return "'" + str(value).replace("'", "''") + "'"


def python_literal(value: object) -> str:
    """A value as a constant in pandas code."""
    if isinstance(value, date):
        return f'pd.Timestamp("{value}")'
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def sql_rows(rows: Sequence[Row], dialect: SqlDialect = DUCKDB) -> str:
    """A query that returns these rows as constants."""
    values = ", ".join(f"({', '.join(sql_literal(cell, dialect) for cell in row)})" for row in rows)
    return f"SELECT * FROM (VALUES {values})"


def python_rows(rows: Sequence[Row]) -> str:
    """Code that sets `result` to these rows as constants."""
    values = ", ".join(f"[{', '.join(map(python_literal, row))}]" for row in rows)
    return f"result = pd.DataFrame([{values}])"
