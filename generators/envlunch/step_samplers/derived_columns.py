"""Samplers of steps that add a column: arithmetic, date parts, CASE and window functions."""

import itertools
from collections.abc import Sequence

from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch.column_aliases import alias_stem
from taskmill.generators.envlunch.column_meanings import combinations, has_total, is_birth_date
from taskmill.generators.envlunch.encoded_database import CASE_LABELS
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.pick_thresholds import pick_range
from taskmill.generators.envlunch.row_conditions import Range
from taskmill.generators.envlunch.step_samplers.filters import figures, largest_first, pick_partition
from taskmill.generators.envlunch.walk_state import WalkState, require
from taskmill.schemas.database import ColumnType, Role

_LEAST_RANKED = 6
_SIGN_WORDS: dict[ops.Sign, str] = {"+": "plus", "-": "minus", "*": "times", "/": "per"}


def arithmetic(state: WalkState) -> Sequence[ops.PlanStep]:
    """Two measures combined as a person might: `quantity * price`, `max_temp - min_temp`."""
    options = combinations(state.fields(Role.MEASURE))
    first, sign, second = state.pick([option for option in options if state.own(option[:1])])
    require(sign != "/" or all((frame[second] != 0).all() for frame in state.plan.frames()))
    type: ColumnType = "integer" if first.type == second.type == "integer" and sign != "/" else "real"
    additive = sign == "*" or (sign != "/" and has_total(first) and has_total(second))
    name = f"{alias_stem(first)}_{_SIGN_WORDS[sign]}_{alias_stem(second)}"
    out = state.new_field(name, type, Role.MEASURE, (first, second), additive)
    return [ops.Arithmetic(out, sign, first, second)]


def days_between(state: WalkState) -> Sequence[ops.PlanStep]:
    """The days from one date column to another that is never earlier."""
    dates = [field for field in state.dates if field.type == "date" and not is_birth_date(field)]
    later, earlier = state.pick(list(itertools.permutations(dates, 2)))
    require(later.table == earlier.table)
    gaps = state.frame[later] - state.frame[earlier]
    require((gaps > 0).any() and not (gaps < 0).any())
    name = f"days_from_{alias_stem(earlier)}_to_{alias_stem(later)}"
    out = state.new_field(name, "integer", Role.MEASURE, (later, earlier))
    return [ops.Arithmetic(out, "-", later, earlier)]


def date_part(state: WalkState) -> Sequence[ops.PlanStep]:
    """The year in which something happened; or, to group by, its quarter, month or hour."""
    dates = [field for field in state.dates if field.temporal and not is_birth_date(field)]
    limited = [condition.field for condition in state.conditions if condition.field in dates]
    field = state.pick_field(limited or dates + dates[:1] * 3)  # the first is most often when it happened
    parts: list[ops.Part] = ["year"] * 3
    if not state.is_last:
        parts += ["month", "month", "quarter"]
        parts += ["hour"] if field.type == "timestamp" else []
    part = state.pick(parts)
    out = state.new_field(f"{alias_stem(field)}_{part}", "integer", Role.YEAR, (field,))
    return [ops.DatePart(out, part, field)]


def case(state: WalkState) -> Sequence[ops.PlanStep]:
    """Labels a measure as high or low, by a round threshold."""
    field = state.pick_field(state.own(state.fields(Role.MEASURE)))
    require(not state.frame.has_null(field))
    margin = max(2, state.frame.size // 5)
    condition = pick_range(state, field, margin, state.frame.size - margin)
    upper, lower = CASE_LABELS
    out = state.new_field(f"{alias_stem(field)}_band", "text", Role.CATEGORY, (field,))
    return [ops.CaseWhen(out, condition, (lower, upper) if condition.low is None else (upper, lower))]


def window_rank(state: WalkState) -> Sequence[ops.PlanStep]:
    require(state.frame.size >= _LEAST_RANKED)
    return [_rank(state, pick_partition(state) if not state.grouped and state.chance(0.35) else ())]


def top_per_group(state: WalkState) -> Sequence[ops.PlanStep]:
    """The first one to three rows of each group, as a rank and a filter on it."""
    require(not any(condition.field.role is Role.MEASURE for condition in state.conditions))
    rank = _rank(state, pick_partition(state))
    return [rank, ops.Filter(Range(rank.out, high=state.pick([1.0, 2.0, 2.0, 3.0])))]


def running_total(state: WalkState) -> Sequence[ops.PlanStep]:
    """A total so far: over time, or from the largest group down, as in a Pareto table."""
    field = state.pick_field(_totals(state))
    require(not state.frame.has_null(field))
    times = [time for time in state.dates if _runs_forward(state, time)]
    orders = times if state.dates or not state.grouped else [field] * (state.frame.size >= _LEAST_RANKED)
    order = state.pick([order for order in orders if _is_unique(state, order)])
    out = state.new_field(f"running_{alias_stem(field)}", field.type, Role.OTHER, (field, order))
    return [ops.RunningTotal(out, field, order, descending=order is field)]


def share(state: WalkState) -> Sequence[ops.PlanStep]:
    """A measure as a percentage of its total; for groups of two dimensions, within the first."""
    field = state.pick_field(_totals(state))
    require(not (state.frame[field] < 0).any())
    crossed = any(
        len(group.keys) > 1 and group.keys[0].role is not Role.LABEL
        for _, group in state.plan.find(ops.GroupBy)
    )
    within = pick_partition(state) if crossed else ()
    name = f"percent_of_{alias_stem(field)}{_within(within)}"
    return [ops.PercentOfTotal(state.new_field(name, "real", Role.OTHER, (field, *within)), field, within)]


def _rank(state: WalkState, within: tuple[Field, ...]) -> ops.Rank:
    field = state.pick_field(figures(state))
    require(not state.frame.has_null(field))
    name = f"rank_by_{alias_stem(field)}{_within(within)}"
    out = state.new_field(name, "integer", Role.OTHER, (field, *within))
    return ops.Rank(out, field, largest_first(state, field), within)


def _totals(state: WalkState) -> list[Field]:
    return [field for field in figures(state) if state.can_total(field)]


def _runs_forward(state: WalkState, time: Field) -> bool:
    """Whether its order is that of time. Months are in order only within one year."""
    for index, step in state.plan.find(ops.DatePart):
        if step.out is time and step.part != "year":
            dates = state.plan.before(index).frame().ordered(step.field)[[0, -1]]
            first, last = (str(state.plan.db.codec.decode(step.field, date))[:4] for date in dates)
            return step.part != "hour" and first == last
    return not is_birth_date(time)


def _is_unique(state: WalkState, field: Field) -> bool:
    return all(len(frame.distinct(field)) == frame.size for frame in state.plan.frames())


def _within(fields: tuple[Field, ...]) -> str:
    return "".join(f"_within_{alias_stem(field)}" for field in fields)
