"""Writes the tool calls of a reference solution, each from what an agent knows by then."""

from collections.abc import Sequence

from sqlglot import exp

from taskmill.engines.compare.word_search import mentions
from taskmill.engines.sql.dialects import SQLITE, SqlDialect
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.episodes.tool_schemas import call
from taskmill.generators.common.literals import sql_literal, sql_name
from taskmill.generators.common.sql_hints import (
    list_tables_sql,
    quoted_in_sql,
)
from taskmill.generators.hybrid.query_runner import QueryRunner
from taskmill.generators.hybrid.sqlite_to_duckdb import comparisons, stored_column, tables_used
from taskmill.generators.hybrid.synthetic_documents import DocumentEntity
from taskmill.schemas.database import Table
from taskmill.schemas.task import Call


def search_call(query: str) -> Call:
    return call("search", query=query)


def hop_calls(entity: DocumentEntity) -> list[Call]:
    """For each hop from the entity: a search for the name, and the opening of the document that it finds."""
    calls = []
    for name, document in entity.hops:
        calls += [search_call(name), Call(tool="open_document", arguments={"id": document.id})]
    return calls


def sql_calls(tree: exp.Query, runner: QueryRunner, known: str) -> list[Call]:
    """Calls that look up the schema and the spelling of strings that `known` lacks, then run the query."""
    database, dialect = runner.database, runner.dialect
    queries = [
        list_tables_sql(dialect, (table.name for table in database.tables)),
        _list_columns_sql(dialect, tables_used(tree, database)),
    ]
    for column, literal in comparisons(tree):
        stored = stored_column(column, database)
        if stored and literal.is_string and not mentions(known, literal.name):
            table, name = quote_identifier(stored[0].name), quote_identifier(stored[1].name)
            queries.append(f"SELECT DISTINCT {name} FROM {table} ORDER BY 1")
    return [call("run_sql", query=query) for query in [*queries, runner.sql(tree)]]


def _list_columns_sql(dialect: SqlDialect, tables: Sequence[Table]) -> str:
    """One row for each table, with its columns' names as they can be typed."""
    names = ", ".join(map(sql_literal, sorted(table.name for table in tables)))
    if dialect is SQLITE:
        return f"SELECT sql FROM sqlite_master WHERE name IN ({names})"
    used = [name for table in tables for name in (table.name, *table.data.column_names)]
    plain = all(sql_name(name) == name for name in used)
    table = "table_name" if plain else f"{quoted_in_sql('table_name')} AS name"
    column = "column_name" if plain else quoted_in_sql("column_name")
    return (
        f"SELECT {table}, string_agg({column}, ', ' ORDER BY ordinal_position) AS columns "
        f"FROM information_schema.columns WHERE table_name IN ({names}) "
        "GROUP BY table_name ORDER BY table_name"
    )
