"""Writes the tool calls of a reference solution, each from what an agent knows by then."""

from sqlglot import exp

from taskmill.engines.compare.word_search import mentions
from taskmill.episodes.tool_schemas import call
from taskmill.generators.hybrid.sqlite_to_duckdb import comparisons, stored_column, tables_used, to_sql
from taskmill.generators.hybrid.synthetic_documents import DocumentEntity
from taskmill.schemas.database import Database
from taskmill.schemas.task import Call

# One row each, since a reply shows only so many.
_TABLES = "SELECT string_agg(table_name, ', ' ORDER BY table_name) AS tables FROM information_schema.tables"
_COLUMNS = exp.select(
    "table_name", "string_agg(column_name, ', ' ORDER BY ordinal_position) AS columns", dialect="duckdb"
).from_("information_schema.columns")


def search_call(query: str) -> Call:
    return call("search", query=query)


def hop_calls(entity: DocumentEntity) -> list[Call]:
    """For each hop from the entity: a search for the name, and the opening of the document that it finds."""
    calls = []
    for name, document in entity.hops:
        calls += [search_call(name), Call(tool="open_document", arguments={"id": document.id})]
    return calls


def sql_calls(tree: exp.Query, database: Database, known: str) -> list[Call]:
    """Calls that look up the schema and the spelling of strings that `known` lacks, then run the query."""
    names = sorted(table.name for table in tables_used(tree, database))
    columns = _COLUMNS.where(exp.column("table_name").isin(*names)).group_by("table_name")
    queries = [_TABLES, to_sql(columns.order_by("table_name", dialect="duckdb"))]
    for column, literal in comparisons(tree):
        stored = stored_column(column, database)
        if stored and literal.is_string and not mentions(known, literal.name):
            table, name = exp.table_(stored[0].name, quoted=True), exp.column(stored[1].name, quoted=True)
            queries.append(to_sql(exp.select(name).distinct().from_(table).order_by("1", dialect="duckdb")))
    return [call("run_sql", query=query) for query in [*queries, to_sql(tree)]]
