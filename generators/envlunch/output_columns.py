"""Picks the columns of a plan's result, and writes the prompt's notes on what they cannot reveal."""

from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.walk_state import WalkState, require
from taskmill.schemas.database import Role

MAX_COLUMNS = 6
_DESCRIPTIVE = (Role.LABEL, Role.CATEGORY, Role.MEASURE, Role.DATE, Role.YEAR)


def pick_columns(state: WalkState) -> ops.Projection:
    """The final projection: every column of groups, or those that identify rows and that the steps used."""
    if state.grouped or state.has(ops.SetOperation):
        shown = list(state.frame.fields)
    else:
        shown = list(dict.fromkeys(_identifying_fields(state) + _used_fields(state)))
        hidden = {condition.field for condition in state.conditions}
        spare = [field for field in state.fields(*_DESCRIPTIVE) if field not in shown and field not in hidden]
        spare = [field for field in spare if len(state.frame.distinct(field)) > 1]
        wanted = max(state.pick([0, 0, 1, 1, 2]), 2 - len(shown))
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


def _identifying_fields(state: WalkState) -> list[Field]:
    """Columns by which an agent can find the shown rows in the table."""
    frame, plan = state.frame, state.plan
    labels = [field for field in state.own(state.fields(Role.LABEL)) if not frame.has_null(field)]
    key = list(plan.db.primary_keys[plan.table])
    if labels:
        return key * (len(key) == 1 and state.chance(0.2)) + labels[: state.pick([1, 1, 1, 2])]
    if 0 < len(key) <= 2:
        return key
    stored = [field for field in state.own(state.fields(Role.KEY, *_DESCRIPTIVE)) if field.table]
    return sorted(stored, key=lambda field: -len(frame.distinct(field)))[:2]


def _used_fields(state: WalkState) -> list[Field]:
    """The fields that steps computed or tested, and one from each joined table that nothing has read."""
    fields: list[Field] = []
    for step in state.since_group:
        if isinstance(step, ops.AddsColumn):
            fields += [*step.uses, step.out]
        elif isinstance(step, ops.TopK) or (
            isinstance(step, ops.Filter) and _is_shown(state, step.condition)
        ):
            fields += step.uses
    for table in state.unread_tables:
        theirs = [field for field in state.fields(*_DESCRIPTIVE) if field.table == table]
        fields.append(state.pick([field for field in theirs if field.role is Role.LABEL][:1] * 3 + theirs))
    return fields


def _is_shown(state: WalkState, condition: cond.Condition) -> bool:
    """Whether to show a filter's column. A threshold or pattern needs it; a category may allow a key list."""
    if isinstance(condition, cond.Range | cond.Like | cond.ComparedToAverage):
        return condition.field.role is not Role.YEAR
    return not isinstance(condition, cond.IsReferenced) and len(state.conditions) > 1 and state.chance(0.5)


def headers_may_hide(plan: QueryPlan) -> bool:
    """Whether the cells alone lead back to their columns, so that headers can be col_1, col_2 and so on."""
    early = plan.before(len(plan.steps) - 2)
    buried = plan.indexes(ops.GroupBy) and early.indexes(
        ops.Arithmetic | ops.CaseWhen | ops.Filter | ops.TopK
    )
    return plan.frame().size > 1 and not buried


def notes(plan: QueryPlan, *, names_columns: bool) -> list[str]:
    """Sentences on what no result can show, such as whether a cut-off is a count or an average.

    With `names_columns`, the last one names the columns that selected rows and are not shown.
    """
    conditions = [step.condition for _, step in plan.find(ops.Filter)]
    ranks = [step.out for _, step in plan.find(ops.Rank)]
    lines = []
    if plan.find(ops.TopK):
        lines.append("One step keeps a fixed number of rows from one end of a ranking.")
    if any(condition.field in ranks for condition in conditions):
        lines.append("One step keeps the first ranks of each group.")
    if any(isinstance(condition, cond.ComparedToAverage) for condition in conditions):
        lines.append("One cut-off is not a constant: it is computed from the data.")
    if plan.find(ops.SetOperation):
        lines.append("The result combines two selections as sets.")
    if names_columns and (unseen := _unshown_inputs(plan)):
        lines.append(f"The choice of rows also depends on {', '.join(unseen)}.")
    return lines


def _unshown_inputs(plan: QueryPlan) -> list[str]:
    shown, qualified = plan.frame().fields, len(plan.db.fields) > 1
    names: list[str] = []
    for step in plan.steps:
        if isinstance(step, ops.Filter) and isinstance(step.condition, cond.IsReferenced):
            names.append(f"the table `{step.condition.by.table}`")
        elif isinstance(step, ops.Filter | ops.TopK | ops.SetOperation):
            fields = step.uses[len(step.keys) :] if isinstance(step, ops.SetOperation) else step.uses
            for field in (field for field in fields if field not in shown):
                columns = " and ".join(f"`{part if qualified else part.name}`" for part in field.stored())
                names.append(columns if field.table else f"a value computed from {columns}")
    return list(dict.fromkeys(names))
