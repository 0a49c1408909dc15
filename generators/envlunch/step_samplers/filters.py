"""Samplers of steps that select rows: filters, top-k and set operations."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np

from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.numpy_frame import Field, is_among
from taskmill.generators.envlunch.pick_thresholds import pick_range
from taskmill.generators.envlunch.walk_state import MAX_ROWS, NoValidStep, WalkState, require
from taskmill.schemas.database import Role

MAX_FILTERS = 3  # between one grouping and the next
_TOP_COUNTS = (3, 5, 5, 8, 10, 10, 15, 20)
_TEXTS_TO_READ = 120
_SET_TRIES = 8
_WORD = re.compile(r"[^\W\d_]{3,}")
_ENDING = re.compile(r"(@[A-Za-z.]+| [^\W\d_]{3,})$")


def value_filter(state: WalkState) -> Sequence[ops.PlanStep]:
    """A category equal to a value, unequal to it, or one of two."""
    require(not state.grouped)
    field = _filter_field(state, _categories(state))
    least, most = state.rows_to_keep()
    counts = _values_in_every_copy(state, field)
    if state.chance(0.15) and not state.frame.has_null(field) and 2 < len(counts) <= 12:
        fitting = [value for value, count in counts.items() if least <= state.frame.size - count <= most]
        return [ops.Filter(cond.InList(field, (state.pick(fitting),), negated=True))]
    if state.chance(0.2) and len(counts) > 3 and field.type == "text":
        values = tuple(sorted(state.rng.sample(list(counts), 2)))
        require(least <= sum(counts[value] for value in values) <= most)
        return [ops.Filter(cond.InList(field, values))]
    fitting = [value for value, count in counts.items() if least <= count <= most]
    return [ops.Filter(cond.InList(field, (state.pick(fitting),)))]


def range_filter(state: WalkState) -> Sequence[ops.PlanStep]:
    require(not state.grouped)
    return _range(state, state.fields(Role.MEASURE, Role.DATE, Role.YEAR))


def having(state: WalkState) -> Sequence[ops.PlanStep]:
    """A range filter on an aggregate."""
    require(state.grouped)
    return _range(state, state.fields(Role.MEASURE))


def pattern_filter(state: WalkState) -> Sequence[ops.PlanStep]:
    """A text that has some initial, ending or word."""
    require(not state.grouped)
    fields = [field for field in state.fields(Role.LABEL, Role.CATEGORY) if field.type == "text"]
    field, data = _filter_field(state, fields), state.plan.db.visible
    codes = state.frame.distinct(field).tolist()
    codes = state.rng.sample(codes, min(len(codes), _TEXTS_TO_READ))
    texts = [data.codec.texts[int(code)] for code in codes]
    least, most = state.rows_to_keep()
    where: cond.Anchor = state.pick(["prefix", "anywhere", "anywhere", "suffix"])
    seen = Counter(part for text in texts for part in _parts(text, where))
    # A pattern that one or two texts match is a value filter in disguise.
    patterns = [cond.Like(field, where, part) for part, count in seen.items() if count >= 3]
    tried = state.rng.sample(patterns, min(len(patterns), 4))
    return [ops.Filter(state.pick([p for p in tried if least <= p.mask(state.frame, data).sum() <= most]))]


def null_filter(state: WalkState) -> Sequence[ops.PlanStep]:
    require(not state.grouped)
    least, most = state.rows_to_keep()
    stored = [field for field in state.fields(*Role) if field.table]
    field = _filter_field(state, [field for field in stored if state.frame.has_null(field)])
    nulls = int(np.isnan(state.frame[field]).sum())
    kept = {False: nulls, True: state.frame.size - nulls}
    negated = state.pick([negated for negated in kept if least <= kept[negated] <= most])
    return [ops.Filter(cond.IsNull(field, negated))]


def subquery(state: WalkState) -> Sequence[ops.PlanStep]:
    """A measure above or below its average, overall or within a group."""
    filters = state.plan.find(ops.Filter)
    require(not any(isinstance(step.condition, cond.ComparedToAverage) for _, step in filters))
    field = _filter_field(state, state.own(state.fields(Role.MEASURE)))
    within = pick_partition(state) if state.chance(0.25) else ()
    return [ops.Filter(cond.ComparedToAverage(field, state.chance(0.7), within))]


def anti_join(state: WalkState) -> Sequence[ops.PlanStep]:
    """Rows that no row of a child table points at; or, less often, rows that some row does."""
    require(not state.grouped)
    plan = state.plan
    foreign_keys = [fk for fk in plan.db.foreign_keys if fk.parent == plan.table]
    fk = state.pick([fk for fk in foreign_keys if len(fk.child_fields) == 1 and fk.child not in plan.tables])
    field = _filter_field(state, fk.parent_fields)
    step = ops.Filter(cond.IsReferenced(field, fk.child_fields[0], negated=state.chance(0.75)))
    require(_size(state, step) <= state.rows_to_keep()[1])
    return [step]


def top_k(state: WalkState) -> Sequence[ops.PlanStep]:
    require(not state.has(ops.TopK | ops.Window) and _may_select(state))
    # A ranking often leaves an earlier cut nothing to do, and always one on its own column.
    cuts = [
        condition.field
        for condition in state.conditions
        if isinstance(condition, cond.Range | cond.ComparedToAverage)
    ]
    require(not cuts or state.chance(0.3))
    fields = state.own(state.fields(Role.MEASURE, Role.DATE))
    field = state.pick_field([field for field in fields if field not in cuts])
    descending = state.chance(0.75)
    orders = [frame.ordered(field)[:: -1 if descending else 1] for frame in state.plan.frames()]
    counts = _TOP_COUNTS if state.depth_left < 3 or state.grouped else (*_TOP_COUNTS, 25, 50, 100)
    fitting = [count for count in counts if count < state.frame.size * 0.75]
    untied = [n for n in fitting if all(len(order) <= n or order[n - 1] != order[n] for order in orders)]
    return [ops.TopK(field, descending, state.pick(untied))]


def set_operation(state: WalkState) -> Sequence[ops.PlanStep]:
    """The union, intersection or difference of two selections' keys. It counts as three steps."""
    require(state.depth_left == 3 and not (state.grouped or state.ordered or state.unread_fields))
    require(len(state.conditions) <= 1 and not any(map(_is_threshold, state.conditions)))
    key = state.pick_field(state.fields(Role.LABEL) + state.fk_fields)
    require(set(state.unread_tables) <= {key.table})
    require(len(state.frame.distinct(key)) > 5 and not state.frame.has_null(key))
    filtered = [key, *(condition.field for condition in state.conditions)]
    fields = [field for field in state.fields(Role.CATEGORY, Role.YEAR) if field not in filtered]
    fields = [field for field in fields if 2 < len(state.frame.distinct(field)) <= MAX_ROWS]
    for _ in range(_SET_TRIES):
        operation, first = state.pick(get_args(ops.SetOperator)), state.pick(fields)
        second = state.pick(fields) if operation == "union" else first
        sides = [
            cond.InList(f, (state.pick(list(_values_in_every_copy(state, f))),)) for f in (first, second)
        ]
        step = ops.SetOperation(operation, (key,), *sides)
        # A union on one column is an IN list, and a side that changes nothing is idle.
        if (operation == "union" and first is second) or not 5 <= (size := _size(state, step)) <= MAX_ROWS:
            continue
        if all(size != _size(state, ops.Filter(side), ops.GroupBy((key,))) for side in sides):
            return [step]
    raise NoValidStep


