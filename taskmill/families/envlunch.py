"""The EnvLunch families: explore the visible data, then be graded on it and on its hidden copies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from taskmill.engines.compare.tables import overlap
from taskmill.engines.python.session import PythonSession, evaluate
from taskmill.engines.results.format_as_text import shortened
from taskmill.engines.results.records import Failure, Result, Row
from taskmill.engines.sql.dialects import DIALECT_SPEC_VERSION, DUCKDB, SqlDialect
from taskmill.engines.sql.run_query import run_query
from taskmill.episodes.document_tools import DOCUMENTS, open_document, search_all_words
from taskmill.episodes.episode import max_reply_chars
from taskmill.episodes.pipelines import Pipeline, ViewSession
from taskmill.episodes.shared_tools import one_select, run_sql, run_sql_tool
from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.family import BUILT_IN, Family, Grade, Session
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.task import Asset, Call, Json, Task, submit

SPEC_VERSION = 1
PIPELINE_SPEC_VERSION = 2  # it has a `pipeline` to mend, and documents
MAX_ANSWER_ROWS = 1_000
SPEED_BONUS = 0.5

PANDAS_TOOLS = [
    tool(
        "run_python",
        "Run Python and see what it prints. Variables last from call to call.",
        code="Python code.",
    ),
    tool(
        "submit", "Give your answer, which ends the task.", answer="Self-contained Python that sets `result`."
    ),
]

# The ways to read what an answer gave on one dataset. A query has one; a pandas value may have several.
Outcome = Sequence[Result] | Failure


class SqlOptions(FamilyOptions):
    dialect: SqlDialect = DUCKDB


def sql_tools(dialect: SqlDialect) -> list[Json]:
    submitting = tool("submit", "Give your answer, which ends the task.", answer=one_select(dialect))
    return [run_sql_tool(dialect), submitting]


def _datasets(task: Task, assets: Mapping[str, Asset]) -> list[Asset]:
    """The visible data, then the hidden copies: the order of the spec's `expected`."""
    return [assets[ref["name"]] for ref in task.assets if ref["name"] != DOCUMENTS]


class SqlSession:
    """Runs an agent's queries on the visible data, and grades one SELECT on every dataset."""

    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        self._dialect = SqlDialect.of(task.spec)
        self._expected = list(map(self._dialect.comparable, task.spec["expected"]))
        self._datasets = _datasets(task, assets)

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        return run_sql(self._datasets[0], arguments["query"], self._dialect)

    def grade(self, answer: str, budget_used: float) -> Grade:
        outcomes = (self._outcome(dataset, answer) for dataset in self._datasets)
        return grade_outcomes(self._expected, outcomes, budget_used)

    def _outcome(self, dataset: Asset, answer: str) -> Outcome:
        result = run_query(dataset, answer, max_rows=MAX_ANSWER_ROWS, dialect=self._dialect)
        if isinstance(result, Failure):
            return result
        return [replace(result, rows=self._dialect.comparable(result.rows))]

    def close(self) -> None:
        """Queries run in a shared pool, so an episode holds nothing."""


class PandasSession:
    """Runs an agent's code on the visible data, and grades its answer afresh on every dataset."""

    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool, setup: str = "") -> None:
        self._max_reply_chars = max_reply_chars(task)
        self._expected = task.spec["expected"]
        self._datasets = _datasets(task, assets)
        self._trusted = trusted
        self._python = PythonSession(self._datasets[0], trusted=trusted, setup=setup)

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        return shortened(self._python.run(arguments["code"]), self._max_reply_chars)

    def grade(self, answer: str, budget_used: float) -> Grade:
        self._python.close()
        outcomes = evaluate(answer, self._datasets, max_rows=MAX_ANSWER_ROWS, trusted=self._trusted)
        return grade_outcomes(self._expected, outcomes, budget_used)

    def close(self) -> None:
        self._python.close()


