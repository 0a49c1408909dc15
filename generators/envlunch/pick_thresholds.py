"""Thresholds that a person would pick, and that an agent can recover from the visible data."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np

from taskmill.generators.envlunch.encoded_database import EPOCH
from taskmill.generators.envlunch.numpy_frame import Field, Values
from taskmill.generators.envlunch.row_conditions import Range
from taskmill.generators.envlunch.walk_state import NoMove, Position, require
from taskmill.schemas.database import Role

_TRIES = 5


def pick_range(position: Position, field: Field, least: int, most: int, *, two_sided: bool = False) -> Range:
    """A range that keeps between `least` and `most` rows, and some on every copy."""
    visible, *copies = (frame.ordered(field) for frame in position.chain.frames())
    most = min(most, len(visible) - 1)
    require(least <= most)
    for _ in range(_TRIES):
        keep = position.rng.randint(least, most)
        for condition in _round_ranges(position, field, visible, keep, two_sided):
            if least <= _count(visible, condition) <= most and all(
                _count(copy, condition) and _gaps_stay_empty(visible, copy, condition) for copy in copies
            ):
                return condition
    raise NoMove


def round_numbers(value: float, spread: float) -> Iterator[float]:
    """Numbers near the value, roundest first."""
    unit = 10.0 ** math.floor(math.log10(min(spread, abs(value) or spread)))
    for step in (unit, unit / 2, unit / 10):
        yield float(f"{round(value / step) * step:.12g}")


def _round_ranges(
    position: Position, field: Field, visible: Values, keep: int, two_sided: bool
) -> Iterator[Range]:
    spread = visible[-1] - visible[0]
    require(spread > 0)
    if two_sided:
        start = position.rng.randrange(len(visible) - keep)
        lows, highs = (_round(field, visible[place], spread) for place in (start, start + keep))
        yield from (Range(field, low, high) for low, high in zip(lows, highs, strict=True) if low < high)
    elif position.chance(0.65):
        strict = field.role is Role.MEASURE and position.chance(0.5)
        yield from (Range(field, low=low, strict=strict) for low in _round(field, visible[-keep], spread))
    else:
        strict = field.temporal or position.chance(0.6)
        yield from (Range(field, high=high, strict=strict) for high in _round(field, visible[keep], spread))


def _round(field: Field, value: float, spread: float) -> list[float]:
    if field.temporal:
        moment = EPOCH + timedelta(microseconds=value)
        starts = datetime(moment.year, 1, 1), datetime(moment.year, moment.month, 1)
        return [(start - EPOCH) / timedelta(microseconds=1) for start in starts]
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
    """Any threshold between the last row kept and the first one dropped is as right as ours."""
    start, end = _bounds(visible, condition)
    edges = [edge for edge, bound in ((start, condition.low), (end, condition.high)) if bound is not None]
    return all(
        0 < edge < len(visible)
        and not _count(copy, Range(condition.field, visible[edge - 1], visible[edge], True))
        for edge in edges
    )
