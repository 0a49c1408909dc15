"""Samplers of steps that change what a row is: joins and groupings."""

from collections.abc import Sequence

import numpy as np

from taskmill.generators.envlunch.column_aliases import alias_stem, snake_case
from taskmill.generators.envlunch.encoded_database import ForeignKeyFields
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.operators import Aggregate, CaseWhen, GroupBy, Join, PlanStep, TopK, Window
from taskmill.generators.envlunch.row_conditions import ComparedToAverage, Condition, Like, Range
from taskmill.generators.envlunch.walk_state import MAX_ROWS, WalkState, require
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
    plan = state.plan
    require(state.depth_left >= 2 and _can_join(state) and not (state.unread_fields or state.has(Join)))
    fk = state.pick([fk for fk in plan.db.foreign_keys if fk.parent == plan.table])
    fk_field, children = fk.child_fields[0], plan.db.visible.tables[fk.child]
    require(not np.isin(state.frame[fk.parent_fields[0]], children[fk_field]).all())
    join = Join(fk.child, fk.parent_fields, fk.child_fields, left=True)
    joined = WalkState(plan.then(join), state.rng, state.depth_left - 1, state.pandas)
    count = joined.new_field(f"num_{snake_case(fk.child)}", "integer", Role.MEASURE, (), additive=True)
    parts = [Aggregate(count, "count", fk_field)]
    measures = [field for field in joined.fields(Role.MEASURE) if field.table == fk.child]
    if measures and state.chance(0.4):
        parts.append(_summary(joined, state.pick(measures)))
    key = state.pick_field(state.fields(Role.LABEL))
    return [join, GroupBy((key,), tuple(parts + _bound_hints(joined, _hidden_choices(joined, (key,)))))]


def group(state: WalkState) -> Sequence[PlanStep]:
    require(not state.grouped)
    keys = _keys(state)
    return [GroupBy(keys, _aggregates(state, keys), drops_null_keys=state.pandas)]


def aggregate_all(state: WalkState) -> Sequence[PlanStep]:
    """Aggregates over all rows, which gives one row."""
    require(state.is_last and not state.grouped and not state.unread_tables)
    require(len(state.conditions) < 2)  # one row cannot give more away
    require(all(field.role is Role.MEASURE for field in state.unread_fields))
    return [GroupBy((), _aggregates(state, ()))]


def regroup(state: WalkState) -> Sequence[PlanStep]:
    """Aggregates groups of two keys again, by one of them: the average of monthly totals, for each shop."""
    first, *later = [step for _, step in state.plan.find(GroupBy)] or [GroupBy(())]
    require(len(first.keys) == 2 and first.aggregates and not later and not state.since_group)
    require(all(isinstance(step, Join) for step in state.plan.steps[:-1]))
    kept, dropped = state.rng.sample(first.keys, 2)
    field = state.pick([part.out for part in first.aggregates if part.function in ("count", "sum")])
    function = state.pick(["avg", "max"])
    name = f"{function}_{field.name}_per_{alias_stem(dropped)}"
    out = state.new_field(name, "real" if function == "avg" else field.type, Role.MEASURE, (field, dropped))
    return [GroupBy((kept,), (Aggregate(out, function, field),), state.pandas)]


def distinct(state: WalkState) -> Sequence[PlanStep]:
    """The distinct values of a name or foreign key. Those of a category tend to be the same on every copy."""
    require(state.is_last and not (state.grouped or state.ordered or state.unread_fields))
    key = state.pick_field(state.fields(Role.LABEL) + state.fk_fields)
    require(len(_hidden_choices(state, (key,))) == 1 and set(state.unread_tables) <= {key.table})
    require(len(state.frame.distinct(key)) < state.frame.size)
    return [GroupBy((key,))]


def _can_join(state: WalkState) -> bool:
    """Whether no step has looked across rows yet. Joins must come before those."""
    averaged = any(isinstance(condition, ComparedToAverage) for condition in state.conditions)
    return not (state.grouped or state.ordered or averaged)


def _keys_to_parents(state: WalkState) -> list[ForeignKeyFields]:
    plan = state.plan
    require(_can_join(state) and len(plan.tables) <= MAX_JOINS)
    foreign_keys = [
        fk for fk in plan.db.foreign_keys if fk.child in plan.tables and fk.parent not in plan.tables
    ]
    # A table that nothing has read yet can at least lead on to another.
    onward = [fk for fk in foreign_keys if fk.child in state.unread_tables]
    return onward if onward and state.chance(0.7) else foreign_keys


