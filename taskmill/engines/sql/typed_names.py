"""Spells a table's or column's name as a query must, in one way that both DuckDB and SQLite read."""

import sqlite3
from contextlib import closing
from functools import cache, lru_cache

from taskmill.engines.sql.identifiers import quote_identifier


@lru_cache(maxsize=8_192)
def sql_name(name: str) -> str:
    """The identifier, in double quotes unless it is plain ASCII and a keyword of neither engine."""
    plain = name.isascii() and name.isidentifier() and name.lower() not in _duckdb_keywords()
    return name if plain and _sqlite_reads_bare(name) else quote_identifier(name)


@cache
def _duckdb_keywords() -> frozenset[str]:
    import duckdb  # ShellOps' and VERA's workers do without it

    with duckdb.connect(config={"threads": 1}) as connection:
        query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
        return frozenset(keyword for (keyword,) in connection.execute(query).fetchall())


def _sqlite_reads_bare(word: str) -> bool:
    """SQLite lists no keywords, and takes most of them as names, so it is asked."""
    query = f'WITH "{word}"("{word}") AS (SELECT 7) SELECT {word}, {word}.{word} FROM {word}'
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            return connection.execute(query).fetchall() == [(7, 7)]
        except sqlite3.OperationalError:
            return False
