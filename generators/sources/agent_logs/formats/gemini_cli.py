"""Gemini CLI's sessions: one document, or a line for each message and each change, or a saved chat."""

import hashlib
import re
from pathlib import PurePosixPath

from taskmill.generators.sources.agent_logs.formats.log_format import SUB_AGENTS_LOG, LogFormat, RecordedRun
from taskmill.generators.sources.agent_logs.log_events import AgentLog, LoggedCall, as_list, first_of, nested
from taskmill.generators.sources.agent_logs.workspace_folder import log_text
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|\Z)")
_PATH = re.compile(r"(?<![\w.])/[\w.@+ /-]{1,300}")


def _is_record(record: Json) -> bool:
    is_header = "projectHash" in record and "messages" not in record
    is_saved = "parts" in record and record.get("role") in ("user", "model")
    return is_header or is_saved or record.get("type") == "gemini"


def _parse(run: RecordedRun, log: AgentLog) -> None:
    header = run.document or run.records[0]
    if header.get("kind") == "subagent":
        raise Reject(*SUB_AGENTS_LOG)
    _add_session(run.records, run, log, {str(header.get("sessionId"))})
    log.folder = _project_folder(log, header.get("projectHash"))


def _add_session(records: list[Json], run: RecordedRun, log: AgentLog, agents: set[str]) -> None:
    """Adds one agent's messages, and the calls of the sub-agents that it started. `agents` have been read."""
    messages, rewound = _history(records)
    for key, message in messages.items():
        start = len(log.events)
        _add_message(message, log)
        for made in message.get("toolCalls") or []:
            call = _add_call(made, log)
            if re.fullmatch(r"[\w-]+", agent := str(made.get("agentId") or "")) and agent not in agents:
                agents.add(agent)
                for path in sorted(run.files.path.parent.glob(f"*/{agent}.jsonl"))[:1]:
                    _add_session(run.files.part(path), run, chain := AgentLog(), agents)
                    log.add_side_chain(call, chain)
        if key in rewound:
            log.rewind(start)
    log.refuse_unanswered()


def _history(records: list[Json]) -> tuple[dict[object, Json], set[object]]:
    """Every message that the session ever had, in its last form, and the ids of those that were rewound."""
    messages: dict[object, Json] = {}
    rewound: set[object] = set()
    for place, record in enumerate(records):
        if "$rewindTo" in record:
            ids = list(messages)
            rewound.update(ids[ids.index(record["$rewindTo"]) if record["$rewindTo"] in messages else 0 :])
        elif "type" in record or "role" in record:
            messages[record.get("id", place)] = record
        # `$set` gives the history as the model now sees it: summarised, and with old outputs masked.
        has_begun = any(message.get("type") == "gemini" for message in messages.values())
        for message in nested(record, "$set", "messages") or record.get("messages") or []:
            is_summary = has_begun and not message.get("toolCalls")
            messages.setdefault(
                message["id"], {"type": "info", "content": "summary"} if is_summary else message
            )
    return messages, rewound


def _add_message(message: Json, log: AgentLog) -> None:
    content = as_list(first_of(message, "displayContent", "content", "parts") or [])
    parts: list[Json] = [{"text": part} if isinstance(part, str) else part for part in content]
    texts = [part["text"] for part in parts if part.get("text") and not part.get("thought")]
    speaker = first_of(message, "type", "role")
    for response in filter(None, (part.get("functionResponse") for part in parts)):
        if log.pending_call(response.get("id")):
            _add_response(response, log)
    if speaker in ("gemini", "model"):
        log.add_message("assistant", texts)
    elif texts:
        log.add_message(
            "user" if speaker == "user" and not _SLASH_COMMAND.match(texts[0]) else "harness", texts
        )
    if not message.get("toolCalls"):
        for call in filter(None, (part.get("functionCall") for part in parts)):
            log.add_call(call["name"], call.get("args"), call.get("id"))


def _add_call(made: Json, log: AgentLog) -> LoggedCall:
    call = log.add_call(made["name"], made.get("args"), made.get("id"))
    responses = [nested(part, "functionResponse") for part in as_list(made.get("result"))]
    own = [each for each in responses if each and each.get("id") in (None, call.id)]
    if own or made.get("status") == "success":
        _add_response((own[0] if own else {}) | {"id": call.id}, log)
    call.refused |= made.get("status") == "cancelled"
    if call.tool == "replace" and call.arguments:
        before, after = (nested(made, "resultDisplay", key) for key in ("originalContent", "newContent"))
        old, new = call.arguments.get("old_string", ""), call.arguments.get("new_string", "")
        # The tool also matches loosely, and has a model mend what does not match.
        if isinstance(before, str) and isinstance(after, str) and old and before.replace(old, new) != after:
            call.tool, call.arguments = "write_file", call.arguments | {"content": after}
    return call


def _add_response(response: Json, log: AgentLog) -> None:
    """A call that has an `error` and no exit code could not be carried out."""
    output, error = (nested(response, "response", key) for key in ("output", "error"))
    if call := log.add_result(response.get("id"), output if error is None else error):
        call.refused |= error is not None and call.exit_code is None


def _project_folder(log: AgentLog, project_hash: str | None) -> str | None:
    """The session gives only the hash of its folder, so each folder that it names is tried."""
    paths = {path for found in _PATH.findall(log_text(log)) for path in (found.strip(), *found.split())}
    folders = {str(folder) for path in map(PurePosixPath, paths) for folder in (path, *path.parents)}
    return next((f for f in folders if hashlib.sha256(f.encode()).hexdigest() == project_hash), None)


FORMAT = LogFormat(
    "Gemini CLI",
    r'"projectHash"\s*:|"type"\s*:\s*"gemini"|"role"\s*:\s*"(?:user|model)"\s*,\s*"parts"',
    _parse,
    _is_record,
    lambda document: "projectHash" in document,
)
