"""Writes names and values into SQL and Python, so that a source's text stays text."""

import json
from collections.abc import Sequence
from datetime import date
from functools import cache

from taskmill.engines.results.records import Row
from taskmill.engines.sql.identifiers import quote_identifier


def sql_name(name: str) -> str:
    """The identifier, in double quotes unless it is plain ASCII and no keyword."""
    plain = name.isascii() and name.isidentifier() and name.lower() not in _keywords()
    return name if plain else quote_identifier(name)


@cache
def _keywords() -> frozenset[str]:
    import duckdb  # ShellOps' and VERA's workers do without it

    with duckdb.connect(config={"threads": 1}) as connection:
        query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
        return frozenset(keyword for (keyword,) in connection.execute(query).fetchall())


def number_text(value: float) -> str:
    """A number as both people and code write it: no exponent, no separators and no idle decimals."""
    return f"{value:.8f}".rstrip("0").removesuffix(".")


def sql_literal(value: object) -> str:
    """A value as a DuckDB constant."""
    match value:
        case None | bool():
            return "NULL" if value is None else str(value).upper()
        case int():
            return str(value)
        case float():
            return number_text(value)
        case date():
            return f"DATE '{value}'"
    return "'" + str(value).replace("'", "''") + "'"


def python_literal(value: object) -> str:
    """A value as a constant in pandas code."""
    if isinstance(value, date):
        return f'pd.Timestamp("{value}")'
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def sql_rows(rows: Sequence[Row]) -> str:
    """A query that returns these rows as constants."""
    values = ", ".join(f"({', '.join(map(sql_literal, row))})" for row in rows)
    return f"SELECT * FROM (VALUES {values})"


def python_rows(rows: Sequence[Row]) -> str:
    """Code that sets `result` to these rows as constants."""
    values = ", ".join(f"[{', '.join(map(python_literal, row))}]" for row in rows)
    return f"result = pd.DataFrame([{values}])"
