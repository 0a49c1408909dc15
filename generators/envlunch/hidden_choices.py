"""The values and periods that chose a plan's rows, and that its prompt shows nowhere."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch.column_aliases import alias_stem, unused_name
from taskmill.generators.envlunch.encoded_database import EPOCH
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import Condition, InList, Range
from taskmill.schemas.database import Role

_SECOND = timedelta(seconds=1)


def hidden_choices(plan: QueryPlan) -> list[Condition]:
    """The tests for a value or for whole years, on stored columns that the result does not show."""
    tests = [step.condition for _, step in plan.find(ops.Filter)]
    tests += [side for _, step in plan.find(ops.SetOperation) for side in (step.condition, step.other)]
    unshown = [test for test in tests if test.field.table and test.field not in plan.frame().fields]
    return [test for test in unshown if isinstance(test, InList) or is_whole_years(test)]


def is_whole_years(condition: Condition) -> bool:
    """Whether it keeps a span of calendar years, of which there are few enough to try each."""
    if not isinstance(condition, Range) or not condition.field.temporal:
        return isinstance(condition, Range) and condition.field.role is Role.YEAR
    if condition.low is not None and condition.high is not None:
        return condition == one_year(condition.field, year_of(condition.low))
    return all(bound in (None, moment(year_of(bound or 0))) for bound in (condition.low, condition.high))


def one_year(field: Field, year: int) -> Range:
    """The dates or times of one calendar year."""
    last = datetime(year, 12, 31) + (timedelta(days=1) - _SECOND) * (field.type == "timestamp")
    return Range(field, moment(year), _encoded(last))


def moment(year: int, month: int = 1) -> float:
    """The start of a year or a month, as frames hold it."""
    return _encoded(datetime(year, month, 1))


def year_of(value: float) -> int:
    return (EPOCH + timedelta(microseconds=value)).year


def _encoded(time: datetime) -> float:
    return (time - EPOCH) / timedelta(microseconds=1)


def with_choice_columns(rows: QueryPlan, choices: Sequence[Condition]) -> tuple[QueryPlan, tuple[Field, ...]]:
    """The rows, and for each choice the column whose values are its options. For a date, that is its year."""
    columns = []
    for field in dict.fromkeys(choice.field for choice in choices):
        if field.temporal:
            name = unused_name(f"{alias_stem(field)}_year", rows.frame())
            year = Field(name, "integer", Role.YEAR, inputs=(field,))
            rows, field = rows.then(ops.DatePart(year, "year", field)), year
        columns.append(field)
    return rows, tuple(columns)
