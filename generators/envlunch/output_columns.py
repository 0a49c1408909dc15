"""Picks the columns of a plan's result."""

from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.walk_state import WalkState, require
from taskmill.schemas.database import Role

MAX_COLUMNS = 6
_FACTS = (Role.CATEGORY, Role.MEASURE, Role.DATE, Role.YEAR)


def pick_columns(state: WalkState) -> ops.Projection:
    """The final projection: every column of groups, or those that identify rows and that the steps used."""
    if state.grouped or state.has(ops.SetOperation):
        shown = list(state.frame.fields)
    else:
        require(_is_readable(state))
        shown = list(dict.fromkeys(_identifying_fields(state) + _used_fields(state)))
        hidden = {condition.field for condition in state.conditions}
        spare = [field for field in state.own(state.fields(*_FACTS)) if field not in {*shown, *hidden}]
        spare = [field for field in spare if len(state.frame.distinct(field)) > 1]
        wanted = max(state.pick([0, 0, 0, 1]), 2 - len(shown))
        shown += state.rng.sample(spare, max(0, min(wanted, len(spare), MAX_COLUMNS - len(shown))))
        # Computed columns come last, as a person would write them.
        shown.sort(key=lambda field: field.table is None)
    # A list of the shown ranks or months would do a filter's work.
    tested = [step.condition.field for _, step in state.plan.find(ops.Filter)]
    made = [step.out for step in state.since_group if isinstance(step, ops.Rank | ops.DatePart)]
    shown = [field for field in shown if field not in made or field not in tested]
    require(0 < len(shown) <= MAX_COLUMNS)
    require(len({state.plan.name(field).lower() for field in shown}) == len(shown))
    return ops.Projection(tuple(shown))


def _is_readable(state: WalkState) -> bool:
    """Whether a list of the rows would say who or what each is, with at most one name looked up for it."""
    plan, looked_up = state.plan, state.unread_tables
    if len(looked_up) > 1 or not all(map(state.names_of, looked_up)):
        return False
    has_parent = any(fk.child == plan.table for fk in plan.db.foreign_keys)
    return bool(state.names_of(plan.table) or state.own(state.dates) or looked_up or not has_parent)


def _identifying_fields(state: WalkState) -> list[Field]:
    """Columns by which an agent can find the shown rows in the table."""
    frame, plan = state.frame, state.plan
    names, key = list(state.names_of(plan.table)), list(plan.db.primary_keys[plan.table])
    if names and not any(map(frame.has_null, names)):
        return key * (len(key) == 1 and state.chance(0.2)) + names
    when = [field for field in state.own(state.dates) if field.table and field.temporal][:1]
    if 0 < len(key) <= 2:
        return key + when
    stored = [field for field in state.own(state.fields(Role.KEY, Role.LABEL, *_FACTS)) if field.table]
    hidden = {condition.field for condition in state.conditions}
    stored = [field for field in stored if field not in hidden]
    return sorted(stored, key=lambda field: (field.role is Role.MEASURE, -len(frame.distinct(field))))[:2]


def _used_fields(state: WalkState) -> list[Field]:
    """The fields that steps computed or tested, and the name from each joined table that nothing has read."""
    fields: list[Field] = []
    for step in state.since_group:
        if isinstance(step, ops.AddsColumn):
            fields += [*step.uses, step.out]
        elif isinstance(step, ops.TopK) or (isinstance(step, ops.Filter) and _is_shown(step.condition)):
            fields += step.uses
    for table in state.unread_tables:
        fields += state.names_of(table)
    return fields


def _is_shown(condition: cond.Condition) -> bool:
    """Whether to show a filter's column. A threshold or pattern needs it; a value or year can be found."""
    needs_values = isinstance(condition, cond.Range | cond.Like | cond.ComparedToAverage)
    return needs_values and condition.field.role is not Role.YEAR
