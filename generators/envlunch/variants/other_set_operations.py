"""Other ways to write a set operation that may give the same visible result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame
from taskmill.generators.envlunch.operators import Combine, Filter, Step
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import Condition, OneOf
from taskmill.generators.envlunch.variants.base import Improvised, Variant
from taskmill.schemas.database import Role

_PASSES = Field("passes", "boolean", Role.OTHER)


def other_sides(chain: Chain) -> Iterator[Variant]:
    for place, step in chain.find(Combine):
        if step.operation == "union":
            yield Variant("OR for UNION", step.keys[0], chain.swap(place, _either(step)))
        for earlier, shared in chain.before(place).find(Filter):
            marked = chain.swap(earlier, _marking(shared))
            for side in ("condition", "other"):
                one_sided = marked.swap(place, *_on_one_side(step, side))
                yield Variant("a filter on one side only", shared.condition.field, one_sided)


def _either(union: Combine) -> Step:
    def change(frame: Frame, data: Dataset) -> Frame:
        return frame.where(union.condition.mask(frame, data) | union.other.mask(frame, data))

    return Improvised(union.uses, change)


def _marking(step: Filter) -> Step:
    """Keeps every row, and notes which ones the filter would."""

    def change(frame: Frame, data: Dataset) -> Frame:
        return frame.add(_PASSES, lambda: step.condition.mask(frame, data).astype(float))

    return Improvised(step.uses, change)


def _on_one_side(step: Combine, side: str) -> list[Step]:
    """That side takes only the marked rows."""
    condition: Condition = getattr(step, side)
    both = replace(_PASSES)

    def change(frame: Frame, data: Dataset) -> Frame:
        return frame.add(both, lambda: np.where(condition.mask(frame, data), frame[_PASSES], 0.0))

    narrowed = replace(step, **{side: OneOf(both, (1.0,))})  # type: ignore[arg-type]
    return [Improvised((_PASSES, condition.field), change), narrowed]
