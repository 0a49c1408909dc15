"""What the deep hybrid kinds' drafts have in common: their tools, their brief and their spec."""

from collections.abc import Mapping, Sequence

from taskmill.engines.results.records import Row
from taskmill.engines.sql.dialects import DUCKDB, SqlDialect
from taskmill.episodes.document_tools import OPEN_BY_NUMBER, SEARCH_ALL_WORDS
from taskmill.episodes.shared_tools import one_select, run_sql_tool
from taskmill.episodes.tool_schemas import call, tool
from taskmill.families.hybrid import DEEP_SPEC_VERSION
from taskmill.generators.common.deep.source import Dataset
from taskmill.generators.common.sql_hints import (
    engine_facts,
)
from taskmill.schemas.task import Call, Json

_BRIEF = """\
You are an analyst with a {engine} database (`run_sql`) and the organisation's documents (`search`, \
`open_document`). You need both.{facts}

Submit one SELECT that gives the table asked for. {grading} Round nothing. The names and order of columns do \
not count, nor does the order of rows."""

COMPUTED = (
    "It is also run on hidden versions of the database in which rows and numbers differ, so it must compute "
    "its result from the tables, and not repeat keys, means or totals that you found."
)
STATED = "It is run on this database alone, and may hold the values that you found."


def deep_brief(grading: str, dialect: SqlDialect) -> str:
    """The system message. `grading` is `COMPUTED` or `STATED`."""
    return _BRIEF.format(engine=dialect.engine, facts=engine_facts(dialect), grading=grading)


def deep_tools(dialect: SqlDialect) -> list[Json]:
    submit = tool("submit", "Give your answer, which ends the task.", answer=one_select(dialect))
    return [run_sql_tool(dialect), SEARCH_ALL_WORDS, OPEN_BY_NUMBER, submit]


def deep_spec(visible: Dataset, expected: Mapping[str, Sequence[Row]], dialect: SqlDialect) -> Json:
    """The spec of a task whose answer must give these rows on the datasets of these names."""
    return {
        "version": DEEP_SPEC_VERSION,
        **({} if dialect is DUCKDB else {"deep": True}),  # the version will say only that it has a dialect
        "tables": list(visible.tables),
        "expected": {name: {"rows": [list(row) for row in rows]} for name, rows in expected.items()},
    }


def run_sql(query: str) -> Call:
    return call("run_sql", query=query)
