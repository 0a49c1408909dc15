"""The steps of a query plan. Each turns one frame into the next; to_sql and to_pandas write them as code."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

import numpy as np

from taskmill.generators.envlunch.aggregate_functions import aggregate, window_aggregate
from taskmill.generators.envlunch.encoded_database import DAY, Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame, Mask, Rows, Values, group_rows, joint_keys
from taskmill.generators.envlunch.row_conditions import Condition, fields_of

Sign = Literal["+", "-", "*", "/"]
Part = Literal["year", "quarter", "month", "hour"]
SetOperator = Literal["union", "intersect", "except"]


class PlanStep(Protocol):
    """One relational operation."""

    @property
    def operator(self) -> str:
        """Its name, as stored in a task's `kind` and in its spec."""

    @property
    def uses(self) -> tuple[Field, ...]:
        """The fields that it reads from the frame before it."""

    def apply(self, frame: Frame, data: Dataset) -> Frame: ...


@dataclass(frozen=True)
class Filter:
    condition: Condition

    @property
    def operator(self) -> str:
        return self.condition.operator

    @property
    def uses(self) -> tuple[Field, ...]:
        return fields_of(self.condition)

    def apply(self, frame: Frame, data: Dataset) -> Frame:
        return frame.where(self.condition.mask(frame, data))


@dataclass(frozen=True)
class Join:
    """An inner or left join with `table`, where our fields `uses` equal its fields `theirs`."""

    table: str
    uses: tuple[Field, ...]
    theirs: tuple[Field, ...]
    left: bool = False

    @property
    def operator(self) -> str:
        return "left_join" if self.left else "inner_join"

    def apply(self, frame: Frame, data: Dataset) -> Frame:
        other = data.tables[self.table]
        rows, partners = self._pairs(frame, other)
        taken = frame.take(rows)

        def compute(field: Field) -> Values:
            if field not in other.fields:
                return taken[field]
            return (np.append(other[field], np.nan) if self.left else other[field])[partners]

        return Frame({**frame.fields, **other.fields}, len(rows), compute, taken.lineage)

    def _pairs(self, frame: Frame, other: Frame) -> tuple[Rows, Rows]:
        """Our row and theirs, for each row of the join. Theirs is -1 where a left join found none."""
        ours = [frame[field] for field in self.uses]
        if len(ours) == 1:
            keys, order, ordered = ours[0], other.order(self.theirs[0]), other.ordered(self.theirs[0])
            if len(other.distinct(self.theirs[0])) == other.size > 0:  # a parent: at most one partner each
                indexes = ordered[:-1].searchsorted(keys)
                found = ordered[indexes] == keys
                rows = np.arange(frame.size) if self.left else found.nonzero()[0]
                return rows, np.where(found, order[indexes], -1)[rows]
        else:
            keys, other_keys = joint_keys(ours, [other[field] for field in self.theirs])
            keys[np.isnan(ours).any(axis=0)] = np.nan
            order = other_keys.argsort(kind="stable")
            ordered = other_keys[order]
        starts = ordered.searchsorted(keys, "left")
        matches = ordered.searchsorted(keys, "right") - starts
        repeats = np.maximum(matches, 1) if self.left else matches
        rows = np.arange(frame.size).repeat(repeats)
        nth = np.arange(len(rows)) - (repeats.cumsum() - repeats)[rows]
        return rows, np.where(matches[rows] > 0, np.append(order, -1)[starts[rows] + nth], -1)


@dataclass(frozen=True)
class AddsColumn(ABC):
    """A step that keeps every row and adds the column `out`, which is computed when it is first read."""

    out: Field

    def apply(self, frame: Frame, data: Dataset) -> Frame:
        return frame.add(self.out, lambda: self.compute(frame, data))

    @abstractmethod
    def compute(self, frame: Frame, data: Dataset) -> Values: ...


