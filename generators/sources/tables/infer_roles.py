"""Gives a column its role (key, category, measure, date, label...) from its name, values and keys."""

import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from taskmill.generators.common.column_names import (
    NUMBERS,
    head_word,
    names_a_code,
    names_an_id,
    names_an_identifier,
    singular,
    subject,
    word_set,
    words,
)
from taskmill.schemas.database import Role

TINY_TABLE = 20  # rows
MAX_CATEGORIES = 500
MAX_CODES = 12  # that sort rows into kinds
LONG_TEXT = 80  # characters, on average

_PART_OF_KEY = "it is part of a primary or foreign key"

_AMOUNTS = word_set("""
    amount total sum count quantity qty price cost fee charge salary wage pay income revenue sale profit
    budget spend balance tax freight value capacity population attendance point credit hour minute second
    millisecond day duration distance mile km byte size weight mass volume area stock unit vote view
    enrollment gross employee seat dose goal win loss death injury fatality incident accident case passenger
    visitor viewer precipitation rain rainfall payment $
""")
_NON_ADDITIVE = word_set("""
    rate ratio percent percentage pct perc % share proportion fraction avg average mean median min max minimum
    maximum highest lowest std stddev sd percentile quartile per / age rank ranking position pos place grid
    order lat latitude lon lng long longitude alt altitude elevation x y z coordinate temp temperature dew
    humidity pressure visibility speed velocity wind degree score rating gpa index discount mpg expectancy
    density probability prob frequency freq height length depth width slope record delta margin growth
    accelerate acceleration horsepower level bmi ph iq elo health yield cover commission star grade
""")
_RATE_ENDINGS = ("percent", "pct", "rate", "ratio")
_COUNTS = word_set("total count sum amount quantity qty number num")
_QUANTITIES = _AMOUNTS | _NON_ADDITIVE | _COUNTS
_YEARS = word_set("year yr yyyy season vintage founded established built opened born since fy cohort")
_CALENDAR = word_set("month mon day weekday dow quarter qtr week hour hr minute semester term period")
_ORDINALS = word_set("""
    type status category class kind level grade tier group floor round stage section priority gender sex flag
    state region zone division district mode phase stop generation edition
""")
# Things that go by a number. In the singular, a column of whole numbers says which one, not how many.
_NUMBERED = word_set("""
    room classroom flight seat gate platform route channel bus jersey port account apartment office building
    store shop branch station site customer client user member owner manager supervisor advisor parent author
    employee patient product item invoice ticket supplier vendor team department dept major country city lap
""")
_TIMESTAMPS = word_set("date timestamp datetime epoch at ts")
_GROUPS = _ORDINALS | word_set("""
    country nationality city town county province continent department dept genre color colour brand major
    position role profession occupation language location building species team industry sector
""")
_NAMES = word_set("name surname forename firstname lastname fname lname email address street")
_UNREADABLE = word_set("password passwd pwd hash token secret salt url uri photo picture image homepage")


@dataclass(frozen=True)
class ColumnProfile:
    """What a role is inferred from."""

    values: pl.Series  # without NULLs
    is_key: bool  # part of a primary or foreign key
    unit: str = ""

    @property
    def name(self) -> str:
        return self.values.name

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(self.name)) | frozenset(map(singular, words(self.name)))

    @cached_property
    def distinct(self) -> int:
        return self.values.n_unique()

    @property
    def distinct_share(self) -> float:
        return self.distinct / len(self.values)

    def within(self, low: int, high: int) -> bool:
        """Whether all values are integers within these bounds."""
        return self.values.dtype == pl.Int64 and self.values.is_between(low, high).all()

    def mostly(self, pattern: str) -> bool:
        """Whether over 60% of the values match the pattern."""
        return self.values.str.contains(pattern).sum() > 0.6 * len(self.values)


