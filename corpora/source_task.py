"""Keeps a task beside the logs of its rollouts, so that a build can grade them as the task did."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from taskmill.corpora.atomic_io import link_file, write_atomically
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Asset, Task, task_id
from taskmill.schemas.trajectory import SourceTask

_FOLDER, _TASK, _SHARED = ".task", "task", ".assets"  # hidden, so that no reader takes them for a source


def has_source_task(folder: Path) -> bool:
    return (folder / _FOLDER / _TASK).exists()


def write_source_task(folder: Path, task: Task, assets: Mapping[str, Asset]) -> None:
    """Tasks in neighbouring folders share their assets, by hard links."""
    (folder / _FOLDER).mkdir(parents=True, exist_ok=True)
    for asset in assets.values():
        if not (shared := folder.parent / _SHARED / asset.sha256).exists():
            write_atomically(shared, asset.data)
        if not (own := folder / _FOLDER / asset.sha256).exists():
            link_file(shared, own)
    write_atomically(folder / _FOLDER / _TASK, json.dumps(vars(replace(task, evidence={}))).encode())


def read_source_task(folder: Path) -> SourceTask | None:
    """None if the folder has none. Raises `Reject` if it is damaged."""
    if not has_source_task(folder):
        return None
    try:
        task = Task(**json.loads((folder / _FOLDER / _TASK).read_bytes()))
        assets = {
            ref["name"]: Asset((folder / _FOLDER / Path(ref["sha256"]).name).read_bytes())
            for ref in task.assets
        }
        is_whole = all(assets[ref["name"]].sha256 == ref["sha256"] for ref in task.assets)
        if is_whole and task.id == task_id(task.family, task.prompt, task.tools, task.spec, task.assets):
            return SourceTask(task, assets)
    except (OSError, ValueError, TypeError, LookupError):
        pass
    raise Reject(
        "its task is damaged", f"delete the folder {_FOLDER} beside the log, and run `taskmill rollout` again"
    )
