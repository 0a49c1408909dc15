"""What a family supplies to a build: environments, a way to propose candidates, and its gates."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from taskmill.gates.base import Candidate, Gate
from taskmill.generators.clause_tally import ClauseTally
from taskmill.schemas.family_registry import family_named, load_from_plugin
from taskmill.schemas.recipe import Endpoint
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Asset, Task, difficulty_of


@dataclass(frozen=True)
class Environment:
    """One source as a family sees it. It is pickled to a worker, which reads no file."""

    name: str
    fingerprint: str  # changes whenever the content does
    content: Any = field(repr=False)
    single: bool = False  # it has one candidate for each target, so it is asked for each once
    # By target, why it cannot be given, if that is known without trying. It is then never asked for.
    unsupported: Mapping[str, str] = field(default_factory=dict, hash=False)
    notes: tuple[str, ...] = ()  # what was found out about it, a sentence each, for the user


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
    clauses: ClauseTally = field(default_factory=ClauseTally)  # the corpus's, when the round was planned

    @property
    def name(self) -> str:
        return f"{self.family} {self.environment.name} {self.number}"


# Takes a target's name, the shard's random stream and the tasks that the shard has accepted so far.
# It gives None once nothing is left to try for the target. A `Reject` that it raises counts under `propose`.
# It raises `Unsupported` if the source cannot give the target at all.
Propose = Callable[[str, random.Random, Sequence[Task]], Candidate | None]


@dataclass(frozen=True)
class Target:
    """What a proposer can be asked for: tasks of one level, and of one kind or a few."""

    name: str  # as `Propose` and `Shard.wanted` have it
    level: int
    kinds: tuple[str, ...]  # those that it can give
    gates: tuple[Gate, ...] | None = None  # this and `patience` replace the generator's
    patience: int | None = None
    cost: int = 1  # how many of a shard's `shard_tasks` one of its tasks counts for
    has_clauses: bool = False  # its tasks list theirs, and the cap on a clause is a share of such tasks

    def __post_init__(self) -> None:
        difficulty_of(self.level)
        if isinstance(self.kinds, str) or not self.kinds:
            raise TypeError(f"the target {self.name!r} needs a tuple of the kinds that it gives")
        _require_gates(self.gates or ())


@dataclass(frozen=True)
class Generator:
    """How a family's tasks are made."""

    environments: Callable[[Sources, Any], Sequence[Environment]]  # given the family's options
    targets: tuple[str | Target, ...]  # what a count is spread over; a plain name may give any level or kind
    proposer: Callable[[Shard], Propose]
    gates: tuple[Gate, ...]  # cheapest first
    patience: int = 60  # rejections in a row after which a shard gives a target up
    shard_tasks: int = 40  # the most that one shard is asked for
    proposal_gates: tuple[str, ...] = ()  # checks that the proposer makes itself, named in `Reject.gate`
    # Given a stored task and its assets: why today's gates would refuse it, or None. It is not public.
    doubt: Callable[[Task, Mapping[str, Asset]], str | None] | None = None

    def __post_init__(self) -> None:
        _require_gates(self.gates)
        declared = [target.name for target in self.targets if isinstance(target, Target)]
        if repeated := [name for name in declared if self.target_names.count(name) > 1]:
            raise ValueError(f"two targets have the name {repeated[0]!r}")

    @property
    def target_names(self) -> list[str]:
        return [target if isinstance(target, str) else target.name for target in self.targets]

    @property
    def gate_names(self) -> list[str]:
        """Every target's gates, once each. A gate stands before those that some target runs after it."""
        names = list(dict.fromkeys([*self.proposal_gates, *(gate.name for gate in self.gates)]))
        for target in self.target_names:
            place = len(names)
            for gate in reversed(self.for_target(target).gates):
                if gate.name not in names:
                    names.insert(place, gate.name)
                place = min(place, names.index(gate.name))
        return names

    def target(self, name: str) -> Target | None:
        """The record of the target with this name, or None if it is a plain name."""
        return next((each for each in self.targets if isinstance(each, Target) and each.name == name), None)

    def cost(self, name: str) -> int:
        return target.cost if (target := self.target(name)) else 1

    def for_target(self, name: str) -> "Generator":
        """This generator with one target's gates and patience. Other gates leave no `proposal_gates`."""
        target, chosen = self.target(name), self
        if target and target.gates is not None:
            chosen = replace(chosen, gates=target.gates, proposal_gates=())
        if target and target.patience is not None:
            chosen = replace(chosen, patience=target.patience)
        return chosen


def _require_gates(gates: Sequence[object]) -> None:
    if plain := [gate for gate in gates if not isinstance(gate, Gate)]:
        raise TypeError(f"{getattr(plain[0], '__name__', plain[0])} is no gate; put @gate(name) above it")


def generator_of(family: str) -> Generator:
    """Imports the generator that an installed family names. Raises `InputError` if that fails."""
    return load_from_plugin(family, family_named(family).generator, Generator)
