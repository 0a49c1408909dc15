"""A program: a table and the steps applied to it. Chains that share a beginning share its results."""

from collections.abc import Iterable
from functools import cached_property, reduce
from types import UnionType
from typing import TypeVar

import numpy as np

from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE
from taskmill.generators.envlunch.encoded_database import Catalog
from taskmill.generators.envlunch.numpy_frame import Field, Frame, Mask, Values
from taskmill.generators.envlunch.operators import Join, Step

_KEPT_JOINS = 2  # deep

S = TypeVar("S", bound=Step)


class Broken(Exception):
    """A step needs a field that the steps before it no longer make."""


class Chain:
    def __init__(self, catalog: Catalog, table: str, previous: "Chain | None" = None, *step: Step) -> None:
        self.catalog = catalog
        self.table = table
        self.previous = previous
        self.steps: tuple[Step, ...] = (*previous.steps, *step) if previous else ()
        self._frames: dict[int, Frame] = {}
        self._matrices: dict[int, Values] = {}
        self._supports: dict[int, Mask] = {}
        self._joined: dict[Join, Chain] = {}

    def then(self, *steps: Step) -> "Chain":
        chain = self
        for step in steps:
            longer = Chain(self.catalog, self.table, chain, step)
            # Joins of whole tables are costly and come up again and again, so they are kept.
            if isinstance(step, Join) and len(chain.tables) == len(longer.steps) <= _KEPT_JOINS:
                longer = chain._joined.setdefault(step, longer)
            chain = longer
        return chain

    def before(self, place: int) -> "Chain":
        """The first `place` steps."""
        chain = self
        while chain.previous and len(chain.steps) > place:
            chain = chain.previous
        return chain

    def swap(self, place: int, *steps: Step) -> "Chain":
        """With these steps, or none, for the one at `place`."""
        return self.before(place).then(*steps, *self.steps[place + 1 :])

    def insert(self, place: int, *steps: Step) -> "Chain":
        return self.before(place).then(*steps, *self.steps[place:])

    def without(self, places: Iterable[int]) -> "Chain":
        return reduce(Chain.swap, sorted(places, reverse=True), self)

    def find(self, step_type: type[S]) -> list[tuple[int, S]]:
        """Each step of this class, with its index."""
        return [(place, step) for place, step in enumerate(self.steps) if isinstance(step, step_type)]

    def indexes(self, step_type: type | UnionType) -> list[int]:
        """Where the steps of these classes are, as in `plan.indexes(TopK | Rank)`."""
        return [place for place, step in enumerate(self.steps) if isinstance(step, step_type)]

    def frame(self, dataset: int = 0) -> Frame:
        frame = self._frames.get(dataset)
        if frame is None:
            frame = self._frames[dataset] = self._run(dataset)
        return frame

    def frames(self) -> list[Frame]:
        """On the visible data, then on each copy."""
        return [self.frame(data.index) for data in self.catalog.datasets]

    def runs(self) -> bool:
        try:
            self.frame()
        except Broken:
            return False
        return True

    def support(self, place: int) -> Mask:
        """The visible rows after `place` steps that end up in the result, alone or in an aggregate."""
        if place not in self._supports:
            self._supports[place] = (
                self.before(place + 1).frame().feeders(self.support(place + 1))
                if place < len(self.steps)
                else np.ones(self.frame().size, bool)
            )
        return self._supports[place]

    def agrees(self, other: "Chain", dataset: int = 0) -> bool:
        """Whether both give the same rows."""
        try:
            if self._rejoins(other, dataset):
                return True
            if other.frame(dataset).size != self.frame(dataset).size:
                return False
        except Broken:
            return False
        ours, theirs = self._matrix(dataset), other._matrix(dataset)
        return ours.shape == theirs.shape and (_close(ours, theirs) or _close(_sorted(ours), _sorted(theirs)))

    @cached_property
    def tables(self) -> list[str]:
        return [self.table, *(step.table for step in self.steps if isinstance(step, Join))]

    def name(self, field: Field) -> str:
        """What the program calls a field. A joined column whose name is taken adds its table's."""
        if field.table is None or field.table not in self.tables:
            return field.name
        earlier = self.tables[: self.tables.index(field.table)]
        taken = {name.lower() for table in earlier for name in self.catalog.fields[table]}
        name = field.name
        while name.lower() in taken:
            name = f"{field.table}_{name}"
        return name

    def _rejoins(self, other: "Chain", dataset: int) -> bool:
        """Whether both pick the same rows and go on with the same steps, which then need not be run."""
        ours, theirs = self, other
        while ours.previous and theirs.previous and ours.steps[-1] is theirs.steps[-1]:
            ours, theirs = ours.previous, theirs.previous
        return ours.frame(dataset).has_the_rows_of(theirs.frame(dataset))

    def _run(self, dataset: int) -> Frame:
        data = self.catalog.datasets[dataset]
        if self.previous is None:
            return data.tables[self.table]
        frame, step = self.previous.frame(dataset), self.steps[-1]
        for field in step.uses:
            if field not in frame.fields:
                raise Broken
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
