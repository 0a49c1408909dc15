"""A small, lazy data frame on NumPy, fast enough to try hundreds of plans for each task.

Every column is an array of floats (see `ValueCodec`), and is computed only when it is read. DuckDB or pandas
later runs each reference too, which checks this evaluator.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taskmill.schemas.database import ColumnType, Role

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]  # indexes

_SHORT = 500  # rows


@dataclass(frozen=True, eq=False)
class Field:
    """A stored column, or one that a step computes from `inputs`. Fields are compared by identity."""

    name: str
    type: ColumnType
    role: Role
    table: str | None = None  # None if it is computed
    additive: bool = False
    inputs: tuple["Field", ...] = field(default=(), repr=False)
    plain_name: str = field(default="", repr=False)  # if its source or the recipe gives one

    @property
    def numeric(self) -> bool:
        return self.type in ("integer", "real")

    @property
    def temporal(self) -> bool:
        return self.type in ("date", "timestamp")

    @property
    def inexact(self) -> bool:
        """Whether it is a computed float, whose last bits may depend on the engine or on row order."""
        return self.table is None and self.type == "real"

    def stored(self) -> list["Field"]:
        """The stored columns that it comes from."""
        return [self] if self.table else [column for part in self.inputs for column in part.stored()]

    def __str__(self) -> str:
        return f"{self.table}.{self.name}" if self.table else self.name


class Grouping(NamedTuple):
    """A split of a frame's rows into numbered groups."""

    ids: Rows  # each row's group
    first: Rows  # a row of each group

    def mask_of(self, groups: Rows) -> Mask:
        """For each group, whether its number is among these."""
        return np.bincount(groups, minlength=len(self.first)) > 0


def group_rows(columns: Sequence[Values], size: int) -> Grouping:
    """Groups `size` rows by these columns, numbering the groups in the order of their keys.

    NULL is a key like any other. With no columns, all rows form one group.
    """
    if not columns:
        return Grouping(np.zeros(size, np.intp), np.zeros(1, np.intp))
    keys = [np.fmin(values, np.inf) for values in columns]  # NULL as infinity, which equals itself
    if len(keys) > 1 and size > _SHORT:  # on long columns, one sort each is quicker than a joint one
        first, rest = (group_rows(part, size).ids for part in (keys[:1], keys[1:]))
        keys = [first * float(size) + rest]
    order = keys[0].argsort() if len(keys) == 1 else np.lexsort(keys[::-1])
    starts = _starts(keys[0][order])
    for key in keys[1:]:
        starts |= _starts(key[order])
    ids = np.empty(size, np.intp)
    ids[order] = starts.cumsum() - 1
    return Grouping(ids, order[starts])


def _starts(ordered: Values) -> Mask:
    """Where each run of equal values begins."""
    starts = np.empty(len(ordered), bool)
    starts[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def is_among(values: Values, ordered: Values) -> Mask:
    """`np.isin` for a sorted second array, at a fraction of its cost on short arrays."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    return ordered.take(ordered.searchsorted(values), mode="clip") == values


def joint_keys(left: Sequence[Values], right: Sequence[Values]) -> tuple[Values, Values]:
    """Reduces two sides' composite keys to one column each, equal where the keys are. NULL equals NULL."""
    split = len(left[0])
    both = [np.concatenate(pair) for pair in zip(left, right, strict=True)]
    ids = group_rows(both, len(both[0])).ids.astype(float)
    return ids[:split], ids[split:]


class Frame:
    """`size` rows, whose columns come from `compute` when first read: `frame[field]`.

    `lineage` turns a mask over these rows into a mask over the previous frame's rows that produced them.
    """

    def __init__(
        self,
        fields: Mapping[Field, None],
        size: int,
        compute: Callable[[Field], Values],
        lineage: Callable[[Mask], Mask] = lambda rows: rows,
    ) -> None:
        self.fields = fields  # an ordered set
        self.size = size
        self.lineage = lineage
        self._compute = compute
        self._origin: tuple[Frame, Rows] | None = None  # if it is some rows of another
        self._values: dict[Field, Values] = {}
        self._ordered: dict[Field, Values] = {}
        self._distinct: dict[Field, Values] = {}
        self._nulls: dict[Field, bool] = {}
        self._orders: dict[Field, Rows] = {}
        self._groupings: dict[tuple[Field, ...], Grouping] = {}

    def __getitem__(self, field: Field) -> Values:
        values = self._values.get(field)
        if values is None:
            values = self._values[field] = self._compute(field)
        return values

    def take(self, rows: Rows) -> "Frame":
        """The rows at these indexes, in that order."""

        def lineage(chosen: Mask) -> Mask:
            fed = np.zeros(self.size, bool)
            fed[rows[chosen]] = True
            return fed

        frame = Frame(self.fields, len(rows), lambda field: self[field][rows], lineage)
        frame._origin = self, rows
        return frame

    def where(self, rows: Mask) -> "Frame":
        return self.take(rows.nonzero()[0])

    def has_the_rows_of(self, other: "Frame") -> bool:
        """Whether both are the very same rows of one frame. It reads no column."""
        if self.size != other.size or not other._origin:
            return False
        source, rows = other._origin
        if source is self:
            return bool((rows == np.arange(self.size)).all())
        return bool(self._origin and self._origin[0] is source and (self._origin[1] == rows).all())

    def add(self, new: Field, compute: Callable[[], Values]) -> "Frame":
        """With one more column, or with other values for one that it has."""
        frame = Frame(
            {**self.fields, new: None}, self.size, lambda field: compute() if field is new else self[field]
        )
        frame._groupings = dict(self._groupings)
        return frame

    def only(self, fields: Iterable[Field]) -> "Frame":
        """With these columns alone."""
        return Frame(dict.fromkeys(fields), self.size, self.__getitem__)

    def grouped(self, keys: tuple[Field, ...]) -> Grouping:
        if keys not in self._groupings:
            self._groupings[keys] = group_rows([self[key] for key in keys], self.size)
        return self._groupings[keys]

    def ordered(self, field: Field) -> Values:
        """The column's values, sorted and without NULL."""
        if field not in self._ordered:
            values = self[field].copy()
            values.sort()
            self._ordered[field] = values[: values.searchsorted(np.nan)]
        return self._ordered[field]

    def distinct(self, field: Field) -> Values:
        """The column's distinct values, sorted and without NULL."""
        if field not in self._distinct:
            values = self.ordered(field)
            self._distinct[field] = values[_starts(values)]
        return self._distinct[field]

    def has_null(self, field: Field) -> bool:
        if field in self._ordered:
            return len(self._ordered[field]) < self.size
        if field not in self._nulls:
            may_have = not self._origin or self._origin[0]._nulls.get(field, True)
            self._nulls[field] = may_have and bool(np.count_nonzero(np.isnan(self[field])))
        return self._nulls[field]

    def order(self, field: Field) -> Rows:
        """The rows in the order of `ordered`, and then those with NULL."""
        if field not in self._orders:
            self._orders[field] = self[field].argsort(kind="stable")
        return self._orders[field]
