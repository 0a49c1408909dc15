"""Codex CLI's rollout files: Responses items among other records, one a line, with or without an envelope."""

import re

from taskmill.generators.sources.agent_logs.formats.log_format import SUB_AGENTS_LOG, LogFormat, RecordedRun
from taskmill.generators.sources.agent_logs.formats.messages import add_item
from taskmill.generators.sources.agent_logs.log_events import (
    AgentLog,
    LoggedCall,
    LoggedMessage,
    nested,
    text_of,
)
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

_ENVELOPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_PERSONS_COMMAND = re.compile(r"<user_shell_command>\s*<command>(.*?)</command>", re.DOTALL)


def _is_record(record: Json) -> bool:
    return (record.get("type") in _ENVELOPES and "payload" in record) or record.get("record_type") == "state"


def _parse(run: RecordedRun, log: AgentLog) -> None:
    metas = (record["payload"] for record in run.records if record.get("type") == "session_meta")
    meta = next(metas, run.records[0])  # the first versions had a bare header
    if nested(meta, "source", "subagent"):
        raise Reject(*SUB_AGENTS_LOG)
    log.folder, log.commit = meta.get("cwd"), nested(meta, "git", "commit_hash")
    folder = log.folder
    for record in run.records:
        kind, payload, start = record.get("type"), record.get("payload"), len(log.events)
        if payload is None or kind == "response_item":
            _add_item(payload or record, log)
        elif kind == "turn_context":
            folder = payload.get("cwd") or folder
        elif kind == "compacted":
            log.add_message("harness", payload.get("message") or kind)
        elif kind == "event_msg" and payload.get("type") == "thread_rolled_back":
            _roll_back(int(payload["num_turns"]), log)
        for event in log.events[start:]:
            if isinstance(event, LoggedCall) and folder != log.folder:
                event.folder = folder
    log.refuse_unanswered()


def _add_item(item: Json, log: AgentLog) -> None:
    if item.get("role") == "user" and (typed := _PERSONS_COMMAND.match(text_of(item.get("content")))):
        log.add_persons_command(typed[1])
    else:
        add_item(item, log)


def _roll_back(turns: int, log: AgentLog) -> None:
    starts = [
        place
        for place, event in enumerate(log.events)
        if isinstance(event, LoggedMessage) and event.role == "user" and not event.aside
    ]
    if turns > 0 and starts:
        log.rewind(starts[-turns:][0])


FORMAT = LogFormat(
    "Codex CLI",
    r'"type"\s*:\s*"(?:session_meta|turn_context|response_item)"|"record_type"\s*:\s*"state"',
    _parse,
    _is_record,
)
