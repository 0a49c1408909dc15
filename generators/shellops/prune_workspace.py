"""Trims a project to one task: the skips that make a difference, and the files that are worth having."""

import random
from dataclasses import replace

from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.project import Project, Scene, Skip
from taskmill.generators.shellops.sample_filters import NothingFits
from taskmill.generators.shellops.task_plan import Plan
from taskmill.schemas.workspace import Workspace

ODD_FILE_CHANCE = 0.15


def trimmed(candidate: ShellOpsCandidate, project: Project, rng: random.Random) -> ShellOpsCandidate:
    """A pro workspace keeps every file but idle stale copies; a standard one, little but what is read."""
    plan, scene = candidate.plan, candidate.plan.scene
    read = {path for collection in plan.collections for path in scene.paths(collection, skipped_too=True)}
    skips = [skip for skip in scene.skips if any(map(skip.covers, read))]
    if not candidate.answers:
        raise NothingFits
    idle = [skip for skip in skips if candidate.is_met_by(_in(plan, scene.workspace, set(skips) - {skip}))]
    kept = (
        set(_leaves(scene.workspace))
        if candidate.tier == "pro"
        else read | _company(plan, project, read, rng)
    )
    kept -= {path for path in read if any(skip.covers(path) for skip in idle)}
    workspace = Workspace({path: scene.workspace[path] for path in kept})
    plan = _in(plan, workspace, set(skips) - set(idle))
    if not plan.answers or all(plan.expected.get(path) != entry for path, entry in workspace.files.items()):
        raise NothingFits  # with no file left alone, there is nothing to test collateral damage on
    return replace(candidate, plan=plan)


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
