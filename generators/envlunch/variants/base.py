"""The `Variant` record, and helpers for building variants of a plan."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame
from taskmill.generators.envlunch.operators import Filter, GroupBy, Projection, Rank, SelectsRows, Window
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import ComparedToAverage
from taskmill.schemas.database import Role

ORDERED_ROLES = (Role.MEASURE, Role.DATE, Role.YEAR)


@dataclass(frozen=True)
class Variant:
    """A changed plan, and what was changed."""

    reason: str  # a fixed phrase, recorded if this variant gets the candidate rejected
    detail: object
    plan: QueryPlan


@dataclass(frozen=True)
class CustomStep:
    """Any function of a frame, as a step. Only variants have these, so they need no SQL or pandas form."""

    operator: ClassVar[str] = "improvised"
    uses: tuple[Field, ...]
    change: Callable[[Frame, Dataset], Frame]

    def apply(self, frame: Frame, data: Dataset) -> Frame:
        return self.change(frame, data)


def plain_filters(plan: QueryPlan) -> list[int]:
    """The indexes of the filters that test each row alone. The prompt has no note on these."""
    ranks = [rank.out for _, rank in plan.find(Rank)]
    return [
        index
        for index, step in plan.find(Filter)
        if not isinstance(step.condition, ComparedToAverage) and step.condition.field not in ranks
    ]


def filter_barriers(plan: QueryPlan) -> list[int]:
    """The indexes of the projection and of the steps that look across rows.

    A plain filter does the same anywhere between two of these.
    """
    plain = plain_filters(plan)
    return [
        index for index in plan.indexes(SelectsRows | GroupBy | Window | Projection) if index not in plain
    ]
