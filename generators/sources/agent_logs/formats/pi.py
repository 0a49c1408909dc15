"""Pi's session files: a header, and then a tree of entries, one a line."""

from taskmill.generators.sources.agent_logs.formats import branches
from taskmill.generators.sources.agent_logs.formats.log_format import LogFormat, RecordedRun
from taskmill.generators.sources.agent_logs.formats.messages import blocks_of
from taskmill.generators.sources.agent_logs.log_events import AgentLog, first_of, nested
from taskmill.schemas.task import Json


def _is_record(record: Json) -> bool:
    is_header = record.get("type") == "session" and "cwd" in record
    return is_header or (record.get("type") == "message" and nested(record, "message", "role") is not None)


def _parse(run: RecordedRun, log: AgentLog) -> None:
    log.folder = run.records[0].get("cwd")
    entries = [record for record in run.records if record.get("type") != "session"]
    parents = branches.parent_places(*([entry.get(key) for entry in entries] for key in ("id", "parentId")))
    kept = branches.ancestors(parents, len(entries) - 1)
    for place, entry in enumerate(entries):
        start = len(log.events)
        if entry.get("type") == "message":
            _add_message(entry["message"], log)
        else:
            log.add_message("harness", first_of(entry, "summary", "content"))
        if place not in kept:
            log.rewind(start)
    log.refuse_unanswered()


def _add_message(message: Json, log: AgentLog) -> None:
    role, content = message["role"], message.get("content")
    if role == "toolResult":
        log.add_result(message.get("toolCallId"), content, failed=bool(message.get("isError")))
    elif role == "bashExecution":
        log.add_persons_command(message["command"])
    elif role == "assistant":
        if message.get("stopReason") not in ("aborted", "error"):
            log.add_message(role, content)
        for block in blocks_of(message):
            if block.get("type") == "toolCall":
                log.add_call(block["name"], block.get("arguments"), block.get("id"))
    else:
        log.add_message("user" if role == "user" else "harness", content)


FORMAT = LogFormat("Pi", r'"type"\s*:\s*"session"\s*,[^{}]{0,500}"cwd"\s*:', _parse, _is_record)
