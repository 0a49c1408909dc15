"""Claude Code's session files: a tree of records, one a line, that hold Anthropic's messages."""

import re
from collections.abc import Iterator

from taskmill.generators.sources.agent_logs.formats import branches
from taskmill.generators.sources.agent_logs.formats.log_format import SUB_AGENTS_LOG, LogFormat, RecordedRun
from taskmill.generators.sources.agent_logs.formats.messages import add_item, blocks_of
from taskmill.generators.sources.agent_logs.log_events import AgentLog, LoggedCall, nested, text_of
from taskmill.generators.sources.agent_logs.request_text import persons_words
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

_PERSONS_COMMAND = re.compile(r"<bash-input>(.*)</bash-input>", re.DOTALL)


def _is_message(record: Json) -> bool:
    return record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)


def _is_record(record: Json) -> bool:
    is_bookkeeping = record.get("type") in ("file-history-snapshot", "queue-operation")
    return _is_message(record) or is_bookkeeping or "parentUuid" in record or "leafUuid" in record


def _parse(run: RecordedRun, log: AgentLog) -> None:
    main = [record for record in run.records if not record.get("isSidechain")]
    if any(map(_is_message, run.records)) and not any(map(_is_message, main)):
        raise Reject(*SUB_AGENTS_LOG)
    log.folder = next((record["cwd"] for record in main if record.get("cwd")), None)
    unclaimed = _inline_side_chains(run.records)
    _add_chain(main, run, log, unclaimed, set())
    if any(block.get("type") == "tool_use" for chain in unclaimed for r in chain for block in _blocks(r)):
        raise Reject(
            "unreadable turn", "a sub-agent made calls, but the log does not show which step started it"
        )


def _blocks(record: Json) -> list[Json]:
    return blocks_of(record["message"]) if _is_message(record) else []


def _text(record: Json) -> str:
    return text_of(nested(record, "message", "content")).strip()


def _add_chain(
    records: list[Json], run: RecordedRun, log: AgentLog, inline: list[list[Json]], agents: set[str]
) -> None:
    """Adds one agent's records, and those of the sub-agents that it started. `agents` have been read."""
    records = list({record.get("uuid") or place: record for place, record in enumerate(records)}.values())
    left, queued, details = _left_branches(records), _queued_prompts(records), dict[int, Json]()
    folder = None  # of the shell, which each record notes as it is written
    for place, record in enumerate(records):
        start, answered = len(log.events), [log.pending_call(b.get("tool_use_id")) for b in _results(record)]
        _add_record(record, log)
        if place in queued:
            log.add_message("user", queued[place])
        for call in filter(None, answered):
            call.folder = folder if folder != log.folder else None
            call.refused |= bool(
                record.get("toolDenialKind") or nested(record, "toolUseResult", "interrupted")
            )
            details[id(call)] = (
                record["toolUseResult"] if isinstance(record.get("toolUseResult"), dict) else {}
            )
        if place in left:
            log.rewind(start)
        folder = record.get("cwd") or folder if _is_message(record) else folder
    log.refuse_unanswered()
    for number, call in enumerate(log.calls, 1):
        result = details.get(id(call), {})
        if result.get("userModified"):
            raise Reject(
                "changes outside the run", f"step {number} of the log, {call.tool}: the person changed it"
            )
        if call.tool == "Skill" and result.get("agentId"):
            call.tool = "forked Skill"
        if call.tool == "Edit":
            _as_it_was_applied(call, result)
        elif (
            call.tool in ("Task", "Agent", "forked Skill")
            and (side := _side_chain(call, result, run, inline, agents)) is not None
        ):
            chain = AgentLog(folder=log.folder)
            _add_chain(side, run, chain, inline, agents)
            log.add_side_chain(call, chain)


def _results(record: Json) -> list[Json]:
    return [block for block in _blocks(record) if block.get("type") == "tool_result"]


def _add_record(record: Json, log: AgentLog) -> None:
    if not _is_message(record):
        if nested(record, "message", "role") in ("user", "assistant"):
            raise Reject(
                "malformed log", f"a message lies in a record of the type {record.get('type')!r:.40}"
            )
        return
    message, text = record["message"] | {"role": record["type"]}, _text(record)
    if _results(record) or (record["type"] == "assistant" and message.get("model") != "<synthetic>"):
        add_item(message, log)
    elif typed := _PERSONS_COMMAND.match(text):
        log.add_persons_command(typed[1])
    elif text.startswith(
        "<command-message>"
    ):  # one that gives the agent a prompt; the others begin otherwise
        log.add_message("command", text)
    else:
        log.add_message("user" if _is_prompt(record) else "harness", message.get("content"))


