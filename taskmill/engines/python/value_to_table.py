"""Converts the value of an agent's `result` to the tables that it can stand for. The grader tries each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from taskmill.engines.processes.limits import Limits
from taskmill.engines.results.cell_values import to_result
from taskmill.engines.results.records import Failure, Result

_MAX_ROW_WIDTH = 100  # more values than this are not meant as a single row

_RawTable = tuple[Sequence[Any], Sequence[Sequence[Any]]]  # column names, rows


def to_tables(value: object, max_rows: int, limits: Limits) -> list[Result] | Failure:
    """Every distinct table that a value can stand for, or a Failure if there is none.

    `{"a": 1, "b": 2}` gives three: the rows ("a", 1) and ("b", 2); the rows (1,) and (2,); and the row (1,
    2).
    """
    results: list[Result] = []
    for columns, rows in _tables_of(value, max(max_rows, _MAX_ROW_WIDTH) + 1):
        if all(len(row) == len(columns) for row in rows):
            result = to_result(columns, (map(_python_scalar, row) for row in rows), max_rows, limits)
            if not any(result.rows == other.rows and len(columns) == len(other.columns) for other in results):
                results.append(result)
    return results or Failure(
        f"`result` is a {type(value).__name__} that cannot be read as a table. "
        "Set it to a single value, a list, a dict, a Series or a DataFrame."
    )


def _tables_of(value: Any, max_rows: int) -> Iterator[_RawTable]:
    """The value's tables, reading at most `max_rows` rows, however large or endless it is."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, pd.DataFrame):
        yield from _from_frame(value if len(value) <= max_rows else value.iloc[:max_rows])
    elif isinstance(value, pd.Series):
        head = value.iloc[:max_rows]
        yield from _from_keys_and_values(
            head.index.tolist(), head.tolist(), list(head.index.names), value.name
        )
    elif isinstance(value, Mapping):
        yield from _from_mapping(dict(islice(value.items(), max_rows)), max_rows)
    elif value is None or pd.api.types.is_scalar(value):
        yield ["result"], [[value]]
    elif isinstance(value, Iterable):
        ordered = not isinstance(value, set | frozenset)
        yield from _from_sequence(list(islice(value, max_rows)), ordered=ordered)


def _from_frame(frame: pd.DataFrame) -> Iterator[_RawTable]:
    """The frame without its index, and with it unless it is the default one."""
    columns = [column.tolist() for _, column in frame.items()]
    rows = list(zip(*columns, strict=True)) if columns else [()] * len(frame)
    yield list(frame.columns), rows
    levels = list(frame.index.names)
    if levels != [None] or not isinstance(frame.index, pd.RangeIndex):
        keys = [key if len(levels) > 1 else [key] for key in frame.index.tolist()]
        names = ["index" if level is None else level for level in levels]
        yield [*names, *frame.columns], [[*key, *row] for key, row in zip(keys, rows, strict=True)]


def _from_keys_and_values(
    keys: list[Any], values: list[Any], key_names: Sequence[Any] = (), value_name: object = None
) -> Iterator[_RawTable]:
    """Keys beside their values; the values alone; or one row, with the keys as its header."""
    key_rows, value_rows = _rows(keys), _rows(values)
    key_columns = _names(key_names, key_rows, "key")
    value_columns = _names([value_name], value_rows, "value")
    yield [*key_columns, *value_columns], [[*a, *b] for a, b in zip(key_rows, value_rows, strict=True)]
    yield value_columns, value_rows
    if _fits_one_row(values):
        yield keys, [values]


def _from_mapping(mapping: dict[Any, Any], max_rows: int) -> Iterator[_RawTable]:
    keys, values = list(mapping), list(mapping.values())
    if values and all(isinstance(value, Mapping | pd.Series) for value in values):
        yield from _from_frame(pd.DataFrame(mapping).iloc[:max_rows])
    elif values and all(map(_is_row, values)) and len(set(map(len, values))) == 1:
        yield keys, list(islice(zip(*values, strict=True), max_rows))
    yield from _from_keys_and_values(keys, values)


def _from_sequence(items: list[Any], *, ordered: bool) -> Iterator[_RawTable]:
    rows = _rows(items)
    header = list(items[0]) if items and isinstance(items[0], Mapping) else []
    yield _names(header, rows, "value"), rows
    if ordered and _fits_one_row(items):
        yield _names([], [items], "value"), [items]


def _rows(items: list[Any]) -> list[list[Any]]:
    """Each item as a row. Dicts are lined up by key, whatever order each has."""
    if items and all(isinstance(item, Mapping) for item in items):
        keys = dict.fromkeys(key for item in items for key in item)
        return [[item.get(key) for key in keys] for item in items]
    return [list(item) if _is_row(item) else [item] for item in items]


def _names(known: Sequence[Any], rows: list[list[Any]], default: str) -> list[Any]:
    """Column names for the rows: `known` if they fit, or else `default`, numbered."""
    width = len(rows[0]) if rows else max(len(known), 1)
    if len(known) == width and all(name is not None for name in known):
        return list(known)
    return [default] if width == 1 else [f"{default}_{number}" for number in range(1, width + 1)]


def _is_row(item: object) -> bool:
    sequences = (tuple, list, np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)
    return isinstance(item, np.record) or (isinstance(item, sequences) and getattr(item, "ndim", 1) == 1)


def _fits_one_row(values: list[Any]) -> bool:
    return 0 < len(values) <= _MAX_ROW_WIDTH and not any(
        _is_row(value) or isinstance(value, Mapping) for value in values
    )


def _python_scalar(value: Any) -> object:
    """numpy's and pandas' scalars as Python's own."""
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.timedelta64):
        value = pd.Timedelta(value)
    elif isinstance(value, np.generic):
        return value.item()
    if value is pd.NaT or value is pd.NA:
        return None
    return value.to_pytimedelta() if isinstance(value, pd.Timedelta) else value
