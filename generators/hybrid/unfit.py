"""How a seed drops out before there is a task to put through the gates."""

from dataclasses import dataclass
from typing import Literal

from taskmill.gates.base import Reject
from taskmill.schemas.task import Json

Stage = Literal["seed", "membership", "hidden_copy"]


class Unfit(Exception):
    """Raised while a task is being made. The gate of this name reports it."""

    def __init__(self, gate: Stage, reason: str, detail: str = "") -> None:
        self.gate, self.reason, self.detail = gate, reason, detail


@dataclass(frozen=True)
class Dropped:
    """The candidate that stands for a seed of which no task could be made."""

    seed: str
    question: str
    fault: Unfit

    @property
    def program(self) -> str:
        return f"dropped {self.seed}"

    def flaw(self, gate: str) -> Reject | None:
        detail = f"{self.seed}: {self.fault.detail}".removesuffix(": ")
        return Reject(self.fault.reason, detail) if gate == self.fault.gate else None

    def describe(self) -> Json:
        return {"seed": self.seed, "question": self.question}
