"""The state of a random walk, with the questions and random choices that step samplers share."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import UnionType
from typing import TypeVar

from taskmill.generators.envlunch.column_aliases import unused_name
from taskmill.generators.envlunch.column_meanings import (
    has_total,
    is_birth_date,
    is_stock,
    naming_fields,
    subjects,
)
from taskmill.generators.envlunch.numpy_frame import Field, Frame
from taskmill.generators.envlunch.operators import AddsColumn, Filter, GroupBy, Join, PlanStep
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import Condition, InList
from taskmill.schemas.database import ColumnType, Role

MAX_ROWS = 30
MAX_HIDDEN_VALUES = 50  # of a column whose filter an aggregate hides: one reply lists them all

T = TypeVar("T")


class NoValidStep(Exception):
    """A sampler has no valid step to offer in this state."""


@dataclass(frozen=True)
class WalkState:
    """The plan so far, and the place of the next step. A `pick` with no options raises NoValidStep."""

    plan: QueryPlan
    rng: random.Random
    pandas: bool
    hides_headers: bool  # if the finished plan allows it
    is_last: bool = False
    must_fit: bool = False  # no later step drops rows, so at most MAX_ROWS may be left

    @cached_property
    def frame(self) -> Frame:
        return self.plan.frame()

    @cached_property
    def grouped(self) -> bool:
        return self.has(GroupBy)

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

    @cached_property
    def entities(self) -> list[tuple[Field, ...]]:
        """What stands for a parent of the rows: its name if it is joined and unread, or else its id."""
        if self.unread_tables:
            return [
                names
                for names in [self.names_of(self.unread_tables[0])]
                if names and not self.unread_tables[1:]
            ]
        joined = {field for _, join in self.plan.find(Join) for field in join.uses}
        return [(field,) for field in self.fk_fields if field not in joined]

    @cached_property
    def dates(self) -> list[Field]:
        """When the rows happened: the first table's dates and years, or failing those its parents'."""
        fields = self.fields(Role.DATE, Role.YEAR)
        parents = [join.table for _, join in self.plan.find(Join) if join.uses[0].table == self.plan.table]
        # A parent with a year and no date is no event: the year is when it was founded or built.
        events = {f.table for f in fields if f.table in parents and f.temporal and not is_birth_date(f)}
        return self.own(fields) or [f for f in fields if f.table in events and not is_birth_date(f)]

    @cached_property
    def categories(self) -> list[Field]:
        """What sorts the rows into kinds: categories, and the years in which the rows happened."""
        return self.fields(Role.CATEGORY) + [field for field in self.dates if field.role is Role.YEAR]

    def can_total(self, field: Field, keys: Sequence[Field] = ()) -> bool:
        """Whether to sum it by these keys. A stock that is taken each year is summed within one year only."""
        if not (is_stock(field) and self.dates and not self.names_of(self.plan.table)):
            return has_total(field)
        fixed = [test.field for test in self.conditions if isinstance(test, InList) and not test.negated]
        return has_total(field) and any(f.table and f.role is Role.YEAR for f in (*keys, *fixed))

    def has_few_options(self, condition: Condition) -> bool:
        """Whether an agent could try each value in its place, if no shown row gives the value away."""
        if not isinstance(condition, InList):
            return True
        stored = self.plan.db.visible.tables[str(condition.field.table)]
        return len(stored.distinct(condition.field)) <= MAX_HIDDEN_VALUES

    def names_of(self, table: str) -> tuple[Field, ...]:
        """The columns that name a row of one of the plan's tables."""
        return naming_fields(self.plan.db.fields[table].values())

    def has(self, step_type: type | UnionType) -> bool:
        return any(isinstance(step, step_type) for step in self.plan.steps)

    def fields(self, *roles: Role) -> list[Field]:
        """The frame's fields that have one of these roles."""
        return [field for field in self._usable_fields if field.role in roles]

    @cached_property
    def _usable_fields(self) -> list[Field]:
        """The frame's fields that a question could be about, less the joined tables' copies of join keys."""
        copies = {field for step in self.since_group if isinstance(step, Join) for field in step.theirs}
        stored = subjects(self.plan.db)
        usable = [f for f in self.frame.fields if f not in copies and (f in stored or not f.table)]
        return [field for field in usable if self._in_one_currency(field)]

    def _in_one_currency(self, field: Field) -> bool:
        """Whether its values can be compared or added up. True for all but money and its totals."""
        currencies = self.plan.db.currencies
        return all(currencies[each] in self._fixed_fields for each in field.stored() if each in currencies)

    @cached_property
    def _fixed_fields(self) -> set[Field]:
        """Those that a filter anywhere in the plan holds to one value."""
        tests = [step.condition for _, step in self.plan.find(Filter)]
        return {t.field for t in tests if isinstance(t, InList) and not (t.negated or t.values[1:])}

    def own(self, fields: Sequence[Field]) -> list[Field]:
        """Those computed, or of the first table. A joined table's values repeat, so totals would mislead."""
        return [field for field in fields if field.table in (None, self.plan.table)]

    def pick(self, options: Sequence[T]) -> T:
        require(options)
        return self.rng.choice(options)

    def pick_field(self, fields: Sequence[Field]) -> Field:
        """A field that is not constant. Unread ones come first, so that steps build on each other."""
        computed = [field for field in fields if field in self.unread_fields]
        joined = [field for field in fields if field.table in self.unread_tables]
        field = self.pick(computed or [*fields, *joined * 7])
        require(len(self.frame.distinct(field)) > 1 or self.frame.has_null(field))
        return field

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def rows_to_keep(self) -> tuple[int, int]:
        """The least and the most rows that a selecting step should leave."""
        size = self.frame.size
        if self.must_fit:
            least, most = 3, min(int(size * 0.8), MAX_ROWS)
        else:
            least, most = max(6, min(size // 20, 200)), int(size * 0.95)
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
