"""Removes from a candidate the files that it does not need, and the skip rules that change nothing."""

import random
from dataclasses import replace

from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.project import Project, SkipRule, WorkspaceView
from taskmill.generators.shellops.rejections import NothingFits
from taskmill.generators.shellops.task_plan import TaskPlan
from taskmill.schemas.workspace import Workspace

UNRELATED_FILE_CHANCE = 0.15


def prune_workspace(candidate: ShellOpsCandidate, project: Project, rng: random.Random) -> ShellOpsCandidate:
    """The candidate with a smaller workspace. Raises NothingFits if no answer or no untouched file is left.

    A skip rule that does not change the result goes, and so do the files that it covers. A pro workspace
    keeps all other files; a standard one keeps little but those that the task reads.
    """
    plan, view = candidate.plan, candidate.plan.view
    read = {path for collection in plan.collections for path in view.paths(collection, skipped_too=True)}
    skips = {skip for skip in view.skips if any(map(skip.covers, read))}
    if not plan.answers:
        raise NothingFits
    idle = {skip for skip in skips if candidate.is_met_by(_with_view(plan, view.workspace, skips - {skip}))}
    pro = candidate.tier == "pro"
    kept = set(_leaves(view.workspace)) if pro else read | _extra_files(plan, project, read, rng)
    kept -= {path for path in read if any(skip.covers(path) for skip in idle)}
    workspace = Workspace({path: view.workspace[path] for path in kept})
    plan = _with_view(plan, workspace, skips - idle)
    if not plan.answers or all(plan.expected.get(path) != entry for path, entry in workspace.files.items()):
        raise NothingFits  # with no file left alone, there is nothing to test collateral damage on
    return replace(candidate, plan=plan)


def _with_view(plan: TaskPlan, workspace: Workspace, skips: set[SkipRule]) -> TaskPlan:
    in_order = tuple(skip for skip in plan.view.skips if skip in skips)
    return replace(plan, view=WorkspaceView(workspace, in_order))


def _leaves(workspace: Workspace) -> list[str]:
    """The paths with nothing under them: files, links and empty folders."""
    filled = {path.rpartition("/")[0] for path in workspace}
    return [path for path in workspace if path not in filled]


def _extra_files(plan: TaskPlan, project: Project, read: set[str], rng: random.Random) -> set[str]:
    """What a standard workspace keeps besides the files read: backups, links' targets, maybe one more."""
    view = plan.view
    extra = {f"{path}.bak" for path in read}
    extra.update(record.get("target", "") for c in plan.collections for record in view.records(c))
    leaves = _leaves(view.workspace)
    unrelated = [path for path in leaves if not any(c.format_of(path) for c in project.collections)]
    all_edited = plan.edits and read <= {record["path"] for record in plan.records}
    if unrelated and (all_edited or rng.random() < UNRELATED_FILE_CHANCE):
        extra.add(rng.choice(unrelated))
    return extra & view.workspace.keys()
