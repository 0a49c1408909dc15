"""Twins with a set operation written in another way, which may give the same visible result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame
from taskmill.generators.envlunch.operators import Filter, PlanStep, SetOperation
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import Condition, InList
from taskmill.generators.envlunch.variants.base import CustomStep, Variant
from taskmill.schemas.database import Role

_PASSES = Field("passes", "boolean", Role.OTHER)


def other_sides(plan: QueryPlan) -> Iterator[Variant]:
    """OR in place of UNION, and an earlier filter applied to one side only."""
    for index, step in plan.find(SetOperation):
        if step.operation == "union":
            yield Variant("OR for UNION", step.keys[0], plan.swap(index, _either(step)))
        for earlier, shared in plan.before(index).find(Filter):
            marked = plan.swap(earlier, _marking(shared))
            for side in ("condition", "other"):
                one_sided = marked.swap(index, *_on_one_side(step, side))
                yield Variant("a filter on one side only", shared.condition.field, one_sided)


def _either(union: SetOperation) -> PlanStep:
    def change(frame: Frame, data: Dataset) -> Frame:
        return frame.where(union.condition.mask(frame, data) | union.other.mask(frame, data))

    return CustomStep(union.uses, change)


def _marking(step: Filter) -> PlanStep:
    """A step that keeps every row, and marks those that the filter would keep."""

    def change(frame: Frame, data: Dataset) -> Frame:
        return frame.add(_PASSES, lambda: step.condition.mask(frame, data).astype(float))

    return CustomStep(step.uses, change)


def _on_one_side(step: SetOperation, side: str) -> list[PlanStep]:
    """The set operation, with that side taking only the marked rows."""
    condition: Condition = getattr(step, side)
    both = replace(_PASSES)

    def change(frame: Frame, data: Dataset) -> Frame:
        return frame.add(both, lambda: np.where(condition.mask(frame, data), frame[_PASSES], 0.0))

    narrowed = replace(step, **{side: InList(both, (1.0,))})  # type: ignore[arg-type]
    return [CustomStep((_PASSES, condition.field), change), narrowed]
