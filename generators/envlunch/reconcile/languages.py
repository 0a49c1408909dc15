"""What differs between a pipeline of SQL views and one of pandas functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from taskmill.engines.results.records import Row
from taskmill.episodes.document_tools import OPEN_BY_NUMBER, SEARCH_ALL_WORDS
from taskmill.episodes.pipelines import READ_STEP, RUN_SQL_SCRIPT
from taskmill.episodes.tool_schemas import call, tool
from taskmill.families.envlunch import PANDAS_TOOLS
from taskmill.generators.common.deep.loaded_data import batch_means_sql
from taskmill.generators.common.literals import (
    PANDAS_SPELLING,
    SQL_SPELLING,
    Spelling,
    python_literal,
    python_rows,
    sql_name,
    sql_rows,
)
from taskmill.generators.common.rules.expressions import Terms
from taskmill.generators.common.rules.steps import LOAD_BATCH, LatestLoads, Rollup, Step
from taskmill.generators.common.rules.to_pandas import step_code
from taskmill.generators.common.rules.to_sql import step_sql
from taskmill.schemas.task import Call, Json

_BRIEF = """\
You maintain a reporting pipeline of {steps}. `read_step` shows one, and `search` and `open_document` give \
the organisation's documents, which say what the pipeline should do. {running}

Submit {answer} Your answer is applied to the pipeline as it was at the start, so it must hold every change. \
The report is then run on this data, and on hidden versions in which rows and numbers differ. So it must \
compute its result, and not repeat keys, means or totals that you found. Round nothing. The names and \
order of the report's columns do not count, nor does the order of its rows."""


@dataclass(frozen=True)
class Language:
    brief: str
    tools: list[Json]
    spelling: Spelling
    source: Callable[[Step, Terms], str]  # the statement or function that defines a step, if any does
    run: Callable[[str, str], Call]  # shows the report of this name, after some steps' sources
    by_batch: Callable[[LatestLoads], Call]  # shows each batch's typical amount
    literals: Callable[[Sequence[Row]], str]  # an answer that only repeats these rows


def _tools(run: Json, answer: str) -> list[Json]:
    submit = tool("submit", "Give your answer, which ends the task.", answer=answer)
    return [run, READ_STEP, SEARCH_ALL_WORDS, OPEN_BY_NUMBER, submit]


def _pandas_by_batch(step: LatestLoads) -> Call:
    means = f"{step.table}.groupby({python_literal(LOAD_BATCH)})[{python_literal(step.amount)}].mean()"
    return call("run_python", code=f"print({means})")


SQL = Language(
    brief=_BRIEF.format(
        steps="DuckDB views",
        running="`run_sql` reads the tables and the views, and can redefine a view. The catalogue lists only "
        "the tables.",
        answer="a `CREATE OR REPLACE VIEW` statement for each view that you change or add, with semicolons "
        "between them.",
    ),
    tools=_tools(RUN_SQL_SCRIPT, "CREATE OR REPLACE VIEW statements, DuckDB dialect."),
    spelling=SQL_SPELLING,
    source=lambda step, terms: f"CREATE OR REPLACE VIEW {sql_name(step.name)} AS\n{step_sql(step, terms)};",
    run=lambda report, steps: call("run_sql", query=f"{steps}\n\nSELECT * FROM {sql_name(report)}".lstrip()),
    by_batch=lambda step: call("run_sql", query=batch_means_sql(step)),
    literals=sql_rows,
)
PANDAS = Language(
    brief=_BRIEF.format(
        steps="pandas functions",
        running="In `run_python` the functions are defined already, each table is a DataFrame under its own "
        "name, and `pd` and `np` are imported.",
        answer="Python that defines each function that you change or add, and sets no variable `result`.",
    ),
    tools=_tools(PANDAS_TOOLS[0], "Python that defines functions."),
    spelling=PANDAS_SPELLING,
    source=lambda step, terms: "" if isinstance(step, Rollup) else step_code(step, terms),
    run=lambda report, steps: call("run_python", code=f"{steps}\n\nprint({report}().to_string())".lstrip()),
    by_batch=_pandas_by_batch,
    literals=python_rows,
)
