"""Moves that add a column."""

import itertools
from collections.abc import Sequence

import numpy as np

from taskmill.generators.envlunch.column_aliases import short, words
from taskmill.generators.envlunch.encoded_database import BAND_WORDS
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.operators import (
    Arithmetic,
    Case,
    DatePart,
    Filter,
    Part,
    Rank,
    RunningTotal,
    Share,
    Sign,
    Step,
    Top,
    Window,
)
from taskmill.generators.envlunch.pick_thresholds import pick_range
from taskmill.generators.envlunch.row_conditions import Beyond, Range
from taskmill.generators.envlunch.step_samplers.filters import partition
from taskmill.generators.envlunch.walk_state import MAX_ROWS, Position, require
from taskmill.schemas.database import ColumnType, Role

_SIGN_WORDS: dict[Sign, str] = {"+": "plus", "-": "minus", "*": "times", "/": "per"}
_QUANTITIES = {"quantity", "qty", "units", "hours", "nights", "seats", "cases", "items", "days"}
_PRICES = {"price", "cost", "rate", "fee", "fare", "wage"}
# Two names that share only these are not of one kind: `max_wind_speed` and `max_pressure`.
_FILLERS = {"total", "num", "of", "in", "per", "min", "max", "mean", "avg", "average", "median", "sum"}


def arithmetic(position: Position) -> Sequence[Step]:
    require(not position.stage_has(Arithmetic))
    # Of aggregates, only totals and counts make sense together.
    measures = [f for f in position.fields(Role.MEASURE) if (f.additive if position.grouped else f.table)]
    first = position.pick_field(position.own(measures))
    others = [field for field in measures if field is not first]
    others = position.rng.sample(others, min(len(others), 5))
    options = [(sign, other) for other in others for sign in _signs(position, first, other)]
    sign, second = position.pick(options)
    type: ColumnType = "integer" if first.type == second.type == "integer" and sign != "/" else "real"
    additive = sign == "*" or (sign != "/" and first.additive and second.additive)
    name = f"{short(first)}_{_SIGN_WORDS[sign]}_{short(second)}"
    out = position.computed(name, type, Role.MEASURE, (first, second), additive)
    return [Arithmetic(out, sign, first, second)]


def days_between(position: Position) -> Sequence[Step]:
    require(not position.stage_has(Arithmetic) and not position.grouped)
    dates = [field for field in position.fields(Role.DATE) if field.type == "date"]
    later, earlier = position.pick(list(itertools.permutations(dates, 2)))
    gaps = position.frame[later] - position.frame[earlier]
    require((gaps > 0).any() and not (gaps < 0).any())
    name = f"days_from_{short(earlier)}_to_{short(later)}"
    out = position.computed(name, "integer", Role.MEASURE, (later, earlier))
    return [Arithmetic(out, "-", later, earlier)]


def date_part(position: Position) -> Sequence[Step]:
    require(not position.stage_has(DatePart) and not position.grouped)
    field = position.pick_field([field for field in position.fields(Role.DATE) if field.temporal])
    parts: list[Part] = ["year", "year", "month", "month", "quarter", "hour"]
    part = position.pick(parts if field.type == "timestamp" else parts[:-1])
    out = position.computed(f"{short(field)}_{part}", "integer", Role.YEAR, (field,))
    return [DatePart(out, part, field)]


def case(position: Position) -> Sequence[Step]:
    require(not position.has(Case))
    field = position.pick_field(position.own(position.fields(Role.MEASURE)))
    require(not position.frame.has_null(field))
    margin = max(2, position.frame.size // 5)
    condition = pick_range(position, field, margin, position.frame.size - margin)
    upper, lower = position.pick(BAND_WORDS)
    out = position.computed(f"{short(field)}_band", "text", Role.CATEGORY, (field,))
    return [Case(out, condition, (lower, upper) if condition.low is None else (upper, lower))]


def window_rank(position: Position) -> Sequence[Step]:
    require(position.frame.size <= MAX_ROWS)
    return [_rank(position, partition(position) if position.chance(0.35) else ())]


def top_per_group(position: Position) -> Sequence[Step]:
    require(position.left in (2, 3) and not any(isinstance(c, Beyond | Range) for c in position.conditions))
    rank = _rank(position, partition(position))
    return [rank, Filter(Range(rank.out, high=position.pick([1.0, 2.0, 2.0, 3.0])))]


def running_total(position: Position) -> Sequence[Step]:
    require(position.frame.size <= MAX_ROWS and not position.has(Window))
    field = position.pick_field(_additive(position))
    require(not position.frame.has_null(field))
    # By time where there is any; otherwise largest first, as in a Pareto table.
    orders = [order for order in position.fields(Role.DATE, Role.YEAR) if _is_unique(position, order)]
    order = position.pick(orders or [field] * _is_unique(position, field))
    out = position.computed(f"running_{short(field)}", field.type, Role.OTHER, (field, order))
    return [RunningTotal(out, field, order, descending=order is field)]


def share(position: Position) -> Sequence[Step]:
    require(not position.has(Window) and (position.frame.size <= MAX_ROWS or position.grouped))
    field = position.pick_field(_additive(position))
    require(not (position.frame[field] < 0).any())
    within = partition(position) if position.chance(0.3) else ()
    name = f"percent_of_{short(field)}{_within(within)}"
    return [Share(position.computed(name, "real", Role.OTHER, (field, *within)), field, within)]


def _rank(position: Position, within: tuple[Field, ...]) -> Rank:
    require(not position.has(Window | Top))
    field = position.pick_field(position.own(position.fields(Role.MEASURE)))
    require(not position.frame.has_null(field))
    name = f"rank_by_{short(field)}{_within(within)}"
    out = position.computed(name, "integer", Role.OTHER, (field, *within))
    return Rank(out, field, position.chance(0.8), within)


def _signs(position: Position, first: Field, second: Field) -> list[Sign]:
    """The sums that a person might do with these two."""
    ours, theirs = set(words(first.name)), set(words(second.name))
    size, other_size = _typical(position, first), _typical(position, second)
    if not size or not other_size:
        return []
    if not position.grouped and ours & _QUANTITIES and theirs & _PRICES:
        return ["*"] * 4
    signs: list[Sign] = []
    alike = {word for word in ours & theirs if word.isalpha()} - _FILLERS
    totals = first.additive and second.additive
    if alike and 1 <= size / other_size < 20:
        signs += ["-", "+"] if totals else ["-"]
    frames = position.chain.frames()
    positive = not any((frame[second] <= 0).any() or (frame[first] < 0).any() for frame in frames)
    # A count per unit of something else is hardly ever wanted.
    if (totals or alike) and positive and size / other_size > 0.05 and (first.table or first.inputs):
        signs.append("/")
    return signs


def _typical(position: Position, field: Field) -> float:
    values = position.frame.distinct(field)
    return float(np.abs(values).mean()) if len(values) > 1 else 0.0


def _additive(position: Position) -> list[Field]:
    return [field for field in position.own(position.fields(Role.MEASURE)) if field.additive]


def _is_unique(position: Position, field: Field) -> bool:
    return all(len(frame.distinct(field)) == frame.size for frame in position.chain.frames())


def _within(fields: tuple[Field, ...]) -> str:
    return "".join(f"_within_{short(field)}" for field in fields)
