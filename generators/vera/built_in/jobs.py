"""Which built-in environments there are, and how each makes a job of a level."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from taskmill.generators.base import Environment, Shard, Target
from taskmill.generators.shellops import SHELLOPS
from taskmill.generators.vera.built_in.chores import chore_job
from taskmill.generators.vera.built_in.data_jobs import DATA_JOBS, DATA_LEVELS, data_job
from taskmill.generators.vera.built_in.repairs import REPAIR_KINDS, REPAIR_LEVELS, repair_job
from taskmill.generators.vera.job import Job
from taskmill.schemas.hashing import digest
from taskmill.schemas.recipe import FamilyOptions, asked_of
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Asset, Json

CHORE_LEVELS = range(1, 5)


@dataclass(frozen=True)
class BuiltInJob:
    """taskmill wrote the run and knows its requirements, so the gates on a run have nothing to find."""

    job: Job

    @property
    def fingerprint(self) -> str:
        replay = self.job.replay
        return digest(
            self.job.request, [step.command for step in replay.steps], Asset(replay.start.pack()).sha256
        )

    def findings(self, gate: str) -> Json:
        return {"steps": len(self.job.replay.steps)} if gate == "readable" else {}

    def describe(self) -> Json:
        return {"task": self.job.request[:1_000], "steps": len(self.job.replay.steps)}


def built_in_environments(
    sources: Sources, options: FamilyOptions, targets: Iterable[Target]
) -> list[Environment]:
    """Jobs in the recipe's repositories, or else data jobs and jobs in the built-in projects."""
    levels, targets = asked_of(options)[0], list(targets)
    found = []
    for each in SHELLOPS.environments(sources, FamilyOptions(count=options.count, levels=levels)):
        reasons = {
            target.name: _obstacle(each, target, wants_chores=bool(levels) or "repos" in sources.listed)
            for target in targets
        }
        found.append(replace(each, unsupported={name: reason for name, reason in reasons.items() if reason}))
    too_low = {
        target.name: "a data job is deeper than that" for target in targets if target.level not in DATA_LEVELS
    }
    names = [] if "repos" in sources.listed else [name for name in DATA_JOBS if name not in sources.excluded]
    return [*found, *(Environment(name, "built-in", None, unsupported=too_low) for name in names)]


def job_maker(shard: Shard) -> Callable[[int, random.Random], BuiltInJob]:
    name = shard.environment.name
    if name in DATA_JOBS and shard.environment.content is None:
        return lambda level, rng: BuiltInJob(data_job(name, level, rng))
    propose = SHELLOPS.proposer(replace(shard, environment=replace(shard.environment, unsupported={})))
    return lambda level, rng: BuiltInJob(
        (chore_job if level in CHORE_LEVELS else repair_job)(propose, level, rng)
    )


def _obstacle(environment: Environment, target: Target, *, wants_chores: bool) -> str | None:
    if target.level in CHORE_LEVELS:
        unasked = None if wants_chores else "short jobs are made only if `levels` names them"
        return environment.unsupported.get(f"edit {target.level}") or unasked
    if target.level not in REPAIR_LEVELS or target.kinds[0] not in REPAIR_KINDS:
        return f"a repair gives {', '.join(REPAIR_KINDS)}, from level {REPAIR_LEVELS[0]}"
    return environment.unsupported.get(f"repair {target.level}")
