"""Variants that cheat by listing the shown keys in place of a selection. Each must fail on some dataset."""

from collections.abc import Callable, Iterator

import numpy as np

from taskmill.generators.envlunch.numpy_frame import Field, Frame, Mask, Values, is_among, joint_keys
from taskmill.generators.envlunch.operators import Filter, GroupBy, Join, PlanStep, SelectsRows, SetOperation
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import InList, IsNull
from taskmill.generators.envlunch.variants.base import CustomStep, Variant, filter_barriers
from taskmill.schemas.database import Role

_LONGEST_LIST = 100  # that an agent would type out


def key_lists(plan: QueryPlan) -> Iterator[Variant]:
    """Plans with an `IN` or `NOT IN` list in place of all the selections at once, and of each alone."""
    selecting = plan.indexes(SelectsRows)
    if not selecting and any(group.aggregates for _, group in plan.find(GroupBy)):
        return  # it sums up every row, so a list has nothing to replace
    for skipped in [selecting] + [[index] for index in selecting] * (len(selecting) > 1):
        loose = _unfiltered(plan, skipped)
        own = _own_list(plan.steps[skipped[0]]) if skipped != selecting else None
        for index in filter_barriers(loose):
            for listing in _listings(plan, loose.before(index).frame(), index):
                if listing.uses != own:
                    yield Variant(
                        "list succeeds", ", ".join(map(str, listing.uses)), loose.insert(index, listing)
                    )


def plainest_key_list(plan: QueryPlan) -> QueryPlan | None:
    """The list that an agent would try first, as a plan that can be written as code; or None."""
    result = plan.frame()
    keys = [field for field in result.fields if field.table and not result.has_null(field)]
    if not plan.indexes(SelectsRows) or not keys:
        return None
    key = max(keys, key=lambda field: (field.role is not Role.MEASURE, len(result.distinct(field))))
    listing = Filter(InList(key, tuple(result.distinct(key).tolist())))
    steps = [GroupBy(step.keys) if isinstance(step, SetOperation) else step for step in plan.steps]
    joins = [step for step in steps if isinstance(step, Join)]
    rest = [step for step in steps if not isinstance(step, Join | SelectsRows)]
    return plan.before(0).then(*joins, listing, *rest)


def _unfiltered(plan: QueryPlan, indexes: list[int]) -> QueryPlan:
    """The plan with those steps made to keep every row, so that no step's index changes."""
    no_op = CustomStep((), lambda frame, _: frame)
    for index in indexes:
        step = plan.steps[index]
        plan = plan.swap(index, GroupBy(step.keys) if isinstance(step, SetOperation) else no_op)
    return plan


def _listings(plan: QueryPlan, loose: Frame, index: int) -> Iterator[PlanStep]:
    """Filters on `loose` that list a shown column, all the shown names, or the ids behind the result."""
    result = plan.frame()
    shown = tuple(field for field in result.fields if field in loose.fields)
    names = tuple(field for field in shown if field.role is not Role.MEASURE)
    # Each copy has other measures, so only a list of small whole numbers could last.
    singles = [(field,) for field in shown if field in names or field.type == "integer"]
    for fields in filter(None, dict.fromkeys([*singles, names])):
        yield from _in_and_not_in(fields, [result[field] for field in fields], loose)
    # The agent can also look up the ids of the rows behind the result.
    key, frame = plan.db.primary_keys[plan.table], plan.before(index).frame()
    has_key = key and all(field in frame.fields for field in key)
    if has_key and (rows := plan.contributing_rows(index)).sum() <= _LONGEST_LIST:
        yield from _in_and_not_in(key, [frame[field][rows] for field in key], loose)


def _in_and_not_in(fields: tuple[Field, ...], listed: list[Values], loose: Frame) -> Iterator[PlanStep]:
    """A filter that lists these values; and, if the frame is short, one that excludes all the others."""
    is_listed = _membership(fields, listed)
    yield CustomStep(fields, lambda frame, _: frame.where(is_listed(frame)))
    if loose.size <= _LONGEST_LIST and np.count_nonzero(others := ~is_listed(loose)):
        is_other = _membership(fields, [loose[field][others] for field in fields])
        yield CustomStep(fields, lambda frame, _: frame.where(~is_other(frame)))


def _membership(fields: tuple[Field, ...], values: list[Values]) -> Callable[[Frame], Mask]:
    """A test of which of a frame's rows are listed. NULL matches NULL, as it would in a careful cheat."""
    firsts = np.fmin(values[0], np.inf)
    firsts.sort()

    def is_listed(frame: Frame) -> Mask:
        found = is_among(np.fmin(frame[fields[0]], np.inf), firsts)
        if len(fields) > 1:
            rows = found.nonzero()[0]
            keys, entries = joint_keys([frame[field][rows] for field in fields], values)
            found[rows] = is_among(keys, np.sort(entries))
        return found

    return is_listed


def _own_list(step: PlanStep) -> tuple[Field, ...] | None:
    """The fields that a filter already lists, as `country = 'Peru'` does. Listing those is no cheat."""
    return step.uses if isinstance(step, Filter) and isinstance(step.condition, InList | IsNull) else None
