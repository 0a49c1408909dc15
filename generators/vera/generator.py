"""VERA's generator: environments, a proposer and the gates."""

import random
from collections import Counter
from collections.abc import Sequence

from taskmill.engines.llm import model_at
from taskmill.gates import vera
from taskmill.gates.base import Candidate
from taskmill.generators.base import Environment, Generator, Propose, Shard
from taskmill.generators.shellops import SHELLOPS, scripted_run
from taskmill.generators.vera.candidate import VeraCandidate
from taskmill.generators.vera.run_checks import Study
from taskmill.generators.vera.synthetic_runs import record
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rubric import KINDS
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task

GATES = (
    vera.readable,
    vera.finished,
    vera.isolated,
    vera.reproducible,
    vera.outcome,
    vera.staged,
    vera.leak,
    vera.falsifiable,
    vera.restart,
    vera.reference,
    vera.cheats,
)


def _environments(sources: Sources, options: FamilyOptions) -> list[Environment]:
    runs = [
        Environment(run.name, run.sha256, run.content, single=True) for run in sources.of_kind("trajectory")
    ]
    if "trajectories" in sources.listed and not runs:  # an unusable run is kept, and rejected by a gate
        raise InputError(
            "Every run in sources.trajectories is excluded, or is also listed as another kind. "
            "Keep one, or remove `vera` from `tasks`."
        )
    return runs or list(SHELLOPS.environments(sources, options))


def _proposer(shard: Shard) -> Propose:
    environment, studies, cut = shard.environment, list[Study](), Counter[str]()
    model = model_at(shard.options.writer or shard.llm)
    edits = None if environment.single else SHELLOPS.proposer(shard)
    if environment.single:
        studies.append(Study(environment.name, environment.fingerprint, environment.content))

    def propose(kind: str, rng: random.Random, accepted: Sequence[Task]) -> Candidate | None:
        """The next run's sandbox of this kind. A built-in environment makes runs as they are needed."""
        if cut[kind] == len(studies):
            if edits is None:
                return None
            studies.append(record(environment.name, scripted_run(edits, rng)))
        cut[kind] += 1
        return VeraCandidate(studies[cut[kind] - 1], kind, model)

    return propose


VERA = Generator(_environments, KINDS, _proposer, GATES)
