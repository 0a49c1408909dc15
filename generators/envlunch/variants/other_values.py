"""Twins that test for other values, in one place or in two at once."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch.hidden_choices import hidden_choices, one_year, with_choice_columns
from taskmill.generators.envlunch.numpy_frame import Frame, Mask
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import Condition, InList, Range
from taskmill.generators.envlunch.variants.base import Variant
from taskmill.schemas.database import Role


def other_values(plan: QueryPlan) -> Iterator[Variant]:
    """Other values for the hidden choices: one shop's count for 2021 may be another's for 2022."""
    for index, step in plan.find(ops.SetOperation):
        yield from _other_sides(plan, index, step)
    choices = hidden_choices(plan)
    filters = [(i, step.condition) for i, step in plan.find(ops.Filter) if step.condition in choices]
    filters = [(index, choice) for index, choice in filters if _keeps_one_option(choice)]
    if not filters:
        return
    for values in _promising_values(plan, dict(filters)):
        other = plan
        for (index, choice), value in zip(filters, values, strict=True):
            field = choice.field
            test = one_year(field, int(value)) if field.temporal else InList(field, (value,))
            other = other if test == choice else other.swap(index, ops.Filter(test))
        if other is not plan:
            yield Variant("other values", ", ".join(str(choice.field) for _, choice in filters), other)


def _keeps_one_option(choice: Condition) -> bool:
    if isinstance(choice, Range):
        return choice.field.temporal and None not in (choice.low, choice.high)
    return isinstance(choice, InList) and len(choice.values) == 1 and not choice.negated


def _promising_values(plan: QueryPlan, filters: dict[int, Condition]) -> list[tuple[float, ...]]:
    """The values that would give one of the result's rows, or one of its groups with its first figure."""
    end = min(plan.indexes(ops.GroupBy | ops.SetOperation | ops.Projection))
    step, seen = plan.steps[end], plan.before(end + 1).frame()
    row = int(np.flatnonzero(plan.contributing_rows(end + 1))[0])
    loose = plan.before(end).without([*filters, *plan.before(end).indexes(ops.TopK)])
    rows, columns = with_choice_columns(loose, list(filters.values()))
    frame = rows.frame().where(_like_row(rows.frame(), seen, row))
    figure = step.aggregates[:1] if isinstance(step, ops.GroupBy) else ()
    options = ops.GroupBy(columns, figure, drops_null_keys=True).apply(frame, plan.db.visible)
    for part in figure:
        options = options.where(~(np.abs(options[part.out] - seen[part.out][row]) > ABSOLUTE_TOLERANCE))
    return list(zip(*(options[column].tolist() for column in columns), strict=True))


def _like_row(frame: Frame, seen: Frame, row: int) -> Mask:
    """Which of the frame's rows have that row's values in the columns that both have, but for windows."""
    alike = np.ones(frame.size, bool)
    for field in seen.fields:
        if field in frame.fields and field.role is not Role.OTHER and not np.isnan(seen[field][row]):
            alike &= frame[field] == seen[field][row]
    return alike


def _other_sides(plan: QueryPlan, index: int, step: ops.SetOperation) -> Iterator[Variant]:
    """Any two values of the columns that a set operation tests."""
    frame = plan.before(index).frame()
    firsts, seconds = (
        [InList(side.field, (value,)) for value in frame.distinct(side.field).tolist()]
        for side in (step.condition, step.other)
    )
    for first, second in product(firsts, seconds):
        if (first, second) != (step.condition, step.other):
            other = replace(step, condition=first, other=second)
            yield Variant("other values", first.field, plan.swap(index, other))
