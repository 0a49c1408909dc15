"""Samplers of steps that add a column: arithmetic, date parts, CASE and window functions."""

import itertools
from collections.abc import Sequence

import numpy as np

from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch.column_aliases import alias_stem, alias_words
from taskmill.generators.envlunch.encoded_database import CASE_LABELS
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.pick_thresholds import pick_range
from taskmill.generators.envlunch.row_conditions import ComparedToAverage, Range
from taskmill.generators.envlunch.step_samplers.filters import pick_partition
from taskmill.generators.envlunch.walk_state import MAX_ROWS, WalkState, require
from taskmill.schemas.database import ColumnType, Role

_SIGN_WORDS: dict[ops.Sign, str] = {"+": "plus", "-": "minus", "*": "times", "/": "per"}
_QUANTITIES = {"quantity", "qty", "units", "hours", "nights", "seats", "cases", "items", "days"}
_PRICES = {"price", "cost", "rate", "fee", "fare", "wage"}
# Two names that share only these measure different things: `max_wind_speed` and `max_pressure`.
_FILLERS = {"total", "num", "of", "in", "per", "min", "max", "mean", "avg", "average", "median", "sum"}


def arithmetic(state: WalkState) -> Sequence[ops.PlanStep]:
    """Two measures combined as a person might: `quantity * price`, `max_temp - min_temp`."""
    require(not state.has_since_group(ops.Arithmetic))
    # Of aggregates, only totals and counts make sense together.
    measures = [f for f in state.fields(Role.MEASURE) if (f.additive if state.grouped else f.table)]
    first = state.pick_field(state.own(measures))
    others = [field for field in measures if field is not first]
    others = state.rng.sample(others, min(len(others), 5))
    options = [(sign, other) for other in others for sign in _signs(state, first, other)]
    sign, second = state.pick(options)
    type: ColumnType = "integer" if first.type == second.type == "integer" and sign != "/" else "real"
    additive = sign == "*" or (sign != "/" and first.additive and second.additive)
    name = f"{alias_stem(first)}_{_SIGN_WORDS[sign]}_{alias_stem(second)}"
    out = state.new_field(name, type, Role.MEASURE, (first, second), additive)
    return [ops.Arithmetic(out, sign, first, second)]


def days_between(state: WalkState) -> Sequence[ops.PlanStep]:
    """The days from one date column to another that is never earlier."""
    require(not state.has_since_group(ops.Arithmetic) and not state.grouped)
    dates = [field for field in state.fields(Role.DATE) if field.type == "date"]
    later, earlier = state.pick(list(itertools.permutations(dates, 2)))
    gaps = state.frame[later] - state.frame[earlier]
    require((gaps > 0).any() and not (gaps < 0).any())
    name = f"days_from_{alias_stem(earlier)}_to_{alias_stem(later)}"
    out = state.new_field(name, "integer", Role.MEASURE, (later, earlier))
    return [ops.Arithmetic(out, "-", later, earlier)]


def date_part(state: WalkState) -> Sequence[ops.PlanStep]:
    require(not state.has_since_group(ops.DatePart) and not state.grouped)
    field = state.pick_field([field for field in state.fields(Role.DATE) if field.temporal])
    parts: list[ops.Part] = ["year", "year", "month", "month", "quarter", "hour"]
    part = state.pick(parts if field.type == "timestamp" else parts[:-1])
    out = state.new_field(f"{alias_stem(field)}_{part}", "integer", Role.YEAR, (field,))
    return [ops.DatePart(out, part, field)]


