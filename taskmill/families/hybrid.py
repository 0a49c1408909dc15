"""The hybrid family: a database and a pool of documents, then a short text or a SELECT as the answer."""

from collections.abc import Mapping

from taskmill.engines.bm25_search import TOP
from taskmill.engines.compare.answers import Expected, Strictness, matches
from taskmill.engines.compare.tables import overlap, same_order
from taskmill.engines.compare.word_search import mentions, tokens
from taskmill.engines.llm import configured_judge
from taskmill.engines.results.format_as_text import show_outcome
from taskmill.engines.results.records import Failure, Result
from taskmill.engines.sql.dialects import DIALECT_SPEC_VERSION, DUCKDB, SqlDialect
from taskmill.engines.sql.run_query import run_query
from taskmill.episodes.document_tools import DOCUMENTS as DOCUMENTS
from taskmill.episodes.document_tools import NO_HIT, open_document, search_all_words, search_any_word
from taskmill.episodes.llm_answer_judge import VOTES, votes_for
from taskmill.episodes.shared_tools import MAX_SHOWN_ROWS, run_sql_tool
from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.family import BUILT_IN, SERVERS, Family, Grade
from taskmill.schemas.recipe import Endpoint, FamilyOptions
from taskmill.schemas.rollout import Rollout
from taskmill.schemas.task import Asset, Call, Json, Task, submit

SPEC_VERSION = 1
DEEP_SPEC_VERSION = 2  # its search needs every word, and its answer may be graded on the visible data alone
STRICTNESS = Strictness(prose="never", punctuation_counts=False)
MAX_ANSWER_ROWS = 200
MAX_JUDGED_CHARS = 300
DATA, HIDDEN = "data", "hidden"  # the assets' names


def tools(answer: str, dialect: SqlDialect) -> list[Json]:
    """The family's tools. `answer` tells the agent what to submit."""
    return [
        run_sql_tool(dialect),
        tool("search", f"Search the documents by keyword, and see the best {TOP}.", query="Keywords."),
        tool("open_document", "Read one document in full.", id="An id that `search` has shown."),
        tool("submit", "Give your answer, which ends the task.", answer=answer),
    ]


def gives(expected: Json, result: Result | Failure, dialect: SqlDialect = DUCKDB) -> bool:
    """Whether a result has the expected `rows`.

    If their order counts, `expected` also holds `ties`: the lengths of the runs of tied rows.
    """
    if isinstance(result, Failure) or result.cut:
        return False
    wanted, rows = dialect.comparable(expected["rows"]), dialect.comparable(result.rows)
    return same_order(wanted, rows, expected["ties"]) if "ties" in expected else overlap(wanted, rows) == 1


