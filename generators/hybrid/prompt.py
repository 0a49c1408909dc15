"""Writes a hybrid task's prompt, which states every rule that decides the grade or voids the episode."""

from taskmill.engines.sql.dialects import SqlDialect
from taskmill.episodes.episode import MAX_CALLS_PER_TURN
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.generators.common.descriptions import description_lines
from taskmill.generators.common.literals import SQL_SPELLING
from taskmill.generators.common.sql_hints import engine_facts, quoting_hint
from taskmill.schemas.database import Database
from taskmill.schemas.task import Json

TEXT_ANSWER = "The answer alone, as a short text."
MAX_DESCRIBED_CHARS = 4_000

_BRIEF = """\
Answer the question with a {engine} database (`run_sql`) and a collection of documents (`search`, \
`open_document`). You need both. Trust them over your memory, and look up the database's tables and columns \
before you rely on them."""

_TEXT_FORM = """\
Submit one answer and nothing else: a sentence, or a list of candidates, is wrong. Case and punctuation do \
not count."""
_SELECT_FORM = """\
Submit one SELECT, with the value of X written into it. It is also run on a hidden version of the database \
in which rows and numbers differ, so it must compute its result, not repeat values that it found. Round \
nothing unless asked. The names and order of columns do not count, nor does the order of rows unless one is \
asked for."""

_RULES = f"""\
Call a tool in every turn, and at most {MAX_CALLS_PER_TURN} at once. A turn with no call, a malformed call, \
an unknown tool, or a query or search that exactly repeats an earlier one voids the task."""


def write_prompt(
    question: str, database: Database, dialect: SqlDialect, max_turns: int, *, wants_select: bool
) -> list[Json]:
    """The system and user messages."""
    hints = engine_facts(dialect) + quoting_hint(table.name for table in database.tables)
    parts = [
        _BRIEF.format(engine=dialect.engine) + hints,
        _described(database),
        _SELECT_FORM if wants_select else _TEXT_FORM,
        f"{_RULES} {budget_sentence(max_turns)}",
    ]
    return [
        {"role": "system", "content": "\n\n".join(filter(None, parts))},
        {"role": "user", "content": question},
    ]


def _described(database: Database) -> str:
    """What the source says of its tables and columns, whether or not the question reads them."""
    described = description_lines(database.tables, SQL_SPELLING, MAX_DESCRIBED_CHARS)
    entries = [
        "\n".join([f"- {SQL_SPELLING.table(table.name)}", *lines])
        for table, lines in zip(database.tables, described, strict=True)
        if lines
    ]
    return "\n".join(["Some of the tables and columns are described:", *entries]) if entries else ""
