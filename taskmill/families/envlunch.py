"""The EnvLunch families: explore the visible data, then be graded on it and on its hidden copies."""

from collections.abc import Iterable, Mapping, Sequence

from taskmill.engines.compare.tables import overlap
from taskmill.engines.python.session import PythonSession, evaluate
from taskmill.engines.results.records import Failure, Result, Row
from taskmill.engines.sandbox import require_sandbox
from taskmill.engines.sql.run_query import run_query
from taskmill.episodes.shared_tools import RUN_SQL, run_sql
from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.family import BUILT_IN, Family, Grade
from taskmill.schemas.task import Asset, Call, Task, submit

SPEC_VERSION = 1
MAX_ANSWER_ROWS = 1_000
SPEED_BONUS = 0.5

SQL_TOOLS = [
    RUN_SQL,
    tool("submit", "Give your answer, which ends the task.", answer="One SELECT, DuckDB dialect."),
]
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


def _datasets(task: Task, assets: Mapping[str, Asset]) -> list[Asset]:
    """The visible data, then the hidden copies: the order of the spec's `expected`."""
    return [assets[ref["name"]] for ref in task.assets]


class SqlSession:
    """Runs an agent's queries on the visible data, and grades one SELECT on every dataset."""

    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        self._expected = task.spec["expected"]
        self._datasets = _datasets(task, assets)

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        return run_sql(self._datasets[0], arguments["query"])

    def grade(self, answer: str, budget_used: float) -> Grade:
        results = (run_query(dataset, answer, max_rows=MAX_ANSWER_ROWS) for dataset in self._datasets)
        outcomes = (result if isinstance(result, Failure) else [result] for result in results)
        return grade_outcomes(self._expected, outcomes, budget_used)

    def close(self) -> None:
        """Queries run in a shared pool, so an episode holds nothing."""


class PandasSession:
    """Runs an agent's code on the visible data, and grades its answer afresh on every dataset."""

    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        require_sandbox(trusted)
        self._expected = task.spec["expected"]
        self._datasets = _datasets(task, assets)
        self._trusted = trusted
        self._python = PythonSession(self._datasets[0], trusted=trusted)

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        return self._python.run(arguments["code"])

    def grade(self, answer: str, budget_used: float) -> Grade:
        self._python.close()
        outcomes = evaluate(answer, self._datasets, max_rows=MAX_ANSWER_ROWS, trusted=self._trusted)
        return grade_outcomes(self._expected, outcomes, budget_used)

    def close(self) -> None:
        self._python.close()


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
    session=SqlSession,
    cheats=_cheats,
    generator="taskmill.generators.envlunch.generator:SQL",
    default_counts={BUILT_IN: 400, "databases": 400},
)
PANDAS = Family(
    session=PandasSession,
    cheats=_cheats,
    generator="taskmill.generators.envlunch.generator:PANDAS",
    default_counts={BUILT_IN: 200, "tables": 200},
)
