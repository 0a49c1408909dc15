"""The filters that a search tries on a column: a value, all but one, a year, a bound, or NULL."""

from collections.abc import Iterator, Sequence

from prompt_solving.visible_data import is_amount
from taskmill.generators.envlunch.hidden_choices import moment, one_year, year_of
from taskmill.generators.envlunch.numpy_frame import Field, Frame
from taskmill.generators.envlunch.row_conditions import Condition, InList, IsNull, Range

MAX_VALUES = 60  # of a column that is tried value by value


def simple_filters(field: Field, seen: Frame, whole: Frame) -> Iterator[Condition]:
    """Filters on `whole` that keep some of the rows `seen`, the likeliest first."""
    values, every = seen.distinct(field).tolist(), whole.distinct(field).tolist()
    if field.temporal:
        years: Sequence[int] = sorted(set(map(year_of, every)))[-MAX_VALUES:]
        yield from (one_year(field, year) for year in years)
        yield from (Range(field, low=moment(year)) for year in years[1:])
        yield from (Range(field, high=moment(year), strict=True) for year in years[1:])
    elif len(values) <= MAX_VALUES:
        yield from (InList(field, (value,)) for value in values)
    if len(every) <= MAX_VALUES and field.type == "text":
        yield from (InList(field, (value,), negated=True) for value in every)
    if is_amount(field) and len(values) <= 2 * MAX_VALUES:
        yield from (Range(field, low=value) for value in values)
        yield from (Range(field, high=value) for value in reversed(values))
    if whole.has_null(field):
        yield from (IsNull(field), IsNull(field, negated=True))
