"""ShellOps' `Generator`: its environments, its proposer and its gates."""

import random
from collections.abc import Callable, Sequence

from taskmill.gates import shared, shellops
from taskmill.generators.base import Environment, Generator, Propose, Shard
from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.project import Project
from taskmill.generators.shellops.prune_workspace import prune_workspace
from taskmill.generators.shellops.repos.sample_files import RepositorySampler
from taskmill.generators.shellops.sample_plan import KINDS, is_pro, sample_plan
from taskmill.generators.shellops.synthetic.project_types import PROJECT_TYPES
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task

MIN_PRO_FILES, MIN_PRO_PIECES = 25, 5
PLANS_PER_PROJECT = 6  # making a project costs more than drawing several plans

GATES = (
    shellops.no_tie,
    shellops.not_trivial,
    shared.load_bearing,
    shellops.leak,
    shellops.oracles_agree,
    shellops.steady,
    shared.reference,
    shared.cheats,
)


def _environments(sources: Sources, options: FamilyOptions) -> list[Environment]:
    """The recipe's repositories, or else the built-in projects.

    Those never stand in for repositories that the recipe lists, even if none of them can be used.
    """
    if "repos" in sources.listed:
        return [Environment(repo.name, repo.sha256, repo.content) for repo in sources.of_kind("repo")]
    return [Environment(name, "built-in", None) for name in PROJECT_TYPES if name not in sources.excluded]


def _proposer(shard: Shard) -> Propose:
    name, repository = shard.environment.name, shard.environment.content
    tier = getattr(shard.options, "tier", "standard")  # another family's shard has no tier
    if repository is None:
        return _Proposer(name, tier, PROJECT_TYPES[name].project)
    sampler = RepositorySampler(repository)
    return _Proposer(name, tier, sampler.project) if sampler.usable else lambda kind, rng, accepted: None


class _Proposer:
    """Draws candidates from a project, which it replaces after an accepted task or a few plans."""

    def __init__(self, environment: str, tier: str, make: Callable[[random.Random, bool], Project]) -> None:
        self._environment, self._tier, self._make = environment, tier, make
        self._project: Project | None = None
        self._plans = self._tasks = 0  # plans drawn from the project, and tasks accepted before it was made

    def __call__(self, kind: str, rng: random.Random, accepted: Sequence[Task]) -> ShellOpsCandidate:
        pro = self._tier == "pro"
        if self._project is None or self._plans == PLANS_PER_PROJECT or self._tasks < len(accepted):
            self._project, self._plans, self._tasks = self._make(rng, pro), 0, len(accepted)
        self._plans += 1
        plan = sample_plan(self._project, kind, rng, pro=pro)
        if is_pro(plan) != pro:
            raise Reject("structure of the other tier")
        candidate = ShellOpsCandidate(self._environment, kind, self._tier, plan)
        candidate = prune_workspace(candidate, self._project, rng)
        files, pieces = len(candidate.before.files), candidate.plan.piece_count
        if pro and (files < MIN_PRO_FILES or pieces < MIN_PRO_PIECES):
            raise Reject("too small for the tier")
        if any(task.skeleton == candidate.skeleton for task in accepted):
            raise Reject("skeleton already in the shard")
        return candidate


SHELLOPS = Generator(_environments, KINDS, _proposer, GATES, patience=200)
