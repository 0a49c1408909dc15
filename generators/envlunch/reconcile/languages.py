"""What differs between a pipeline of SQL views and one of pandas functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from taskmill.engines.results.records import Row
from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.episodes.document_tools import OPEN_BY_NUMBER, SEARCH_ALL_WORDS
from taskmill.episodes.pipelines import READ_STEP, VIEW_STATEMENTS, run_sql_script_tool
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
from taskmill.generators.common.rules.to_sql import Tables, step_sql
from taskmill.generators.common.sql_hints import (
    engine_facts,
)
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
    source: Callable[[Step, Terms, Tables], str]  # the statement or function that defines a step, if any does
    run: Callable[[str, str], Call]  # shows the report of this name, after some steps' sources
    by_batch: Callable[[LatestLoads], Call]  # shows each batch's typical amount
    literals: Callable[[Sequence[Row]], str]  # an answer that only repeats these rows
    # Given the report's name, the query that ends a reference which can be run by itself, with every step.
    ending: Callable[[str], str] | None = None


def _tools(run: Json, answer: str) -> list[Json]:
    submit = tool("submit", "Give your answer, which ends the task.", answer=answer)
    return [run, READ_STEP, SEARCH_ALL_WORDS, OPEN_BY_NUMBER, submit]


def _pandas_by_batch(step: LatestLoads) -> Call:
    means = f"{step.table}.groupby({python_literal(LOAD_BATCH)})[{python_literal(step.amount)}].mean()"
    return call("run_python", code=f"print({means})")


def _view(dialect: SqlDialect, step: Step, terms: Terms, tables: Tables) -> str:
    name = sql_name(step.name)
    opening = f"DROP VIEW IF EXISTS {name};\nCREATE" if dialect is SQLITE else "CREATE OR REPLACE"
    return f"{opening} VIEW {name} AS\n{step_sql(step, terms, dialect, tables)};"


def _report_query(report: str) -> str:
    return f"SELECT * FROM {sql_name(report)}"


def _run_views(report: str, steps: str) -> Call:
    query = _report_query(report)
    return call("run_sql", query=f"{steps.removesuffix(query).rstrip()}\n\n{query}".lstrip())


def _views_in(dialect: SqlDialect, statements: str) -> Language:
    return Language(
        brief=_BRIEF.format(
            steps=f"{dialect.engine} views",
            running="`run_sql` reads the tables and the views, and can redefine a view. The catalogue lists "
            f"only the tables.{engine_facts(dialect)}",
            answer=f"{statements} for each view that you change or add, with semicolons between them.",
        ),
        tools=_tools(
            run_sql_script_tool(dialect),
            f"{VIEW_STATEMENTS[dialect].replace('`', '')} statements, {dialect.engine} dialect.",
        ),
        spelling=SQL_SPELLING,
        source=partial(_view, dialect),
        run=_run_views,
        by_batch=lambda step: call("run_sql", query=batch_means_sql(step)),
        literals=partial(sql_rows, dialect=dialect),
        ending=_report_query if dialect is SQLITE else None,
    )


SQL = {
    DUCKDB: _views_in(DUCKDB, "a `CREATE OR REPLACE VIEW` statement"),
    SQLITE: _views_in(SQLITE, "a `DROP VIEW IF EXISTS` and a `CREATE VIEW` statement"),
}
PANDAS = Language(
    brief=_BRIEF.format(
        steps="pandas functions",
        running="In `run_python` the functions are defined already, each table is a DataFrame under its own "
        "name, and `pd` and `np` are imported.",
        answer="Python that defines each function that you change or add, and sets no variable `result`.",
    ),
    tools=_tools(PANDAS_TOOLS[0], "Python that defines functions."),
    spelling=PANDAS_SPELLING,
    source=lambda step, terms, _: "" if isinstance(step, Rollup) else step_code(step, terms),
    run=lambda report, steps: call("run_python", code=f"{steps}\n\nprint({report}().to_string())".lstrip()),
    by_batch=_pandas_by_batch,
    literals=python_rows,
)
