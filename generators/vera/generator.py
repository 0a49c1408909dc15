"""VERA as the mill sees it: environments, a proposer and the gates."""

import random
from collections import Counter
from collections.abc import Sequence

from taskmill.engines.llm import ChatModel, shared_model
from taskmill.gates import vera
from taskmill.gates.base import Candidate, Reject
from taskmill.generators.base import Environment, Generator, Propose, Shard
from taskmill.generators.shellops import SHELLOPS
from taskmill.generators.vera.candidate import VeraCandidate
from taskmill.generators.vera.run_checks import Study
from taskmill.generators.vera.synthetic_runs import workflow
from taskmill.schemas.recipe import FamilyOptions, VeraOptions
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
    return runs or list(SHELLOPS.environments(sources, options))


def _proposer(shard: Shard) -> Propose:
    environment, studies, cut = shard.environment, list[Study](), Counter[str]()
    model = _writer(shard.options)
    chores = None if environment.single else SHELLOPS.proposer(shard)
    if environment.single:
        studies.append(Study(environment.name, environment.fingerprint, environment.content))

    def propose(kind: str, rng: random.Random, accepted: Sequence[Task]) -> Candidate | Reject | None:
        """The next run's sandbox of this kind. A built-in environment makes runs as they are needed."""
        if cut[kind] == len(studies):
            made = workflow(environment.name, chores, rng) if chores else None
            if not isinstance(made, Study):
                return made
            studies.append(made)
        cut[kind] += 1
        return VeraCandidate(studies[cut[kind] - 1], kind, model)

    return propose


def _writer(options: FamilyOptions) -> ChatModel | None:
    endpoint = options.writer if isinstance(options, VeraOptions) else None
    return shared_model(endpoint.base_url, endpoint.model) if endpoint else None


VERA = Generator(18, _environments, KINDS, _proposer, GATES)
