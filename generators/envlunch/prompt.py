"""Writes a task's prompt: every rule that the grader applies, the schema, the result and the notes."""

from collections.abc import Sequence
from functools import lru_cache

from taskmill.engines.compare.tables import SHOWN_DECIMALS
from taskmill.engines.results.format_as_text import show_rows
from taskmill.engines.results.records import Row
from taskmill.episodes.episode import VOIDING_REPEATS
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.generators.common.descriptions import description_lines
from taskmill.generators.common.literals import Spelling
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
    db: EncodedDatabase,
    headers: Sequence[str],
    rows: Sequence[Row],
    notes: Sequence[str],
    turns: int,
    *,
    shows_schema: bool,
) -> list[Json]:
    """The system message and the user message. A schema that is not shown is left for the agent to find."""
    spelt = list(map(dialect.spelling.column, headers))
    parts = [
        _schema(db, dialect.spelling) if shows_schema else dialect.finding_tables(db.fields),
        f"Result ({len(rows)} {'row' if len(rows) == 1 else 'rows'}):\n{show_rows(spelt, rows)}",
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
def _schema(db: EncodedDatabase, spelling: Spelling) -> str:
    """Lists the tables and foreign keys. Columns, and then descriptions, get MAX_SCHEMA_CHARS in all."""
    database, spell = db.original, spelling.column
    tables = [f"- {spelling.table(table.name)} ({table.data.num_rows} rows)" for table in database.tables]
    columns = [", ".join(f"{spell(c.name)} {c.type}" for c in table.columns) for table in database.tables]
    if (room := MAX_SCHEMA_CHARS - sum(map(len, columns))) >= 0:
        tables = [f"{table}: {listed}" for table, listed in zip(tables, columns, strict=True)]
        described = description_lines(database.tables, spelling, room)
        tables = ["\n".join([table, *lines]) for table, lines in zip(tables, described, strict=True)]

    def end(table: str, names: Sequence[str]) -> str:
        return f"{spelling.table(table)}({', '.join(map(spell, names))})"

    keys = [
        f"- {end(key.table, key.columns)} -> {end(key.parent, key.parent_columns)}"
        for key in database.foreign_keys
    ]
    return "\n".join(["Tables:", *tables, *(["", "Foreign keys:", *keys] if keys else [])])
