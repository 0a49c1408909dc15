"""Writes a folder's shell episodes as chat logs beside their task, as VERA imports them."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from taskmill.corpora.atomic_io import write_atomically
from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.source_task import has_source_task, write_source_task
from taskmill.engines.shell.workspace_io import write_tree
from taskmill.episodes.episode import MAX_CALLS_PER_TURN
from taskmill.episodes.parse_tool_calls import MalformedCall, parse_call
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.rollout import Rollout
from taskmill.schemas.task import Json
from taskmill.schemas.workspace import Workspace
from taskmill.trainers.rollouts.reader import Rollouts

TRAJECTORIES = "trajectories"


def write_agent_logs(rollouts: Rollouts, corpus: Corpus) -> None:
    """Writes the logs that the folder's trajectories/ still lacks, for the train split alone.

    Held-out tasks get none, or training tasks could be made from them.
    """
    families = [name for name, family in installed_families().items() if family.rollouts_are_agent_logs]
    present = corpus.manifest.families.keys() & families
    tasks = {task.id: task for name in present for task in corpus.tasks(name, "train")}
    if not tasks:
        return
    for rollout in rollouts:
        folder = rollouts.folder / TRAJECTORIES / rollout.task_id
        file = folder / f"{rollout.task_id}-{rollout.sample}.json"
        if not (task := tasks.get(rollout.task_id)) or rollout.status == "error":
            continue
        if not has_source_task(folder):
            assets = corpus.assets(task)
            if "workspace" in assets and not (folder / "workspace").exists():
                _write_workspace(Workspace.unpack(assets["workspace"].data), folder / "workspace")
            write_source_task(folder, task, assets)
        if file.exists():
            continue
        log = {"model": rollout.model, "success": rollout.success, "messages": list(_replayable(rollout))}
        write_atomically(file, json.dumps(log | {"tools": rollout.tools}).encode())


def _write_workspace(workspace: Workspace, folder: Path) -> None:
    partial = folder.with_name(".draft")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    write_tree(workspace, partial)
    partial.rename(folder)


def _replayable(rollout: Rollout) -> Iterator[Json]:
    """The messages without the calls that were refused: those did nothing, so a replay must not run them."""
    ran: Iterator[bool] = iter(())
    for message in rollout.messages:
        if calls := message.get("tool_calls"):
            verdicts = [_was_run(call, index, rollout.tools) for index, call in enumerate(calls)]
            ran = iter(verdicts)
            yield message | {"tool_calls": [call for call, run in zip(calls, verdicts, strict=True) if run]}
        elif message["role"] != "tool" or next(ran, True):
            yield message


def _was_run(call: Json, index: int, tools: list[Json]) -> bool:
    try:
        parse_call(call, tools)
    except MalformedCall:
        return False
    return index < MAX_CALLS_PER_TURN
