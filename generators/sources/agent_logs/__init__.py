"""Finds and reads the `trajectories` kind of source: an agent's recorded runs.

A run that cannot be read is still a source. Its content is the `Reject` that says why.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from taskmill.corpora.release.secret_patterns import find_secret
from taskmill.engines.sandbox.layout import can_mount
from taskmill.episodes.rubrics.simulate_slow_commands import is_slow
from taskmill.generators.sources.agent_logs import initial_workspace
from taskmill.generators.sources.agent_logs.events_to_steps import to_trajectory
from taskmill.generators.sources.agent_logs.initial_workspace import InitialWorkspace
from taskmill.generators.sources.agent_logs.log_formats import parse_log
from taskmill.generators.sources.agent_logs.split_runs import is_source, read_runs
from taskmill.generators.sources.exclusions import ExcludePatterns
from taskmill.generators.sources.readers.decode_text import SourceFile, with_encodings
from taskmill.generators.sources.unread_source import PendingSource, named_files
from taskmill.schemas.hashing import digest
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
            folder = path.resolve().parent.name
            name = folder if name in ("trajectory", "base_state") else f"{folder}-{name}"
        runs, files = read_runs(path, entry.encoding)
        workspace = given or initial_workspace.beside(path)
        for number, run in enumerate(runs, 1):
            own = name if len(runs) == 1 else f"{name}-{number}"
            read = partial(_read, own, path, files, run, entry, workspace)
            yield PendingSource(own, path, read, part=own if entry.name or number > 1 else "")


def _read(
    name: str,
    path: Path,
    files: list[SourceFile],
    run: Any,
    entry: TrajectoryEntry,
    read_workspace: Callable[[], InitialWorkspace],
    excluded: ExcludePatterns,
) -> Source:
    content: Trajectory | Reject
    try:
        trajectory, (workspace, decisions) = _trajectory(run, entry), read_workspace()
        content = replace(trajectory, workspace=workspace)
        sha256 = digest(asdict(trajectory), Asset(workspace.pack() if workspace else b"").sha256)
    except Reject as reject:
        content, decisions, sha256 = reject.with_traceback(None), (), digest(name, reject.args)
    source = Source(name, "trajectory", path.name, sha256, content, entry.licence, decisions)
    return with_encodings(source, files)


def _trajectory(run: Any, entry: TrajectoryEntry) -> Trajectory:
    """One run's JSON as a trajectory with the entry's settings, but no workspace yet. Raises `Reject`."""
    if isinstance(run, Reject):
        raise run
    try:
        found = to_trajectory(parse_log(run))
        texts = [f"{step.thought}\n{step.command}\n{step.output}" for step in found.steps]
        everything = "\n".join([found.task, found.reply or "", *texts]).encode()
    except (AttributeError, LookupError, TypeError, ValueError, SyntaxError, RecursionError) as error:
        cause = f"lacks {error}" if isinstance(error, KeyError) else "is not of the usual form"
        raise Reject("malformed log", f"a record {cause}") from None
    if secret := find_secret(everything + (entry.check or "").encode()):
        raise Reject("holds a secret", f"the log shows {secret}; take it out")
    mount = re.sub(r"(?<=.)/+$", "", entry.mount or str(found.mount))
    if not can_mount(mount):
        raise Reject("cannot be mounted", f"a workspace cannot lie at {mount:.100}; give another `mount`")
    steps = tuple(replace(step, slow=step.slow or is_slow(step.command, entry.slow)) for step in found.steps)
    return replace(found, steps=steps, mount=mount, check=entry.check, answer=entry.answer, slow=entry.slow)
