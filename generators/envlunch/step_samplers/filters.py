"""Moves that choose rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np

from taskmill.generators.envlunch.numpy_frame import Field, is_among
from taskmill.generators.envlunch.operators import (
    Case,
    Combine,
    Filter,
    Group,
    Selecting,
    SetKind,
    Step,
    Top,
    Window,
)
from taskmill.generators.envlunch.pick_thresholds import pick_range
from taskmill.generators.envlunch.row_conditions import (
    Anchor,
    Beyond,
    Condition,
    Like,
    Missing,
    OneOf,
    Range,
    Referenced,
)
from taskmill.generators.envlunch.walk_state import MAX_ROWS, NoMove, Position, require
from taskmill.schemas.database import Role

MAX_FILTERS = 3  # between one grouping and the next
_TOP_COUNTS = (3, 5, 5, 8, 10, 10, 15, 20)
_TEXTS_TO_READ = 120
_SET_TRIES = 8
_WORD = re.compile(r"[^\W\d_]{3,}")
_ENDING = re.compile(r"(@[A-Za-z.]+| [^\W\d_]{3,})$")


def value_filter(position: Position) -> Sequence[Step]:
    require(not position.grouped)
    field = _filter_field(position, _categories(position))
    least, most = position.rows_to_keep()
    counts = _lasting_values(position, field)
    if position.chance(0.15) and not position.frame.has_null(field) and 2 < len(counts) <= 12:
        fitting = [value for value, count in counts.items() if least <= position.frame.size - count <= most]
        return [Filter(OneOf(field, (position.pick(fitting),), negated=True))]
    if position.chance(0.2) and len(counts) > 3 and field.type == "text":
        values = tuple(sorted(position.rng.sample(list(counts), 2)))
        require(least <= sum(counts[value] for value in values) <= most)
        return [Filter(OneOf(field, values))]
    fitting = [value for value, count in counts.items() if least <= count <= most]
    return [Filter(OneOf(field, (position.pick(fitting),)))]


def range_filter(position: Position) -> Sequence[Step]:
    require(not position.grouped)
    return _range(position, position.fields(Role.MEASURE, Role.DATE, Role.YEAR))


def having(position: Position) -> Sequence[Step]:
    require(position.grouped)
    return _range(position, position.fields(Role.MEASURE))


def pattern_filter(position: Position) -> Sequence[Step]:
    require(not position.grouped)
    fields = [field for field in position.fields(Role.LABEL, Role.CATEGORY) if field.type == "text"]
    field, data = _filter_field(position, fields), position.chain.catalog.visible
    codes = position.frame.distinct(field).tolist()
    codes = position.rng.sample(codes, min(len(codes), _TEXTS_TO_READ))
    texts = [data.vocabulary.texts[int(code)] for code in codes]
    least, most = position.rows_to_keep()
    where: Anchor = position.pick(["prefix", "anywhere", "anywhere", "suffix"])
    seen = Counter(part for text in texts for part in _parts(text, where))
    # A pattern that one or two texts match is a value filter in disguise.
    patterns = [Like(field, where, part) for part, count in seen.items() if count >= 3]
    tried = position.rng.sample(patterns, min(len(patterns), 4))
    return [Filter(position.pick([p for p in tried if least <= p.mask(position.frame, data).sum() <= most]))]


def null_filter(position: Position) -> Sequence[Step]:
    require(not position.grouped)
    least, most = position.rows_to_keep()
    stored = [field for field in position.fields(*Role) if field.table]
    field = _filter_field(position, [field for field in stored if position.frame.has_null(field)])
    nulls = int(np.isnan(position.frame[field]).sum())
    kept = {False: nulls, True: position.frame.size - nulls}
    negated = position.pick([negated for negated in kept if least <= kept[negated] <= most])
    return [Filter(Missing(field, negated))]


def subquery(position: Position) -> Sequence[Step]:
    require(not any(isinstance(step.condition, Beyond) for _, step in position.chain.find(Filter)))
    field = _filter_field(position, position.own(position.fields(Role.MEASURE)))
    within = partition(position) if position.chance(0.25) else ()
    return [Filter(Beyond(field, position.chance(0.7), within))]


def anti_join(position: Position) -> Sequence[Step]:
    require(not position.grouped)
    chain = position.chain
    links = [link for link in chain.catalog.links if link.parent == chain.table]
    link = position.pick(
        [link for link in links if len(link.child_fields) == 1 and link.child not in chain.tables]
    )
    field = _filter_field(position, link.parent_fields)
    step = Filter(Referenced(field, link.child_fields[0], negated=position.chance(0.75)))
    require(_size(position, step) <= position.rows_to_keep()[1])
    return [step]


def top_k(position: Position) -> Sequence[Step]:
    require(not position.has(Top | Window) and _may_select(position))
    # A ranking often leaves an earlier cut nothing to do, and always one on its own column.
    cuts = [condition.field for condition in position.conditions if isinstance(condition, Range | Beyond)]
    require(not cuts or position.chance(0.3))
    fields = position.own(position.fields(Role.MEASURE, Role.DATE))
    field = position.pick_field([field for field in fields if field not in cuts])
    descending = position.chance(0.75)
    orders = [frame.ordered(field)[:: -1 if descending else 1] for frame in position.chain.frames()]
    counts = _TOP_COUNTS if position.left < 3 or position.grouped else (*_TOP_COUNTS, 25, 50, 100)
    fitting = [count for count in counts if count < position.frame.size * 0.75]
    untied = [n for n in fitting if all(len(order) <= n or order[n - 1] != order[n] for order in orders)]
    return [Top(field, descending, position.pick(untied))]


def set_operation(position: Position) -> Sequence[Step]:
    """Its two selections count towards the depth."""
    require(position.left == 3 and not (position.grouped or position.ordered or position.unused))
    require(len(position.conditions) <= 1 and not any(map(_is_threshold, position.conditions)))
    key = position.pick_field(position.fields(Role.LABEL) + position.pointers)
    require(set(position.idle_tables) <= {key.table})
    require(len(position.frame.distinct(key)) > 5 and not position.frame.has_null(key))
    filtered = [key, *(condition.field for condition in position.conditions)]
    fields = [field for field in position.fields(Role.CATEGORY, Role.YEAR) if field not in filtered]
    fields = [field for field in fields if 2 < len(position.frame.distinct(field)) <= MAX_ROWS]
    for _ in range(_SET_TRIES):
        operation, first = position.pick(get_args(SetKind)), position.pick(fields)
        second = position.pick(fields) if operation == "union" else first
        sides = [OneOf(f, (position.pick(list(_lasting_values(position, f))),)) for f in (first, second)]
        step = Combine(operation, (key,), *sides)
        # A union on one column is an IN list, and a side that changes nothing is idle.
        if (operation == "union" and first is second) or not 5 <= (size := _size(position, step)) <= MAX_ROWS:
            continue
        if all(size != _size(position, Filter(side), Group((key,))) for side in sides):
            return [step]
    raise NoMove


def partition(position: Position) -> tuple[Field, ...]:
    """A category that splits the rows into a few groups of several rows."""
    field = position.pick_field(_categories(position))
    require(2 <= len(position.frame.distinct(field)) <= position.frame.size / 3)
    require(not any(frame.has_null(field) for frame in position.chain.frames()))
    return (field,)


def _range(position: Position, fields: Sequence[Field]) -> Sequence[Step]:
    field = _filter_field(position, fields)
    two_sided = not field.temporal and position.chance(0.12)
    return [Filter(pick_range(position, field, *position.rows_to_keep(), two_sided=two_sided))]


def _filter_field(position: Position, fields: Sequence[Field]) -> Field:
    """A filter comes before any ranking, once for a column, and with at most one threshold a stage."""
    require(not position.ordered and len(position.conditions) < MAX_FILTERS and position.frame.size > 3)
    # Each filter after a threshold widens the gap in which the agent must guess it.
    require(not any(_is_threshold(condition) for condition in position.conditions) or position.chance(0.2))
    # The gates refuse nearly every filter that follows these, and most third selections.
    require(not position.stage_has(Case))
    require(not any(isinstance(condition, Beyond) for condition in position.conditions))
    require(not (position.grouped and position.conditions) and _may_select(position))
    filtered = {column for condition in position.conditions for column in condition.field.stored()}
    return position.pick_field([field for field in fields if filtered.isdisjoint(field.stored())])


def _may_select(position: Position) -> bool:
    return len(position.chain.indexes(Selecting)) < 2 or position.chance(0.1)


def _is_threshold(condition: Condition) -> bool:
    return isinstance(condition, Range) and condition.field.role is Role.MEASURE


def _categories(position: Position) -> list[Field]:
    """Categories and years, and the names in joined tables, which repeat and so serve as categories."""
    joined = [field for field in position.fields(Role.LABEL) if field.table != position.chain.table]
    return position.fields(Role.CATEGORY, Role.YEAR) + joined


def _lasting_values(position: Position, field: Field) -> dict[float, int]:
    """How many visible rows have each value that every copy also has."""
    visible, *copies = position.chain.frames()
    values, ordered = visible.distinct(field), visible.ordered(field)
    for copy in copies:
        values = values[is_among(values, copy.distinct(field))]
    counts = ordered.searchsorted(values, "right") - ordered.searchsorted(values, "left")
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def _parts(text: str, where: Anchor) -> list[str]:
    """What a person might look for there: an initial, a last word or a mail domain, or any word."""
    if where == "prefix":
        return [text[0]] if text[:1].isalpha() else []
    if where == "suffix":
        return [ending.strip() for ending in _ENDING.findall(text)]
    return [word for word in dict.fromkeys(_WORD.findall(text)) if word != text]


def _size(position: Position, *steps: Step) -> int:
    return position.chain.then(*steps).frame().size