@dataclass(frozen=True)
class Arithmetic(AddsColumn):
    operator: ClassVar[str] = "arithmetic"
    sign: Sign  # one date less another gives days
    first: Field
    second: Field

    @property
    def uses(self) -> tuple[Field, ...]:
        return self.first, self.second

    def compute(self, frame: Frame, data: Dataset) -> Values:
        first, second = frame[self.first], frame[self.second]
        if self.sign == "/":
            return first / np.where(second == 0, np.nan, second)
        result = {"+": np.add, "-": np.subtract, "*": np.multiply}[self.sign](first, second)
        return result / DAY if self.first.temporal else result


@dataclass(frozen=True)
class DatePart(AddsColumn):
    operator: ClassVar[str] = "date_part"
    part: Part
    field: Field

    @property
    def uses(self) -> tuple[Field, ...]:
        return (self.field,)

    def compute(self, frame: Frame, data: Dataset) -> Values:
        values = frame[self.field]
        if self.part == "hour":
            return values % DAY // (DAY / 24)
        missing = np.isnan(values)
        moments = np.where(missing, 0, values).astype(np.int64).view("datetime64[us]")
        years, months = np.divmod(moments.astype("datetime64[M]").view(np.int64), 12)
        part = years + 1970 if self.part == "year" else months // (3 if self.part == "quarter" else 1) + 1
        return np.where(missing, np.nan, part)


@dataclass(frozen=True)
class CaseWhen(AddsColumn):
    """`CASE WHEN condition THEN labels[0] ELSE labels[1] END`."""

    operator: ClassVar[str] = "case"
    condition: Condition
    labels: tuple[str, str]

    @property
    def uses(self) -> tuple[Field, ...]:
        return fields_of(self.condition)

    def compute(self, frame: Frame, data: Dataset) -> Values:
        yes, no = (data.codec.codes[word] for word in self.labels)
        return np.where(self.condition.mask(frame, data), yes, no)


@dataclass(frozen=True)
class Aggregate:
    """One output column of a `GroupBy`: `function(field) AS out`."""

    out: Field
    function: str
    field: Field | None = None  # None counts rows


@dataclass(frozen=True)
class GroupBy:
    """GROUP BY. With no aggregates it is DISTINCT, and with no keys it gives one row."""

    keys: tuple[Field, ...]
    aggregates: tuple[Aggregate, ...] = ()
    drops_null_keys: bool = False  # as pandas does

    @property
    def operator(self) -> str:
        return "distinct" if not self.aggregates else "group" if self.keys else "aggregate"

    @property
    def uses(self) -> tuple[Field, ...]:
        return self.keys + tuple(part.field for part in self.aggregates if part.field)

    def apply(self, frame: Frame, data: Dataset) -> Frame:
        first = frame.grouped(self.keys).first
        groups = np.arange(len(first))
        if self.drops_null_keys and self.keys:
            groups = groups[~np.isnan([frame[key][first] for key in self.keys]).any(axis=0)]
        return self.rows_for(frame, groups)

    def rows_for(self, frame: Frame, groups: Rows) -> Frame:
        """One row for each of these groups, numbered as in `frame.grouped(self.keys)`."""
        grouping, parts = frame.grouped(self.keys), {part.out: part for part in self.aggregates}

        def compute(field: Field) -> Values:
            if part := parts.get(field):
                return aggregate(part.function, frame, part.field, self.keys)[groups]
            return frame[field][grouping.first[groups]]

        def lineage(chosen: Mask) -> Mask:
            return grouping.mask_of(groups[chosen])[grouping.ids]

        return Frame(dict.fromkeys([*self.keys, *parts]), len(groups), compute, lineage)


def sort_values(frame: Frame, field: Field, descending: bool) -> Values:
    """Values whose ascending order is the one asked for, with NULLs last."""
    return -frame[field] if descending else frame[field]


