"""Where a walk stands, and what a move may know when it picks the next step."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import UnionType
from typing import TypeVar

from taskmill.generators.envlunch.column_aliases import fresh
from taskmill.generators.envlunch.numpy_frame import Field, Frame
from taskmill.generators.envlunch.operators import Computing, Filter, Group, Join, Step, Top, Window
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import Condition
from taskmill.schemas.database import ColumnType, Role

MAX_ROWS = 30

T = TypeVar("T")


class NoMove(Exception):
    """The move has no valid form here."""


@dataclass(frozen=True)
class Position:
    chain: Chain
    rng: random.Random
    left: int  # depth still to spend, this move's included
    pandas: bool

    @cached_property
    def frame(self) -> Frame:
        return self.chain.frame()

    @property
    def last(self) -> bool:
        return self.left == 1

    @cached_property
    def grouped(self) -> bool:
        return self.has(Group)

    @cached_property
    def ordered(self) -> bool:
        """Since the last grouping, some step has ranked the rows or looked across them."""
        return self.stage_has(Top | Window)

    @cached_property
    def stage(self) -> Sequence[Step]:
        """The steps since the last grouping."""
        return self.chain.steps[max(self.chain.indexes(Group), default=-1) + 1 :]

    @cached_property
    def conditions(self) -> list[Condition]:
        return [step.condition for step in self.stage if isinstance(step, Filter)]

    @cached_property
    def unused(self) -> list[Field]:
        """Computed fields that no later step has read."""
        used = {field for step in self.stage for field in step.uses}
        return [step.out for step in self.stage if isinstance(step, Computing) and step.out not in used]

    @cached_property
    def idle_tables(self) -> list[str]:
        """Joined tables that no later step has read."""
        used = {field.table for step in self.stage for field in step.uses}
        return [step.table for step in self.stage if isinstance(step, Join) and step.table not in used]

    @cached_property
    def pointers(self) -> list[Field]:
        """The first table's foreign keys."""
        links = [link for link in self.chain.catalog.links if link.child == self.chain.table]
        return [link.child_fields[0] for link in links if len(link.child_fields) == 1]

    def has(self, step_type: type | UnionType) -> bool:
        return any(isinstance(step, step_type) for step in self.chain.steps)

    def stage_has(self, step_type: type | UnionType) -> bool:
        return any(isinstance(step, step_type) for step in self.stage)

    def fields(self, *roles: Role) -> list[Field]:
        return [field for field in self._on_offer if field.role in roles]

    @cached_property
    def _on_offer(self) -> list[Field]:
        """Leaves out a joined table's copy of its key."""
        copies = {field for step in self.stage if isinstance(step, Join) for field in step.theirs}
        return [field for field in self.frame.fields if field not in copies]

    def own(self, fields: Sequence[Field]) -> list[Field]:
        """Those that belong to each row. A joined table's values repeat, so their totals would mislead."""
        return [field for field in fields if field.table in (None, self.chain.table)]

    def pick(self, options: Sequence[T]) -> T:
        require(options)
        return self.rng.choice(options)

    def pick_field(self, fields: Sequence[Field]) -> Field:
        """Leans towards what earlier steps have brought in, so that steps build on each other."""
        require(fields)
        weights = [6 if field in self.unused or field.table in self.idle_tables else 1 for field in fields]
        field = self.rng.choices(fields, weights)[0]
        require(len(self.frame.distinct(field)) > 1 or self.frame.has_null(field))
        return field

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def rows_to_keep(self) -> tuple[int, int]:
        """The least and the most rows that a selecting step should leave."""
        size = self.frame.size
        least, most = 3 if self.last else 4, int(size * 0.8)
        if self.last or (self.left == 2 and self.chance(0.4)):
            most = min(most, MAX_ROWS)
        else:
            least = max(least, min(size // 10, 200))
        require(least <= most)
        return least, most

    def computed(
        self, name: str, type: ColumnType, role: Role, inputs: tuple[Field, ...], additive: bool = False
    ) -> Field:
        return Field(fresh(name, self.frame), type, role, None, additive, inputs)


def require(condition: object) -> None:
    if not condition:
        raise NoMove


Move = Callable[[Position], Sequence[Step]]
