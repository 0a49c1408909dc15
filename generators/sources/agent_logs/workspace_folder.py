"""Finds the folder in which a run had its workspace, and moves the run if the sandbox cannot mount there."""

import json
import re
from collections import Counter
from dataclasses import replace

from taskmill.engines.sandbox.layout import can_mount
from taskmill.generators.sources.agent_logs.log_events import AgentLog, LoggedMessage, with_strings
from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import DEFAULT_MOUNT

_ABSOLUTE = re.compile(r"(?:[A-Za-z]:[\\/]|/)[^\\/\n][^\n]{0,1000}")
_IN_PROMPTS = (
    r"<cwd>([^<\n]+)</cwd>",
    r"<uploaded_files>\s*(/[^<\n]+?)\s*</uploaded_files>",
    r"\(Current directory: (/[^)\n]+)\)",
    r"(?m)^A first look at (/[\w./-]*\w)",
)
_SHELL_PROMPT = r"\w@[\w.-]+:(/[\w./-]+)[#$]"
_USUAL_MOUNTS = re.compile(r"(?<![\w./-])/(?:workspace|testbed|app|repo)(?![\w.-])")


def mounted(log: AgentLog, given: str | None) -> tuple[AgentLog, str, tuple[str, ...]]:
    """The log, the folder to mount its workspace at, and a decision if its paths had to be changed for that.

    `given` is the recipe's `mount`, which goes before what the log shows.
    """
    folder = (given or _shown(log)).rstrip("/\\")
    if can_mount(folder):
        return log, folder, ()
    if not _ABSOLUTE.fullmatch(folder):
        raise Reject("cannot be mounted", f"a workspace cannot lie at {given:.100}; give another `mount`")
    decision = (
        f"The sandbox cannot mount a workspace where the run had it, so its paths begin with {DEFAULT_MOUNT}."
    )
    return _moved(log, folder), DEFAULT_MOUNT, (decision,)


def log_text(log: AgentLog) -> str:
    """All that was said, called and printed."""
    return "\n".join(
        event.text
        if isinstance(event, LoggedMessage)
        else json.dumps(event.arguments, ensure_ascii=False).replace("\\n", "\n") + f"\n{event.output}"
        for event in log.events
    )


def _shown(log: AgentLog) -> str:
    """The folder that the log has a field for, or else the one that its prompts and paths show."""
    messages = (event for event in log.events if isinstance(event, LoggedMessage))
    prompts, text = "\n".join(each.text for each in messages if each.role != "assistant"), log_text(log)
    found = [*(re.search(pattern, prompts) for pattern in _IN_PROMPTS), re.search(_SHELL_PROMPT, text)]
    # A harness's instructions may show an example, with paths of its own.
    in_calls = _USUAL_MOUNTS.findall(log_text(replace(log, events=[*log.calls])))
    usual = [folder for folder, _ in Counter(in_calls or _USUAL_MOUNTS.findall(text)).most_common()]
    folders = [str(log.folder), *(each[1] for each in found if each), *usual, DEFAULT_MOUNT]
    return next(filter(_ABSOLUTE.fullmatch, folders))


def _moved(log: AgentLog, folder: str) -> AgentLog:
    """The log with the default mount in place of `folder`, which may be a Windows one."""
    spelling = r"[\\/]".join(map(re.escape, re.split(r"[\\/]", folder)))
    below = "" if folder.startswith("/") else r"(?:\\[\w.-]+)*"
    path = re.compile(rf"(?<![\w.-]){spelling}(?![\w-]|\.\w)({below})")

    def move(text: str) -> str:
        return path.sub(lambda found: DEFAULT_MOUNT + found[1].replace("\\", "/"), text)

    events = [replace(event, **with_strings(vars(event), move)) for event in log.events]
    return replace(log, events=events, folder=with_strings(log.folder, move))