@dataclass(frozen=True)
class Rank(AddsColumn):
    """The rank by `field`, among all rows or within groups. `ties` is as pandas' `rank(method=...)`."""

    operator: ClassVar[str] = "window_rank"
    field: Field
    descending: bool
    within: tuple[Field, ...] = ()
    ties: Literal["min", "dense", "first", "average"] = "min"

    @property
    def uses(self) -> tuple[Field, ...]:
        return self.field, *self.within

    def compute(self, frame: Frame, data: Dataset) -> Values:
        groups = frame.grouped(self.within).ids
        values = sort_values(frame, self.field, self.descending)
        columns = [groups.astype(float), values] if self.within else [values]
        peers = group_rows(columns, frame.size).ids  # numbered in rank order
        order = peers.argsort(kind="stable")
        start = groups[order].searchsorted(groups)
        if self.ties == "dense":
            return peers - peers[order][start] + 1.0
        if self.ties == "first":
            return order.argsort() - start + 1.0
        sizes = np.bincount(peers)
        through = sizes.cumsum()[peers] - start
        return through - (sizes[peers] - 1) / (1 if self.ties == "min" else 2)


@dataclass(frozen=True)
class RunningTotal(AddsColumn):
    """`SUM(field) OVER (ORDER BY order)`."""

    operator: ClassVar[str] = "running_total"
    field: Field
    order: Field
    descending: bool = False

    @property
    def uses(self) -> tuple[Field, ...]:
        return self.field, self.order

    def compute(self, frame: Frame, data: Dataset) -> Values:
        order = np.argsort(sort_values(frame, self.order, self.descending), kind="stable")
        return np.nancumsum(frame[self.field][order])[np.argsort(order)]


@dataclass(frozen=True)
class PercentOfTotal(AddsColumn):
    """A percentage of the total over all the rows, or over the row's own group."""

    operator: ClassVar[str] = "share"
    field: Field
    within: tuple[Field, ...] = ()

    @property
    def uses(self) -> tuple[Field, ...]:
        return self.field, *self.within

    def compute(self, frame: Frame, data: Dataset) -> Values:
        totals = window_aggregate("sum", frame, self.field, self.within)
        return 100 * frame[self.field] / np.where(totals == 0, np.nan, totals)


@dataclass(frozen=True)
class TopK:
    """`ORDER BY field LIMIT count`."""

    operator: ClassVar[str] = "top_k"
    field: Field
    descending: bool
    count: int

    @property
    def uses(self) -> tuple[Field, ...]:
        return (self.field,)

    def apply(self, frame: Frame, data: Dataset) -> Frame:
        order = np.argsort(sort_values(frame, self.field, self.descending), kind="stable")
        return frame.take(order[: self.count])


@dataclass(frozen=True)
class SetOperation:
    """The keys of the rows that meet one condition, combined as a set with those that meet another."""

    operator: ClassVar[str] = "set_operation"
    operation: SetOperator
    keys: tuple[Field, ...]
    condition: Condition
    other: Condition

    @property
    def uses(self) -> tuple[Field, ...]:
        return self.keys + fields_of(self.condition) + fields_of(self.other)

    def apply(self, frame: Frame, data: Dataset) -> Frame:
        grouping = frame.grouped(self.keys)
        first = grouping.mask_of(grouping.ids[self.condition.mask(frame, data)])
        second = grouping.mask_of(grouping.ids[self.other.mask(frame, data)])
        kept = {"union": first | second, "intersect": first & second, "except": first & ~second}
        return GroupBy(self.keys).rows_for(frame, np.flatnonzero(kept[self.operation]))


@dataclass(frozen=True)
class Projection:
    """Picks the result's columns. It is the last step of every plan."""

    operator: ClassVar[str] = "projection"
    uses: tuple[Field, ...]

    def apply(self, frame: Frame, data: Dataset) -> Frame:
        return frame.only(self.uses)


SelectsRows = Filter | TopK | SetOperation
Window = Rank | RunningTotal | PercentOfTotal
