"""What the makers of variants share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame
from taskmill.generators.envlunch.operators import Combine, Filter, Group, Rank, Show, Step, Top, Window
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import Beyond


@dataclass(frozen=True)
class Variant:
    kind: str  # a fixed phrase: the reason, if it gets a task rejected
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


def is_plain_filter(chain: Chain, step: Step) -> bool:
    """It judges each row alone, and the prompt has no note on it."""
    ranks = [other.out for other in chain.steps if isinstance(other, Rank)]
    return (
        isinstance(step, Filter)
        and not isinstance(step.condition, Beyond)
        and step.condition.field not in ranks
    )


def stops(chain: Chain) -> list[int]:
    """The places of the steps that look across rows. A filter does the same anywhere between two of them."""

    def looks_across(step: Step) -> bool:
        is_cut = isinstance(step, Filter) and not is_plain_filter(chain, step)
        return is_cut or isinstance(step, Group | Top | Window | Combine | Show)

    return [place for place, step in enumerate(chain.steps) if looks_across(step)]
