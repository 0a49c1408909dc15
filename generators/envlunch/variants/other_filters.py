"""Twins with other conditions, which may select the same visible rows as the reference's."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations, product, takewhile
from typing import get_args

import numpy as np

from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.numpy_frame import Frame, Mask, Values, is_among
from taskmill.generators.envlunch.operators import CaseWhen, Filter, GroupBy, SetOperation, TopK
from taskmill.generators.envlunch.pick_thresholds import ROUND_COUNTS
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.variants.base import ORDERED_ROLES, Variant, filter_barriers, plain_filters
from taskmill.schemas.database import Role

Rewrite = Callable[[cond.Condition], QueryPlan]


def reworded_conditions(plan: QueryPlan) -> Iterator[Variant]:
    """The same column, tested a little differently."""
    for index, condition, rewrite in _conditions(plan):
        if isinstance(condition, cond.Range):
            yield from _moved_thresholds(plan, plan.before(index).frame(), condition, rewrite)
            yield from _relative_cuts(plan, index, condition, rewrite)
        elif isinstance(condition, cond.Like):
            for where, ignore_case in product(get_args(cond.Anchor), (False, True)):
                if (pattern := replace(condition, where=where, ignore_case=ignore_case)) != condition:
                    yield Variant("another pattern", f"{pattern.text!r} as {where}", rewrite(pattern))
        elif isinstance(condition, cond.ComparedToAverage):
            cuts = [replace(condition, function="median"), replace(condition, strict=False)]
            for cut in cuts + [replace(condition, within=())] * bool(condition.within):
                yield Variant("another average", condition.field, rewrite(cut))


def conditions_on_other_columns(plan: QueryPlan) -> Iterator[Variant]:
    """A condition on any other column, for one filter or for all at once; or two, for all."""
    plain = plain_filters(plan)
    skips = [[index] for index in plain] + [plain] * (len(plain) > 1)
    for barrier in filter_barriers(plan) if skips else ():
        others = list(_covering_conditions(plan, barrier, plan.contributing_rows(barrier)))
        for skipped in skips:
            loose, index = plan.without(skipped), barrier - sum(index < barrier for index in skipped)
            for other in _selective(loose.before(index), others):
                yield Variant("another filter", other.field, loose.insert(index, Filter(other)))
        if len(plain) > 1:
            yield from _pairs_of_conditions(plan, loose, index, others)
    for index, condition, rewrite in _conditions(plan):
        step, before = plan.steps[index], plan.before(index)
        if not isinstance(step, Filter):
            holds = condition.mask(before.frame(), plan.db.visible)
            seen = holds & plan.contributing_rows(index)
            others = list(_covering_conditions(plan, index, seen if seen.any() else holds))
            for other in _selective(before, others):
                yield Variant("another filter", other.field, rewrite(other))
                if isinstance(step, SetOperation):
                    one_filter = plan.swap(index, Filter(other), GroupBy(step.keys))
                    yield Variant("another filter", other.field, one_filter)


def _pairs_of_conditions(
    plan: QueryPlan, loose: QueryPlan, index: int, others: list[cond.Condition]
) -> Iterator[Variant]:
    """Two of the conditions, on columns that the result shows or that the reference tests."""
    tested = {field for _, step in plan.find(Filter) for field in step.uses}
    named = [other for other in others if other.field in tested or other.field in plan.frame().fields]
    for first, second in combinations(_selective(loose.before(index), named), 2):
        if first.field is not second.field:
            both = loose.insert(index, Filter(first), Filter(second))
            yield Variant("two other filters", f"{first.field} and {second.field}", both)


def _conditions(plan: QueryPlan) -> Iterator[tuple[int, cond.Condition, Rewrite]]:
    """Each condition of the plan: its step's index, itself, and a function that puts another in its place."""

    def rewriter(index: int, step: Filter | CaseWhen | SetOperation, slot: str) -> Rewrite:
        return lambda condition: plan.swap(index, replace(step, **{slot: condition}))  # type: ignore[arg-type]

    for index, step in enumerate(plan.steps):
        if isinstance(step, Filter | CaseWhen | SetOperation):
            for slot in ("condition", "other") if isinstance(step, SetOperation) else ("condition",):
                yield index, getattr(step, slot), rewriter(index, step, slot)


