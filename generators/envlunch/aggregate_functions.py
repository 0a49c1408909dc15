"""Aggregate functions over a frame's rows. As in SQL, they ignore NULLs."""

import numpy as np

from taskmill.generators.envlunch.numpy_frame import Field, Frame, Rows, Values, group_rows

COUNTS = ("count", "count_distinct")
EXTREMES = ("min", "max")
SUMMARIES = ("sum", "avg", "median", *EXTREMES)  # what an analyst tries first on a measure


def aggregate(function: str, frame: Frame, field: Field | None, keys: tuple[Field, ...] = ()) -> Values:
    """`SELECT function(field) GROUP BY keys`: one value for each group. With no field, it counts rows."""
    values, grouping = frame[field] if field else np.ones(frame.size), frame.grouped(keys)
    ids, groups, missing = grouping.ids, len(grouping.first), np.isnan(values)
    if np.count_nonzero(missing):
        ids, values = ids[~missing], values[~missing]
    if function == "count_distinct":
        ids = ids[group_rows([ids.astype(float), values], len(ids)).first]
    counts = np.bincount(ids, minlength=groups)
    if function in COUNTS:
        return counts.astype(float)
    if function in EXTREMES:
        result = np.full(groups, np.inf if function == "min" else -np.inf)
        (np.minimum if function == "min" else np.maximum).at(result, ids, values)
    else:
        result = _statistic(function, values, ids, counts)
    result[counts <= (function == "std")] = np.nan
    return result


def window_aggregate(function: str, frame: Frame, field: Field, within: tuple[Field, ...]) -> Values:
    """`function(field) OVER (PARTITION BY within)`: one value for each row."""
    return aggregate(function, frame, field, within)[frame.grouped(within).ids]


def _statistic(function: str, values: Values, ids: Rows, counts: Rows) -> Values:
    if function == "median":
        ordered = np.concatenate([values[np.lexsort((values, ids))], [np.nan]])
        starts = counts.cumsum() - counts
        return (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    sums = np.bincount(ids, values, len(counts)).astype(float)
    if function == "sum":
        return sums
    means = sums / np.maximum(counts, 1)
    if function == "avg":
        return means
    return np.sqrt(np.bincount(ids, (values - means[ids]) ** 2, len(counts)) / (counts - 1).clip(1))
