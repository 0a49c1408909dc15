"""Picks round thresholds for range filters, such that an agent can recover them from the visible data."""

import math
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from taskmill.generators.envlunch.encoded_database import EPOCH
from taskmill.generators.envlunch.hidden_choices import is_whole_years, moment, one_year, year_of
from taskmill.generators.envlunch.numpy_frame import Field, Values
from taskmill.generators.envlunch.row_conditions import Range
from taskmill.generators.envlunch.walk_state import NoValidStep, WalkState, require
from taskmill.schemas.database import Role

ROUND_COUNTS = (3, 5, 10, 15, 20, 25)
_TRIES = 5


def pick_range(state: WalkState, field: Field, least: int, most: int, *, two_sided: bool = False) -> Range:
    """A range that keeps `least` to `most` visible rows, and some on every copy, or raises NoValidStep."""
    visible = state.frame.ordered(field)
    most = min(most, len(visible) - 1)
    require(least <= most)
    for _ in range(_TRIES):
        keep = state.rng.randint(least, most)
        for condition in _round_ranges(state, field, visible, keep, two_sided):
            if field.temporal and not state.is_last and not is_whole_years(condition):
                continue  # later steps may hide the dates, and then only years are few enough to try
            count = _count(visible, condition)
            # A round number of rows would as well be a top-k.
            if least <= count <= most and (field.role is not Role.MEASURE or count not in ROUND_COUNTS):
                copies = (frame.ordered(field) for frame in state.plan.frames()[1:])
                if all(
                    _count(copy, condition) and _gaps_stay_empty(visible, copy, condition) for copy in copies
                ):
                    return condition
    raise NoValidStep


def round_numbers(value: float, spread: float) -> Iterator[float]:
    """Three numbers near the value, roundest first: 400, 450 and 440 for 437 with a spread of 900."""
    unit = 10.0 ** math.floor(math.log10(min(spread, abs(value) or spread)))
    for step in (unit, unit / 2, unit / 10):
        yield float(f"{round(value / step) * step:.12g}")


def _round_ranges(
    state: WalkState, field: Field, visible: Values, keep: int, two_sided: bool
) -> Iterator[Range]:
    """Ranges with round bounds that keep about `keep` of these sorted values."""
    spread = visible[-1] - visible[0]
    require(spread > 0)
    if two_sided and field.temporal:
        yield one_year(field, year_of(state.rng.choice(visible)))
    elif two_sided:
        start = state.rng.randrange(len(visible) - keep)
        lows, highs = (_round(field, visible[index], spread) for index in (start, start + keep))
        yield from (Range(field, low, high) for low, high in zip(lows, highs, strict=True) if low < high)
    elif state.chance(0.95 if field.additive else 0.8):
        strict = field.role is Role.MEASURE and state.chance(0.5)
        yield from (Range(field, low=low, strict=strict) for low in _round(field, visible[-keep], spread))
    else:
        strict = field.temporal or state.chance(0.6)
        yield from (Range(field, high=high, strict=strict) for high in _round(field, visible[keep], spread))


def _round(field: Field, value: float, spread: float) -> list[float]:
    """Round values near this one. For a date, they are the start of its year and of its month."""
    if field.temporal:
        time = EPOCH + timedelta(microseconds=value)
        return [moment(time.year), moment(time.year, time.month)]
    numbers = round_numbers(value, spread)
    return [float(round(number)) for number in numbers] if field.type == "integer" else list(numbers)


def _bounds(values: Values, condition: Range) -> tuple[int, int]:
    """The slice of sorted values that the condition keeps."""
    low = -np.inf if condition.low is None else condition.low
    high = np.inf if condition.high is None else condition.high
    if condition.strict:
        return int(values.searchsorted(low, "right")), int(values.searchsorted(high, "left"))
    return int(values.searchsorted(low, "left")), int(values.searchsorted(high, "right"))


def _count(values: Values, condition: Range) -> int:
    start, end = _bounds(values, condition)
    return end - start


def _gaps_stay_empty(visible: Values, copy: Values, condition: Range) -> bool:
    """Whether the copy has no value between the last visible one kept and the first one dropped.

    The agent cannot tell thresholds in that gap apart, so all of them must be right.
    """
    start, end = _bounds(visible, condition)
    edges = [edge for edge, bound in ((start, condition.low), (end, condition.high)) if bound is not None]
    return all(
        0 < edge < len(visible)
        and not _count(copy, Range(condition.field, visible[edge - 1], visible[edge], True))
        for edge in edges
    )
