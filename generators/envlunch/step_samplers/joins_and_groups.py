"""Moves that change what a row is: joins and groupings."""

from collections.abc import Sequence

import numpy as np

from taskmill.generators.envlunch.column_aliases import short, slug
from taskmill.generators.envlunch.encoded_database import Link
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.operators import Aggregate, Case, Group, Join, Step, Top, Window
from taskmill.generators.envlunch.row_conditions import Beyond, Condition, Like, Range
from taskmill.generators.envlunch.walk_state import MAX_ROWS, Position, require
from taskmill.schemas.database import ColumnType, Role

MAX_JOINS = 3
MAX_HIDDEN_CHOICES = 2  # each multiplies the agent's search
_FUNCTION_WORDS = {"sum": "total", "count_distinct": "distinct"}
_RESULT_TYPES: dict[str, ColumnType] = {
    "avg": "real",
    "median": "real",
    "std": "real",
    "count_distinct": "integer",
}


def inner_join(position: Position) -> Sequence[Step]:
    link = position.pick(_links_to_parents(position))
    return [Join(link.parent, link.child_fields, link.parent_fields)]


def left_join(position: Position) -> Sequence[Step]:
    """To a parent that some rows lack."""
    links = _links_to_parents(position)
    link = position.pick([link for link in links if position.frame.has_null(link.child_fields[0])])
    return [Join(link.parent, link.child_fields, link.parent_fields, left=True)]


def count_children(position: Position) -> Sequence[Step]:
    """Each row with the number of its children, which is 0 for some."""
    chain = position.chain
    require(position.left >= 2 and _can_join(position) and not (position.unused or position.has(Join)))
    link = position.pick([link for link in chain.catalog.links if link.parent == chain.table])
    pointer, children = link.child_fields[0], chain.catalog.visible.tables[link.child]
    require(not np.isin(position.frame[link.parent_fields[0]], children[pointer]).all())
    join = Join(link.child, link.parent_fields, link.child_fields, left=True)
    joined = Position(chain.then(join), position.rng, position.left - 1, position.pandas)
    count = joined.computed(f"num_{slug(link.child)}", "integer", Role.MEASURE, (), additive=True)
    parts = [Aggregate(count, "count", pointer)]
    measures = [field for field in joined.fields(Role.MEASURE) if field.table == link.child]
    if measures and position.chance(0.4):
        parts.append(_summary(joined, position.pick(measures)))
    key = position.pick_field(position.fields(Role.LABEL))
    return [join, Group((key,), tuple(parts + _witnesses(joined, _hidden_choices(joined, (key,)))))]


def group(position: Position) -> Sequence[Step]:
    require(not position.grouped)
    keys = _keys(position)
    return [Group(keys, _aggregates(position, keys), drops_null_keys=position.pandas)]


def aggregate_all(position: Position) -> Sequence[Step]:
    require(position.last and not position.grouped and not position.idle_tables)
    require(len(position.conditions) < 2)  # one row cannot give more away
    require(all(field.role is Role.MEASURE for field in position.unused))
    return [Group((), _aggregates(position, ()))]


def regroup(position: Position) -> Sequence[Step]:
    """Sums up the groups themselves, over one of their two keys."""
    first, *later = [step for _, step in position.chain.find(Group)] or [Group(())]
    require(len(first.keys) == 2 and first.aggregates and not later and not position.stage)
    require(all(isinstance(step, Join) for step in position.chain.steps[:-1]))
    kept, dropped = position.rng.sample(first.keys, 2)
    field = position.pick([part.out for part in first.aggregates if part.function in ("count", "sum")])
    function = position.pick(["avg", "max"])
    name = f"{function}_{field.name}_per_{short(dropped)}"
    out = position.computed(name, "real" if function == "avg" else field.type, Role.MEASURE, (field, dropped))
    return [Group((kept,), (Aggregate(out, function, field),), position.pandas)]


def distinct(position: Position) -> Sequence[Step]:
    """Names, since a list of categories tends to be the same on every copy."""
    require(position.last and not (position.grouped or position.ordered or position.unused))
    key = position.pick_field(position.fields(Role.LABEL) + position.pointers)
    require(len(_hidden_choices(position, (key,))) == 1 and set(position.idle_tables) <= {key.table})
    require(len(position.frame.distinct(key)) < position.frame.size)
    return [Group((key,))]


def _can_join(position: Position) -> bool:
    """Joins come before any step that looks across rows."""
    averaged = any(isinstance(condition, Beyond) for condition in position.conditions)
    return not (position.grouped or position.ordered or averaged)


def _links_to_parents(position: Position) -> list[Link]:
    chain = position.chain
    require(_can_join(position) and len(chain.tables) <= MAX_JOINS)
    links = [
        link for link in chain.catalog.links if link.child in chain.tables and link.parent not in chain.tables
    ]
    # A table that nothing has read yet can at least lead on to another.
    onward = [link for link in links if link.child in position.idle_tables]
    return onward if onward and position.chance(0.7) else links


