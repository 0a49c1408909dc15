"""Twins: plans that differ from the reference in one or two ways, and that an agent could as fairly write.

A twin that gives the visible result must be right on every hidden copy too.
"""

from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch.aggregate_functions import aggregate
from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame, Values
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import ComparedToAverage, IsNull, IsReferenced
from taskmill.generators.envlunch.variants.base import ORDERED_ROLES, CustomStep, Variant, plain_filters
from taskmill.generators.envlunch.variants.other_filters import (
    conditions_on_other_columns,
    reworded_conditions,
)
from taskmill.generators.envlunch.variants.other_groupings import other_groupings
from taskmill.generators.envlunch.variants.other_set_operations import other_sides
from taskmill.generators.envlunch.variants.other_values import other_values
from taskmill.schemas.database import Role

_OPERANDS: dict[type, tuple[str, ...]] = {
    ops.Arithmetic: ("first", "second"),
    ops.DatePart: ("field",),
    ops.Rank: ("field",),
    ops.RunningTotal: ("field", "order"),
    ops.PercentOfTotal: ("field",),
    ops.TopK: ("field",),
}


def twins(plan: QueryPlan) -> Iterator[Variant]:
    """Every twin of the plan. Those that most often get a candidate rejected come first."""
    for maker in (
        reworded_conditions,
        _habits,
        _other_steps,
        other_sides,
        _other_orders,
        _sibling_outputs,
        _sibling_operands,
        other_groupings,
        conditions_on_other_columns,
        other_values,
        _other_first_tables,
    ):
        yield from maker(plan)


def twins_without_headers(plan: QueryPlan) -> Iterator[Variant]:
    """The twins that only a header rules out: those that show a column of a parent which is not joined."""
    end = min(plan.indexes(ops.GroupBy | ops.SetOperation | ops.Projection))
    for fk in plan.db.foreign_keys:
        if fk.child in plan.tables and fk.parent not in plan.tables:
            join = ops.Join(fk.parent, fk.child_fields, fk.parent_fields, left=True)
            yield from _sibling_outputs(plan.insert(end, join), set(plan.db.fields[fk.parent].values()))


def _other_first_tables(plan: QueryPlan) -> Iterator[Variant]:
    """The same steps on another table that has columns of the same names."""
    used = list(dict.fromkeys(f for step in plan.steps for f in step.uses if f.table == plan.table))
    for table, fields in plan.db.fields.items():
        if table not in plan.tables and all(f.name in fields and fields[f.name].type == f.type for f in used):
            aliases = [_alias(field, fields[field.name]) for field in used]
            yield Variant("another table", table, QueryPlan(plan.db, table).then(*aliases, *plan.steps))


def _habits(plan: QueryPlan) -> Iterator[Variant]:
    """What people add by habit: DISTINCT, IS NOT NULL, or rounding that changes nothing visible."""
    last, result = len(plan.steps) - 1, plan.frame()
    yield Variant("with DISTINCT", "the result", plan.insert(last, ops.GroupBy(tuple(result.fields))))
    for index, step in enumerate(plan.steps):
        frames = plan.before(index).frames()
        for field in (field for field in step.uses if any(frame.has_null(field) for frame in frames)):
            yield Variant("without NULLs", field, plan.insert(index, ops.Filter(IsNull(field, negated=True))))
    for field in (field for field in result.fields if field.inexact):
        for decimals in (0, 1, 2):
            if _same(result[field].round(decimals), result[field]):
                yield Variant("rounded", field, plan.insert(last, _rounding(field, decimals)))


def _same(ours: Values, theirs: Values) -> bool:
    return np.allclose(ours, theirs, 0, ABSOLUTE_TOLERANCE, equal_nan=True)


def _rounding(field: Field, decimals: int) -> ops.PlanStep:
    return CustomStep((field,), lambda frame, _: frame.add(field, lambda: frame[field].round(decimals)))


def _other_steps(plan: QueryPlan) -> Iterator[Variant]:
    """Another type or route of join, rule for ties, or set of rows to average."""
    for index, step in enumerate(plan.steps):
        match step:
            case ops.Join():
                for other in (replace(step, left=not step.left), *_other_routes(plan, step)):
                    yield Variant("another join", step.table, plan.swap(index, other))
            case ops.Rank():
                for ties in ("dense", "first", "average"):
                    yield Variant("another rule for ties", ties, plan.swap(index, replace(step, ties=ties)))
            case ops.Filter(ComparedToAverage() as condition):
                yield from _averages_of_rows(plan, index, condition)
            case ops.Filter(IsReferenced(field, by, False)):
                join = ops.Join(str(by.table), (field,), (by,))
                yield Variant("another join", "JOIN for EXISTS", plan.swap(index, join))