def _is_prompt(record: Json) -> bool:
    is_generated = record.get("isMeta") or record.get("isCompactSummary")
    return record.get("type") == "user" and not is_generated and bool(persons_words(_text(record)))


def _left_branches(records: list[Json]) -> set[int]:
    """The places of the records that follow from a prompt which the person took back.

    Other forks are no branches: the results of parallel calls each hang on their own call.
    """
    links = [record.get("parentUuid") or record.get("logicalParentUuid") for record in records]
    parents = branches.parent_places([record.get("uuid") for record in records], links)
    for place, record in enumerate(records):
        # A new root that is no typed prompt only clears the agent's context, and takes nothing back.
        if parents[place] < 0 and (not _is_prompt(record) or "planContent" in record):
            parents[place] = place - 1
    last = max((place for place, record in enumerate(records) if _is_message(record)), default=-1)
    kept, left = branches.ancestors(parents, last), set()
    for place, record in enumerate(records):
        if place not in kept and (_is_prompt(record) or parents[place] in left):
            left.add(place)
    return left


def _queued_prompts(records: list[Json]) -> dict[int, object]:
    """What the person typed while the agent worked, by the place at which the agent was given it."""
    attached = {
        place: record["attachment"].get("prompt")
        for place, record in enumerate(records)
        if nested(record, "attachment", "type") == "queued_command"
        and record["attachment"].get("commandMode") in (None, "prompt")
    }
    return attached or dict(_removed_from_queue(records))


def _removed_from_queue(records: list[Json]) -> Iterator[tuple[int, object]]:
    """Older versions have no other trace of such a prompt. One that is dequeued becomes a message."""
    queue = []
    for place, record in enumerate(records):
        operation = record.get("operation") if record.get("type") == "queue-operation" else None
        if operation == "enqueue":
            queue.append(record.get("content"))
        elif operation == "remove" and queue:
            yield place, queue.pop(0)
        elif operation:
            queue = queue[1:] if operation == "dequeue" else []


def _as_it_was_applied(call: LoggedCall, result: Json) -> None:
    """Edit forgives curly quotes, and takes the line end along with a text that it deletes."""
    if call.arguments and isinstance(old := result.get("oldString"), str):
        takes_line_end = old and not old.endswith("\n") and f"{old}\n" in (result.get("originalFile") or "")
        is_deletion = call.arguments.get("new_string") == ""
        call.arguments = call.arguments | {
            "old_string": f"{old}\n" if is_deletion and takes_line_end else old
        }


def _inline_side_chains(records: list[Json]) -> list[list[Json]]:
    """The sub-agents' records that older versions keep in the session's own file, a list for each."""
    chains: dict[object, list[Json]] = {}
    found: list[list[Json]] = []
    for record in records:
        if record.get("isSidechain"):
            if (chain := chains.get(record.get("parentUuid") or "")) is None:
                found.append(chain := [])
            chain.append(record)
            chains[record.get("uuid")] = chain
    return found


def _side_chain(
    call: LoggedCall, result: Json, run: RecordedRun, inline: list[list[Json]], agents: set[str]
) -> list[Json] | None:
    """The records of the sub-agent that a call started, from wherever this version keeps them."""
    prompt = str(nested(call.arguments, "prompt")).strip()
    for place, chain in enumerate(inline):
        if prompt == next(map(_text, filter(_is_message, chain)), None):
            return inline.pop(place)
    progress = [record["data"] for record in run.records if _is_progress_of(call, record)]
    agent = str(result.get("agentId") or next((each.get("agentId") for each in progress), ""))
    if re.fullmatch(r"[\w-]+", agent):
        if agent in agents:  # it was resumed, and its one file holds both parts
            return None
        agents.add(agent)
        path, name = run.files.path, f"agent-{agent}.jsonl"
        for folder in (path.parent / path.name.partition(".")[0] / "subagents", path.parent):
            if (folder / name).is_file():
                return run.files.part(folder / name)
    reported = [each["message"] for each in progress]
    count = sum(block.get("type") == "tool_use" for record in reported for block in _blocks(record))
    is_whole = count == result.get("totalToolUseCount") or (call.refused and count)
    return reported if is_whole else None


def _is_progress_of(call: LoggedCall, record: Json) -> bool:
    return record.get("parentToolUseID") == call.id and nested(record, "data", "type") == "agent_progress"


FORMAT = LogFormat(
    "Claude Code",
    r'"(?:parentUuid|leafUuid|loglines)"\s*:|"type"\s*:\s*"(?:file-history-snapshot|queue-operation)"'
    r'|"type"\s*:\s*"user"\s*,[^{}]{0,500}"message"\s*:\s*\{',
    _parse,
    _is_record,
)
