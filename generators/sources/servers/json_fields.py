"""Turns a column of JSON objects into a column for each of their common fields."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from taskmill.generators.sources.raw_table import series_of

MAX_DEPTH = 3
MAX_FIELDS = 50
MIN_SHARE = 0.05  # of the objects; a rarer key is more likely data, such as an id, than a field's name

FieldPath = tuple[str, ...]

_NAME = re.compile(r"[^\W\d][\w .-]{0,39}")


def common_fields(column: pl.Series) -> list[FieldPath]:
    """The paths of the commonest fields, in order. Empty unless nearly every value is a JSON object."""
    if column.dtype != pl.String or not (texts := column.drop_nulls()).len():
        return []
    if texts.str.contains(r"^\s*(\{|null$)").sum() < 0.9 * len(texts):
        return []
    counts = Counter(path for text in texts for path, _ in _fields(_parsed(text)))
    ranked = sorted(counts, key=lambda path: (-counts[path], path))
    return sorted(path for path in ranked[:MAX_FIELDS] if counts[path] >= MIN_SHARE * len(texts))


def field_values(column: pl.Series, paths: Sequence[FieldPath]) -> list[pl.Series]:
    """A series for each path, which is NULL where a row lacks the field. Lists stay JSON text."""
    rows = [dict(_fields(_parsed(text))) for text in column]
    return [series_of([row.get(path) for row in rows]) for path in paths]


def _parsed(text: str | None) -> Any:
    try:
        return json.loads(text or "null")
    except (ValueError, RecursionError):
        return None


def _fields(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict) and len(path) < MAX_DEPTH:
        for key, inner in value.items():
            if _NAME.fullmatch(key):
                yield from _fields(inner, (*path, key))
    elif path and value is not None:
        yield path, json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
