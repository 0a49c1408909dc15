"""Writes a folder's shell episodes as chat logs beside their starting workspace, as VERA imports them."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from taskmill.corpora.atomic_io import write_whole
from taskmill.corpora.read.corpus import Corpus
from taskmill.engines.shell.workspace_io import write_tree
from taskmill.episodes.episode import MAX_CALLS_PER_TURN
from taskmill.episodes.parse_tool_calls import MalformedCall, parse_call
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.rollout import Rollout
from taskmill.schemas.task import Json
from taskmill.schemas.workspace import Workspace
from taskmill.trainers.rollouts.reader import Rollouts

TRAJECTORIES = "trajectories"


def write_trajectories(rollouts: Rollouts, corpus: Corpus) -> None:
    """Adds those that are missing. Held-out tasks get none, or training tasks could be made from them."""
    families = [name for name, family in installed_families().items() if family.rollouts_are_agent_logs]
    tasks = {
        t.id: t for name in corpus.manifest.families.keys() & families for t in corpus.tasks(name, "train")
    }
    if not tasks:
        return
    for rollout in rollouts:
        folder = rollouts.folder / TRAJECTORIES / rollout.task_id
        file = folder / f"{rollout.task_id}-{rollout.sample}.json"
        if rollout.task_id not in tasks or rollout.status == "error" or file.exists():
            continue
        if not (folder / "workspace").exists():
            packed = corpus.assets(tasks[rollout.task_id])["workspace"].data
            _write_workspace(Workspace.unpack(packed), folder / "workspace")
        log = {"model": rollout.model, "success": rollout.success, "messages": list(_played(rollout))}
        write_whole(file, json.dumps(log | {"tools": rollout.tools}).encode())


def _write_workspace(workspace: Workspace, folder: Path) -> None:
    draft = folder.with_name(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    write_tree(workspace, draft)
    draft.rename(folder)


def _played(rollout: Rollout) -> Iterator[Json]:
    """The messages without the calls that were refused: those did nothing, so a replay must not run them."""
    ran: Iterator[bool] = iter(())
    for message in rollout.messages:
        if calls := message.get("tool_calls"):
            verdicts = [_was_run(call, place, rollout.tools) for place, call in enumerate(calls)]
            ran = iter(verdicts)
            yield message | {"tool_calls": [call for call, run in zip(calls, verdicts, strict=True) if run]}
        elif message["role"] != "tool" or next(ran, True):
            yield message


def _was_run(call: Json, place: int, tools: list[Json]) -> bool:
    try:
        parse_call(call, tools)
    except MalformedCall:
        return False
    return place < MAX_CALLS_PER_TURN
