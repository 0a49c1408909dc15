"""Finds the ties, NULLs and rounding errors that could make a result depend on row order or on the engine."""

from collections.abc import Iterator

import numpy as np

from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch.aggregate_functions import window_aggregate
from taskmill.generators.envlunch.numpy_frame import Frame, Mask, Values
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import ComparedToAverage, Condition, Range

_NOISE = 1e-9  # relative; far above what adding floats in another order can change


def instabilities(plan: QueryPlan) -> Iterator[tuple[str, str]]:
    """Each problem, as a reason and where it arises: ("tie at the cut", "top_k on grown")."""
    for index, step in enumerate(plan.steps):
        for name, frame in zip(plan.db.assets, plan.before(index).frames(), strict=True):
            if reason := _instability(step, frame):
                yield reason, f"{step.operator} on {name}"


def _instability(step: ops.PlanStep, frame: Frame) -> str | None:
    # No operator reads the clock, and only these see the order of rows or compare computed floats.
    match step:
        case ops.TopK(field, descending, count):
            ordered = np.sort(ops.sort_values(frame, field, descending))
            if np.isnan(ordered[:count]).any():
                return "NULL in a ranking"
            return "tie at the cut" if _ties(ordered[count - 1 : count + 1]) else None
        case ops.Rank(_, field, _, within):
            if frame.has_null(field):
                return "NULL in a ranking"
            order = np.lexsort((frame[field], groups := frame.grouped(within).ids))
            values = frame[field][order]
            neighbours = _near(values[1:], values[:-1]) & (np.diff(groups[order]) == 0)
            return "tie within rounding" if field.inexact and neighbours.any() else None
        case ops.RunningTotal(_, field, order):
            if frame.has_null(field) or frame.has_null(order):
                return "NULL in a ranking"
            return "tie in an order" if _ties(np.sort(frame[order])) else None
        case ops.Arithmetic(_, "/", _, second):
            return "division by zero" if (frame[second] == 0).any() else None
        case ops.Filter(condition) | ops.CaseWhen(_, condition):
            return "tie within rounding" if _near_bound(condition, frame) else None
    return None


def _near_bound(condition: Condition, frame: Frame) -> bool:
    """Whether some row is so near the condition's bound that a rounding error could put it on either side."""
    field, values = condition.field, frame[condition.field]
    if isinstance(condition, Range) and field.inexact:
        bounds = [bound for bound in (condition.low, condition.high) if bound is not None]
        return any(_near(values, bound).any() for bound in bounds)
    if isinstance(condition, ComparedToAverage) and field.type == "real":
        groups = frame.grouped(condition.within).ids
        average = window_aggregate(condition.function, frame, field, condition.within)
        return bool((_near(values, average) & (np.bincount(groups)[groups] > 1)).any())
    return False


def _near(values: Values, others: Values | float) -> Mask:
    return np.abs(values - others) <= _NOISE * np.abs(values)


def _ties(ordered: Values) -> bool:
    return bool(_near(ordered[1:], ordered[:-1]).any())
