"""Reads a prompt's text: the result that it shows, what its notes state, and the columns that it names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np

from taskmill.generators.common.column_names import singular, words
from taskmill.generators.common.plain_names import plain_name, row_noun
from taskmill.generators.envlunch.encoded_database import EPOCH, EncodedDatabase
from taskmill.generators.envlunch.numpy_frame import Field, Values

_RESULT = re.compile(r"^Result \((\d+) rows?\):\n", re.M)
_FACTS = {
    "limit": r"fixed number",
    "average": r"computed from the data",
    "ranks": r"first ranks",
    "sets": r"as sets",
}
_ESCAPES = {"\\t": "\t", "\\n": "\n", "\\r": "\r"}


@dataclass(frozen=True)
class ShownColumn:
    header: str | None  # None if it is hidden
    cells: list[str]

    def values(self, db: EncodedDatabase, field: Field) -> Values:
        """The cells as a frame would hold them in this field, or none if it cannot hold them."""
        try:
            return np.array([np.nan if cell == "NULL" else _encoded(db, field, cell) for cell in self.cells])
        except (KeyError, ValueError):
            return np.empty(0)

    def may_be(self, field: Field) -> bool:
        """Whether the header, if there is one, has the words of the stored columns behind the field."""
        said = stems(self.header or "")
        return not self.header or all(
            len(stems(f.name) & said) >= min(len(stems(f.name)), 2) for f in field.stored()
        )


@dataclass(frozen=True)
class ShownResult:
    columns: list[ShownColumn]
    notes: str

    @property
    def size(self) -> int:
        return len(self.columns[0].cells)

    def states(self, fact: str) -> bool:
        return bool(re.search(_FACTS[fact], self.notes))


def shown_result(prompt: str) -> ShownResult | None:
    if not (found := _RESULT.search(prompt)):
        return None
    header, *lines = prompt[found.end() :].split("\n")
    size = int(found[1])
    cells = zip(*(line.split("\t") for line in lines[:size]), strict=True)
    names = [None if re.fullmatch(r"col_\d+", name) else name for name in header.split("\t")]
    columns = [ShownColumn(name, list(column)) for name, column in zip(names, cells, strict=True)]
    return ShownResult(columns, "\n".join(lines[size:]))


def _encoded(db: EncodedDatabase, field: Field, cell: str) -> float:
    if field.type == "text":
        text = re.sub(r"\\[tnr]", lambda found: _ESCAPES[found[0]], cell)
        return db.codec.codes[cell if cell in db.codec.codes else text.strip("'")]
    if field.temporal:
        return (datetime.fromisoformat(cell) - EPOCH) / timedelta(microseconds=1)
    return float({"true": 1, "false": 0}[cell] if field.type == "boolean" else cell)


def stems(name: str) -> set[str]:
    return set(_plain(name).split())


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    return " ".join(singular(word) for word in words(plain_name(text)) if word.isalnum())


def place_of(field: Field, text: str) -> int:
    """Where the text first names the column, exactly or in plain words, counted in its plain form; or -1."""
    return f" {_plain(text)} ".find(f" {_plain(field.name)} ")


def named_in(text: str, fields: Iterable[Field]) -> list[Field]:
    """The stored columns that the text names: first those whose table it names too, then the longer names."""
    plain = f" {_plain(text)} "
    named = [field for field in fields if field.table and f" {_plain(field.name)} " in plain]
    return sorted(named, key=lambda field: (not names_table(text, str(field.table)), -len(field.name)))


def names_table(text: str, table: str) -> bool:
    return f" {_plain(row_noun(table))} " in f" {_plain(text)} "
