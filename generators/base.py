"""What a family supplies to a build: environments, a way to propose candidates, and its gates."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from taskmill.gates.base import Candidate, Gate
from taskmill.schemas.family_registry import family_named, load_from_plugin
from taskmill.schemas.recipe import Endpoint
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task


@dataclass(frozen=True)
class Environment:
    """One source as a family sees it. It is pickled to a worker, which reads no file."""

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
    options: Any  # the family's entry under the recipe's `tasks`, as its `Family.options`
    wanted: Mapping[str, int]  # tasks to make, by target
    llm: Endpoint | None = None  # the recipe's

    @property
    def name(self) -> str:
        return f"{self.family} {self.environment.name} {self.number}"


# Takes a target, the shard's random stream and the tasks that the shard has accepted so far.
# It gives None once nothing is left to try for the target. A `Reject` that it raises counts under `propose`.
Propose = Callable[[str, random.Random, Sequence[Task]], Candidate | None]


@dataclass(frozen=True)
class Generator:
    """How a family's tasks are made."""

    environments: Callable[[Sources, Any], Sequence[Environment]]  # given the family's options
    targets: tuple[str, ...]  # what a count is spread over evenly, such as the difficulties
    proposer: Callable[[Shard], Propose]
    gates: tuple[Gate, ...]  # cheapest first
    patience: int = 60  # rejections in a row after which a shard gives a target up
    shard_tasks: int = 40  # the most that one shard is asked for
    proposal_gates: tuple[str, ...] = ()  # checks that the proposer makes itself, named in `Reject.gate`

    def __post_init__(self) -> None:
        if plain := [gate for gate in self.gates if not isinstance(gate, Gate)]:
            raise TypeError(f"{getattr(plain[0], '__name__', plain[0])} is no gate; put @gate(name) above it")

    @property
    def gate_names(self) -> list[str]:
        return [*self.proposal_gates, *(gate.name for gate in self.gates)]


def generator_of(family: str) -> Generator:
    """Imports the generator that an installed family names. Raises `InputError` if that fails."""
    return load_from_plugin(family, family_named(family).generator, Generator)
