"""What an agent did in an episode, as a rubric sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

from taskmill.schemas.workspace import Workspace


@dataclass(frozen=True)
class Attempt:
    end: Workspace
    answer: str = ""
    commands: Sequence[str] = ()  # for the judge alone
