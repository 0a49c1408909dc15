"""Conditions on a row. Each one's `mask` gives the rows that meet it; as in SQL, NULL fails a comparison."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from taskmill.generators.envlunch.aggregate_functions import window_aggregate
from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame, Mask, Values, is_among

Anchor = Literal["prefix", "suffix", "anywhere"]


@dataclass(frozen=True)
class InList:
    """`field IN (values)`, or `NOT IN`."""

    operator: ClassVar[str] = "value_filter"
    field: Field
    values: tuple[float, ...]
    negated: bool = False

    def mask(self, frame: Frame, data: Dataset) -> Mask:
        values = frame[self.field]
        listed = values == self.values[0] if len(self.values) == 1 else is_among(values, np.sort(self.values))
        return ~listed & ~np.isnan(values) if self.negated else listed


@dataclass(frozen=True)
class Range:
    """`low <= field <= high`, where either bound may be absent."""

    operator: ClassVar[str] = "range_filter"
    field: Field
    low: float | None = None
    high: float | None = None
    strict: bool = False  # only with one bound

    def mask(self, frame: Frame, data: Dataset) -> Mask:
        return self.holds(frame[self.field])

    def holds(self, values: Values) -> Mask:
        low = -np.inf if self.low is None else self.low
        above = values > low if self.strict else values >= low
        if self.high is None:
            return above
        return above & (values < self.high if self.strict else values <= self.high)


@dataclass(frozen=True)
class Like:
    """The text starts with, ends with or contains `text`."""

    operator: ClassVar[str] = "pattern_filter"
    field: Field
    where: Anchor
    text: str
    ignore_case: bool = False

    def mask(self, frame: Frame, data: Dataset) -> Mask:
        codes = np.fmax(frame[self.field], -1).astype(np.intp)
        return data.codec.matching(self.where, self.text, self.ignore_case)[codes]


@dataclass(frozen=True)
class IsNull:
    """`field IS NULL`, or `IS NOT NULL`."""

    operator: ClassVar[str] = "null_filter"
    field: Field
    negated: bool = False

    def mask(self, frame: Frame, data: Dataset) -> Mask:
        return np.isnan(frame[self.field]) != self.negated


@dataclass(frozen=True)
class ComparedToAverage:
    """Above or below the average of all the rows, or of the row's own group."""

    operator: ClassVar[str] = "subquery"
    field: Field
    above: bool
    within: tuple[Field, ...] = ()
    function: str = "avg"
    strict: bool = True

    def mask(self, frame: Frame, data: Dataset) -> Mask:
        average = window_aggregate(self.function, frame, self.field, self.within)
        excess = (frame[self.field] - average) * (1 if self.above else -1)
        return excess > 0 if self.strict else excess >= 0


@dataclass(frozen=True)
class IsReferenced:
    """`EXISTS`: some row of another table points at this one through its foreign key `by`."""

    field: Field
    by: Field
    negated: bool = False

    @property
    def operator(self) -> str:
        return "anti_join" if self.negated else "semi_join"

    def mask(self, frame: Frame, data: Dataset) -> Mask:
        return is_among(frame[self.field], data.tables[str(self.by.table)].distinct(self.by)) != self.negated


Condition = InList | Range | Like | IsNull | ComparedToAverage | IsReferenced


def fields_of(condition: Condition) -> tuple[Field, ...]:
    """The fields that the condition reads."""
    return (
        (condition.field, *condition.within)
        if isinstance(condition, ComparedToAverage)
        else (condition.field,)
    )
