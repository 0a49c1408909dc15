"""Converts values from DuckDB, pandas and Python to the plain cells that results are compared in."""

import datetime as dt
import math
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

from taskmill.engines.processes.limits import Limits
from taskmill.engines.results.records import Cell, Result

_LARGEST_INTEGER = 1 << 128  # no database holds more, and a float could not stand for much more


class TooLargeError(Exception):
    """A result passed a limit on its size. The message is for the agent to read."""


def to_cell(value: object) -> Cell:
    """Any value as a cell: NaN -> None, Decimal("2.0") -> 2, midnight on a date -> "2024-01-31"."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # a lone surrogate could not be stored
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) <= _LARGEST_INTEGER else str(value)
    if isinstance(value, Decimal):
        whole = value.is_finite() and value == value.to_integral_value()
        return to_cell(int(value) if whole else float(value))
    return _timestamp(value) if isinstance(value, dt.datetime) else to_cell(str(value))


def _timestamp(value: dt.datetime) -> str:
    if offset := value.utcoffset():
        value -= offset
    # Rebuilt from its parts, which drops the zone and any nanoseconds.
    return str(dt.datetime.combine(value.date(), value.time())).removesuffix(" 00:00:00")


def to_result(
    columns: Iterable[object], rows: Iterable[Iterable[object]], max_rows: int, limits: Limits
) -> Result:
    """The first `max_rows` rows, as cells. Raises TooLargeError if a cell is longer than `limits.cell`."""
    cells = [tuple(map(to_cell, row)) for row in islice(rows, max_rows + 1)]
    result = Result([str(to_cell(name)) for name in columns], cells[:max_rows], cut=len(cells) > max_rows)
    if any(isinstance(cell, str) and len(cell) > limits.cell for row in result.rows for cell in row):
        raise TooLargeError(f"A cell of the result has more than {limits.cell:,} characters.")
    return result
