"""Parses a run in any known format into an `AgentLog`. A new format is a module and an entry in `FORMATS`."""

import re
from typing import Any

from taskmill.generators.sources.agent_logs.formats import (
    atif,
    claude_code,
    codex,
    gemini_cli,
    inspect_ai,
    messages,
    openhands,
    pi,
    swe_agent,
)
from taskmill.generators.sources.agent_logs.formats.log_format import RecordedRun
from taskmill.generators.sources.agent_logs.log_events import AgentLog, from_json_text, nested
from taskmill.generators.sources.agent_logs.log_files import LogFiles
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

# A run goes to the first that knows it. Plain messages come last, since most of the others hold some.
FORMATS = tuple(
    module.FORMAT
    for module in (atif, inspect_ai, gemini_cli, codex, pi, claude_code, openhands, swe_agent, messages)
)
_COMMITS = (
    ("base_commit",),
    ("instance", "base_commit"),
    ("metadata", "base_commit"),
    ("responses_create_params", "metadata", "base_commit"),
    ("responses_create_params", "metadata", "instance_dict", "base_commit"),
)
_FOLDERS = (("responses_create_params", "metadata", "workdir"), ("info", "config", "environment", "cwd"))


def is_record(record: Any) -> bool:
    """Whether this is one line, message or event of a run, and not a whole run."""
    return isinstance(record, dict) and any(each.is_record(record) for each in FORMATS)


def parse_log(run: Any, files: LogFiles) -> AgentLog:
    """One run's JSON as a log. The format is known by the content; an unknown one raises `Reject`."""
    document = run if isinstance(run, dict) else {}
    records = run if isinstance(run, list) else _records(document)
    objects = [record for record in records if isinstance(record, dict)]
    found = next((f for f in FORMATS if f.is_document(document) or any(map(f.is_record, objects))), None)
    if found is None:
        raise Reject("unknown format", f"it is none of: {', '.join(each.name for each in FORMATS)}")
    if len(objects) < len(records):
        raise Reject("malformed log", "one of its records is not a JSON object")
    log = AgentLog(succeeded=_outcome(document), folder=_first(document, _FOLDERS))
    found.parse(RecordedRun(document, objects, files), log)
    commit = str(log.commit or _first(document, _COMMITS))
    log.commit = commit if re.fullmatch(r"[0-9a-f]{7,64}", commit) else None  # a name such as HEAD has moved
    return log


def _records(document: Json) -> list[Any]:
    """The run's list of messages or events, under whichever key its harness or data set has it."""
    request, response = document.get("responses_create_params", document), document.get("response", document)
    if "input" in request and "messages" not in document and isinstance(response, dict):
        asked = request["input"] or nested(request, "metadata", "problem_statement") or []
        output = response.get("output", [])
        opening = [{"role": "user", "content": asked}] if isinstance(asked, str) else asked
        if isinstance(output, list):
            return [*opening, *output]
    keys = ("messages", "history", "trajectory", "events", "items", "loglines")
    lists = (from_json_text(document.get(key)) for key in keys)
    return next((found for found in lists if isinstance(found, list) and found), [])


def _first(document: Json, places: tuple[tuple[str, ...], ...]) -> str | None:
    found = (nested(document, *keys) for keys in places)
    return next((each for each in found if each and isinstance(each, str)), None)


def _outcome(document: Json) -> bool | None:
    """Whether the run succeeded, if the log says."""
    for key in ("resolved", "success", "reward"):
        if isinstance(document.get(key), int | float):
            return document[key] > 0
    status = nested(document, "info", "exit_status")
    return False if status and str(status).lower() != "submitted" else None
