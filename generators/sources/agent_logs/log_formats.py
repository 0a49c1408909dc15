"""Parses each log format (OpenAI, Anthropic, ATIF, SWE-agent, OpenHands) into an `AgentLog`."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from taskmill.generators.sources.agent_logs.log_events import AgentLog, text_of
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

_NAMES = "OpenAI chat or Responses, Anthropic, ATIF, mini-swe-agent, SWE-agent or OpenHands"
_UNKNOWN = "unknown format", f"it is no {_NAMES} log"
_ROLES = ("system", "developer", "user", "assistant", "tool", "function", "exit")
_FENCED = re.compile(r"```(?:mswea_bash_command|bash|sh)\s*\n(.*?)\n```", re.DOTALL)
_SWE_COMMANDS = {"open", "goto", "scroll_up", "scroll_down", "create", "edit", "insert"}
_SWE_COMMANDS |= {"find_file", "search_dir", "search_file", "str_replace_editor"}
_OPENHANDS_BOOKKEEPING = ("system", "recall", "change_agent_state", "condensation")


def is_event(record: Any) -> bool:
    """Whether a record is one message of a run, and not a whole run."""
    return isinstance(record, dict) and (
        ("role" in record and "messages" not in record)
        or ("source" in record and not {"action", "observation", "kind"}.isdisjoint(record))
        or str(record.get("type")).endswith(("_call", "_call_output", "reasoning"))
    )


def parse_log(run: Any) -> AgentLog:
    """One run's JSON as a log. The format is known by the content; an unknown one raises `Reject`."""
    run = {"messages": run} if isinstance(run, list) else run
    if not isinstance(run, dict):
        raise Reject(*_UNKNOWN)
    log = AgentLog(succeeded=_outcome(run))
    events = _events(run)
    if "steps" in run and "agent" in run:
        _atif(run, log)
    elif not events or not any(map(is_event, events)):
        raise Reject(*_UNKNOWN)
    elif "source" in events[0]:
        log.one_shell = True
        for event in events:
            (_openhands_sdk if "kind" in event else _openhands_classic)(event, log)
    elif "trajectory" in run or any("action" in event and "thought" in event for event in events):
        _swe_agent(run, log)
    else:
        _messages(events, log)
        log.mount = (run.get("responses_create_params", {}).get("metadata") or {}).get("workdir")
    return log


def _events(run: Json) -> list[Any]:
    """The run's list of messages or events, under whichever key its format has it."""
    request, response = run.get("responses_create_params", run), run.get("response", run)
    if "input" in request and isinstance(response, dict) and isinstance(response.get("output", []), list):
        asked = request["input"]
        opening = [{"role": "user", "content": asked}] if isinstance(asked, str) else asked
        return [*opening, *response.get("output", [])]
    written = (run.get(key) for key in ("messages", "history", "events", "items"))
    # A dataset's export keeps nested columns as JSON text.
    lists = (json.loads(each) if isinstance(each, str) and each[:1] == "[" else each for each in written)
    return next((found for found in lists if isinstance(found, list)), [])


def _outcome(run: Json) -> bool | None:
    """Whether the run succeeded, if the log says."""
    for key in ("resolved", "success", "reward"):
        if isinstance(run.get(key), int | float):
            return run[key] > 0
    status = run["info"].get("exit_status") if isinstance(run.get("info"), dict) else None
    return False if status and str(status).lower() != "submitted" else None


def _messages(messages: list[Json], log: AgentLog) -> None:
    """OpenAI chat and Responses, Anthropic and mini-swe-agent: one list can even mix them."""
    parts = [part for message in messages for part in (message, *_blocks(message))]
    has_tools = any(p.get("tool_calls") or str(p.get("type")).endswith(("_call", "tool_use")) for p in parts)
    for place, message in enumerate(messages):
        role, content, extra = message.get("role"), message.get("content"), message.get("extra") or {}
        if role is None:
            _response_item(message, log)
        elif role not in _ROLES:
            raise Reject("malformed log", f"message {place + 1} has the role {role!r:.40}")
        elif role == "assistant":
            log.add_message(role, _FENCED.sub("", text_of(content)) if not has_tools else content)
            _calls(message, log)
            # With no tools, a fenced command is a call, unless nothing follows it.
            if not has_tools and place + 1 < len(messages) and (fenced := _FENCED.search(text_of(content))):
                log.add_call("bash", {"command": fenced[1]})
        elif role in ("tool", "function") or (role == "user" and not has_tools and log.pending_call()):
            log.add_result(
                message.get("tool_call_id"), extra.get("raw_output", content), extra.get("returncode")
            )
        elif role == "user":
            results = [block for block in _blocks(message) if block.get("type") == "tool_result"]
            for block in results:
                log.add_result(
                    block.get("tool_use_id"), block.get("content"), failed=bool(block.get("is_error"))
                )
            if not results:
                log.add_message(role, content)


def _blocks(message: Json) -> list[Json]:
    content = message.get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _calls(message: Json, log: AgentLog) -> None:
    for call in message.get("tool_calls") or []:
        log.add_call(call["function"]["name"], call["function"].get("arguments"), call.get("id"))
    for block in _blocks(message):
        if block.get("type") in ("tool_use", "server_tool_use"):
            log.add_call(block["name"], block.get("input"), block.get("id"))
        elif block.get("type") == "bash_code_execution_tool_result":
            result = block["content"]
            log.add_result(block.get("tool_use_id"), _streams(result), result.get("return_code"))


