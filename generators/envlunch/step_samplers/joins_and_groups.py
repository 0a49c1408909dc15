"""Samplers of steps that change what a row is: joins and groupings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from taskmill.generators.envlunch.column_aliases import alias_stem, snake_case
from taskmill.generators.envlunch.encoded_database import ForeignKeyFields
from taskmill.generators.envlunch.hidden_choices import is_whole_years
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.operators import Aggregate, CaseWhen, GroupBy, Join, PlanStep
from taskmill.generators.envlunch.row_conditions import Condition, Range
from taskmill.generators.envlunch.walk_state import MAX_ROWS, WalkState, require
from taskmill.schemas.database import ColumnType, Role

MAX_HIDDEN_CHOICES = 2  # each multiplies the agent's search
_FEW_GROUPS = 12
_FUNCTION_WORDS = {"sum": "total", "count_distinct": "distinct"}
_RESULT_TYPES: dict[str, ColumnType] = {
    "avg": "real",
    "median": "real",
    "std": "real",
    "count_distinct": "integer",
}

Keys = tuple[Field, ...]


def inner_join(state: WalkState) -> Sequence[PlanStep]:
    """A join along a foreign key, from a table of the plan to its parent."""
    fk = state.pick(_keys_to_parents(state))
    return [Join(fk.parent, fk.child_fields, fk.parent_fields)]


def left_join(state: WalkState) -> Sequence[PlanStep]:
    """A left join to a parent that some rows lack."""
    foreign_keys = _keys_to_parents(state)
    fk = state.pick([fk for fk in foreign_keys if state.frame.has_null(fk.child_fields[0])])
    return [Join(fk.parent, fk.child_fields, fk.parent_fields, left=True)]


def count_children(state: WalkState) -> Sequence[PlanStep]:
    """Each row with the number of its children, which is 0 for some."""
    plan, keys = state.plan, state.names_of(state.plan.table)
    require(keys and not state.has(Join))
    fk = state.pick([fk for fk in plan.db.foreign_keys if fk.parent == plan.table])
    fk_field, children = fk.child_fields[0], plan.db.visible.tables[fk.child]
    require(not np.isin(state.frame[fk.parent_fields[0]], children[fk_field]).all())
    join = Join(fk.child, fk.parent_fields, fk.child_fields, left=True)
    joined = replace(state, plan=plan.then(join))
    count = joined.new_field(f"num_{snake_case(fk.child)}", "integer", Role.MEASURE, (), additive=True)
    parts = [Aggregate(count, "count", fk_field)]
    measures = [field for field in joined.fields(Role.MEASURE) if field.table == fk.child]
    if measures and state.chance(0.4):
        field = state.pick(measures)
        # The sum of no rows is NULL in a plan, as in SQL, but 0 in pandas.
        parts.append(_aggregate(joined, "avg", field) if state.pandas else _summary(joined, field))
    return [join, GroupBy(keys, tuple(parts + _bound_hints(joined, _covered_conditions(joined, keys))))]


def group(state: WalkState) -> Sequence[PlanStep]:
    """Figures for each value of one dimension."""
    return [_grouping(state, _dimensions(state, 1)[0])]


def cross_group(state: WalkState) -> Sequence[PlanStep]:
    """Figures for each pair of values of two dimensions. The first is one column, of a few values."""
    frame = state.frame
    coarse, fine = sorted(_dimensions(state, 2), key=lambda keys: len(frame.grouped(keys).first))
    require(len(coarse) == 1 and len(frame.distinct(coarse[0])) <= _FEW_GROUPS)
    require(len(frame.grouped(coarse + fine).first) > 1.3 * len(frame.grouped(fine).first))
    return [_grouping(state, coarse + fine)]


def aggregate_all(state: WalkState) -> Sequence[PlanStep]:
    """Aggregates over all rows, which gives one row."""
    require(not state.unread_tables and len(state.conditions) < 2)  # one row cannot give more away
    return [GroupBy((), _aggregates(state, ()))]


def regroup(state: WalkState) -> Sequence[PlanStep]:
    """Aggregates groups of two keys again, by one of them: the average of yearly totals, for each shop."""
    [(_, first)] = state.plan.find(GroupBy)
    require(len(first.keys) == 2 and not any(step.operator.endswith("filter") for step in state.plan.steps))
    dropped = state.pick([key for key in first.keys if key.role in (Role.YEAR, Role.LABEL)])
    [kept] = (key for key in first.keys if key is not dropped)
    field = state.pick([part.out for part in first.aggregates if part.function in ("count", "sum")])
    name = f"avg_{field.name}_per_{alias_stem(dropped)}"
    out = state.new_field(name, "real", Role.MEASURE, (field, dropped))
    return [GroupBy((kept,), (Aggregate(out, "avg", field),), state.pandas)]


def distinct(state: WalkState) -> Sequence[PlanStep]:
    """Who or what is behind some rows. The values of a category tend to be the same on every copy."""
    keys = state.pick([keys for keys in state.entities if keys[0].type == "text"])
    require(len(_covered_conditions(state, keys)) == 1)
    require(len(state.frame.grouped(keys).first) < state.frame.size)
    return [GroupBy(keys)]


def _keys_to_parents(state: WalkState) -> list[ForeignKeyFields]:
    plan = state.plan
    foreign_keys = [
        fk for fk in plan.db.foreign_keys if fk.child in plan.tables and fk.parent not in plan.tables
    ]
    # A table that nothing has read yet can at least lead on to another.
    onward = [fk for fk in foreign_keys if fk.child in state.unread_tables]
    return onward if onward and state.chance(0.7) else foreign_keys


def _dimensions(state: WalkState, count: int) -> list[Keys]:
    """What to group by. It uses up the computed categories and the joined tables that are unread."""
    plan = state.plan
    filtered = {condition.field for condition in state.conditions if not isinstance(condition, Range)}
    options: list[Keys] = [(f,) for f in state.categories if f not in filtered]
    options += [names for table in plan.tables[1:] if (names := state.names_of(table))] * 3
    options = options or [(field,) for field in state.fk_fields if field.type == "text"]
    chosen: list[Keys] = [(field,) for field in state.unread_fields if field.role is not Role.MEASURE]
    for table in state.unread_tables:
        chosen.append(state.pick([keys for keys in options if keys[0].table == table]))
    require(len(chosen) <= count)
    while len(chosen) < count:
        chosen.append(state.pick([keys for keys in options if keys not in chosen]))
    require(all(len(state.frame.distinct(keys[-1])) > 1 for keys in chosen))
    return chosen


def _grouping(state: WalkState, keys: Keys) -> GroupBy:
    groups = len(state.frame.grouped(keys).first)
    require(groups <= state.frame.size * 0.5 and (groups <= MAX_ROWS or not state.must_fit))
    return GroupBy(keys, _aggregates(state, keys), drops_null_keys=state.pandas)


def _covered_conditions(state: WalkState, keys: Keys) -> list[Condition]:
    """The conditions that grouping by `keys` hides from the agent.

    Raises NoValidStep if there are more than two, more than one cut-off, or one value among very many.
    """
    hidden = [condition for condition in state.conditions if condition.field not in keys]
    hidden += [step.condition for step in state.since_group if isinstance(step, CaseWhen)]
    require(len(hidden) <= MAX_HIDDEN_CHOICES and sum(isinstance(choice, Range) for choice in hidden) <= 1)
    require(all(map(state.has_few_options, hidden)))
    return hidden


def _aggregates(state: WalkState, keys: Keys) -> tuple[Aggregate, ...]:
    """The figure that is asked for, at times a second, and the hints that lead to the hidden choices."""
    hidden = _covered_conditions(state, keys)
    measures = [field for field in state.unread_fields if field.role is Role.MEASURE]
    banded = [step.condition.field for step in state.since_group if isinstance(step, CaseWhen)]
    if not measures and state.chance(0.75 if keys and _is_countable(state) else 1):
        by_currency = [field for field, currency in state.plan.db.currencies.items() if currency in keys]
        measures = [
            field for field in state.own(by_currency or state.fields(Role.MEASURE)) if field not in banded
        ]
    require(measures or keys or hidden)  # nobody needs a query for a table's size
    if measures:
        field = state.pick(measures)
        parts = [_summary(state, field, keys)]
    else:
        parts = [_distinct_count(state, keys) if state.chance(0.2) else _row_count(state)]
    # pandas' scalars and mappings have no room for a hint, so they get what a plain search can find.
    searchable = len(hidden) < 2 and not state.hides_headers
    if not (state.pandas and state.is_last and searchable and state.chance(0.6)):
        if measures and state.chance(0.15):
            parts.append(_aggregate(state, state.pick(["avg", "max", "median"]), field))
        if state.chance(0.5) or not keys or (hidden and not searchable):
            parts.append(_row_count(state))
        parts += _bound_hints(state, hidden)
    return tuple({part.out.name: part for part in parts}.values())


def _is_countable(state: WalkState) -> bool:
    """Whether a row is a thing or an event. A row of dated figures, with no key of its own, is a reading."""
    return len(state.plan.db.primary_keys[state.plan.table]) == 1 or not state.own(state.dates)


def _bound_hints(state: WalkState, hidden: list[Condition]) -> list[Aggregate]:
    """The MIN or MAX of each hidden cut-off's column, which shows roughly where the cut-off lies.

    Their role keeps later steps from ranking or filtering by them.
    """
    bounds = [
        _aggregate(state, function, choice.field)
        for choice in hidden
        if isinstance(choice, Range) and not is_whole_years(choice)
        for function, bound in (("min", choice.low), ("max", choice.high))
        if bound is not None
    ]
    return [replace(part, out=replace(part.out, role=Role.OTHER)) for part in bounds]


def _summary(state: WalkState, field: Field, keys: Keys = ()) -> Aggregate:
    """A random aggregate of a measure. Only one that has a total is summed."""
    functions = (
        ["avg"] * 8 + ["sum"] * (16 if field.table else 40) * state.can_total(field, keys) + ["median"]
    )
    return _aggregate(state, state.pick(functions + ["std"] * (state.pandas and state.is_last)), field)


def _distinct_count(state: WalkState, keys: Keys) -> Aggregate:
    """How many different parents the rows point at: the customers behind some orders."""
    frame = state.frame
    fields = [field for field in state.fk_fields if field not in keys]
    field = state.pick([field for field in fields if 8 < len(frame.distinct(field)) < frame.size])
    require(2 * len(frame.grouped(keys).first) < len(frame.grouped((*keys, field)).first) < frame.size)
    return _aggregate(state, "count_distinct", field)


def _row_count(state: WalkState) -> Aggregate:
    name = f"num_{snake_case(state.plan.table)}" if state.has(Join) else "num_rows"
    return Aggregate(state.new_field(name, "integer", Role.MEASURE, (), additive=True), "count")


def _aggregate(state: WalkState, function: str, field: Field) -> Aggregate:
    name = f"{_FUNCTION_WORDS.get(function, function)}_{alias_stem(field)}".replace(
        "total_total", "sum_total"
    )
    role = Role.MEASURE if field.role is Role.MEASURE or function == "count_distinct" else Role.OTHER
    type = _RESULT_TYPES.get(function, field.type)
    out = state.new_field(name, type, role, (field,), additive=function == "sum")
    return Aggregate(out, function, field)
