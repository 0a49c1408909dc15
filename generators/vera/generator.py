"""VERA's generator: environments, a proposer and the gates."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from taskmill.engines.llm import model_at
from taskmill.engines.suites.packages import cache_folder
from taskmill.gates import vera
from taskmill.gates.base import Candidate
from taskmill.generators.base import Environment, Generator, Propose, Shard, Target
from taskmill.generators.vera.built_in.jobs import built_in_environments, job_maker
from taskmill.generators.vera.candidate import JobSource, VeraCandidate
from taskmill.generators.vera.levels import level_of
from taskmill.generators.vera.recorded.study import Study
from taskmill.generators.vera.stored_tasks import doubt
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rubric import KINDS
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task

TARGETS = {
    f"{kind} {level}": Target(f"{kind} {level}", level, (kind,), patience=12, cost=3)
    for level in range(1, 11)
    for kind in KINDS
}
GATES = (
    vera.readable,
    vera.finished,
    vera.isolated,
    vera.reproducible,
    vera.outcome,
    vera.tried,
    vera.staged,
    vera.reference,
    vera.cheats,
)


def _environments(sources: Sources, options: FamilyOptions) -> list[Environment]:
    runs = [
        Environment(
            run.name, run.sha256, run.content, single=True, unsupported=_other_levels(level_of(run.content))
        )
        for run in sources.of_kind("trajectory")
    ]
    if "trajectories" in sources.listed and not runs:  # an unusable run is kept, and rejected by a gate
        raise InputError(
            "Every run in sources.trajectories is excluded, or is also listed as another kind. "
            "Keep one, or remove `vera` from `tasks`."
        )
    return runs or built_in_environments(sources, options, TARGETS.values())


def _other_levels(level: int) -> dict[str, str]:
    reason = f"the run's work has the depth of level {level}"
    return {name: reason for name, target in TARGETS.items() if target.level != level}


def _proposer(shard: Shard) -> Propose:
    environment, cut = shard.environment, Counter[str]()
    sources = defaultdict[int, list[JobSource]](list)  # by level
    make = None if environment.single else job_maker(shard)
    if environment.single:
        model = model_at(shard.options.writer or shard.llm, cache_folder() / "replies")
        sources[level_of(environment.content)].append(
            Study(environment.fingerprint, environment.content, model)
        )

    def propose(name: str, rng: random.Random, accepted: Sequence[Task]) -> Candidate | None:
        """The next job's task for this target. A built-in environment makes jobs as they are needed."""
        kind, level = TARGETS[name].kinds[0], TARGETS[name].level
        if cut[name] == len(sources[level]):
            if make is None:
                return None
            sources[level].append(make(level, rng))
        cut[name] += 1
        return VeraCandidate(environment.name, sources[level][cut[name] - 1], kind, level)

    return propose


VERA = Generator(_environments, tuple(TARGETS.values()), _proposer, GATES, doubt=doubt)
