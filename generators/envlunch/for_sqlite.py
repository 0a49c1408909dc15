"""Where a plan means something else on SQLite, costs more there, or has more twins."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from taskmill.engines.results.records import Cell
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.variants.base import CustomStep, Variant
from taskmill.schemas.rejection import Reject

_MISSING_FUNCTIONS = ("median", "std")
_PAIRS_PER_ROW = 50  # so the gate's limit on rows allows about a second of nested loops


def as_sqlite_runs_it(plan: QueryPlan) -> QueryPlan:
    """The plan with patterns that ignore case, as LIKE does. Raises `Reject` if SQLite cannot write it."""
    for _, group in plan.find(ops.GroupBy):
        for part in group.aggregates:
            if part.function in _MISSING_FUNCTIONS:
                raise Reject("SQLite lacks the function", part.function)
    for index, step in plan.find(ops.Filter):
        if isinstance(step.condition, cond.Like):
            plan = plan.swap(index, ops.Filter(replace(step.condition, ignore_case=True)))
    return plan


def stored_cell(field: Field, cell: Cell) -> Cell:
    """A decoded cell as SQLite holds it: a boolean as 1 or 0, and a timestamp always with its time."""
    if field.type == "timestamp" and isinstance(cell, str) and " " not in cell:
        return f"{cell} 00:00:00"
    return int(cell) if isinstance(cell, bool) else cell


def nested_loop_cost(plan: QueryPlan) -> int:
    """What correlated subqueries cost, in rows. With no index, SQLite reads the inner table for each row."""
    pairs = [0] * len(plan.db.datasets)
    for index, step in plan.find(ops.Filter):
        for data, frame in zip(plan.db.datasets, plan.before(index).frames(), strict=True):
            match step.condition:
                case cond.IsReferenced(_, by):
                    pairs[data.index] += frame.size * data.tables[str(by.table)].size
                case cond.ComparedToAverage(within=(_, *_)):
                    pairs[data.index] += frame.size**2
    return max(pairs) // _PAIRS_PER_ROW


def sqlite_twins(plan: QueryPlan) -> Iterator[Variant]:
    """What the plainest SQL does on SQLite alone: it drops a remainder, and sorts NULL first."""
    for index, step in enumerate(plan.steps):
        match step:
            case ops.Arithmetic(out, "/", Field(type="integer"), Field(type="integer")) | ops.PercentOfTotal(
                out, Field(type="integer")
            ):
                yield Variant("integer division", out, plan.insert(index + 1, _truncating(out)))
            case ops.TopK(field, False):
                yield Variant("NULL first", field, plan.swap(index, _with_nulls_first(step)))


def _truncating(field: Field) -> ops.PlanStep:
    return CustomStep((field,), lambda frame, _: frame.add(field, lambda: np.trunc(frame[field])))


def _with_nulls_first(top: ops.TopK) -> ops.PlanStep:
    return CustomStep(
        top.uses,
        lambda frame, _: frame.take(np.fmax(frame[top.field], -np.inf).argsort(kind="stable")[: top.count]),
    )
