"""Knows a log file, and splits it into runs: it may hold one, or one a line, or one record a line."""

import re
from pathlib import Path
from typing import Any

from taskmill.generators.sources.agent_logs.formats import FORMATS, inspect_ai, is_record
from taskmill.generators.sources.agent_logs.log_files import LogFiles, file_text
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.lenient_json import next_value_start
from taskmill.schemas.rejection import Reject

_SUFFIXES = {".json", ".jsonl", ".ndjson", ".traj", ".eval"}
# Only the head is read, and not parsed, so that a truncated log is still known for one.
_SIGNS = re.compile("|".join(each.sign for each in FORMATS))


def is_source(path: Path, *, named: bool = False) -> bool:
    """Whether a file starts like an agent's log. One that the user `named` may have any suffix."""
    if path.name == "base_state.json":
        return (path.parent / "events").is_dir()
    if path.parent.name == "events" and (path.parent.parent / "base_state.json").exists():
        return False
    if not named and _SUFFIXES.isdisjoint(suffix.lower() for suffix in path.suffixes):
        return False
    if inspect_ai.is_archive(path):
        return True
    try:
        head = file_text(SourceFile(path, peek=True))
    except Reject:
        return False
    return head.startswith(("{", "["), next_value_start(head)) and bool(_SIGNS.search(head))


def read_runs(files: LogFiles) -> list[Any]:
    """Each run's JSON, or a `Reject` in its place. There is always one run."""
    path = files.path
    try:
        if path.name == "base_state.json":  # OpenHands keeps each event in a file of its own
            return [
                [event for each in sorted(path.parent.glob("events/*.json")) for event in files.part(each)]
            ]
        records = inspect_ai.archived_samples(path) if inspect_ai.is_archive(path) else files.records(path)
    except Reject as reject:
        return [reject]
    if any(map(is_record, records)):
        return [next((record for record in records if isinstance(record, Reject)), records)]
    runs = [run for record in records for run in inspect_ai.samples_in(record)]
    return runs or [Reject("empty log", "it holds no run")]
