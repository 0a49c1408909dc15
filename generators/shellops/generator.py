"""ShellOps as the mill sees it: environments, a proposer and the gates."""

import random
from collections.abc import Callable, Sequence

from taskmill.gates import shared, shellops
from taskmill.generators.base import Environment, Generator, Propose, Shard
from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.project import Project
from taskmill.generators.shellops.prune_workspace import trimmed
from taskmill.generators.shellops.repos.sample_files import Cutter
from taskmill.generators.shellops.sample_plan import KINDS, compose, is_pro
from taskmill.generators.shellops.synthetic.project_types import SORTS
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task

MIN_PRO_FILES, MIN_PRO_PIECES = 25, 5
PLANS_PER_PROJECT = 6  # making a project costs more than several plans do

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
    """The recipe's repositories. Made-up projects never stand in for them, even if none can be used."""
    if "repos" in sources.listed:
        return [Environment(repo.name, repo.sha256, repo.content) for repo in sources.of_kind("repo")]
    return [Environment(name, "built-in", None) for name in SORTS if name not in sources.excluded]


def _proposer(shard: Shard) -> Propose:
    name, repository = shard.environment.name, shard.environment.content
    tier = getattr(shard.options, "tier", "standard")  # another family's shard has no tier
    if repository is None:
        return _Proposer(name, tier, SORTS[name].project)
    cutter = Cutter(repository)
    return _Proposer(name, tier, cutter.project) if cutter.usable else lambda kind, rng, accepted: None


class _Proposer:
    def __init__(self, environment: str, tier: str, make: Callable[[random.Random, bool], Project]) -> None:
        self._environment, self._tier, self._make = environment, tier, make
        self._project: Project | None = None
        self._plans = self._tasks = 0

    def __call__(self, kind: str, rng: random.Random, accepted: Sequence[Task]) -> ShellOpsCandidate:
        pro = self._tier == "pro"
        if self._project is None or self._plans == PLANS_PER_PROJECT or self._tasks < len(accepted):
            self._project, self._plans, self._tasks = self._make(rng, pro), 0, len(accepted)
        self._plans += 1
        plan = compose(self._project, kind, rng, pro=pro)
        if is_pro(plan) != pro:
            raise Reject("structure of the other tier")
        candidate = trimmed(ShellOpsCandidate(self._environment, kind, self._tier, plan), self._project, rng)
        if pro and (len(candidate.before.files) < MIN_PRO_FILES or candidate.plan.pieces < MIN_PRO_PIECES):
            raise Reject("too small for the tier")
        if any(task.skeleton == candidate.skeleton for task in accepted):
            raise Reject("skeleton already in the shard")
        return candidate


SHELLOPS = Generator(_environments, KINDS, _proposer, GATES, patience=200)
