"""Writes a task's prompt: every rule that the grader applies, the schema, the result and the notes."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from taskmill.engines.compare.tables import SHOWN_DECIMALS
from taskmill.engines.results.format_as_text import show_rows
from taskmill.engines.results.records import Row
from taskmill.episodes.episode import VOIDING_REPEATS
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.generators.envlunch.dialects import Dialect
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.schemas.task import Json

MAX_SCHEMA_CHARS = 8_000

_RULES = f"""\
Your answer must give the same rows as theirs, on this data and on hidden versions of it in which rows are \
added, removed and shuffled and the numbers differ. So find the rule: copying the result, or listing its \
keys, will fail.
- Give exactly the columns shown. Their names and order, and the order of the rows, do not count.
- Numbers are shown to at most {SHOWN_DECIMALS} decimals. The program itself rounds nothing.
- Unless a note says otherwise, any cut-off is a constant of few digits, and no limit is put on the rows.
- Notes, if there are any, do not list every step. Any column that is shown may also have chosen the rows.
- Making the same call {VOIDING_REPEATS} times running voids the task."""


def write_prompt(
    dialect: Dialect,
    db: EncodedDatabase | None,
    headers: Sequence[str],
    rows: Sequence[Row],
    notes: Sequence[str],
    turns: int,
) -> list[Json]:
    """The system message and the user message. With no `db`, the schema is left for the agent to find."""
    parts = [
        _schema(db, dialect.column_name) if db else dialect.finding_tables,
        f"Result ({len(rows)} {'row' if len(rows) == 1 else 'rows'}):\n{show_rows(headers, rows)}",
        *(["Notes:\n" + "\n".join(f"- {note}" for note in notes)] if notes else []),
    ]
    return [
        {
            "role": "system",
            "content": f"{dialect.instructions}\n\n{_RULES}\n\n{budget_sentence(turns)}",
        },
        {"role": "user", "content": "\n\n".join(parts)},
    ]


@lru_cache(maxsize=1)
def _schema(db: EncodedDatabase, spell: Callable[[str], str]) -> str:
    """Lists the tables and foreign keys, and the columns too unless they exceed MAX_SCHEMA_CHARS."""
    database = db.original
    tables = [f"- {table.name} ({table.data.num_rows} rows)" for table in database.tables]
    columns = [", ".join(f"{spell(c.name)} {c.type}" for c in table.columns) for table in database.tables]
    if sum(map(len, columns)) <= MAX_SCHEMA_CHARS:
        tables = [f"{table}: {listed}" for table, listed in zip(tables, columns, strict=True)]
    keys = [
        f"- {key.table}({', '.join(key.columns)}) -> {key.parent}({', '.join(key.parent_columns)})"
        for key in database.foreign_keys
    ]
    return "\n".join(["Tables:", *tables, *(["", "Foreign keys:", *keys] if keys else [])])
