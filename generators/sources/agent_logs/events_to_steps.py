"""Turns a log's messages and calls into a task, shell steps and a reply, or says what the log lacks."""

import json
import re
import shlex
from contextlib import suppress
from dataclasses import replace

from taskmill.engines.processes.limits import LIMITS
from taskmill.generators.sources.agent_logs.edit_tools_to_shell import as_command
from taskmill.generators.sources.agent_logs.log_events import (
    AgentLog,
    LoggedCall,
    LoggedMessage,
    parse_exit_code,
)
from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import DEFAULT_MOUNT, Step, Trajectory

MAX_STEPS = 200
MAX_COMMAND = 100_000  # characters; every command is parsed, and replayed many times

_SHELL = re.compile(r"bash|shell|terminal|^sh$|^exec(ute)?(_command)?$|^run(_command|_cmd)?$")
_COMMAND_KEYS = ("command", "cmd", "keystrokes", "script")
_FINISHES = {"submit", "finish", "mark_task_complete", "final_answer", "attempt_completion", "submit_answer"}
_WITHOUT_EFFECT = {
    *("think", "todowrite", "todo", "update_plan", "task_tracker", "task_tracking"),  # planning
    *("glob", "grep", "search_files", "swe-agent find_file", "swe-agent search_dir", "swe-agent search_file"),
}
_LAST_COMMAND = re.compile(r"\s*echo ['\"]?(COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT")
_EXIT_CODE_LINE = re.compile(
    r"^\[?\(?(?:exit[ _](?:code|status)"
    r"|(?:the )?(?:command|process) (?:finished|completed|exited) with (?:exit )?code)"
    r"\]?[:= ]*(\d+)\.?\)?\]?\s*(?:\Z|(?<=\n))",
    re.IGNORECASE | re.MULTILINE,
)
_TAGGED = re.compile(r"\s*<returncode>(-?\d+)</returncode>\s*<output>\n?(.*)</output>", re.DOTALL)
_NO_OUTPUT = re.compile(
    r"[(\[]no output[)\]]|\(\w+ completed with no output\)|Your command ran successfully and did not .*"
)
# A harness's own instructions, around the task. They describe tools that a replay does not have.
_WRAPPERS = (
    r"Task Description:\n(.*?)\n+Current terminal state:",
    r"<pr_description>\n(?:Consider the following PR description:\n)?(.*?)</pr_description>",
    r"Please solve this issue: (.*?)\n+You can execute bash commands",
    r"ISSUE:\n(.*?)\n+INSTRUCTIONS:",
    r"\A(.*?)\n+A first look at /",
    r"\A## The job\n(.*?)\n+## Your part",
)
_SHOWN_FOLDERS = (r"\w@[\w.-]+:(/[\w./-]+)[#$]", r"\(Current directory: (/[\w./-]+)\)")
_USUAL_MOUNTS = re.compile(r"(?<![\w./-])/(?:workspace|testbed|app|repo)(?![\w.-])")


def to_trajectory(log: AgentLog) -> Trajectory:
    """The log's task, its calls as shell steps, and its final reply. Raises `Reject` if it is unusable."""
    requests = [event for event in log.events if isinstance(event, LoggedMessage) and event.role == "user"]
    calls = [event for event in log.events if isinstance(event, LoggedCall)]
    if not requests:
        raise Reject("no task", "the log has no message from a user")
    start = log.events.index(calls[0]) if calls else len(log.events)
    messages = (event for event in log.events[:start] if isinstance(event, LoggedMessage))
    opening = [message.text for message in messages if message.role == "user"]
    steps, reply = _steps(log.events)
    if not steps:
        raise Reject("no commands", "the agent ran nothing")
    if len(steps) > MAX_STEPS:
        raise Reject("too many steps", f"{len(steps):,}, where the limit is {MAX_STEPS}")
    for number, step in enumerate(steps, 1):
        if len(step.command) > MAX_COMMAND:
            raise Reject("command too long", f"step {number} has over {MAX_COMMAND:,} characters")
        if "\0" in step.command:
            raise Reject("invalid tool arguments", f"step {number} holds a NUL, which no shell takes")
    task = "\n\n".join(opening or [requests[0].text])
    seen = "\n".join([task, *(f"{step.command}\n{step.output}" for step in steps)])
    one_shell = log.one_shell or any("keystrokes" in call.arguments for call in calls)
    mount = log.mount or _mount(seen)
    return Trajectory(_unwrapped(task), tuple(steps), reply, log.succeeded, mount, one_shell)


