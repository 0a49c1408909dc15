"""Finds what could make a result depend on the order of the rows, or on an engine's habits."""

from collections.abc import Iterator

import numpy as np

from taskmill.generators.envlunch.aggregate_functions import window_aggregate
from taskmill.generators.envlunch.numpy_frame import Frame, Mask, Values
from taskmill.generators.envlunch.operators import (
    Arithmetic,
    Case,
    Filter,
    Rank,
    RunningTotal,
    Step,
    Top,
    sort_values,
)
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import Beyond, Condition, Range

_NOISE = 1e-9  # relative; far above what adding floats in another order can change


def instabilities(chain: Chain) -> Iterator[tuple[str, str]]:
    """A reason, and where it arises. No operator reads the clock, and no other sees the order of rows."""
    for place, step in enumerate(chain.steps):
        for name, frame in zip(chain.catalog.assets, chain.before(place).frames(), strict=True):
            if reason := _instability(step, frame):
                yield reason, f"{step.operator} on {name}"


def _instability(step: Step, frame: Frame) -> str | None:
    match step:
        case Top(field, descending, count):
            ordered = np.sort(sort_values(frame, field, descending))
            if np.isnan(ordered[:count]).any():
                return "NULL in a ranking"
            return "tie at the cut" if _ties(ordered[count - 1 : count + 1]) else None
        case Rank(_, field, _, within):
            if frame.has_null(field):
                return "NULL in a ranking"
            order = np.lexsort((frame[field], groups := frame.grouped(within).ids))
            values = frame[field][order]
            neighbours = _near(values[1:], values[:-1]) & (np.diff(groups[order]) == 0)
            return "tie within rounding" if field.inexact and neighbours.any() else None
        case RunningTotal(_, field, order):
            if frame.has_null(field) or frame.has_null(order):
                return "NULL in a ranking"
            return "tie in an order" if _ties(np.sort(frame[order])) else None
        case Arithmetic(_, "/", _, second):
            return "division by zero" if (frame[second] == 0).any() else None
        case Filter(condition) | Case(_, condition):
            return "tie within rounding" if _on_the_edge(condition, frame) else None
    return None


def _on_the_edge(condition: Condition, frame: Frame) -> bool:
    field, values = condition.field, frame[condition.field]
    if isinstance(condition, Range) and field.inexact:
        bounds = [bound for bound in (condition.low, condition.high) if bound is not None]
        return any(_near(values, bound).any() for bound in bounds)
    if isinstance(condition, Beyond) and field.type == "real":
        groups = frame.grouped(condition.within).ids
        average = window_aggregate(condition.function, frame, field, condition.within)
        return bool((_near(values, average) & (np.bincount(groups)[groups] > 1)).any())
    return False


def _near(values: Values, others: Values | float) -> Mask:
    return np.abs(values - others) <= _NOISE * np.abs(values)


def _ties(ordered: Values) -> bool:
    return bool(_near(ordered[1:], ordered[:-1]).any())