class SqlPipelineSession:
    """Lets an agent redefine a pipeline's views, and grades the report that its answer's views give."""

    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        self._pipeline, self._documents = Pipeline.of(task.spec), assets[DOCUMENTS]
        self._views = ViewSession(self._pipeline, SqlDialect.of(task.spec))
        self._visible = _datasets(task, assets)[0]
        self._plain = SqlSession(task, assets, trusted)

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        if tool == "run_sql":
            return self._views.run(self._visible, arguments["query"])
        return _look_up(self._pipeline, self._documents, tool, arguments)

    def grade(self, answer: str, budget_used: float) -> Grade:
        query = self._views.answer(answer)
        if isinstance(query, Failure):
            return Grade(False, 0.0, {"overlaps": [], "failure": query.message})
        return self._plain.grade(query, budget_used)

    def close(self) -> None:
        self._plain.close()


class PandasPipelineSession:
    """Starts Python with a pipeline's functions, and grades the report that an answer's functions give."""

    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        self._pipeline, self._documents = Pipeline.of(task.spec), assets[DOCUMENTS]
        self._plain = PandasSession(task, assets, trusted, setup=self._pipeline.source)

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        if tool == "run_python":
            return self._plain.run(tool, arguments)
        return _look_up(self._pipeline, self._documents, tool, arguments)

    def grade(self, answer: str, budget_used: float) -> Grade:
        return self._plain.grade(self._pipeline.python_answer(answer), budget_used)

    def close(self) -> None:
        self._plain.close()


def _look_up(pipeline: Pipeline, documents: Asset, tool: str, arguments: Mapping[str, str]) -> str:
    if tool == "read_step":
        return pipeline.read(arguments["name"])
    if tool == "search":
        return search_all_words(documents, arguments["query"])
    return open_document(documents, arguments["id"])


def _sql_session(task: Task, assets: Mapping[str, Asset], trusted: bool) -> Session:
    return (SqlPipelineSession if "pipeline" in task.spec else SqlSession)(task, assets, trusted)


def _pandas_session(task: Task, assets: Mapping[str, Asset], trusted: bool) -> Session:
    return (PandasPipelineSession if "pipeline" in task.spec else PandasSession)(task, assets, trusted)


def grade_outcomes(
    expected: Sequence[Sequence[Row]], outcomes: Iterable[Outcome], budget_used: float
) -> Grade:
    """Success is the right rows on every dataset. The shaped reward is the least credit on any of them."""
    overlaps: list[float] = []
    least = 1.0
    for rows, outcome in zip(expected, outcomes, strict=True):
        if isinstance(outcome, Failure):
            return Grade(False, 0.0, {"overlaps": overlaps, "failure": outcome.message})
        match = max((overlap(rows, reading.rows) for reading in outcome if not reading.cut), default=0.0)
        least = min(least, _credit(match, rows, shown=expected[0]) if overlaps else match)
        overlaps.append(match)
        if least == 0:
            break
    speed = (1 + SPEED_BONUS * (1 - budget_used)) / (1 + SPEED_BONUS)
    return Grade(least == 1, least * speed, {"overlaps": overlaps})


def _credit(match: float, rows: Sequence[Row], shown: Sequence[Row]) -> float:
    """On a hidden copy, only what an answer gains over repeating the shown rows counts."""
    if match in (0, 1):
        return match
    echo = overlap(rows, shown)
    return max(0.0, (match - echo) / (1 - echo)) if echo < 1 else 0.0


def _cheats(task: Task) -> dict[str, list[Call]]:
    return {name: [submit(answer)] for name, answer in task.spec["cheats"].items()}


SQL = Family(
    session=_sql_session,
    options=SqlOptions,
    spec_versions=(SPEC_VERSION, PIPELINE_SPEC_VERSION, DIALECT_SPEC_VERSION),
    cheats=_cheats,
    generator="taskmill.generators.envlunch.generator:SQL",
    default_counts={BUILT_IN: 80, "databases": 400},
)
PANDAS = Family(
    session=_pandas_session,
    spec_versions=(SPEC_VERSION, PIPELINE_SPEC_VERSION),
    cheats=_cheats,
    generator="taskmill.generators.envlunch.generator:PANDAS",
    default_counts={BUILT_IN: 50, "tables": 200},
)