class HybridSession:
    """Answers queries and searches, notes which sources were read, and grades the answer."""

    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        self._task, self._assets = task, assets
        self._dialect = SqlDialect.of(task.spec)
        # A spec that names its dialect has one version for all kinds, and says whether its kind is deep.
        self._deep = task.spec.get("deep", task.spec["version"] == DEEP_SPEC_VERSION)
        # What a build releases must not depend on a model.
        self._judge = None if trusted else configured_judge()
        self._used = {"read_database": False, "read_documents": False}

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        if tool == "run_sql":
            return self._run_sql(arguments["query"])
        return self._search(arguments["query"]) if tool == "search" else self._open(arguments["id"])

    def grade(self, answer: str, budget_used: float) -> Grade:
        spec = self._task.spec
        success, parts = self._grade_select(answer) if "expected" in spec else self._grade_text(answer)
        # An answer that is right on hidden copies too has read the tables itself.
        computed = success and self._deep and len(spec["expected"]) > 1
        return Grade(
            success, float(success), self._used | ({"read_database": True} if computed else {}) | parts
        )

    def close(self) -> None:
        """Queries run in a shared pool, so an episode holds nothing."""

    def _run_sql(self, query: str) -> str:
        outcome = run_query(self._assets[DATA], query, max_rows=MAX_SHOWN_ROWS, dialect=self._dialect)
        if isinstance(outcome, Result) and outcome.rows and not self._used["read_database"]:
            self._used["read_database"] = _reads(query, self._task.spec["tables"], self._dialect)
        return show_outcome(outcome)

    def _search(self, query: str) -> str:
        search = search_all_words if self._deep else search_any_word
        reply = search(self._assets[DOCUMENTS], query)
        self._used["read_documents"] |= reply != NO_HIT
        return reply

    def _open(self, id: str) -> str:
        reply = open_document(self._assets[DOCUMENTS], id)
        self._used["read_documents"] |= not reply.startswith("Error: there is no document")
        return reply

    def _grade_select(self, answer: str) -> tuple[bool, Json]:
        for name in sorted(self._task.spec["expected"]):  # the visible data comes first
            result = run_query(self._assets[name], answer, max_rows=MAX_ANSWER_ROWS, dialect=self._dialect)
            if not gives(self._task.spec["expected"][name], result, self._dialect):
                why = {"failure": result.message} if isinstance(result, Failure) else {}
                return False, {"wrong_on": name, **why}
        return True, {}

    def _grade_text(self, answer: str) -> tuple[bool, Json]:
        spec = self._task.spec
        names = [spec["answer"], *spec.get("aliases", ())]
        if any(matches(answer, Expected([name], spec["rivals"]), STRICTNESS) for name in names):
            return True, {}
        if not self._judge or not tokens(answer) or len(answer) > MAX_JUDGED_CHARS:
            return False, {}
        # No judge may rescue an answer that names a wrong candidate.
        if any(mentions(answer, rival) for rival in spec["rivals"]):
            return False, {}
        votes = votes_for(self._judge, self._task.prompt[-1]["content"], spec["answer"], answer)
        return 2 * votes > VOTES, {"votes": votes}


def _reads(query: str, tables: list[str], dialect: SqlDialect) -> bool:
    """Whether a query takes values from a table. Constants and looks at the schema do not count."""
    import sqlglot
    from sqlglot import exp

    try:
        tree = sqlglot.parse_one(query, dialect=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return False
    if tree.find(exp.Describe, exp.Pragma) or not tree.find(exp.Column, exp.Star, exp.AggFunc, exp.Summarize):
        return False
    stored = {name.lower() for name in tables} - {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    return any(table.name.lower() in stored for table in tree.find_all(exp.Table))


def _cheats(task: Task) -> dict[str, list[Call]]:
    rivals = task.spec.get("rivals", ())
    answers = {"nothing": "", **{f"rival_{number}": rival for number, rival in enumerate(rivals, 1)}}
    return {name: [submit(answer)] for name, answer in (answers | task.spec["cheats"]).items()}


def _shortcut(rollout: Rollout) -> str | None:
    if rollout.parts.get("read_database") is False and not rollout.kind.endswith("s2sql"):
        return "solved without the database"  # in the other direction, the answer is what reads it
    return "solved without the documents" if rollout.parts.get("read_documents") is False else None


class HybridOptions(FamilyOptions):
    dialect: SqlDialect = DUCKDB
    closed_book: Endpoint | None = None  # in place of `llm`, to drop tasks that it answers with no tools


HYBRID = Family(
    session=HybridSession,
    cheats=_cheats,
    generator="taskmill.generators.hybrid.generator:HYBRID",
    options=HybridOptions,
    spec_versions=(SPEC_VERSION, DEEP_SPEC_VERSION, DIALECT_SPEC_VERSION),
    default_counts={BUILT_IN: 50, SERVERS: 100, "text2sql": 50, "search": 50},
    hard_gated=True,
    shortcut=_shortcut,
    balance={  # `parallel` has no direction, and stands outside the balance
        "sql2s": ("text-to-SQL", "sql2s"),
        "s2sql": ("text-to-SQL", "s2sql"),
        "search_sql2s": ("search", "sql2s"),
        "search_s2sql": ("search", "s2sql"),
    },
)