def _keys(state: WalkState) -> tuple[Field, ...]:
    """One or two grouping keys, which use up the computed categories and joined tables that are unread."""
    plan = state.plan
    options = state.fields(Role.CATEGORY, Role.YEAR)
    options += [field for field in state.fields(Role.LABEL) if field.table != plan.table] * 3
    if state.chance(0.2):
        options += state.fk_fields or state.own(state.fields(Role.KEY))
    keys = [field for field in state.unread_fields if field.role is not Role.MEASURE]
    for table in state.unread_tables:
        keys.append(state.pick([field for field in options if field.table == table]))
    while not keys or (len(keys) == 1 and state.chance(0.25)):
        keys.append(state.pick([field for field in options if field not in keys]))
    require(len(keys) <= 2 and all(len(state.frame.distinct(key)) > 1 for key in keys))
    groups = len(state.frame.grouped(tuple(keys)).first)
    require(groups <= state.frame.size * 0.75 and (groups <= MAX_ROWS or not state.is_last))
    return tuple(keys)


def _hidden_choices(state: WalkState, keys: tuple[Field, ...]) -> list[Condition | TopK]:
    """The conditions and top-k steps that grouping by `keys` hides from the agent.

    Raises NoValidStep if there are more than two, more than one cut-off, or a pattern.
    """
    hidden: list[Condition | TopK] = [c for c in state.conditions if c.field not in keys]
    hidden += [step for step in state.since_group if isinstance(step, TopK)]
    hidden += [step.condition for step in state.since_group if isinstance(step, CaseWhen)]
    # No aggregate gives a pattern away.
    require(not any(isinstance(choice, Like) for choice in hidden))
    require(len(hidden) <= MAX_HIDDEN_CHOICES)
    require(sum(isinstance(choice, Range | ComparedToAverage | TopK) for choice in hidden) <= 1)
    return hidden


def _aggregates(state: WalkState, keys: tuple[Field, ...]) -> tuple[Aggregate, ...]:
    """A few aggregates, with the hints that the agent needs to find the hidden choices."""
    require(not state.has(Window))
    hidden = _hidden_choices(state, keys)
    measures = state.own(state.fields(Role.MEASURE))
    parts = [_summary(state, field) for field in state.unread_fields if field.role is Role.MEASURE]
    # pandas' scalars and mappings have no room for a hint, so they get what a plain search can find.
    searchable = len(hidden) < 2 and all(c.field.table and not isinstance(c, TopK) for c in hidden)
    alone = state.pandas and state.is_last and searchable and state.chance(0.6)
    for _ in range((1 if alone else state.pick([1, 1, 2, 2, 3])) - len(parts)):
        if measures and state.chance(0.7 if keys else 0.95):
            parts.append(_summary(state, state.pick(measures)))
        else:
            parts.append(_distinct_count(state, keys) if state.chance(0.25) else _row_count(state))
    if hidden and not alone:
        parts += [_row_count(state)] * (not searchable or state.chance(0.5))
        parts += _bound_hints(state, hidden)
    return tuple({part.out.name: part for part in parts}.values())


def _bound_hints(state: WalkState, hidden: list[Condition | TopK]) -> list[Aggregate]:
    """The MIN or MAX of each hidden cut-off's column, which shows roughly where the cut-off lies."""
    return [_aggregate(state, function, choice.field) for choice in hidden for function in _extremes(choice)]


def _extremes(choice: Condition | TopK) -> list[str]:
    match choice:
        case Range(_, low, high):
            return ["min"] * (low is not None) + ["max"] * (high is not None)
        case ComparedToAverage(_, keeps_high) | TopK(_, keeps_high):
            return ["min" if keeps_high else "max"]
    return []


def _summary(state: WalkState, field: Field) -> Aggregate:
    """A random aggregate of a measure. Only an additive one is summed."""
    functions = ["avg"] * 4 + ["sum"] * 4 * field.additive + ["max", "max", "min", "median"]
    return _aggregate(state, state.pick(functions + ["std"] * state.pandas), field)


def _distinct_count(state: WalkState, keys: tuple[Field, ...]) -> Aggregate:
    fields = [field for field in state.own(state.fields(Role.KEY, Role.CATEGORY)) if field not in keys]
    frame = state.frame
    field = state.pick([field for field in fields if 3 < len(frame.distinct(field)) < frame.size])
    require(len(frame.grouped((*keys, field)).first) < frame.size)
    return _aggregate(state, "count_distinct", field)


def _row_count(state: WalkState) -> Aggregate:
    name = f"num_{snake_case(state.plan.table)}" if state.has(Join) else "num_rows"
    return Aggregate(state.new_field(name, "integer", Role.MEASURE, (), additive=True), "count")


def _aggregate(state: WalkState, function: str, field: Field) -> Aggregate:
    name = f"{_FUNCTION_WORDS.get(function, function)}_{alias_stem(field)}"
    role = Role.MEASURE if field.role is Role.MEASURE or function == "count_distinct" else Role.OTHER
    type = _RESULT_TYPES.get(function, field.type)
    out = state.new_field(name, type, role, (field,), additive=function == "sum")
    return Aggregate(out, function, field)