def _response_item(item: Json, log: AgentLog) -> None:
    """Adds a call or a result of OpenAI's Responses API."""
    item_type, id = item.get("type"), item.get("call_id")
    if item_type == "function_call":
        log.add_call(item["name"], item.get("arguments"), id)
    elif item_type == "custom_tool_call":
        log.add_call(item["name"], {"command": item.get("input")}, id)
    elif item_type in ("shell_call", "local_shell_call"):
        action = item["action"]
        log.add_call("bash", {"command": action.get("command") or "\n".join(action["commands"])}, id)
    elif item_type == "shell_call_output":
        outputs = item["output"]
        log.add_result(id, "".join(map(_streams, outputs)), outputs[-1]["outcome"].get("exit_code"))
    elif str(item_type).endswith("_call_output"):
        log.add_result(id, item.get("output"))


def _streams(result: Json) -> str:
    return result.get("stdout", "") + result.get("stderr", "")


def _atif(run: Json, log: AgentLog) -> None:
    if run.get("continued_trajectory_ref") or any(step.get("is_copied_context") for step in run["steps"]):
        raise Reject("part of a run", "the rest is in another file; join the parts into one log")
    log.one_shell = run["agent"].get("name", "").startswith(("terminus", "openhands", "claude"))
    for step in run["steps"]:
        if step["source"] == "system":
            continue
        log.add_message("user" if step["source"] == "user" else "assistant", step.get("message"))
        for call in step.get("tool_calls") or []:
            log.add_call(call["function_name"], call.get("arguments"), call.get("tool_call_id"))
        if not step.get("tool_calls") and step["source"] == "agent":
            _terminus_reply(text_of(step.get("message")), log)
        for result in (step.get("observation") or {}).get("results", []):
            code = (result.get("extra") or {}).get("exit_code")
            log.add_result(result.get("source_call_id"), result.get("content"), code)


def _terminus_reply(message: str, log: AgentLog) -> None:
    """Adds the calls that Terminus left in the text of its reply, if any."""
    with suppress(ValueError, TypeError, KeyError):
        reply = json.loads(message)
        for command in reply["commands"]:
            log.add_call("bash_command", command)
        if reply.get("task_complete"):
            log.add_call("mark_task_complete", {})


def _swe_agent(run: Json, log: AgentLog) -> None:
    log.one_shell = True
    history = [message for message in _events(run) if not message.get("is_demo")]
    task = next((message["content"] for message in history if message["role"] == "user"), "")
    log.add_message("user", task)
    replies: list[Json] = [*history[1:], {}]
    steps = run.get("trajectory") or [
        message | {"observation": following.get("content")}
        for message, following in zip(history, replies, strict=False)
        if message.get("action")
    ]
    for step in steps:
        state, action = step.get("state") or {}, step["action"].strip()
        log.mount = log.mount or (json.loads(state) if isinstance(state, str) else state).get("working_dir")
        log.add_message("assistant", step.get("thought"))
        word = next(iter(action.split()), "")
        tool = f"swe-agent {word}" if word in _SWE_COMMANDS else "submit" if action == "submit" else "bash"
        log.add_call(tool, {"command": action}).seconds = step.get("execution_time") or 0
        log.add_result(None, step.get("observation"))


def _openhands_sdk(event: Json, log: AgentLog) -> None:
    if event["kind"] == "MessageEvent":
        log.add_message("user" if event["source"] == "user" else "assistant", event["llm_message"]["content"])
    elif event["kind"] == "ActionEvent" and event.get("action"):
        log.add_message("assistant", event.get("thought"))
        log.add_call(event["tool_name"], event["action"], event.get("tool_call_id"))
    elif event["kind"] == "ObservationEvent":
        result = event["observation"]
        content, failed = result.get("content"), bool(result.get("is_error"))
        log.add_result(event.get("tool_call_id"), content, result.get("exit_code"), failed=failed)


def _openhands_classic(event: Json, log: AgentLog) -> None:
    action, arguments = event.get("action"), event.get("args") or {}
    if "observation" in event:
        extras = event.get("extras") or {}
        code = (extras.get("metadata") or extras).get("exit_code")
        log.add_result(event.get("cause"), event.get("content"), code, failed=event["observation"] == "error")
    elif action == "message":
        log.add_message("user" if event["source"] == "user" else "assistant", arguments.get("content"))
    elif action == "finish":
        log.add_call("finish", {"message": arguments.get("final_thought") or event.get("message")})
    elif event["source"] == "agent" and action not in _OPENHANDS_BOOKKEEPING:
        log.add_message("assistant", arguments.get("thought"))
        code = arguments.get("translated_ipython_code") or ""
        if editing := re.fullmatch(r"print\(file_editor\(\*\*(.*)\)\)", code, re.DOTALL):
            action, arguments = "file_editor", ast.literal_eval(editing[1])
        tool = {"run": "bash", "edit": "file_editor"}.get(str(action), str(action))
        log.add_call(tool, arguments, event.get("id"))
