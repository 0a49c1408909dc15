"""Splits a column into fields: its plain values, and those under each key of the JSON in its cells."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from taskmill.corpora.personal_data.name_lists import is_full_name
from taskmill.schemas.database import ColumnPath

Keys = tuple[str, ...]  # the way into a cell's JSON; none for the cell itself

ANY_KEY = "*"  # in place of a key that is itself data, such as an email
_TOKEN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|-?\d[\d.eE+-]*|[{}]')
_LIKE_JSON = r"^\s*[\[{]"


@dataclass(frozen=True)
class Field:
    """A column, or one field of a column of JSON text."""

    column_paths: Sequence[ColumnPath]  # the first is its table's and its own final name
    keys: Keys
    values: pl.Series = field(repr=False)  # distinct, as text, with no NULL

    @property
    def path(self) -> ColumnPath:
        return *self.column_paths[0], *self.keys

    @property
    def paths(self) -> list[ColumnPath]:
        """Each path by which a recipe may name it, or the JSON that holds it."""
        ends = range(len(self.keys), -1, -1)
        return [(*path, *self.keys[:end]) for end in ends for path in self.column_paths]

    @property
    def place(self) -> str:
        return ".".join(self.path)


def as_text(values: pl.Series) -> pl.Series:
    """Values of any type as they are written, and whole reals as integers."""
    if values.dtype in (pl.Binary, pl.Object) or values.dtype.is_nested():
        return pl.repeat(None, len(values), dtype=pl.String, eager=True)
    texts = values.cast(pl.String)
    return texts.str.strip_suffix(".0") if values.dtype.is_float() else texts


def fields_of(paths: Sequence[ColumnPath], values: pl.Series) -> list[Field]:
    """A column's fields. The first is the column itself, without its cells of JSON."""
    texts = as_text(values).drop_nulls().unique(maintain_order=True)
    like_json = texts.str.contains(_LIKE_JSON)
    found: defaultdict[Keys, list[str]] = defaultdict(list)

    def collect(keys: Keys, value: str) -> str:
        found[keys].append(value)
        return value

    for cell in texts.filter(like_json):
        rewrite_fields(cell, collect)
    plain = texts.filter(~like_json).append(pl.Series(found.pop((), []), dtype=pl.String))
    inner = {keys: pl.Series(own, dtype=pl.String) for keys, own in found.items()}
    return [Field(paths, keys, own.unique(maintain_order=True)) for keys, own in {(): plain, **inner}.items()]


def rewrite_fields(cell: str, change: Callable[[Keys, str], str], outer: Keys = ()) -> str:
    """The cell with `change` applied to each string and number of its JSON, or else to all of it.

    What `change` leaves alone stays as it was written.
    """
    if not _is_json(cell):
        return change(outer, cell)
    keys: list[str] = []

    def rewritten(token: re.Match[str]) -> str:
        if token[0] == "{":
            keys.append(ANY_KEY)
        elif token[0] == "}":
            keys.pop()
        elif not token[1]:
            number = change((*outer, *keys), token[0])
            return (
                number
                if re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?", number)
                else json.dumps(number)
            )
        else:
            old = (
                json.loads(token[1]).encode(errors="replace").decode() if "\\" in token[1] else token[1][1:-1]
            )
            if token[2]:
                keys[-1] = old if _names_a_field(old) else ANY_KEY
            is_data = not token[2] or keys[-1] == ANY_KEY
            if is_data and (new := rewrite_fields(old, change, (*outer, *keys))) != old:
                return json.dumps(new, ensure_ascii=False) + (token[2] or "")
        return token[0]

    return _TOKEN.sub(rewritten, cell)


def _is_json(cell: str) -> bool:
    if not re.match(_LIKE_JSON, cell):
        return False
    try:
        json.loads(cell)
    except (ValueError, RecursionError):
        return False
    return True


@lru_cache(10_000)
def _names_a_field(key: str) -> bool:
    return bool(re.fullmatch(r"[$@]?[^\W\d][\w -]{0,39}", key)) and not (
        re.search(r"\d{4}", key) or is_full_name(key)
    )
