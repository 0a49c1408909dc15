"""Finds and reads the `trajectories` kind of source: an agent's recorded runs.

A run that cannot be read is still a source. Its content is the `Reject` that says why.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from taskmill.corpora.release.secret_patterns import find_secret
from taskmill.corpora.source_task import read_source_task
from taskmill.episodes.rubrics.simulate_slow_commands import is_slow
from taskmill.generators.sources.agent_logs import initial_workspace
from taskmill.generators.sources.agent_logs.events_to_steps import to_trajectory
from taskmill.generators.sources.agent_logs.formats import parse_log
from taskmill.generators.sources.agent_logs.initial_workspace import WorkspaceReader
from taskmill.generators.sources.agent_logs.log_files import LogFiles
from taskmill.generators.sources.agent_logs.split_runs import is_source, read_runs
from taskmill.generators.sources.agent_logs.workspace_folder import mounted
from taskmill.generators.sources.readers.decode_text import with_encodings
from taskmill.generators.sources.unread_source import PendingSource, named_files
from taskmill.schemas.hashing import digest
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.recipe import TrajectoryEntry
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source import Source
from taskmill.schemas.task import Asset
from taskmill.schemas.trajectory import Trajectory

__all__ = ["find", "is_source"]


def find(entry: TrajectoryEntry, base: Path) -> Iterator[PendingSource]:
    """A source for each run in the entry's logs, named after its file, or else after its folder."""
    given = initial_workspace.given_by(entry, base)
    logs = named_files(entry, base, is_source, "agent's log")
    stems = Counter(name for name, _ in logs)
    for name, path in logs:
        if not entry.name and (stems[name] > 1 or name in ("trajectory", "base_state")):
            parent = path.resolve().parent
            folder = parent.parent.name if parent.name == "agent" else parent.name  # Harbor's is TRIAL/agent
            name = folder if name in ("trajectory", "base_state") else f"{folder}-{name}"
        files = LogFiles(path, entry.encoding)
        runs, workspace = read_runs(files), given or initial_workspace.beside(path)
        for number, run in enumerate(runs, 1):
            own = name if len(runs) == 1 else f"{name}-{number}"
            read = partial(_read, own, replace(files, read=[*files.read]), run, entry, workspace)
            yield PendingSource(own, path, read, part=own if entry.name or number > 1 else "")


def _read(
    name: str,
    files: LogFiles,
    run: Any,
    entry: TrajectoryEntry,
    read_workspace: WorkspaceReader,
    excluded: NamePatterns,
) -> Source:
    content: Trajectory | Reject
    try:
        trajectory, decisions = _trajectory(run, files, entry)
        workspace, about_workspace = read_workspace(trajectory.commit)
        task = None if entry.workspace or entry.repo else read_source_task(files.path.parent)
        content = replace(trajectory, workspace=workspace, source_task=task)
        decisions = decisions if task else (*decisions, *about_workspace)
        packed = Asset(workspace.pack() if workspace else b"")
        sha256 = digest(asdict(trajectory), packed.sha256, task and task.task.id)
    except Reject as reject:
        content, decisions, sha256 = reject.with_traceback(None), (), digest(name, reject.args)
    source = Source(name, "trajectory", files.path.name, sha256, content, entry.licence, decisions)
    return with_encodings(source, files.read)


def _trajectory(run: Any, files: LogFiles, entry: TrajectoryEntry) -> tuple[Trajectory, tuple[str, ...]]:
    """One run's JSON as a trajectory with the entry's settings but no workspace yet, and the decisions made.

    Raises `Reject`.
    """
    if isinstance(run, Reject):
        raise run
    try:
        log, mount, moving = mounted(parse_log(run, files), entry.mount)
        found, decisions = to_trajectory(log, mount)
        texts = [f"{step.thought}\n{step.command}\n{step.output}" for step in found.steps]
        everything = "\n".join([found.task, *found.follow_ups, found.reply or "", *texts]).encode()
    except (AttributeError, LookupError, TypeError, ValueError, SyntaxError, RecursionError) as error:
        cause = f"lacks {error!s:.60}" if isinstance(error, KeyError) else "is not of the usual form"
        raise Reject("malformed log", f"a record {cause}") from None
    if secret := find_secret(everything + (entry.check or "").encode()):
        raise Reject("holds a secret", f"the log shows {secret}; take it out")
    steps = tuple(replace(step, slow=step.slow or is_slow(step.command, entry.slow)) for step in found.steps)
    keys = entry.model_dump(include={"check", "answer", "slow", "scratch", "test", "requirements"})
    return replace(found, **keys, steps=steps, commit=entry.commit or found.commit), (*moving, *decisions)
