"""What a family gives to the mill: environments, a way to propose candidates, and its gates."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from taskmill.gates.base import Candidate, Gate, Reject
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task


@dataclass(frozen=True)
class Environment:
    """All that a shard needs of the sources. It is pickled to a worker, which reads no file."""

    name: str
    fingerprint: str  # changes whenever the content does
    content: Any = field(repr=False)
    single: bool = False  # it has one candidate for each target, so it is asked for each once


@dataclass(frozen=True)
class Shard:
    """A few seconds' work on one environment, whose outcome depends on these fields alone."""

    family: str
    environment: Environment
    number: int  # counts up within a family and an environment
    seed: int  # the recipe's
    options: FamilyOptions
    wanted: Mapping[str, int]  # tasks to make, by target

    @property
    def name(self) -> str:
        return f"{self.family} {self.environment.name} {self.number}"


# Takes a target, the shard's random stream and the tasks that the shard has accepted so far.
# A Reject is a dead end, counted under `propose`. None says that nothing is left to try for the target.
Propose = Callable[[str, random.Random, Sequence[Task]], Candidate | Reject | None]


@dataclass(frozen=True)
class Generator:
    default_count: int  # when no recipe gives one
    environments: Callable[[Sources, FamilyOptions], Sequence[Environment]]
    targets: tuple[str, ...]  # what a count is spread over evenly, such as the difficulties
    proposer: Callable[[Shard], Propose]
    gates: tuple[Gate, ...]  # cheapest first
    patience: int = 60  # rejections in a row after which a shard gives a target up
    shard_tasks: int = 40  # the most that one shard is asked for
