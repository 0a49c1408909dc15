"""Rows in memory, on which the walk and the gates try hundreds of programs for each task.

Every column is an array of floats: text as its place in a sorted vocabulary, dates as microseconds, NULL
as NaN. A column is computed only when it is read. DuckDB or pandas then referees each reference.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taskmill.schemas.database import ColumnType, Role

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Field:
    """A stored column, or one that a step computes."""

    name: str
    type: ColumnType
    role: Role
    table: str | None = None  # None if it is computed
    additive: bool = False
    inputs: tuple["Field", ...] = field(default=(), repr=False)

    @property
    def numeric(self) -> bool:
        return self.type in ("integer", "real")

    @property
    def temporal(self) -> bool:
        return self.type in ("date", "timestamp")

    @property
    def inexact(self) -> bool:
        """Its last bits may depend on the engine, or on the order of the rows."""
        return self.table is None and self.type == "real"

    def stored(self) -> list["Field"]:
        """The stored columns that it comes from."""
        return [self] if self.table else [column for part in self.inputs for column in part.stored()]

    def __str__(self) -> str:
        return f"{self.table}.{self.name}" if self.table else self.name


class Grouping(NamedTuple):
    ids: Rows  # each row's group
    first: Rows  # each group's first row


def group_rows(columns: Sequence[Values], size: int) -> Grouping:
    """NULLs form a group. With no columns there is one group."""
    ids, first = np.zeros(size, np.intp), np.zeros(1, np.intp)
    for place, values in enumerate(columns):
        combined = ids * size + np.unique(values, return_inverse=True)[1] if place else values
        _, first, ids = np.unique(combined, return_index=True, return_inverse=True)
    return Grouping(ids, first)


def joint_keys(left: Sequence[Values], right: Sequence[Values]) -> tuple[Values, Values]:
    """One column a side, equal where all of the columns are, counting NULLs as equal."""
    split = len(left[0])
    both = [np.concatenate(pair) for pair in zip(left, right, strict=True)]
    ids = group_rows(both, len(both[0])).ids.astype(float)
    return ids[:split], ids[split:]


class Frame:
    def __init__(
        self,
        fields: Mapping[Field, None],
        size: int,
        compute: Callable[[Field], Values],
        feeders: Callable[[Mask], Mask] = lambda rows: rows,
    ) -> None:
        self.fields = fields  # an ordered set
        self.size = size
        self.feeders = feeders  # from some of these rows to the previous frame's rows that made them
        self._compute = compute
        self._values: dict[Field, Values] = {}
        self._distinct: dict[Field, Values] = {}
        self._groupings: dict[tuple[Field, ...], Grouping] = {}

    def __getitem__(self, field: Field) -> Values:
        if field not in self._values:
            self._values[field] = self._compute(field)
        return self._values[field]

    def take(self, rows: Rows) -> "Frame":
        def feeders(chosen: Mask) -> Mask:
            fed = np.zeros(self.size, bool)
            fed[rows[chosen]] = True
            return fed

        return Frame(self.fields, len(rows), lambda field: self[field][rows], feeders)

    def add(self, new: Field, compute: Callable[[], Values]) -> "Frame":
        frame = Frame(
            {**self.fields, new: None}, self.size, lambda field: compute() if field is new else self[field]
        )
        frame._groupings = dict(self._groupings)
        return frame

    def only(self, fields: Iterable[Field]) -> "Frame":
        return Frame(dict.fromkeys(fields), self.size, self.__getitem__)

    def grouped(self, keys: tuple[Field, ...]) -> Grouping:
        if keys not in self._groupings:
            self._groupings[keys] = group_rows([self[key] for key in keys], self.size)
        return self._groupings[keys]

    def distinct(self, field: Field) -> Values:
        """Sorted, without NULL."""
        if field not in self._distinct:
            values = np.sort(self[field])
            self._distinct[field] = values[
                (values != np.append(np.nan, values[:-1])[: self.size]) & ~np.isnan(values)
            ]
        return self._distinct[field]

    def has_null(self, field: Field) -> bool:
        return bool(np.isnan(self[field]).any())
