"""Recorded runs as a kind of source. One that cannot be read is still a source, whose content says why."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from taskmill.corpora.release.secret_patterns import find_secret
from taskmill.engines.sandbox.bubblewrap import can_mount
from taskmill.episodes.rubrics.slow_commands import is_slow
from taskmill.generators.sources.agent_logs.events_to_steps import interpret
from taskmill.generators.sources.agent_logs.initial_workspace import (
    Reader,
    Start,
    from_commit,
    from_folder,
    place,
)
from taskmill.generators.sources.agent_logs.log_formats import read_log
from taskmill.generators.sources.agent_logs.split_runs import holds, runs_in
from taskmill.generators.sources.exclusions import Patterns
from taskmill.generators.sources.pending_source import Found, named_files
from taskmill.generators.sources.readers.decode_text import SourceFile, with_encodings
from taskmill.schemas.hashing import digest
from taskmill.schemas.recipe import TrajectoryEntry
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source import Source
from taskmill.schemas.task import Asset
from taskmill.schemas.trajectory import Trajectory

__all__ = ["WORKSPACE_FOLDER", "find", "holds"]

WORKSPACE_FOLDER = "workspace"  # beside a log, it serves when the recipe gives none


def find(entry: TrajectoryEntry, base: Path) -> Iterator[Found]:
    given: Reader | None = None
    if entry.workspace:
        given = cache(partial(from_folder, place(entry.workspace, base)))
    elif entry.repo and entry.commit:
        given = cache(partial(from_commit, place(entry.repo, base), entry.commit))
    logs = named_files(entry, base, holds, "agent's log")
    stems = Counter(name for name, _ in logs)
    for name, path in logs:
        if not entry.name and (stems[name] > 1 or name in ("trajectory", "base_state")):
            folder = path.resolve().parent.name
            name = folder if name in ("trajectory", "base_state") else f"{folder}-{name}"
        runs, files = runs_in(path, entry.encoding)
        reader = given or _beside(path)
        for number, run in enumerate(runs, 1):
            own = name if len(runs) == 1 else f"{name}-{number}"
            read = partial(_read, own, path, files, run, entry, reader)
            yield Found(own, path, read, part=own if entry.name or number > 1 else "")


def _beside(file: Path) -> Reader | None:
    folder = file.parent / WORKSPACE_FOLDER
    return cache(partial(from_folder, folder)) if folder.is_dir() else None


def _read(
    name: str,
    path: Path,
    files: list[SourceFile],
    run: Any,
    entry: TrajectoryEntry,
    reader: Reader | None,
    _: Patterns,
) -> Source:
    content: Trajectory | Reject
    try:
        trajectory = _trajectory(run, entry)
        start = (
            reader() if reader else Start(None, ("No workspace was given, so it starts in an empty one.",))
        )
        content, decisions = replace(trajectory, workspace=start.workspace), start.decisions
        packed = Asset(start.workspace.pack() if start.workspace else b"")
        sha256 = digest(asdict(trajectory), packed.sha256)
    except Reject as reject:
        content, decisions, sha256 = reject.with_traceback(None), (), digest(name, reject.args)
    source = Source(name, "trajectory", path.name, sha256, content, entry.licence, decisions)
    return with_encodings(source, files)


def _trajectory(run: Any, entry: TrajectoryEntry) -> Trajectory:
    if isinstance(run, Reject):
        raise run
    try:
        found = interpret(read_log(run))
        texts = [
            found.task,
            found.reply or "",
            *(f"{s.thought}\n{s.command}\n{s.output}" for s in found.steps),
        ]
        everything = "\n".join(texts).encode()
    except (AttributeError, LookupError, TypeError, ValueError, SyntaxError, RecursionError) as error:
        what = (
            f"a record lacks {error}" if isinstance(error, KeyError) else "a record is not of the usual form"
        )
        raise Reject("malformed log", what) from None
    if secret := find_secret(everything + (entry.check or "").encode()):
        raise Reject("holds a secret", f"the log shows {secret}; take it out")
    mount = re.sub(r"(?<=.)/+$", "", entry.mount or str(found.mount))
    if not can_mount(mount):
        raise Reject("cannot be mounted", f"a workspace cannot lie at {mount:.100}; give another `mount`")
    steps = tuple(replace(step, slow=step.slow or is_slow(step.command, entry.slow)) for step in found.steps)
    return replace(found, steps=steps, mount=mount, check=entry.check, answer=entry.answer, slow=entry.slow)