def infer_role(column: ColumnProfile) -> tuple[Role, str]:
    """A role, and a clause that says why: `order_id` is a key, a `status` a category, a `price` a measure."""
    dtype = column.values.dtype
    if column.distinct < 2 and not (column.is_key and column.distinct):
        return Role.OTHER, "it has one value" if column.distinct else "it is empty"
    if dtype.is_temporal():
        return Role.DATE, "it holds dates"
    if dtype == pl.Boolean:
        return Role.CATEGORY, "it is true or false"
    return _text_role(column) if dtype == pl.String else _number_role(column)


def is_additive(column: ColumnProfile) -> bool:
    """Whether the sum of a measure means something."""
    if column.unit == "%" or "+/-" in column.name or re.search(r"\bp\d\d(th)?\b", column.name, re.I):
        return False
    if {"unit", "price"} <= column.words or head_word(column.name).endswith(_RATE_ENDINGS):
        return False
    non_additive = column.words & _NON_ADDITIVE
    if non_additive <= {"order", "degree", "star", "record", "place", "long", "health"} and (
        column.words & (_COUNTS | _AMOUNTS) or head_word(column.name) not in non_additive
    ):
        non_additive = frozenset()  # order_total and degrees are amounts, unlike sort_order
    if non_additive or column.values.dtype != pl.Float64:
        return not non_additive
    # Decimals that stay within 100 are percentages or readings, unless something says they are amounts.
    bound = 1 if column.unit or column.words & (_COUNTS | _AMOUNTS) else 100
    return not column.values.is_between(-1, bound).all()


def points_into(column: ColumnProfile, ids: pl.Series) -> bool:
    """Whether numbers with a neutral name are another table's ids: all differ, and they reach its last."""
    if column.values.dtype != pl.Int64 or ids.dtype != pl.Int64 or column.words & _QUANTITIES:
        return False
    if len(column.values) <= TINY_TABLE or column.distinct_share < 1:
        return False
    return column.values.is_in(ids.implode()).all() and (ids > column.values.max()).sum() < 0.1 * len(ids)


def _number_role(column: ColumnProfile) -> tuple[Role, str]:
    last = head_word(column.name)
    if _is_year(column):
        return Role.YEAR, "its numbers are years"
    if column.is_key:
        return Role.KEY, _PART_OF_KEY
    if last == "code" and column.distinct <= MAX_CODES and column.distinct_share <= 0.05:
        return Role.CATEGORY, f"it is a code with {column.distinct} values"
    if names_an_identifier(column.name) or _is_numbered(column):
        return Role.KEY, "its name says which, and not how many"
    if column.within(0, 1):
        return Role.CATEGORY, "it is 0 or 1"
    if column.values.dtype != pl.Int64:
        return Role.MEASURE, "it has decimals"
    if (last in _TIMESTAMPS or last == "time") and column.within(10**7, 2**62):
        return Role.OTHER, "it is a moment, in a unit that nothing states"
    is_part = words(column.name)[:2] in {(period, "of") for period in _CALENDAR}  # week_of_year
    is_count = bool(column.words & (_COUNTS | {"per", "of"})) and "day" not in subject(column.name)[:1]
    is_count, is_calendar = is_count and not is_part, last in _CALENDAR or is_part
    if not is_count and (is_calendar or (last in _ORDINALS and column.distinct <= 50)):
        if column.distinct > MAX_CATEGORIES:
            return Role.MEASURE, f"it has over {MAX_CATEGORIES} values"
        return Role.CATEGORY, "its name is that of a period or a grade"
    if not column.words & _QUANTITIES and _is_serial(column):
        return Role.KEY, "its numbers count up, or are long and all differ"
    if _is_scale(column) and not column.words & (_AMOUNTS | _COUNTS):
        return Role.CATEGORY, "it is a scale of a few small numbers"
    if column.words & _QUANTITIES:
        return Role.MEASURE, "its name is that of a quantity"
    return Role.MEASURE, "it holds numbers, and nothing says that they are codes"


