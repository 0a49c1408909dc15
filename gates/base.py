"""What a gate is. Its function's name is the name under which its rejections are counted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from taskmill.schemas.task import Asset, Json, Task


@dataclass(frozen=True)
class Reject:
    reason: str  # a short fixed phrase; what varies goes in `detail`
    detail: str = ""


Verdict = Json | Reject  # the evidence that a candidate passed, or why it did not
Gate = Callable[[Any], Verdict]


class Candidate(Protocol):
    """What every family's candidates offer. A family's own gates may ask for more."""

    @property
    def task(self) -> Task:
        """Made on first use, so that cheap gates can reject a candidate before its prompt is written."""

    @property
    def assets(self) -> Mapping[str, Asset]: ...

    @property
    def program(self) -> str:
        """Candidates with the same program are duplicates, however their prompts differ."""

    def describe(self) -> Json:
        """The candidate as someone reading the rejections would want to see it."""
