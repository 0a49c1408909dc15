"""The plugin record of a task family, and the session by which an episode plays one of its tasks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rollout import Rollout
from taskmill.schemas.task import Asset, Call, Json, Task

SERVERS = "servers"  # in `Family.default_counts`: tasks of levels 5 to 10 from a server, if no other key fits
BUILT_IN = "built-in"  # in `Family.default_counts`: the recipe has no `sources`


@dataclass(frozen=True)
class Grade:
    """What a session makes of a submitted answer."""

    success: bool
    shaped: float  # the family's dense reward, in [0, 1]
    parts: Json = field(default_factory=dict)


class Session(Protocol):
    """One task's live state. An agent's mistake is returned as text; a fault of ours is raised."""

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        """Gives the reply to a call of any tool but `submit`."""

    def grade(self, answer: str, budget_used: float) -> Grade:
        """`budget_used` is the share of the turns that the agent spent, this one included."""

    def close(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Family:
    """All that taskmill knows of a family. Its name is that of its entry point in `taskmill.families`."""

    # Given a task, its assets by name, and whether taskmill wrote every call, which then needs no sandbox.
    session: Callable[[Task, Mapping[str, Asset], bool], Session]
    cheats: Callable[[Task], Mapping[str, list[Call]]]  # by name, calls that must not succeed
    generator: str  # "module:name" of its `Generator`, which only a build imports
    spec_versions: tuple[int, ...] = (1,)  # every one that was ever released; the session reads them all
    options: type[FamilyOptions] = FamilyOptions  # its keys under the recipe's `tasks`
    # Tasks to make for a recipe that names no family, by the key under `sources` that calls for them.
    default_counts: Mapping[str, int] = field(default_factory=dict)
    hard_gated: bool = False  # a malformed call, a repeated query or a turn with no call voids the episode

    # The rest serves the built-in families, and is not part of the public surface.
    built_in_environments: tuple[str, ...] = ()  # they have no source, but `exclude` may name them
    shortcut: Callable[[Rollout], str | None] = lambda rollout: None  # how a success got round the work
    # By kind, its origin and its direction. `curate` balances both.
    balance: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    graded_by_rubric: bool = False  # its kinds are stages, and a score's parts are the rubric's items
    # Given a task and its assets, installs what playing it needs, and gives the folder if there is one.
    prepare: Callable[[Task, Mapping[str, Asset]], Path | None] = lambda task, assets: None
    exports_to_harbor: bool = False
    rollouts_are_agent_logs: bool = False  # `rollout` also writes them as a source of recorded runs
