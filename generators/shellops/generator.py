"""ShellOps as the mill sees it: environments, a proposer and the gates."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from taskmill.gates import shared, shellops
from taskmill.gates.gate import Candidate, Reject
from taskmill.generators.generator import Environment, Generator, Propose, Shard
from taskmill.generators.shellops.candidate import Chore
from taskmill.generators.shellops.choices import NothingFits
from taskmill.generators.shellops.compose import KINDS, compose, is_pro
from taskmill.generators.shellops.formats.format import Unclear
from taskmill.generators.shellops.model import Project, Scene, Skip
from taskmill.generators.shellops.plan import Plan
from taskmill.generators.shellops.projects.cuts import Cutter
from taskmill.generators.shellops.projects.sorts import SORTS
from taskmill.schemas.recipe import FamilyOptions, ShellOpsOptions
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task
from taskmill.schemas.workspace import Workspace

MIN_PRO_FILES, MIN_PRO_PIECES = 25, 5
ODD_FILE_CHANCE = 0.15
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
    repositories = [Environment(repo.name, repo.sha256, repo.content) for repo in sources.of_kind("repo")]
    projects = [Environment(name, "built-in", None) for name in SORTS if name not in sources.barred]
    return repositories or projects


def _proposer(shard: Shard) -> Propose:
    name, repository = shard.environment.name, shard.environment.content
    tier = shard.options.tier if isinstance(shard.options, ShellOpsOptions) else "standard"
    if repository is None:
        return _Proposer(name, tier, SORTS[name].project)
    cutter = Cutter(repository)
    return _Proposer(name, tier, cutter.project) if cutter.usable else lambda kind, rng, accepted: None


class _Proposer:
    def __init__(self, environment: str, tier: str, make: Callable[[random.Random, bool], Project]) -> None:
        self._environment, self._tier, self._make = environment, tier, make
        self._project: Project | None = None
        self._plans = self._tasks = 0

    def __call__(self, kind: str, rng: random.Random, accepted: Sequence[Task]) -> Candidate | Reject:
        pro = self._tier == "pro"
        if self._project is None or self._plans == PLANS_PER_PROJECT or self._tasks < len(accepted):
            self._project, self._plans, self._tasks = self._make(rng, pro), 0, len(accepted)
        self._plans += 1
        try:
            plan = compose(self._project, kind, rng, pro=pro)
            if is_pro(plan) != pro:
                return Reject("structure of the other tier")
            chore = _settled(Chore(self._environment, kind, self._tier, plan), self._project, rng)
        except NothingFits:
            return Reject("no piece fits")
        except Unclear as unclear:
            return Reject(str(unclear))
        if pro and (len(chore.before.files) < MIN_PRO_FILES or chore.plan.pieces < MIN_PRO_PIECES):
            return Reject("too small for the tier")
        if any(task.skeleton == chore.skeleton for task in accepted):
            return Reject("skeleton already in the shard")
        return chore


def _settled(chore: Chore, project: Project, rng: random.Random) -> Chore:
    """Leaves in the request the skips that make a difference, and in a standard workspace little else."""
    plan, scene = chore.plan, chore.plan.scene
    read = {path for collection in plan.collections for path in scene.paths(collection, skipped_too=True)}
    skips = [skip for skip in scene.skips if any(map(skip.covers, read))]
    if not chore.answers:
        raise NothingFits
    idle = [skip for skip in skips if chore.is_met_by(_in(plan, scene.workspace, set(skips) - {skip}))]
    kept = set(_leaves(scene.workspace)) if chore.tier == "pro" else read | _company(plan, project, read, rng)
    kept -= {path for path in read if any(skip.covers(path) for skip in idle)}
    workspace = Workspace({path: scene.workspace[path] for path in kept})
    plan = _in(plan, workspace, set(skips) - set(idle))
    if not plan.answers or all(plan.expected.get(path) != entry for path, entry in workspace.files.items()):
        raise NothingFits  # with no file left alone, there is nothing to test collateral damage on
    return replace(chore, plan=plan)


def _in(plan: Plan, workspace: Workspace, skips: set[Skip]) -> Plan:
    return replace(plan, scene=Scene(workspace, tuple(skip for skip in plan.scene.skips if skip in skips)))


def _leaves(workspace: Workspace) -> list[str]:
    filled = {path.rpartition("/")[0] for path in workspace}
    return [path for path in workspace if path not in filled]


def _company(plan: Plan, project: Project, read: set[str], rng: random.Random) -> set[str]:
    """What a small workspace holds besides the files that are read: backups, links' targets, an odd file."""
    scene = plan.scene
    company = {f"{path}.bak" for path in read}
    company.update(record.get("target", "") for c in plan.collections for record in scene.records(c))
    odd = [
        path for path in _leaves(scene.workspace) if not any(c.format_of(path) for c in project.collections)
    ]
    all_edited = plan.edits and read <= {record["path"] for record in plan.records}
    if odd and (all_edited or rng.random() < ODD_FILE_CHANCE):
        company.add(rng.choice(odd))
    return company & scene.workspace.keys()


SHELLOPS = Generator(48, _environments, KINDS, _proposer, GATES, patience=200)
