"""What a task shows of its program: the columns of the result, and notes on what they cannot reveal."""

from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.operators import (
    Arithmetic,
    Case,
    Combine,
    Computing,
    DatePart,
    Filter,
    Group,
    Rank,
    Show,
    Top,
)
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import Beyond, Condition, Like, Range, Referenced
from taskmill.generators.envlunch.walk_state import Position, require
from taskmill.schemas.database import Role

MAX_COLUMNS = 6
_TELLING = (Role.LABEL, Role.CATEGORY, Role.MEASURE, Role.DATE, Role.YEAR)


def pick_columns(position: Position) -> Show:
    """Groups show all that they have. Rows show what they are, and what the steps did with them."""
    if position.grouped or position.has(Combine):
        shown = list(position.frame.fields)
    else:
        shown = list(dict.fromkeys(_identity(position) + _worked_on(position)))
        hidden = {condition.field for condition in position.conditions}
        spare = [field for field in position.fields(*_TELLING) if field not in shown and field not in hidden]
        spare = [field for field in spare if len(position.frame.distinct(field)) > 1]
        wanted = max(position.pick([0, 0, 1, 1, 2]), 2 - len(shown))
        shown += position.rng.sample(spare, max(0, min(wanted, len(spare), MAX_COLUMNS - len(shown))))
        # Computed columns come last, as a person would write them.
        shown.sort(key=lambda field: field.table is None)
    # A list of the shown ranks or months would do a filter's work.
    tested = [step.condition.field for _, step in position.chain.find(Filter)]
    made = [step.out for step in position.stage if isinstance(step, Rank | DatePart)]
    shown = [field for field in shown if field not in made or field not in tested]
    require(0 < len(shown) <= MAX_COLUMNS)
    require(len({position.chain.name(field).lower() for field in shown}) == len(shown))
    return Show(tuple(shown))


def _identity(position: Position) -> list[Field]:
    """Columns by which an agent can find the shown rows in the table."""
    frame, chain = position.frame, position.chain
    labels = [field for field in position.own(position.fields(Role.LABEL)) if not frame.has_null(field)]
    key = list(chain.catalog.primary_keys[chain.table])
    if labels:
        return key * (len(key) == 1 and position.chance(0.2)) + labels[: position.pick([1, 1, 1, 2])]
    if 0 < len(key) <= 2:
        return key
    stored = [field for field in position.own(position.fields(Role.KEY, *_TELLING)) if field.table]
    return sorted(stored, key=lambda field: -len(frame.distinct(field)))[:2]


def _worked_on(position: Position) -> list[Field]:
    fields: list[Field] = []
    for step in position.stage:
        if isinstance(step, Computing):
            fields += [*step.uses, step.out]
        elif isinstance(step, Top) or (isinstance(step, Filter) and _is_shown(position, step.condition)):
            fields += step.uses
    for table in position.idle_tables:
        theirs = [field for field in position.fields(*_TELLING) if field.table == table]
        fields.append(position.pick([field for field in theirs if field.role is Role.LABEL][:1] * 3 + theirs))
    return fields


def _is_shown(position: Position, condition: Condition) -> bool:
    """A cut or a pattern needs its column in view. A shown category or year would make a key list."""
    if isinstance(condition, Range | Like | Beyond):
        return condition.field.role is not Role.YEAR
    return not isinstance(condition, Referenced) and len(position.conditions) > 1 and position.chance(0.5)


def headers_may_hide(chain: Chain) -> bool:
    """Only where the cells themselves lead back to the columns that they come from."""
    early = chain.before(len(chain.steps) - 2)
    buried = chain.indexes(Group) and early.indexes(Arithmetic | Case | Filter | Top)
    return chain.frame().size > 1 and not buried


def notes(chain: Chain, *, names_columns: bool) -> list[str]:
    """What no result can show: whether a cut is a count or an average, and what else chose the rows."""
    conditions = [step.condition for _, step in chain.find(Filter)]
    ranks = [step.out for _, step in chain.find(Rank)]
    lines = []
    if chain.find(Top):
        lines.append("One step keeps a fixed number of rows from one end of a ranking.")
    if any(condition.field in ranks for condition in conditions):
        lines.append("One step keeps the first ranks of each group.")
    if any(isinstance(condition, Beyond) for condition in conditions):
        lines.append("One cut-off is not a constant: it is computed from the data.")
    if chain.find(Combine):
        lines.append("The result combines two selections as sets.")
    if names_columns and (unseen := _unseen_choosers(chain)):
        lines.append(f"The choice of rows also depends on {', '.join(unseen)}.")
    return lines


def _unseen_choosers(chain: Chain) -> list[str]:
    shown, qualified = chain.frame().fields, len(chain.catalog.fields) > 1
    names: list[str] = []
    for step in chain.steps:
        if isinstance(step, Filter) and isinstance(step.condition, Referenced):
            names.append(f"the table `{step.condition.by.table}`")
        elif isinstance(step, Filter | Top | Combine):
            fields = step.uses[len(step.keys) :] if isinstance(step, Combine) else step.uses
            for field in (field for field in fields if field not in shown):
                columns = " and ".join(f"`{part if qualified else part.name}`" for part in field.stored())
                names.append(columns if field.table else f"a value computed from {columns}")
    return list(dict.fromkeys(names))
