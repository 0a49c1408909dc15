"""What the deep hybrid kinds' drafts have in common: their tools, their brief and their spec."""

from collections.abc import Mapping, Sequence

from taskmill.engines.results.records import Row
from taskmill.episodes.document_tools import OPEN_BY_NUMBER, SEARCH_ALL_WORDS
from taskmill.episodes.shared_tools import RUN_SQL
from taskmill.episodes.tool_schemas import call, tool
from taskmill.families.hybrid import DEEP_SPEC_VERSION
from taskmill.generators.common.deep.source import Dataset
from taskmill.generators.hybrid.prompt import SELECT_ANSWER
from taskmill.schemas.task import Call, Json

TOOLS = [
    RUN_SQL,
    SEARCH_ALL_WORDS,
    OPEN_BY_NUMBER,
    tool("submit", "Give your answer, which ends the task.", answer=SELECT_ANSWER),
]

_BRIEF = """\
You are an analyst with a DuckDB database (`run_sql`) and the organisation's documents (`search`, \
`open_document`). You need both.

Submit one SELECT that gives the table asked for. {} Round nothing. The names and order of columns do not \
count, nor does the order of rows."""

COMPUTED = _BRIEF.format(
    "It is also run on hidden versions of the database in which rows and numbers differ, so it must compute "
    "its result from the tables, and not repeat keys, means or totals that you found."
)
STATED = _BRIEF.format("It is run on this database alone, and may hold the values that you found.")


def deep_spec(visible: Dataset, expected: Mapping[str, Sequence[Row]]) -> Json:
    """The spec of a task whose answer must give these rows on the datasets of these names."""
    return {
        "version": DEEP_SPEC_VERSION,
        "tables": list(visible.tables),
        "expected": {name: {"rows": [list(row) for row in rows]} for name, rows in expected.items()},
    }


def run_sql(query: str) -> Call:
    return call("run_sql", query=query)
