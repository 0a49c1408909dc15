"""Names a stored column in a prompt as a person would, and so that no other column of its table is meant."""

import re

from taskmill.generators.common.column_names import word_set
from taskmill.generators.common.literals import sql_name
from taskmill.generators.common.plain_names import plain_name, row_noun
from taskmill.schemas.database import Column, Table

_VAGUE_WORDS = word_set("name full title description type code label status id number total")
_NAME_PARTS = {"f": "first name", "m": "middle name", "l": "last name"}


def spoken_name(table: Table, column: str) -> str:
    """`EMP_FNAME` is "employee first name", and an album's `Title` "album title".

    A plain name from the source or the recipe comes first. Where two of the table's columns would sound
    alike, it is the stored name in code quotes.
    """
    said = {each.name: _said(table.name, each) for each in table.columns}
    return said[column] if list(said.values()).count(said[column]) == 1 else f"`{sql_name(column)}`"


def total_of(name: str) -> str:
    """A sum in words: "total price", but "combined invoice total"."""
    return f"{'combined' if 'total' in name.split() else 'total'} {name}"


def _said(table: str, column: Column) -> str:
    if column.plain_name:
        return column.plain_name
    name = re.sub(r"\b([fml]) ?name$", lambda found: _NAME_PARTS[found[1]], plain_name(column.name))
    return f"{row_noun(table)} {name}" if _VAGUE_WORDS.issuperset(name.lower().split()) else name
