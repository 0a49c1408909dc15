"""Other ways to group and aggregate that may give the same visible result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE
from taskmill.generators.envlunch.aggregate_functions import COUNTS, SUMMARIES, aggregate
from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame, joint_keys
from taskmill.generators.envlunch.operators import Aggregate, Case, Filter, Group, Join, Step
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.variants.base import Improvised, Variant
from taskmill.schemas.database import Role


def other_groupings(chain: Chain) -> Iterator[Variant]:
    for place, step in chain.find(Group):
        yield from _other_keys(chain, place, step)
        if step.aggregates:
            yield from _with_empty_groups(chain, place, step)
            yield from _cuts_on_other_aggregates(chain, place, step)
            for before in _other_inputs(chain, place):
                yield from _other_aggregates(chain, place, step, before)


def _other_keys(chain: Chain, place: int, group: Group) -> Iterator[Variant]:
    if group.drops_null_keys:
        yield Variant("with a NULL group", "dropna", chain.swap(place, replace(group, drops_null_keys=False)))
    for key in (key for key in group.keys if key.table and key.role is Role.LABEL):
        if ids := tuple(f for f in chain.catalog.primary_keys[str(key.table)] if f not in group.keys):
            yield Variant("grouped by id", key, chain.swap(place, replace(group, keys=group.keys + ids)))


def _with_empty_groups(chain: Chain, place: int, group: Group) -> Iterator[Variant]:
    """A LEFT JOIN from the keys' table, or a conditional count, keeps the groups that have no rows."""
    if not group.keys:
        return
    before, key = chain.before(place), group.keys[0]
    filters = before.indexes(Filter)
    skips = [filters, *([later] for later in filters[1:])]
    universes = [(before.without(skipped), group.keys) for skipped in skips if skipped]
    if key.table and key.table != chain.table:
        own = [step for _, step in before.find(Filter) if step.condition.field.table == key.table]
        universes.append((Chain(chain.catalog, key.table).then(*own), group.keys))
    for link in chain.catalog.links:
        if link.child_fields == group.keys:
            universes.append((Chain(chain.catalog, link.parent), link.parent_fields))
    for universe, keys in universes:
        every_group = universe.then(Group(keys))
        if every_group.runs():
            yield Variant("with empty groups", key, chain.insert(place + 1, _padding(group, every_group)))


def _padding(group: Group, every_group: Chain) -> Step:
    def change(frame: Frame, data: Dataset) -> Frame:
        universe = every_group.frame(data.index)
        keys = dict(zip(group.keys, (universe[field] for field in universe.fields), strict=True))
        empty = ~np.isin(*joint_keys(list(keys.values()), [frame[key] for key in group.keys]))
        empty &= ~np.isnan(list(keys.values())).any(axis=0)
        fillers = {p.out: 0.0 if p.function in (*COUNTS, "sum") else np.nan for p in group.aggregates}
        added = {field: values[empty] for field, values in keys.items()}
        added |= {field: np.full(empty.sum(), filler) for field, filler in fillers.items()}
        return Frame(frame.fields, frame.size + int(empty.sum()), lambda f: np.append(frame[f], added[f]))

    return Improvised(group.keys, change)


def _cuts_on_other_aggregates(chain: Chain, place: int, group: Group) -> Iterator[Variant]:
    """`HAVING MEDIAN(x) > 5` for `HAVING AVG(x) > 5`, while the result still shows the average."""
    parts = {part.out: part for part in group.aggregates if part.field and part.field.role is Role.MEASURE}
    for later, step in enumerate(chain.steps[place + 1 :], place + 1):
        if not isinstance(step, Filter | Case) or not (part := parts.get(step.condition.field)):
            continue
        for function in (f for f in SUMMARIES if f != part.function):
            extra = Aggregate(replace(part.out), function, part.field)
            wider = chain.swap(place, replace(group, aggregates=(*group.aggregates, extra)))
            cut = replace(step, condition=replace(step.condition, field=extra.out))
            yield Variant("a cut on another aggregate", f"{function}({part.field})", wider.swap(later, cut))


def _other_inputs(chain: Chain, place: int) -> Iterator[Chain]:
    """The rows that were grouped; and their parents alone, which may hold the totals ready made."""
    before = chain.before(place)
    yield before
    for _, join in before.find(Join)[:1]:
        parents = Chain(chain.catalog, join.table)
        for step in before.steps:
            parents = parents.then(step) if parents.then(step).runs() else parents
        yield parents


def _other_aggregates(chain: Chain, place: int, group: Group, before: Chain) -> Iterator[Variant]:
    """Only those that match on one shown group are worth running in full."""
    frame, grouped = before.frame(), chain.before(place + 1).frame()
    if not all(key in frame.fields for key in group.keys):
        return
    shown = int(np.flatnonzero(chain.support(place + 1))[0])
    same_key = [(frame[k] == grouped[k][shown]) | np.isnan(frame[k] + grouped[k][shown]) for k in group.keys]
    sample = frame.where(np.all([np.ones(frame.size, bool), *same_key], axis=0))
    for part in group.aggregates:
        for function, field in _alternatives(sample, part):
            value = aggregate(function, sample, field)[0]
            if not abs(value - grouped[part.out][shown]) > ABSOLUTE_TOLERANCE:
                parts = [Aggregate(p.out, function, field) if p is part else p for p in group.aggregates]
                other = before.then(replace(group, aggregates=tuple(parts)), *chain.steps[place + 1 :])
                yield Variant("another aggregate", f"{function}({field or '*'}) for {part.out}", other)


def _alternatives(frame: Frame, part: Aggregate) -> list[tuple[str, Field | None]]:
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
