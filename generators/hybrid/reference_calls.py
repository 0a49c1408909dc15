"""The calls of a reference solution, each written from what an agent knows by then."""

from collections.abc import Iterable

from sqlglot import exp

from taskmill.engines.bm25_search import Document
from taskmill.engines.compare.word_search import mentions
from taskmill.generators.hybrid.sqlite_to_duckdb import comparisons, source_of, to_sql
from taskmill.schemas.database import Database
from taskmill.schemas.task import Call

# One row each, since a reply shows only so many.
_TABLES = "SELECT string_agg(table_name, ', ' ORDER BY table_name) AS tables FROM information_schema.tables"
_COLUMNS = exp.select(
    "table_name", "string_agg(column_name, ', ' ORDER BY ordinal_position) AS columns", dialect="duckdb"
).from_("information_schema.columns")


def searching(query: str) -> Call:
    return {"tool": "search", "arguments": {"query": query}}


def following(trail: Iterable[tuple[str, Document]]) -> list[Call]:
    return [
        call
        for name, document in trail
        for call in (searching(name), Call(tool="open_document", arguments={"id": document.id}))
    ]


def querying(tree: exp.Query, database: Database, known: str) -> list[Call]:
    """Looks up the schema, and the spelling of values that `known` does not give, then runs the query."""
    used = {table.name.lower() for table in tree.find_all(exp.Table)}
    names = [table.name for table in database.tables if table.name.lower() in used]
    columns = (
        _COLUMNS.where(exp.column("table_name").isin(*names))
        .group_by("table_name")
        .order_by("table_name", dialect="duckdb")
    )
    queries = [_TABLES, to_sql(columns)]
    for column, literal in comparisons(tree):
        if (
            literal.is_string
            and not mentions(known, literal.name)
            and (source := source_of(column, database))
        ):
            values = (
                exp.select(exp.column(source[1].name, quoted=True)).distinct().order_by("1", dialect="duckdb")
            )
            queries.append(to_sql(values.from_(exp.table_(source[0].name, quoted=True))))
    return [{"tool": "run_sql", "arguments": {"query": query}} for query in [*queries, to_sql(tree)]]