def _steps(events: list[LoggedMessage | LoggedCall]) -> tuple[list[Step], str | None]:
    """The shell steps, each with the agent's words before it, and the agent's final reply."""
    steps: list[Step] = []
    words: str | None = None  # the agent's, since its last call
    reply: str | None = None
    for event in events:
        if isinstance(event, LoggedMessage) and event.role == "assistant":
            words = re.sub(r"(?s)<think>.*?</think>", "", event.text).strip()
        elif isinstance(event, LoggedMessage):
            continue
        elif event.tool.lower() in _FINISHES or _LAST_COMMAND.match(str(event.arguments.get("command"))):
            given = (event.arguments.get(key) for key in ("answer", "message", "result", "summary"))
            reply = next((str(text) for text in given if text is not None), words or "")
            words = None
        else:
            if step := _step(event):
                steps.append(replace(step, thought=words or ""))
            words = reply = None
    return steps, words if reply is None else reply


def _step(call: LoggedCall) -> Step | None:
    """A call as a shell step, or None if it changed nothing."""
    tool, arguments = call.tool.lower(), call.arguments
    if tool in _WITHOUT_EFFECT or arguments.get("restart"):
        return None
    if not _SHELL.search(tool):
        if (edit := as_command(tool, arguments)) is None:
            raise Reject("tool has no shell form", f"{call.tool:.60} cannot be replayed in bash")
        # A refused edit changed nothing, whatever the shell would have made of it.
        refused = call.failed or re.match(r"\s*(error\b|no replacement)", call.output or "", re.IGNORECASE)
        return None if refused else Step(edit, output=call.output, verbatim=False)
    command = next((arguments[key] for key in _COMMAND_KEYS if key in arguments), None)
    if isinstance(command, list):
        is_shell_call = len(command) == 3 and command[1] in ("-c", "-lc")
        command = command[2] if is_shell_call else shlex.join(command)
    if not isinstance(command, str):
        raise Reject("invalid tool arguments", f"a call to {call.tool:.60} has no command")
    if str(arguments.get("is_input")).lower() == "true" or re.fullmatch(r"C-[a-z]\s*", command):
        raise Reject("interactive program", "the agent typed into a running program")
    if not command.strip():
        return None
    if folder := arguments.get("workdir") or arguments.get("cwd"):
        command = f"cd {shlex.quote(folder)} || exit\n{command}"
    output, code = _result(call.output) if call.output is not None else (None, None)
    code = call.exit_code if call.exit_code is not None else code
    failed, slow = call.failed or bool(code), call.seconds > LIMITS.seconds
    return Step(command.strip(), "", output, code, failed, "keystrokes" not in arguments, slow)


def _result(text: str) -> tuple[str, int | None]:
    """What the command printed, and its exit code, out of whatever the recorder wrapped them in."""
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        wrapped = json.loads(text)
        fields = wrapped | (wrapped.get("metadata") or {})
        codes = [fields[key] for key in ("exit_code", "returncode", "return_code") if key in fields]
        if codes and not {"output", "stdout"}.isdisjoint(fields):
            printed = "".join(fields.get(key) or "" for key in ("output", "stdout", "stderr"))
            return printed, parse_exit_code(codes[0])
    if tagged := _TAGGED.match(text):
        return tagged[2], parse_exit_code(tagged[1])
    if leading := re.match(r"Exit code:? (\d+)\n", text):
        return text[leading.end() :], int(leading[1])
    trailer = next((found for found in _EXIT_CODE_LINE.finditer(text) if found.end() == len(text)), None)
    printed = text[: trailer.start()] if trailer else text
    return "" if _NO_OUTPUT.fullmatch(printed.strip()) else printed, int(trailer[1]) if trailer else None


def _unwrapped(task: str) -> str:
    """The task without the harness's instructions around it."""
    found = (re.search(wrapper, task, re.DOTALL) for wrapper in _WRAPPERS)
    inner = next(filter(None, found), None)
    return inner[1].strip() if inner else task


def _mount(seen: str) -> str:
    """Where the run had its workspace, going by the prompts and paths in its text."""
    if folder := next(filter(None, (re.search(pattern, seen) for pattern in _SHOWN_FOLDERS)), None):
        return folder[1].rstrip("/")
    named = _USUAL_MOUNTS.findall(seen)
    return DEFAULT_MOUNT if DEFAULT_MOUNT in named or not named else named[0]
