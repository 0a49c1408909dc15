"""The outcome of an episode."""

from dataclasses import dataclass, field
from typing import Any, Literal

Reward = Literal["binary", "shaped"]
Status = Literal["graded", "voided", "error"]


@dataclass(frozen=True)
class Score:
    """An episode's result. `voided`: the agent broke a rule. `error`: our fault, so mask the episode."""

    success: bool
    reward: float
    status: Status
    parts: dict[str, Any] = field(default_factory=dict)
