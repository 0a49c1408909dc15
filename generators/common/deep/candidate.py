"""A proposed task of a deep kind, and the record by which a family offers such a kind."""

import random
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Protocol

from taskmill.engines.sql.dialects import DUCKDB, SqlDialect
from taskmill.episodes.episode import MAX_CALLS_PER_TURN
from taskmill.episodes.replay_checks import reference_transcript
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.gates.base import Candidate
from taskmill.gates.depth import gates_at
from taskmill.generators.base import Generator, Propose, Shard, Target
from taskmill.generators.common.deep.source import DeepSource, source_of
from taskmill.generators.common.sql_hints import (
    dialect_of,
    in_dialect,
)
from taskmill.schemas.database import Database
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Asset, Call, Json, Task, draft_task, submit

MIN_TURNS = 20
MAX_REPLY_CHARS = 12_000  # the longest document is a data dictionary of 10 tables
KEPT_CHEATS = 2  # of each sort. Every build and every `verify` replays those that the spec keeps
PATIENCE = 60


@dataclass(frozen=True)
class Draft:
    """A task as its kind writes it."""

    brief: str  # the system message, up to the budget
    question: str
    tools: list[Json]
    assets: Mapping[str, Asset]
    spec: Json  # what the family's session needs, with the version
    calls: Sequence[Call]  # the reference, up to its trial of the answer
    answer: str
    trial: Callable[[str], Call]  # the call that shows an answer's result
    needed: Sequence[str]  # the documents that the answer rests on
    traps: Mapping[str, str]  # naive answers, by the mistake in each
    cheats: Mapping[str, str] = field(default_factory=dict)  # answers that repeat what was seen
    reset: str = ""  # put before an answer on trial, it undoes earlier trials
    coined: Collection[str] = ()  # names that the reference makes up
    # By a call's place, those of the calls that decide it, where no name or constant in it shows that.
    rests_on: Mapping[int, Collection[int]] = field(default_factory=dict)


class Plan(Protocol):
    """What a kind has drawn for one task. Writing it out is costly, and waits for the first gate."""

    @property
    def tables(self) -> Sequence[str]:
        """Those that it reads, its records' table first."""

    @property
    def outline(self) -> Sequence[str]:
        """Its parts, without their names and figures."""

    @property
    def omissions(self) -> Callable[[], Iterable[tuple[str, bool]]]:
        """Gives each rule in force, or each repair, and whether the grade is the same without it."""

    def write(self) -> Draft: ...


@dataclass(frozen=True)
class DeepCandidate:
    family: str
    kind: str
    environment: str
    level: int
    least_chain: int  # of dependent calls
    plan: Plan
    dialect: SqlDialect = DUCKDB
    rounds: list[int] = field(default_factory=list, init=False)  # the gates' own, kept between them

    def omissions(self) -> Iterable[tuple[str, bool]]:
        return self.plan.omissions()

    @cached_property
    def draft(self) -> Draft:
        return self.plan.write()

    @property
    def assets(self) -> Mapping[str, Asset]:
        return self.draft.assets

    @property
    def program(self) -> str:
        return in_dialect(self._solution, self.dialect)

    @property
    def _solution(self) -> str:
        return f"{self.environment} {self.draft.answer}"

    @cached_property
    def task(self) -> Task:
        draft = self.draft
        reference = [*draft.calls, draft.trial(draft.answer), submit(draft.answer)]
        max_turns = max(MIN_TURNS, 2 * len(reference))
        limits = {"max_turns": max_turns, "max_reply_chars": MAX_REPLY_CHARS, "voids": False}
        budget = f"A turn may hold up to {MAX_CALLS_PER_TURN} calls. {budget_sentence(max_turns)}"
        task = draft_task(
            family=self.family,
            kind=self.kind,
            environment=self.environment,
            level=self.level,
            skeleton=digest(self.kind, list(self.plan.outline))[:16],
            prompt=[
                {"role": "system", "content": f"{draft.brief}\n\n{budget}"},
                {"role": "user", "content": draft.question},
            ],
            tools=draft.tools,
            reference=reference,
            assets=draft.assets,
            spec={
                **self.dialect.marked(draft.spec),
                **limits,
                "cheats": dict(
                    [*list(draft.cheats.items())[:KEPT_CHEATS], *list(draft.traps.items())[:KEPT_CHEATS]]
                ),
            },
        )
        origin = {"tables": list(dict.fromkeys(self.plan.tables)), "selection": digest(self._solution)[:16]}
        return replace(task, evidence={"origin": origin})

    @cached_property
    def transcript(self) -> list[tuple[Call, str]]:
        return reference_transcript(self.task, self.assets)

    def describe(self) -> Json:
        plan = {"tables": list(self.plan.tables), "outline": list(self.plan.outline)}
        return {"kind": self.kind, "level": self.level, **plan}


@dataclass(frozen=True)
class DeepKind:
    name: str
    levels: Mapping[int, Any]  # each level's parameters, `least_chain` among them
    plan: Callable[[DeepSource, Any, random.Random, SqlDialect], Plan]  # takes one level's parameters

    @property
    def targets(self) -> list[Target]:
        return [Target(f"{self.name}-{n}", n, (self.name,), gates_at(n), PATIENCE) for n in self.levels]

    def propose(self, shard: Shard, source: DeepSource, level: int, rng: random.Random) -> DeepCandidate:
        """Raises `Reject` if this draw will not do, and `Unsupported` if none on the source would."""
        parameters, dialect = self.levels[level], dialect_of(shard)
        plan = self.plan(source, parameters, rng, dialect)
        return DeepCandidate(
            shard.family, self.name, shard.environment.name, level, parameters.least_chain, plan, dialect
        )


def with_deep_kinds(
    generator: Generator, kinds: Sequence[DeepKind], database: Callable[[Any], Database | None]
) -> Generator:
    """The generator with these kinds' targets too. `database` takes an environment's content."""
    owners = {target.name: (kind, target.level) for kind in kinds for target in kind.targets}

    def proposer(shard: Shard) -> Propose:
        own = cache(lambda: generator.proposer(shard))  # a shard of deep tasks alone does not pay for it

        def propose(target: str, rng: random.Random, accepted: Sequence[Task]) -> Candidate | None:
            if target not in owners:
                return own()(target, rng, [task for task in accepted if task.kind not in names])
            kind, level = owners[target]
            return kind.propose(shard, source_of(shard, database), level, rng)

        return propose

    names = {kind.name for kind in kinds}
    targets = (*generator.targets, *(target for kind in kinds for target in kind.targets))
    return replace(generator, targets=targets, proposer=proposer)
