"""SWE-agent's .traj files, in which each action is a line for its shell."""

import re
import shlex

from taskmill.generators.sources.agent_logs.editors import file_tools, windowed
from taskmill.generators.sources.agent_logs.formats.log_format import LogFormat, RecordedRun
from taskmill.generators.sources.agent_logs.log_events import AgentLog, LoggedCall, from_json_text, nested
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

_SEARCH = re.compile(r"(?:find_file|search_dir|search_file|filemap) [^\n;&|>]*")
_GIVING_UP = re.compile(r"exit_\w+|skip")


def _is_record(record: Json) -> bool:
    return "action" in record and "thought" in record


def _is_document(document: Json) -> bool:
    steps = from_json_text(document.get("trajectory"))
    return isinstance(steps, list) and any(isinstance(step, dict) and "action" in step for step in steps)


def _parse(run: RecordedRun, log: AgentLog) -> None:
    log.one_shell = True
    log.commit = nested(run.document, "replay_config", "env", "repo", "base_commit")
    history = [message for message in run.records if not message.get("is_demo")]
    log.add_message("user", next((m["content"] for m in history if m.get("role") == "user"), ""))
    steps = from_json_text(run.document.get("trajectory")) or [
        message | {"observation": following.get("content")}
        for message, following in zip(history, [*history[1:], {}], strict=True)
        if message.get("action")
    ]
    window = None
    for number, step in enumerate(steps, 1):
        action, folder = step["action"].strip(), nested(step, "state", "working_dir")
        word = next(iter(action.split()), "")
        log.folder = log.folder or folder
        log.add_message("assistant", step.get("thought"))
        call = log.add_call(word, {})
        call.seconds = step.get("execution_time") or 0
        if step.get("observation") is not None:
            log.add_result(None, step["observation"])
        try:
            if word in windowed.COMMANDS:
                window = _edit_in_window(call, action, window, folder)
            else:
                _name_the_tool(call, action)
        except (ValueError, IndexError):
            detail = f"step {number} of the log, {word}: its arguments are not of the usual form"
            raise Reject("invalid tool arguments", detail) from None
        except Reject as reject:
            raise Reject(reject.reason, f"step {number} of the log, {word}: {reject.detail}") from None


def _edit_in_window(
    call: LoggedCall, action: str, before: windowed.Window | None, folder: str | None
) -> windowed.Window | None:
    """Gives the call its shell form, and returns the window that it left."""
    if call.output is None:
        raise Reject("unreadable turn", "without its output, what the editor did cannot be told")
    after = windowed.window_in(call.output, folder)
    call.failed, call.command = (
        not after,
        windowed.as_command(action, call.output, before, after) if after else "",
    )
    return after or before


def _name_the_tool(call: LoggedCall, action: str) -> None:
    if call.tool == "str_replace_editor":
        call.refused |= (call.output or "").startswith("usage: ")
        call.arguments = {} if call.refused else file_tools.from_command_line(action)
    elif call.tool == "submit":
        call.arguments = {"answer": " ".join(shlex.split(action)[1:]) or None}
    elif _GIVING_UP.fullmatch(action):
        call.refused = True
    elif not _SEARCH.fullmatch(action):
        call.tool, call.arguments = "bash", {"command": action}


FORMAT = LogFormat("SWE-agent", r'"trajectory"\s*:\s*\[\s*\{', _parse, _is_record, _is_document)