def _is_numbered(column: ColumnProfile) -> bool:
    """Whether whole numbers say which one, as in `room`, and not how many, as in `rooms`."""
    *before, last = subject(column.name) or ("",)
    is_quantity = not {*_QUANTITIES, "of", "by"}.isdisjoint(map(singular, before))
    return last in _NUMBERED and not is_quantity and column.within(0, 2**62) and not column.within(0, 1)


def _is_year(column: ColumnProfile) -> bool:
    if column.within(0, 1):
        return False
    if column.words & _YEARS and not names_an_id(column.name) and column.within(-5000, 2200):
        dated = column.values.is_between(1000, 2200).sum() > len(column.values) / 2
        return dated or words(column.name) in (("year",), ("yr",))
    says_otherwise = column.is_key or names_an_identifier(column.name) or column.words & (_AMOUNTS | _COUNTS)
    return column.within(1850, 2050) and not says_otherwise


def _is_scale(column: ColumnProfile) -> bool:
    """A few small whole numbers, each used often: stars, cylinders, a survey's answers."""
    return column.within(-1, 12) and column.distinct <= 10 and column.distinct_share <= 0.25


def _is_serial(column: ColumnProfile) -> bool:
    """Row numbers, and long numbers of one length that all differ."""
    values = column.values
    if column.distinct_share < 1 or len(values) < 3:
        return False
    counts_up = (values.diff().drop_nulls() == 1).all()
    return counts_up or (
        len(values) > TINY_TABLE and any(column.within(10**n, 10 ** (n + 1)) for n in range(8, 18))
    )


def _text_role(column: ColumnProfile) -> tuple[Role, str]:
    last = singular(head_word(column.name))
    has_digits = column.mostly(r"^\S*\d\S*$")
    if column.is_key:
        if has_digits or names_an_id(column.name):
            return Role.KEY, _PART_OF_KEY
        return Role.LABEL if column.distinct_share == 1 else Role.CATEGORY, "it is a key in words"
    if column.values.str.len_chars().sum() > LONG_TEXT * len(column.values):
        return Role.OTHER, "it is long text"
    if column.mostly(r"^(https?:|www\.|\\?/|[{\[<])"):
        return Role.OTHER, "it holds addresses, lists or markup"
    if last in _UNREADABLE or "password" in column.words or (last == "pass" and column.mostly(r"\S{16}")):
        return Role.OTHER, "its name is that of something nobody reads"
    # A code in letters is read, and so is an `id` that takes a handful of values such as "Secret Identity".
    is_wordy = names_a_code(column.name) or last in NUMBERS or (column.distinct < 10 and column.mostly(" "))
    is_readable = is_wordy and not column.mostly(r"\d")
    if (names_an_identifier(column.name) and not is_readable) or column.mostly(r"^0\d{2,}$|^[\da-f-]{32,}$"):
        return Role.KEY, "its name or its values are those of an id"
    if last not in _NAMES and column.mostly(r"^\S+@\S+\.\w+$"):
        return Role.KEY, "it holds email addresses"
    if _repeats(column, last):
        return Role.CATEGORY, f"its {column.distinct:,} values repeat"
    # Lap times, and numbers or dates that had to stay text, name nothing.
    is_figures = column.mostly(r"^[-+\d\s.,:/]+$|^NULL$")
    if last in _TIMESTAMPS or (is_figures and (column.distinct_share < 1 or column.mostly("[.,:/]"))):
        return Role.OTHER, "it holds figures or dates that had to stay text"
    return Role.LABEL, f"it has {column.distinct:,} different values, too many for a category"


def _repeats(column: ColumnProfile, last: str) -> bool:
    """Whether text repeats enough to be a category. `last` is the last word of its name."""
    if column.distinct > MAX_CATEGORIES:
        return column.distinct_share <= 0.05
    if last in _NAMES and not column.words & _GROUPS:
        return column.distinct_share <= 0.3
    if last in _GROUPS:
        return column.distinct_share < (1 if len(column.values) <= TINY_TABLE else 0.8)
    return column.distinct_share <= (0.75 if len(column.values) <= TINY_TABLE else 0.5)
