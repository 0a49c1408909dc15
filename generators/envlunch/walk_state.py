"""The state of a random walk, with the questions and random choices that step samplers share."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import UnionType
from typing import TypeVar

from taskmill.generators.envlunch.column_aliases import unused_name
from taskmill.generators.envlunch.numpy_frame import Field, Frame
from taskmill.generators.envlunch.operators import AddsColumn, Filter, GroupBy, Join, PlanStep, TopK, Window
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import Condition
from taskmill.schemas.database import ColumnType, Role

MAX_ROWS = 30

T = TypeVar("T")


class NoValidStep(Exception):
    """A sampler has no valid step to offer in this state."""


@dataclass(frozen=True)
class WalkState:
    """The plan so far, and how much depth is left. Each `pick` raises NoValidStep if it has no options."""

    plan: QueryPlan
    rng: random.Random
    depth_left: int  # depth still to spend, the next step's included
    pandas: bool

    @cached_property
    def frame(self) -> Frame:
        return self.plan.frame()

    @property
    def is_last(self) -> bool:
        return self.depth_left == 1

    @cached_property
    def grouped(self) -> bool:
        return self.has(GroupBy)

    @cached_property
    def ordered(self) -> bool:
        """Whether a top-k or a window function has come since the last grouping."""
        return self.has_since_group(TopK | Window)

    @cached_property
    def since_group(self) -> Sequence[PlanStep]:
        """The steps since the last grouping."""
        return self.plan.steps[max(self.plan.indexes(GroupBy), default=-1) + 1 :]

    @cached_property
    def conditions(self) -> list[Condition]:
        """Those of the filters since the last grouping."""
        return [step.condition for step in self.since_group if isinstance(step, Filter)]

    @cached_property
    def unread_fields(self) -> list[Field]:
        """Computed fields that no later step has read."""
        used = {field for step in self.since_group for field in step.uses}
        return [
            step.out for step in self.since_group if isinstance(step, AddsColumn) and step.out not in used
        ]

    @cached_property
    def unread_tables(self) -> list[str]:
        """Joined tables that no later step has read."""
        used = {field.table for step in self.since_group for field in step.uses}
        return [step.table for step in self.since_group if isinstance(step, Join) and step.table not in used]

    @cached_property
    def fk_fields(self) -> list[Field]:
        """The first table's foreign keys of one column."""
        foreign_keys = [fk for fk in self.plan.db.foreign_keys if fk.child == self.plan.table]
        return [fk.child_fields[0] for fk in foreign_keys if len(fk.child_fields) == 1]

    def has(self, step_type: type | UnionType) -> bool:
        return any(isinstance(step, step_type) for step in self.plan.steps)

    def has_since_group(self, step_type: type | UnionType) -> bool:
        return any(isinstance(step, step_type) for step in self.since_group)

    def fields(self, *roles: Role) -> list[Field]:
        """The frame's fields that have one of these roles."""
        return [field for field in self._usable_fields if field.role in roles]

    @cached_property
    def _usable_fields(self) -> list[Field]:
        """The frame's fields, less each joined table's copy of the join key."""
        copies = {field for step in self.since_group if isinstance(step, Join) for field in step.theirs}
        return [field for field in self.frame.fields if field not in copies]

    def own(self, fields: Sequence[Field]) -> list[Field]:
        """Those computed, or of the first table. A joined table's values repeat, so totals would mislead."""
        return [field for field in fields if field.table in (None, self.plan.table)]

    def pick(self, options: Sequence[T]) -> T:
        require(options)
        return self.rng.choice(options)

    def pick_field(self, fields: Sequence[Field]) -> Field:
        """A field that is not constant. Unread ones weigh more, so that steps build on each other."""
        require(fields)
        weights = [
            6 if field in self.unread_fields or field.table in self.unread_tables else 1 for field in fields
        ]
        field = self.rng.choices(fields, weights)[0]
        require(len(self.frame.distinct(field)) > 1 or self.frame.has_null(field))
        return field

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def rows_to_keep(self) -> tuple[int, int]:
        """The least and the most rows that a selecting step should leave."""
        size = self.frame.size
        least, most = 3 if self.is_last else 4, int(size * 0.8)
        if self.is_last or (self.depth_left == 2 and self.chance(0.4)):
            most = min(most, MAX_ROWS)
        else:
            least = max(least, min(size // 10, 200))
        require(least <= most)
        return least, most

    def new_field(
        self, name: str, type: ColumnType, role: Role, inputs: tuple[Field, ...], additive: bool = False
    ) -> Field:
        """A new field, computed from `inputs`, under a name that the frame does not have yet."""
        return Field(unused_name(name, self.frame), type, role, None, additive, inputs)


def require(condition: object) -> None:
    """Raises NoValidStep unless the condition holds."""
    if not condition:
        raise NoValidStep


StepSampler = Callable[[WalkState], Sequence[PlanStep]]
