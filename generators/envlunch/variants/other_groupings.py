"""Twins with other grouping keys or aggregates, which may give the same visible result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE
from taskmill.generators.envlunch.aggregate_functions import COUNTS, SUMMARIES, aggregate
from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame, joint_keys
from taskmill.generators.envlunch.operators import Aggregate, CaseWhen, Filter, GroupBy, Join, PlanStep
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.variants.base import CustomStep, Variant
from taskmill.schemas.database import Role


def other_groupings(plan: QueryPlan) -> Iterator[Variant]:
    for index, step in plan.find(GroupBy):
        yield from _other_keys(plan, index, step)
        if step.aggregates:
            yield from _with_empty_groups(plan, index, step)
            yield from _cuts_on_other_aggregates(plan, index, step)
            for before in _other_inputs(plan, index):
                yield from _other_aggregates(plan, index, step, before)


def _other_keys(plan: QueryPlan, index: int, group: GroupBy) -> Iterator[Variant]:
    """Keeps the group of NULL keys, or groups by id as well as by name."""
    if group.drops_null_keys:
        yield Variant("with a NULL group", "dropna", plan.swap(index, replace(group, drops_null_keys=False)))
    for key in (key for key in group.keys if key.table and key.role is Role.LABEL):
        if ids := tuple(f for f in plan.db.primary_keys[str(key.table)] if f not in group.keys):
            yield Variant("grouped by id", key, plan.swap(index, replace(group, keys=group.keys + ids)))


def _with_empty_groups(plan: QueryPlan, index: int, group: GroupBy) -> Iterator[Variant]:
    """A LEFT JOIN from the keys' table, or a conditional count, keeps the groups that have no rows."""
    if not group.keys:
        return
    before, key = plan.before(index), group.keys[0]
    filters = before.indexes(Filter)
    skips = [filters, *([later] for later in filters[1:])]
    universes = [(before.without(skipped), group.keys) for skipped in skips if skipped]
    if key.table and key.table != plan.table:
        own = [step for _, step in before.find(Filter) if step.condition.field.table == key.table]
        universes.append((QueryPlan(plan.db, key.table).then(*own), group.keys))
    for fk in plan.db.foreign_keys:
        if fk.child_fields == group.keys:
            universes.append((QueryPlan(plan.db, fk.parent), fk.parent_fields))
    for universe, keys in universes:
        every_group = universe.then(GroupBy(keys))
        if every_group.is_valid():
            yield Variant("with empty groups", key, plan.insert(index + 1, _padding(group, every_group)))


def _padding(group: GroupBy, every_group: QueryPlan) -> PlanStep:
    """A step that appends the groups of `every_group` that are absent, with 0 or NULL as aggregates."""

    def change(frame: Frame, data: Dataset) -> Frame:
        universe = every_group.frame(data.index)
        keys = dict(zip(group.keys, (universe[field] for field in universe.fields), strict=True))
        empty = ~np.isin(*joint_keys(list(keys.values()), [frame[key] for key in group.keys]))
        empty &= ~np.isnan(list(keys.values())).any(axis=0)
        fillers = {p.out: 0.0 if p.function in (*COUNTS, "sum") else np.nan for p in group.aggregates}
        added = {field: values[empty] for field, values in keys.items()}
        added |= {field: np.full(empty.sum(), filler) for field, filler in fillers.items()}
        return Frame(frame.fields, frame.size + int(empty.sum()), lambda f: np.append(frame[f], added[f]))

    return CustomStep(group.keys, change)


def _cuts_on_other_aggregates(plan: QueryPlan, index: int, group: GroupBy) -> Iterator[Variant]:
    """`HAVING MEDIAN(x) > 5` for `HAVING AVG(x) > 5`, while the result still shows the average."""
    parts = {part.out: part for part in group.aggregates if part.field and part.field.role is Role.MEASURE}
    for later, step in enumerate(plan.steps[index + 1 :], index + 1):
        if not isinstance(step, Filter | CaseWhen) or not (part := parts.get(step.condition.field)):
            continue
        for function in (f for f in SUMMARIES if f != part.function):
            extra = Aggregate(replace(part.out), function, part.field)
            wider = plan.swap(index, replace(group, aggregates=(*group.aggregates, extra)))
            cut = replace(step, condition=replace(step.condition, field=extra.out))
            yield Variant("a cut on another aggregate", f"{function}({part.field})", wider.swap(later, cut))


def _other_inputs(plan: QueryPlan, index: int) -> Iterator[QueryPlan]:
    """The rows that were grouped; and their parents alone, which may hold the totals ready made."""
    before = plan.before(index)
    yield before
    for _, join in before.find(Join)[:1]:
        parents = QueryPlan(plan.db, join.table)
        for step in before.steps:
            parents = parents.then(step) if parents.then(step).is_valid() else parents
        yield parents


def _other_aggregates(plan: QueryPlan, index: int, group: GroupBy, before: QueryPlan) -> Iterator[Variant]:
    """Another function or column for one aggregate. Only those that match on one shown group are given."""
    frame, grouped = before.frame(), plan.before(index + 1).frame()
    if not all(key in frame.fields for key in group.keys):
        return
    shown = int(np.flatnonzero(plan.contributing_rows(index + 1))[0])
    same_key = [(frame[k] == grouped[k][shown]) | np.isnan(frame[k] + grouped[k][shown]) for k in group.keys]
    sample = frame.where(np.all([np.ones(frame.size, bool), *same_key], axis=0))
    for part in group.aggregates:
        for function, field in _alternatives(sample, part):
            value = aggregate(function, sample, field)[0]
            if not abs(value - grouped[part.out][shown]) > ABSOLUTE_TOLERANCE:
                parts = [Aggregate(p.out, function, field) if p is part else p for p in group.aggregates]
                other = before.then(replace(group, aggregates=tuple(parts)), *plan.steps[index + 1 :])
                yield Variant("another aggregate", f"{function}({field or '*'}) for {part.out}", other)


def _alternatives(frame: Frame, part: Aggregate) -> list[tuple[str, Field | None]]:
    """The (function, field) pairs that might be mistaken for this aggregate."""
    options: list[tuple[str, Field | None]]
    if part.function in COUNTS:
        countable = (Role.KEY, Role.LABEL, *[Role.CATEGORY] * (part.function == "count_distinct"))
        options = [("count", None), *(("count_distinct", f) for f in frame.fields if f.role in countable)]
        options += [("sum", field) for field in frame.fields if field.additive]
    elif part.field and part.field.role is Role.MEASURE:
        measures = [field for field in frame.fields if field.role is Role.MEASURE]
        options = [(function, field) for field in measures for function in SUMMARIES]
    else:
        options = [(part.function, f) for f in frame.fields if part.field and f.role is part.field.role]
    return [option for option in options if option != (part.function, part.field)]
