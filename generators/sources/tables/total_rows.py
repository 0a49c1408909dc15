"""Finds a report's totals, subtotals and averages among its rows, by doing the sums."""

import re
from bisect import bisect_left
from itertools import takewhile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taskmill.generators.sources.tables.infer_types import infer_types

_MEANS = "average|avg|mean"
_WORDS = rf"(?:grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt|overall|{_MEANS}"
_LABEL = rf"(?i)^(?:{_WORDS})\b|\b(?:{_WORDS}):?$"
_LABEL_COLUMNS = 3  # from the left
_MAX_SUSPECTS = 1_000


def total_rows(cells: pl.DataFrame, decimal_mark: str | None) -> list[int]:
    """The indexes of the rows that look like summaries and equal the sum or mean of their rows."""
    labels = _labels(cells)
    suspects = sorted({*labels, *_bare_last_row(cells)})
    if not 0 < len(suspects) <= min(_MAX_SUSPECTS, cells.height / 2):
        return []
    typed = infer_types(cells, decimal_mark, typed=False).values()
    columns = [each.values.cast(pl.Float64).to_numpy() for each in typed if each.values.dtype.is_numeric()]
    if not columns:
        return []
    numbers = np.column_stack(columns)
    data = np.delete(np.nan_to_num(numbers), suspects, axis=0)
    running = np.vstack([np.zeros(len(columns)), data.cumsum(axis=0)])
    cuts = [0, *(row - before for before, row in enumerate(suspects)), len(data)]  # as places in the data
    varies = np.ptp(data, axis=0) > 0  # any row is the mean of a constant

    def adds_up(place: int, row: int) -> bool:
        label, here = labels.get(row, "").lower(), cuts[place]
        above = cuts[max(bisect_left(cuts, here) - 1, 0)], here
        spans = [(0, len(data)), above, (here, cuts[place + 1])] if label else [(0, len(data))]
        is_mean = re.search(_MEANS, label)
        return any(
            _agrees(
                numbers[row, varies],
                (running[end] - running[start])[varies] / (end - start if is_mean else 1),
            )
            for start, end in spans
            if end - start > (0 if label.endswith("total") and len(suspects) > 2 else 1)
        )

    # A label that is also on an ordinary row, as "Average" is among ratings, is one of the table's values.
    ordinary = {labels.get(row) for place, row in enumerate(suspects, 1) if not adds_up(place, row)}
    return [row for row in suspects if labels.get(row) not in ordinary]


def _labels(cells: pl.DataFrame) -> dict[int, str]:
    """The text, by row, of cells such as `Total` or `Average` in the first columns."""
    columns = cells.get_columns()[:_LABEL_COLUMNS]
    return {row: column[row] for column in columns for row in column.str.contains(_LABEL).arg_true()}


def _bare_last_row(cells: pl.DataFrame) -> list[int]:
    """The last row, if it starts with a blank where no other row has one: a sum needs no label."""
    blanks = takewhile(lambda column: not column[-1], cells)
    return [cells.height - 1] if any((column == "").sum() == 1 for column in blanks) else []


def _agrees(written: NDArray[np.float64], worked_out: NDArray[np.float64]) -> bool:
    """Whether half of the cells match. A row of sums also holds rates, which do not."""
    nonzero = np.nan_to_num(written) != 0
    close = np.isclose(written, worked_out, rtol=1e-4, atol=0.0051)
    return bool(nonzero.any() and close[nonzero].mean() >= 0.5)
