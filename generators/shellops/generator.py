"""ShellOps' `Generator`: its environments, its proposer and its gates."""

import random
from collections.abc import Callable, Sequence
from functools import partial

from taskmill.gates import shared, shellops
from taskmill.generators.base import Environment, Generator, Propose, Shard, Target
from taskmill.generators.clause_tally import ClauseTally
from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.levels import LEVELS, LOWEST_PRO_LEVEL, level_of
from taskmill.generators.shellops.project import Project
from taskmill.generators.shellops.prune_workspace import prune_workspace
from taskmill.generators.shellops.rejections import NothingFits
from taskmill.generators.shellops.repos.sample_files import RepositorySampler
from taskmill.generators.shellops.sample_plan import KINDS, is_pro, sample_plan
from taskmill.generators.shellops.synthetic.project_types import PROJECT_TYPES
from taskmill.generators.shellops.whole.generator import with_whole_repositories
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rejection import Reject, Unsupported
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task

MIN_PRO_FILES = 25
PLANS_PER_PROJECT = 6  # making a project costs more than drawing several plans

TARGETS = {
    f"{kind} {level}": Target(f"{kind} {level}", level, (kind,), has_clauses=True)
    for level in LEVELS
    for kind in KINDS
}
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
    too_low = [name for name, target in TARGETS.items() if target.level < LOWEST_PRO_LEVEL]
    reason = f"the pro tier starts at level {LOWEST_PRO_LEVEL}"
    make = partial(Environment, unsupported=dict.fromkeys(too_low, reason) if _tier(options) == "pro" else {})
    if "repos" in sources.listed:
        return [make(repo.name, repo.sha256, repo.content) for repo in sources.of_kind("repo")]
    return [make(name, "built-in", None) for name in PROJECT_TYPES if name not in sources.excluded]


def _tier(options: FamilyOptions) -> str:
    return getattr(options, "tier", "standard")  # another family's options have no tier


def _proposer(shard: Shard) -> Propose:
    """The proposer takes a target's name, or a kind alone for a task of any level."""
    name, repository = shard.environment.name, shard.environment.content
    if repository is None:
        return _Proposer(name, _tier(shard.options), PROJECT_TYPES[name].project, shard.clauses)
    sampler = RepositorySampler(repository)
    if not sampler.usable:
        raise Unsupported(*sampler.shortage or ["no file that a task can be about"])
    propose = _Proposer(name, _tier(shard.options), sampler.project, shard.clauses)
    return partial(_naming_shortage, propose, sampler.shortage) if sampler.shortage else propose


def _naming_shortage(
    propose: "_Proposer", shortage: tuple[str, str], name: str, rng: random.Random, accepted: Sequence[Task]
) -> ShellOpsCandidate:
    """As `propose`, for a repository with few usable files: a dead end says why the others were left out."""
    try:
        return propose(name, rng, accepted)
    except NothingFits:
        raise Reject(*shortage) from None


class _Proposer:
    """Draws candidates from a project, which it replaces after an accepted task or a few plans."""

    def __init__(
        self, environment: str, tier: str, make: Callable[[random.Random, bool], Project], tally: ClauseTally
    ) -> None:
        self._environment, self._tier, self._make, self._tally = environment, tier, make, tally
        self._project: Project | None = None
        self._plans = self._tasks = 0  # plans drawn from the project, and tasks accepted before it was made

    def __call__(self, name: str, rng: random.Random, accepted: Sequence[Task]) -> ShellOpsCandidate:
        pro, target = self._tier == "pro", TARGETS.get(name)
        kind = target.kinds[0] if target else name
        # A pro plan has joins and second edits, which are pieces too, so it needs no more clauses.
        clauses = LEVELS[target.level].clauses if target and not pro else ()
        if self._project is None or self._plans == PLANS_PER_PROJECT or self._tasks < len(accepted):
            self._project, self._plans, self._tasks = self._make(rng, pro), 0, len(accepted)
        self._plans += 1
        tally = self._tally.plus(accepted)
        plan = sample_plan(self._project, kind, rng, pro=pro, clauses=clauses, tally=tally)
        if is_pro(plan) != pro:
            raise Reject("structure of the other tier")
        candidate = ShellOpsCandidate(self._environment, kind, self._tier, plan)
        candidate = prune_workspace(candidate, self._project, rng)
        if refusal := tally.refusal(candidate.plan.labels):
            raise refusal
        level = level_of(candidate.plan)
        if pro and (len(candidate.before.files) < MIN_PRO_FILES or level < LOWEST_PRO_LEVEL):
            raise Reject("too small for the tier")
        if target and level != target.level:
            raise Reject("plan is of another level", f"{level}, not {target.level}")
        if any(task.skeleton == candidate.skeleton for task in accepted):
            raise Reject("skeleton already in the shard")
        return candidate


CHORES = Generator(_environments, tuple(TARGETS.values()), _proposer, GATES, patience=200)
SHELLOPS = with_whole_repositories(CHORES)