def _moved_thresholds(
    plan: QueryPlan, frame: Frame, condition: cond.Range, rewrite: Rewrite
) -> Iterator[Variant]:
    """Each bound moved both ways, as far as it can go before the visible result changes."""
    values = frame.distinct(condition.field)
    first, last = np.flatnonzero(condition.holds(values))[[0, -1]]
    closed, moves = replace(condition, strict=False), []
    if condition.low is not None:
        for bounds in (values[first:], np.nextafter(values[:first][::-1], np.inf)):
            moves.append((bounds, lambda bound: rewrite(replace(closed, low=bound))))
    if condition.high is not None:
        for bounds in (values[: last + 1][::-1], np.nextafter(values[last + 1 :], -np.inf)):
            moves.append((bounds, lambda bound: rewrite(replace(closed, high=bound))))
    for bounds, moved in moves:
        for bound in _reachable(plan, bounds, moved):
            yield Variant("threshold in the gap", condition.field, moved(bound))


def _reachable(plan: QueryPlan, bounds: Values, moved: Callable[[float], QueryPlan]) -> Values:
    """The first of the bounds, which keeps the same rows, and the last that still gives the same result."""
    good, bad, stride = 0, len(bounds), 1
    while good + 1 < bad:
        probe = min(good + stride, (good + bad) // 2)
        if plan.agrees(moved(bounds[probe])):
            good, stride = probe, stride * 2
        else:
            bad = probe
    return bounds[sorted({0, good})] if len(bounds) else bounds


def _relative_cuts(plan: QueryPlan, index: int, condition: cond.Range, rewrite: Rewrite) -> Iterator[Variant]:
    """The average, or a round number of rows, in place of a constant threshold."""
    if condition.field.role is not Role.MEASURE or (condition.low is None) == (condition.high is None):
        return
    field, above = condition.field, condition.high is None
    yield Variant("average for a cut", field, rewrite(cond.ComparedToAverage(field, above)))
    count = plan.before(index + 1).frame().size
    if isinstance(plan.steps[index], Filter) and count in ROUND_COUNTS:
        yield Variant("top-k for a cut", field, plan.swap(index, TopK(field, above, count)))


def _selective(plan: QueryPlan, conditions: list[cond.Condition]) -> Iterator[cond.Condition]:
    """Those of the conditions that drop some row of the plan's visible result."""
    frame, data = plan.frame(), plan.db.visible
    return (test for test in conditions if np.count_nonzero(test.mask(frame, data)) < frame.size)


def _covering_conditions(plan: QueryPlan, index: int, rows: Mask) -> Iterator[cond.Condition]:
    """For each column, the tightest simple conditions that all of these rows meet."""
    db, frame = plan.db, plan.before(index).frame()
    chosen = frame.where(rows)
    for field in frame.fields:
        values = chosen.distinct(field)
        if chosen.has_null(field):
            yield from [cond.IsNull(field)] * (len(values) == 0)
            continue
        yield cond.IsNull(field, negated=True)
        # With as many values as rows it would be a key list, which is meant to fail.
        if len(values) < min(chosen.size, 2 if field.role is Role.MEASURE else 3) and (
            field.role is not Role.KEY or field in db.fk_fields or len(values) == 1
        ):
            yield cond.InList(field, tuple(values.tolist()))
        if field.role in ORDERED_ROLES or (field.role is Role.CATEGORY and field.numeric):
            yield from (cond.Range(field, low=values[0]), cond.Range(field, high=values[-1]))
        if field.role is Role.CATEGORY and field.table:
            stored = db.visible.tables[field.table].distinct(field)
            if len(stored) - len(values) <= 3:
                yield from (cond.InList(field, (v,), negated=True) for v in stored[~is_among(stored, values)])
        if field.type == "text" and field.role is not Role.KEY and len(values) > 2:
            first, last = (db.codec.texts[int(code)] for code in values[[0, -1]])
            shared = takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False))
            if prefix := "".join(letter for letter, _ in shared):
                yield cond.Like(field, "prefix", prefix)
    for fk in db.foreign_keys:
        if len(fk.parent_fields) == 1 and fk.parent_fields[0] in frame.fields:
            for negated in (False, True):
                condition = cond.IsReferenced(fk.parent_fields[0], fk.child_fields[0], negated)
                yield from [condition] * bool(condition.mask(chosen, db.visible).all())
