"""What the makers of variants share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame
from taskmill.generators.envlunch.operators import Filter, Group, Rank, Selecting, Show, Window
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import Beyond
from taskmill.schemas.database import Role

ORDERED_ROLES = (Role.MEASURE, Role.DATE, Role.YEAR)


@dataclass(frozen=True)
class Variant:
    reason: str  # a fixed phrase, recorded if this variant gets the candidate rejected
    detail: object
    chain: Chain


@dataclass(frozen=True)
class Improvised:
    """A step that an agent could write but the walk never does, so it needs no SQL or pandas form."""

    operator: ClassVar[str] = "improvised"
    uses: tuple[Field, ...]
    change: Callable[[Frame, Dataset], Frame]

    def apply(self, frame: Frame, data: Dataset) -> Frame:
        return self.change(frame, data)


def plain_filters(chain: Chain) -> list[int]:
    """The indexes of the filters that test each row alone. The prompt has no note on these."""
    ranks = [rank.out for _, rank in chain.find(Rank)]
    return [
        place
        for place, step in chain.find(Filter)
        if not isinstance(step.condition, Beyond) and step.condition.field not in ranks
    ]


def stops(chain: Chain) -> list[int]:
    """The indexes of the steps that a filter cannot be moved past: the projection, and those that look
    across rows. A filter does the same anywhere between two of them."""
    plain = plain_filters(chain)
    return [place for place in chain.indexes(Selecting | Group | Window | Show) if place not in plain]