def pick_partition(state: WalkState) -> tuple[Field, ...]:
    """A category that splits the rows into a few groups of several rows."""
    field = state.pick_field(_categories(state))
    require(2 <= len(state.frame.distinct(field)) <= state.frame.size / 3)
    require(not any(frame.has_null(field) for frame in state.plan.frames()))
    return (field,)


def _range(state: WalkState, fields: Sequence[Field]) -> Sequence[ops.PlanStep]:
    field = _filter_field(state, fields)
    two_sided = not field.temporal and state.chance(0.12)
    return [ops.Filter(pick_range(state, field, *state.rows_to_keep(), two_sided=two_sided))]


def _filter_field(state: WalkState, fields: Sequence[Field]) -> Field:
    """Picks a field to filter on: before any ranking, once a column, and seldom after a threshold."""
    require(not state.ordered and len(state.conditions) < MAX_FILTERS and state.frame.size > 3)
    # Each filter after a threshold widens the gap in which the agent must guess it.
    require(not any(_is_threshold(condition) for condition in state.conditions) or state.chance(0.2))
    # The gates reject nearly every filter that follows these, and most third selections.
    require(not state.has_since_group(ops.CaseWhen))
    require(not any(isinstance(condition, cond.ComparedToAverage) for condition in state.conditions))
    require(not (state.grouped and state.conditions) and _may_select(state))
    filtered = {column for condition in state.conditions for column in condition.field.stored()}
    return state.pick_field([field for field in fields if filtered.isdisjoint(field.stored())])


def _may_select(state: WalkState) -> bool:
    """Whether another step may select rows. A third one seldom may."""
    return len(state.plan.indexes(ops.SelectsRows)) < 2 or state.chance(0.1)


def _is_threshold(condition: cond.Condition) -> bool:
    return isinstance(condition, cond.Range) and condition.field.role is Role.MEASURE


def _categories(state: WalkState) -> list[Field]:
    """Categories and years, and the names in joined tables, which repeat and so serve as categories."""
    joined = [field for field in state.fields(Role.LABEL) if field.table != state.plan.table]
    return state.fields(Role.CATEGORY, Role.YEAR) + joined


def _values_in_every_copy(state: WalkState, field: Field) -> dict[float, int]:
    """How many visible rows have each value that every copy also has."""
    visible, *copies = state.plan.frames()
    values, ordered = visible.distinct(field), visible.ordered(field)
    for copy in copies:
        values = values[is_among(values, copy.distinct(field))]
    counts = ordered.searchsorted(values, "right") - ordered.searchsorted(values, "left")
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def _parts(text: str, where: cond.Anchor) -> list[str]:
    """What a person might look for there: an initial, a last word or a mail domain, or any word."""
    if where == "prefix":
        return [text[0]] if text[:1].isalpha() else []
    if where == "suffix":
        return [ending.strip() for ending in _ENDING.findall(text)]
    return [word for word in dict.fromkeys(_WORD.findall(text)) if word != text]


def _size(state: WalkState, *steps: ops.PlanStep) -> int:
    return state.plan.then(*steps).frame().size
