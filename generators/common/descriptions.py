"""Fits a source's own descriptions of its tables and columns into a prompt."""

from collections.abc import Sequence

from taskmill.generators.common.literals import Spelling
from taskmill.schemas.database import Table

MAX_DESCRIPTION_CHARS = 200


def description_lines(tables: Sequence[Table], spelling: Spelling, room: int) -> list[list[str]]:
    """For each table, the indented lines to put under it, in `room` characters in all.

    The tables' own descriptions get room before their columns'.
    """
    wanted = [(place, "", table.description) for place, table in enumerate(tables)]
    wanted += [
        (place, f"{spelling.column(column.name)}: ", column.description)
        for place, table in enumerate(tables)
        for column in table.columns
        if column.description
    ]
    lines: list[list[str]] = [[] for _ in tables]
    for place, label, description in wanted:
        if (text := _one_line(description)) and len(line := f"  {label}{text}") < room:
            lines[place].append(line)
            room -= len(line) + 1
    return lines


def _one_line(description: str) -> str:
    """On one line, it cannot pass for another part of the prompt."""
    text = " ".join(description.split())
    return text if len(text) <= MAX_DESCRIPTION_CHARS else f"{text[: MAX_DESCRIPTION_CHARS - 1]}…"
