"""A query plan: a table and a line of steps, run lazily on the visible data and on each hidden copy."""

from collections.abc import Iterable
from functools import cached_property, reduce
from types import UnionType
from typing import TypeVar

import numpy as np

from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.numpy_frame import Field, Frame, Mask, Values
from taskmill.generators.envlunch.operators import Join, PlanStep

_CACHED_JOINS = 3  # plans made of up to this many joins, and nothing else, are cached

S = TypeVar("S", bound=PlanStep)


class MissingFieldError(Exception):
    """A step needs a field that the steps before it do not give, as when a variant drops a join."""


class QueryPlan:
    """An immutable plan, built as `QueryPlan(db, "orders").then(Filter(...), GroupBy(...))`.

    Each plan points to the one that is a step shorter, so plans with a common prefix share its frames.
    A `dataset` is an index into `db.datasets`, where 0 is the visible data.
    """

    def __init__(
        self, db: EncodedDatabase, table: str, previous: "QueryPlan | None" = None, *step: PlanStep
    ) -> None:
        self.db = db
        self.table = table
        self.previous = previous
        self.steps: tuple[PlanStep, ...] = (*previous.steps, *step) if previous else ()
        self._frames: dict[int, Frame] = {}
        self._matrices: dict[int, Values] = {}
        self._contributing: dict[int, Mask] = {}
        self._joined: dict[Join, QueryPlan] = {}

    def then(self, *steps: PlanStep) -> "QueryPlan":
        """With these steps appended."""
        plan = self
        for step in steps:
            longer = QueryPlan(self.db, self.table, plan, step)
            # Joins of whole tables are costly and come up again and again, so they are kept.
            if isinstance(step, Join) and len(plan.tables) == len(longer.steps) <= _CACHED_JOINS:
                longer = plan._joined.setdefault(step, longer)
            plan = longer
        return plan

    def before(self, index: int) -> "QueryPlan":
        """The plan of the first `index` steps."""
        plan = self
        while plan.previous and len(plan.steps) > index:
            plan = plan.previous
        return plan

    def swap(self, index: int, *steps: PlanStep) -> "QueryPlan":
        """With these steps, or none, in place of the one at `index`."""
        return self.before(index).then(*steps, *self.steps[index + 1 :])

    def insert(self, index: int, *steps: PlanStep) -> "QueryPlan":
        """With these steps before the one at `index`."""
        return self.before(index).then(*steps, *self.steps[index:])

    def without(self, indexes: Iterable[int]) -> "QueryPlan":
        """Without the steps at these indexes."""
        return reduce(QueryPlan.swap, sorted(indexes, reverse=True), self)

    def find(self, step_type: type[S]) -> list[tuple[int, S]]:
        """Each step of this class, with its index."""
        return [(index, step) for index, step in enumerate(self.steps) if isinstance(step, step_type)]

    def indexes(self, step_type: type | UnionType) -> list[int]:
        """Where the steps of these classes are, as in `plan.indexes(TopK | Rank)`."""
        return [index for index, step in enumerate(self.steps) if isinstance(step, step_type)]

    def frame(self, dataset: int = 0) -> Frame:
        """The result on one dataset. Raises MissingFieldError if the plan is not valid."""
        frame = self._frames.get(dataset)
        if frame is None:
            frame = self._frames[dataset] = self._run(dataset)
        return frame

    def frames(self) -> list[Frame]:
        """The result on the visible data, then on each copy."""
        return [self.frame(data.index) for data in self.db.datasets]

    def is_valid(self) -> bool:
        """Whether every step gets the fields that it needs."""
        try:
            self.frame()
        except MissingFieldError:
            return False
        return True

    def contributing_rows(self, index: int) -> Mask:
        """Which visible rows, after `index` steps, end up in the result, alone or in an aggregate."""
        if index not in self._contributing:
            self._contributing[index] = (
                self.before(index + 1).frame().lineage(self.contributing_rows(index + 1))
                if index < len(self.steps)
                else np.ones(self.frame().size, bool)
            )
        return self._contributing[index]

    def agrees(self, other: "QueryPlan", dataset: int = 0) -> bool:
        """Whether both give the same rows on the dataset, in any order. An invalid plan agrees with none."""
        try:
            if self._converges_with(other, dataset):
                return True
            if other.frame(dataset).size != self.frame(dataset).size:
                return False
        except MissingFieldError:
            return False
        ours, theirs = self._matrix(dataset), other._matrix(dataset)
        return ours.shape == theirs.shape and (_close(ours, theirs) or _close(_sorted(ours), _sorted(theirs)))

    @cached_property
    def tables(self) -> list[str]:
        """The first table, then the joined ones."""
        return [self.table, *(step.table for step in self.steps if isinstance(step, Join))]

    def name(self, field: Field) -> str:
        """What the code calls a field. A joined column whose name is taken gets its table's as a prefix."""
        if field.table is None or field.table not in self.tables:
            return field.name
        earlier = self.tables[: self.tables.index(field.table)]
        taken = {name.lower() for table in earlier for name in self.db.fields[table]}
        name = field.name
        while name.lower() in taken:
            name = f"{field.table}_{name}"
        return name

    def _converges_with(self, other: "QueryPlan", dataset: int) -> bool:
        """Whether both pick the same rows and go on with the same steps, which then need not be run."""
        ours, theirs = self, other
        while ours.previous and theirs.previous and ours.steps[-1] is theirs.steps[-1]:
            ours, theirs = ours.previous, theirs.previous
        return ours.frame(dataset).has_the_rows_of(theirs.frame(dataset))

    def _run(self, dataset: int) -> Frame:
        data = self.db.datasets[dataset]
        if self.previous is None:
            return data.tables[self.table]
        frame, step = self.previous.frame(dataset), self.steps[-1]
        for field in step.uses:
            if field not in frame.fields:
                raise MissingFieldError
        return step.apply(frame, data)

    def _matrix(self, dataset: int) -> Values:
        """The result's columns, with NULL as a number that no field can hold."""
        if dataset not in self._matrices:
            frame = self.frame(dataset)
            self._matrices[dataset] = np.fmax([frame[field] for field in frame.fields], -1e200)
        return self._matrices[dataset]


def _sorted(columns: Values) -> Values:
    return columns[:, np.lexsort(columns.round(6))]


def _close(ours: Values, theirs: Values) -> bool:
    return not ours.size or bool(np.abs(ours - theirs).max() <= ABSOLUTE_TOLERANCE)
