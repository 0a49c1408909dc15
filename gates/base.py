"""What a gate is: a named check that returns a candidate's evidence, or raises `Reject`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from taskmill.schemas.task import Asset, Json, Task


@dataclass(frozen=True)
class Gate:
    """Called with a candidate, it returns the evidence that the candidate passed, or raises `Reject`."""

    name: str  # stored in evidence, rejections and manifests, so it never changes
    check: Callable[[Any], Json]
    replays: bool = False  # it plays episodes, which is costly, so duplicates are dropped before it

    def __call__(self, candidate: Any) -> Json:
        return self.check(candidate)


def gate(name: str, *, replays: bool = False) -> Callable[[Callable[[Any], Json]], Gate]:
    """Makes a function a `Gate` of this name, as in `@gate("enough_rows")`."""
    return partial(Gate, name, replays=replays)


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
