"""What a family gives to an episode: tools, a grader and its cheats."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from taskmill.schemas.task import Asset, Call, Json, Task


@dataclass(frozen=True)
class Grade:
    success: bool
    shaped: float  # the family's dense reward, in [0, 1]
    parts: Json = field(default_factory=dict)


class Session(Protocol):
    """One task's live state. An agent's mistake is returned as text; a fault of ours is raised."""

    def run(self, tool: str, arguments: Mapping[str, str]) -> str: ...

    def grade(self, answer: str, budget_used: float) -> Grade:
        """`budget_used` is the share of the turns that the agent spent, this one included."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Family:
    spec_version: int
    # The flag says that taskmill itself wrote every call, so they may run where there is no sandbox.
    open: Callable[[Task, Mapping[str, Asset], bool], Session]
    cheats: Callable[[Task], Mapping[str, list[Call]]]
    hard_gated: bool = False  # a malformed call, a repeated query or a turn with no call voids the episode


def tool(name: str, description: str, /, **arguments: str) -> Json:
    """An OpenAI tool schema. Arguments are flat, required strings, which every trainer can carry."""
    properties = {argument: {"type": "string", "description": text} for argument, text in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": list(arguments)}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def budget_sentence(turns: int) -> str:
    """How a prompt states the budget. An episode with another budget rewrites this sentence."""
    return f"You have {turns} {'turn' if turns == 1 else 'turns'}, counting the one that submits."