def _keys(position: Position) -> tuple[Field, ...]:
    """Keys that use up the computed categories and joined tables which nothing else has read."""
    chain = position.chain
    options = position.fields(Role.CATEGORY, Role.YEAR)
    options += [field for field in position.fields(Role.LABEL) if field.table != chain.table] * 3
    if position.chance(0.2):
        options += position.pointers or position.own(position.fields(Role.KEY))
    keys = [field for field in position.unused if field.role is not Role.MEASURE]
    for table in position.idle_tables:
        keys.append(position.pick([field for field in options if field.table == table]))
    while not keys or (len(keys) == 1 and position.chance(0.25)):
        keys.append(position.pick([field for field in options if field not in keys]))
    require(len(keys) <= 2 and all(len(position.frame.distinct(key)) > 1 for key in keys))
    groups = len(position.frame.grouped(tuple(keys)).first)
    require(groups <= position.frame.size * 0.75 and (groups <= MAX_ROWS or not position.last))
    return tuple(keys)


def _hidden_choices(position: Position, keys: tuple[Field, ...]) -> list[Condition | Top]:
    """What the agent must find with no rows to look at: at most two things, and only one of them a cut."""
    hidden: list[Condition | Top] = [c for c in position.conditions if c.field not in keys]
    hidden += [step for step in position.stage if isinstance(step, Top)]
    hidden += [step.condition for step in position.stage if isinstance(step, Case)]
    # No aggregate gives a pattern away.
    require(not any(isinstance(choice, Like) for choice in hidden))
    require(len(hidden) <= MAX_HIDDEN_CHOICES)
    require(sum(isinstance(choice, Range | Beyond | Top) for choice in hidden) <= 1)
    return hidden


def _aggregates(position: Position, keys: tuple[Field, ...]) -> tuple[Aggregate, ...]:
    require(not position.has(Window))
    hidden = _hidden_choices(position, keys)
    measures = position.own(position.fields(Role.MEASURE))
    parts = [_summary(position, field) for field in position.unused if field.role is Role.MEASURE]
    # pandas' scalars and mappings have no room for a witness, so they get what a plain search can find.
    searchable = len(hidden) < 2 and all(c.field.table and not isinstance(c, Top) for c in hidden)
    alone = position.pandas and position.last and searchable and position.chance(0.6)
    for _ in range((1 if alone else position.pick([1, 1, 2, 2, 3])) - len(parts)):
        if measures and position.chance(0.7 if keys else 0.95):
            parts.append(_summary(position, position.pick(measures)))
        else:
            parts.append(_distinct_count(position, keys) if position.chance(0.25) else _row_count(position))
    if hidden and not alone:
        parts += [_row_count(position)] * (not searchable or position.chance(0.5))
        parts += _witnesses(position, hidden)
    return tuple({part.out.name: part for part in parts}.values())


def _witnesses(position: Position, hidden: list[Condition | Top]) -> list[Aggregate]:
    """The extreme that a cut lets through shows roughly where it lies."""
    return [
        _aggregate(position, function, choice.field) for choice in hidden for function in _extremes(choice)
    ]


def _extremes(choice: Condition | Top) -> list[str]:
    match choice:
        case Range(_, low, high):
            return ["min"] * (low is not None) + ["max"] * (high is not None)
        case Beyond(_, keeps_high) | Top(_, keeps_high):
            return ["min" if keeps_high else "max"]
    return []


def _summary(position: Position, field: Field) -> Aggregate:
    functions = ["avg"] * 4 + ["sum"] * 4 * field.additive + ["max", "max", "min", "median"]
    return _aggregate(position, position.pick(functions + ["std"] * position.pandas), field)


def _distinct_count(position: Position, keys: tuple[Field, ...]) -> Aggregate:
    fields = [field for field in position.own(position.fields(Role.KEY, Role.CATEGORY)) if field not in keys]
    frame = position.frame
    field = position.pick([field for field in fields if 3 < len(frame.distinct(field)) < frame.size])
    require(len(frame.grouped((*keys, field)).first) < frame.size)
    return _aggregate(position, "count_distinct", field)


def _row_count(position: Position) -> Aggregate:
    name = f"num_{slug(position.chain.table)}" if position.has(Join) else "num_rows"
    return Aggregate(position.computed(name, "integer", Role.MEASURE, (), additive=True), "count")


def _aggregate(position: Position, function: str, field: Field) -> Aggregate:
    name = f"{_FUNCTION_WORDS.get(function, function)}_{short(field)}"
    role = Role.MEASURE if field.role is Role.MEASURE or function == "count_distinct" else Role.OTHER
    out = position.computed(
        name, _RESULT_TYPES.get(function, field.type), role, (field,), additive=function == "sum"
    )
    return Aggregate(out, function, field)