def case(state: WalkState) -> Sequence[ops.PlanStep]:
    """Labels a measure as high or low, by a round threshold."""
    require(not state.has(ops.CaseWhen))
    field = state.pick_field(state.own(state.fields(Role.MEASURE)))
    require(not state.frame.has_null(field))
    margin = max(2, state.frame.size // 5)
    condition = pick_range(state, field, margin, state.frame.size - margin)
    upper, lower = state.pick(CASE_LABELS)
    out = state.new_field(f"{alias_stem(field)}_band", "text", Role.CATEGORY, (field,))
    return [ops.CaseWhen(out, condition, (lower, upper) if condition.low is None else (upper, lower))]


def window_rank(state: WalkState) -> Sequence[ops.PlanStep]:
    require(state.frame.size <= MAX_ROWS)
    return [_rank(state, pick_partition(state) if state.chance(0.35) else ())]


def top_per_group(state: WalkState) -> Sequence[ops.PlanStep]:
    """The first one to three rows of each group, as a rank and a filter on it."""
    require(
        state.depth_left in (2, 3)
        and not any(isinstance(c, ComparedToAverage | Range) for c in state.conditions)
    )
    rank = _rank(state, pick_partition(state))
    return [rank, ops.Filter(Range(rank.out, high=state.pick([1.0, 2.0, 2.0, 3.0])))]


def running_total(state: WalkState) -> Sequence[ops.PlanStep]:
    require(state.frame.size <= MAX_ROWS and not state.has(ops.Window))
    field = state.pick_field(_additive(state))
    require(not state.frame.has_null(field))
    # By time where there is any; otherwise largest first, as in a Pareto table.
    orders = [order for order in state.fields(Role.DATE, Role.YEAR) if _is_unique(state, order)]
    order = state.pick(orders or [field] * _is_unique(state, field))
    out = state.new_field(f"running_{alias_stem(field)}", field.type, Role.OTHER, (field, order))
    return [ops.RunningTotal(out, field, order, descending=order is field)]


def share(state: WalkState) -> Sequence[ops.PlanStep]:
    """A measure as a percentage of its total."""
    require(not state.has(ops.Window) and (state.frame.size <= MAX_ROWS or state.grouped))
    field = state.pick_field(_additive(state))
    require(not (state.frame[field] < 0).any())
    within = pick_partition(state) if state.chance(0.3) else ()
    name = f"percent_of_{alias_stem(field)}{_within(within)}"
    return [ops.PercentOfTotal(state.new_field(name, "real", Role.OTHER, (field, *within)), field, within)]


def _rank(state: WalkState, within: tuple[Field, ...]) -> ops.Rank:
    require(not state.has(ops.Window | ops.TopK))
    field = state.pick_field(state.own(state.fields(Role.MEASURE)))
    require(not state.frame.has_null(field))
    name = f"rank_by_{alias_stem(field)}{_within(within)}"
    out = state.new_field(name, "integer", Role.OTHER, (field, *within))
    return ops.Rank(out, field, state.chance(0.8), within)


def _signs(state: WalkState, first: Field, second: Field) -> list[ops.Sign]:
    """The operations that make sense on these two, judged by their names and magnitudes."""
    ours, theirs = set(alias_words(first.name)), set(alias_words(second.name))
    size, other_size = _typical(state, first), _typical(state, second)
    if not size or not other_size:
        return []
    if not state.grouped and ours & _QUANTITIES and theirs & _PRICES:
        return ["*"] * 4
    signs: list[ops.Sign] = []
    alike = {word for word in ours & theirs if word.isalpha()} - _FILLERS
    totals = first.additive and second.additive
    if alike and 1 <= size / other_size < 20:
        signs += ["-", "+"] if totals else ["-"]
    frames = state.plan.frames()
    positive = not any((frame[second] <= 0).any() or (frame[first] < 0).any() for frame in frames)
    # A count per unit of something else is hardly ever wanted.
    if (totals or alike) and positive and size / other_size > 0.05 and (first.table or first.inputs):
        signs.append("/")
    return signs


def _typical(state: WalkState, field: Field) -> float:
    """The mean magnitude of a field's distinct values, or 0 if it is constant."""
    values = state.frame.distinct(field)
    return float(np.abs(values).mean()) if len(values) > 1 else 0.0


def _additive(state: WalkState) -> list[Field]:
    return [field for field in state.own(state.fields(Role.MEASURE)) if field.additive]


def _is_unique(state: WalkState, field: Field) -> bool:
    return all(len(frame.distinct(field)) == frame.size for frame in state.plan.frames())


def _within(fields: tuple[Field, ...]) -> str:
    return "".join(f"_within_{alias_stem(field)}" for field in fields)
