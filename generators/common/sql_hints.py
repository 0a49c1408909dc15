"""What a prompt and a reference must say or do so that an agent can type a query in its task's dialect."""

from collections.abc import Iterable

from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.engines.sql.typed_names import sql_name
from taskmill.generators.base import Shard

_SQLITE_FACTS = " Dates are ISO text, booleans are 1 and 0, and dividing integers drops the remainder."


def dialect_of(shard: Shard) -> SqlDialect:
    """The dialect that the recipe asks of the shard's family. A family with no such key has DuckDB's."""
    return getattr(shard.options, "dialect", DUCKDB)


def engine_facts(dialect: SqlDialect) -> str:
    """A sentence, with its leading space, on what in this engine gives a wrong result and no error."""
    return _SQLITE_FACTS if dialect is SQLITE else ""


def quoting_hint(tables: Iterable[str]) -> str:
    """A sentence, with its leading space, for a prompt that lists no tables, if any of them needs quotes."""
    quoted = sorted(sql_name(table) for table in tables if sql_name(table) != table)
    return f" Some names must be typed whole in double quotes, as {quoted[0]} is." if quoted else ""


def list_tables_sql(dialect: SqlDialect, tables: Iterable[str]) -> str:
    """A query for the tables' names as they can be typed, in one row, since a reply shows only so many."""
    name = "name" if dialect is SQLITE else "table_name"
    shown = quoted_in_sql(name) if quoting_hint(tables) else name
    if dialect is SQLITE:
        return f"SELECT group_concat({shown}, ', ') AS tables FROM sqlite_master"
    return f"SELECT string_agg({shown}, ', ' ORDER BY table_name) AS tables FROM information_schema.tables"


def quoted_in_sql(column: str) -> str:
    """An expression that puts the name which a catalogue's column holds in double quotes."""
    return f"""'"' || replace({column}, '"', '""') || '"'"""


def in_dialect(program: str, dialect: SqlDialect) -> str:
    """A candidate's `program`, by which duplicates are known. The same text on another engine is none."""
    return program if dialect is DUCKDB else f"-- {dialect.engine}\n{program}"
