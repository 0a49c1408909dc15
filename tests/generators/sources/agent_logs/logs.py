"""Writes logs in the shapes that harnesses keep, reads them as a recipe would, and replays the result."""

import hashlib
import json
from typing import NamedTuple

from taskmill.engines.shell.session import ShellSession
from taskmill.generators.sources.read_recipe_sources import read_sources
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Reject
from taskmill.schemas.workspace import Workspace

TASK, REPLY, FOLDER = "Count the notes.", "There are 2.", "/Users/ana/notes"
USER, LAST = {"role": "user", "content": TASK}, {"role": "assistant", "content": REPLY}


class Call(NamedTuple):
    tool: str
    arguments: dict | str
    output: str | None = ""
    extra: dict | None = None  # more keys for the record of its result


def bash(command, output="", **extra):
    return Call("Bash", {"command": command}, output, extra)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def sources(folder, content, name="log.json", **entry):
    (folder / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    recipe = Recipe.model_validate({"sources": {"trajectories": [{"path": name, **entry}]}})
    return read_sources(recipe, folder).usable


def read(folder, content, **entry):
    return [source.content for source in sources(folder, content, **entry)]


def run_of(folder, content, **entry):
    (run,) = read(folder, content, **entry)
    assert not isinstance(run, Reject), run.args
    return run


def refusal_of(folder, content, **entry):
    (run,) = read(folder, content, **entry)
    assert isinstance(run, Reject)
    return f"{run.reason}: {run.detail}"


def commands(run):
    return [step.command for step in run.steps]


def replayed(run, files, *, fails=False):
    """The files' texts after the run's steps."""
    with ShellSession(Workspace(files), trusted=True, mount=run.mount) as shell:
        results = [shell.run(step.command) for step in run.steps]
        assert any(result.exit_code for result in results) == fails, results
        return {path: entry.data.decode() for path, entry in shell.snapshot().files.items()}


def chat(*calls, task=TASK, **more):
    messages = [{"role": "user", "content": task}]
    for number, call in enumerate(calls):
        arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        made = {"id": f"c{number}", "function": {"name": call.tool, "arguments": arguments}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [made]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": call.output})
    return {"messages": [*messages, LAST], **more}


def said(text):
    return {
        "type": "assistant",
        "message": {"role": "assistant", "content": [{"type": "text", "text": text}]},
    }


def claude(*turns, prefix="u", parent=None, **common):
    """Claude Code's records, each linked to the last. A turn is a person's text, a call or a record."""
    records = []
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            records.append({"type": "user", "message": {"role": "user", "content": turn}})
        elif isinstance(turn, dict):
            records.append(turn)
        else:
            id, extra = f"{prefix}-call{number}", dict(turn.extra or {})
            use = {"type": "tool_use", "id": id, "name": turn.tool, "input": turn.arguments}
            result = {"type": "tool_result", "tool_use_id": id, "content": turn.output}
            result["is_error"] = extra.pop("is_error", False)
            records.append({"type": "assistant", "message": {"role": "assistant", "content": [use]}})
            if turn.output is not None:
                records.append({"type": "user", "message": {"role": "user", "content": [result]}, **extra})
    links = [parent, *(f"{prefix}{number}" for number in range(len(records)))]
    return [
        {"parentUuid": links[number], "uuid": links[number + 1], "cwd": FOLDER, **common, **record}
        for number, record in enumerate(records)
    ]


def codex(*turns, **meta):
    """Codex's records. A turn is a user's text, a call or an event; the reply is added."""

    def message(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    items = [
        message("developer", "Be careful."),
        message("user", "<environment_context>\n</environment_context>"),
    ]
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            items += [message("user", turn), {"type": "user_message", "message": turn}]
        elif isinstance(turn, dict):
            items.append(turn)
        else:
            is_custom = isinstance(turn.arguments, str)
            kind = "custom_tool_call" if is_custom else "function_call"
            given = {"input": turn.arguments} if is_custom else {"arguments": json.dumps(turn.arguments)}
            items.append({"type": kind, "name": turn.tool, "call_id": f"c{number}", **given})
            items.append({"type": f"{kind}_output", "call_id": f"c{number}", "output": turn.output})
    events = ("user_message", "thread_rolled_back")
    return [{"type": "session_meta", "payload": {"cwd": FOLDER, **meta}}] + [
        {"type": "event_msg" if item["type"] in events else "response_item", "payload": item}
        for item in [*items, message("assistant", REPLY)]
    ]


GEMINI_HEADER = {"sessionId": "s", "projectHash": hashlib.sha256(FOLDER.encode()).hexdigest()}


def gemini(*turns, prefix="m"):
    """Gemini CLI's messages. A turn is a user's text or a call; the reply is added."""
    messages = []
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            messages.append({"type": "user", "content": [{"text": turn}]})
        else:
            id = f"{prefix}-call{number}"
            result = [{"functionResponse": {"id": id, "response": {"output": turn.output}}}]
            call = {
                "id": id,
                "name": turn.tool,
                "args": turn.arguments,
                "result": result,
                "status": "success",
            }
            messages.append({"type": "gemini", "content": "", "toolCalls": [call | (turn.extra or {})]})
    messages.append({"type": "gemini", "content": REPLY})
    return [{"id": f"{prefix}{number}", **message} for number, message in enumerate(messages)]


def pi(*turns, prefix="e", parent=None):
    """Pi's entries, without the header. A turn is a user's text, a call or a message; the reply is added."""
    messages = []
    for number, turn in enumerate(turns):
        if isinstance(turn, Call):
            id = f"{prefix}-call{number}"
            call = {"type": "toolCall", "id": id, "name": turn.tool, "arguments": turn.arguments}
            messages.append({"role": "assistant", "content": [call]})
            messages.append(
                {"role": "toolResult", "toolCallId": id, "content": turn.output, **(turn.extra or {})}
            )
        else:
            messages.append({"role": "user", "content": turn} if isinstance(turn, str) else turn)
    links = [parent, *(f"{prefix}{number}" for number in range(len(messages) + 1))]
    return [
        {"type": "message", "id": links[number + 1], "parentId": links[number], "message": message}
        for number, message in enumerate([*messages, LAST])
    ]


PI_HEADER = {"type": "session", "version": 3, "cwd": FOLDER}


def atif(*turns, agent="any", extra=None, **more):
    """A turn is a user's text, a call or a step."""
    steps = []
    for number, turn in enumerate(turns):
        if isinstance(turn, Call):
            call = {"tool_call_id": f"c{number}", "function_name": turn.tool, "arguments": turn.arguments}
            result = {"source_call_id": f"c{number}", "content": turn.output, **(turn.extra or {})}
            steps.append({"source": "agent", "tool_calls": [call], "observation": {"results": [result]}})
        else:
            steps.append({"source": "user", "message": turn} if isinstance(turn, str) else turn)
    return {"schema_version": "ATIF-v1.6", "agent": {"name": agent, "extra": extra}, "steps": steps, **more}


def inspect_sample(*calls, id=1, **more):
    messages = [USER | {"source": "input"}]
    for number, call in enumerate(calls):
        made = {"id": f"c{number}", "function": call.tool, "arguments": call.arguments}
        messages.append({"role": "assistant", "content": "", "tool_calls": [made]})
        messages.append(
            {"role": "tool", "tool_call_id": f"c{number}", "content": call.output, **(call.extra or {})}
        )
    return {"id": id, "epoch": 1, "input": TASK, "target": "", "messages": [*messages, LAST], **more}


def inspect_log(*samples):
    return {"version": 2, "status": "success", "eval": {"run_id": "r"}, "samples": list(samples)}