def _other_routes(plan: QueryPlan, join: ops.Join) -> Iterator[ops.Join]:
    """Joins to the same table along other foreign keys."""
    for fk in plan.db.foreign_keys:
        if fk.parent == join.table and fk.child_fields != join.uses:
            yield replace(join, uses=fk.child_fields, theirs=fk.parent_fields)
        if fk.child == join.table and fk.child_fields != join.theirs:
            yield replace(join, uses=fk.parent_fields, theirs=fk.child_fields)


def _averages_of_rows(plan: QueryPlan, index: int, condition: ComparedToAverage) -> Iterator[Variant]:
    """Compares with the average of the rows before they were grouped or filtered."""

    def against(earlier: QueryPlan, source: Field) -> ops.PlanStep:
        def change(frame: Frame, data: Dataset) -> Frame:
            excess = frame[condition.field] - aggregate("avg", earlier.frame(data.index), source)[0]
            return frame.where(excess > 0 if condition.above else excess < 0)

        return CustomStep((condition.field,), change)

    for earlier in (plan.before(step) for step in range(index)):
        for source in (condition.field, *condition.field.inputs):
            if source in earlier.frame().fields:
                yield Variant("another average", source, plan.swap(index, against(earlier, source)))


def _other_orders(plan: QueryPlan) -> Iterator[Variant]:
    """A filter on the other side of a ranking or an average."""
    for index in plain_filters(plan):
        for other, crossed in enumerate(plan.steps):
            if crossed.operator == ComparedToAverage.operator or isinstance(crossed, ops.TopK | ops.Window):
                moved = plan.swap(index).insert(other, plan.steps[index])
                yield Variant("another order of steps", crossed.operator, moved)


def _sibling_outputs(plan: QueryPlan, among: Container[Field] | None = None) -> Iterator[Variant]:
    """Another column that holds the same visible values as one that is shown or grouped by."""
    for index in plan.indexes(ops.Projection | ops.GroupBy | ops.SetOperation):
        step = plan.steps[index]
        rows = plan.before(index).frame().take(np.flatnonzero(plan.contributing_rows(index))[:50])
        for field in step.keys if isinstance(step, ops.GroupBy | ops.SetOperation) else step.uses:
            for other in (other for other in rows.fields if among is None or other in among):
                if other is not field and _look_alike(rows, field, other):
                    aliased = plan.insert(index, _alias(field, other))
                    yield Variant("sibling column", f"{other} for {field}", aliased)


def _look_alike(frame: Frame, field: Field, other: Field) -> bool:
    if (field.type == "text", field.temporal) != (other.type == "text", other.temporal):
        return False
    ours, theirs = frame[field], frame[other]
    return not abs(ours[0] - theirs[0]) > ABSOLUTE_TOLERANCE and _same(ours, theirs)


def _alias(field: Field, other: Field) -> ops.PlanStep:
    return CustomStep((other,), lambda frame, _: frame.only(frame.fields).add(field, lambda: frame[other]))


def _sibling_operands(plan: QueryPlan) -> Iterator[Variant]:
    """A step that computes or ranks with another column."""
    for index, step in enumerate(plan.steps):
        fields = [field for field in plan.before(index).frame().fields if field.role in ORDERED_ROLES]
        for other_step, other in _with_other_operands(step, fields):
            yield Variant("sibling column", f"{other} in {step.operator}", plan.swap(index, other_step))


def _with_other_operands(step: Any, fields: list[Field]) -> Iterator[tuple[ops.PlanStep, Field]]:
    if isinstance(step, ops.Filter) and isinstance(step.condition, ComparedToAverage):
        measures = [f for f in fields if f.role is Role.MEASURE and f is not step.condition.field]
        yield from ((ops.Filter(replace(step.condition, field=other)), other) for other in measures)
    for slot in _OPERANDS.get(type(step), ()):
        field = getattr(step, slot)
        orders = isinstance(step, ops.TopK | ops.Rank) or slot == "order"
        for other in (f for f in fields if f is not field and (orders or f.role is field.role)):
            yield replace(step, **{slot: other}), other
            if orders:
                yield replace(step, descending=not step.descending, **{slot: other}), other
