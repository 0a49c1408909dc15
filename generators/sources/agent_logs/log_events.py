"""An agent's log in one form for all formats: its messages and tool calls, in order."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

MAX_EVENTS = 2_000  # messages and calls: ten for each step that a run may have


@dataclass
class LoggedMessage:
    role: str  # "user" or "assistant"
    text: str


@dataclass
class LoggedCall:
    """A tool call, and its result once the log has given one."""

    tool: str
    arguments: Json
    id: Any = None
    output: str | None = None
    exit_code: int | None = None
    failed: bool = False
    seconds: float = 0


@dataclass
class AgentLog:
    """One run's events, which a format's parser adds in order."""

    events: list[LoggedMessage | LoggedCall] = field(default_factory=list)
    succeeded: bool | None = None
    mount: str | None = None
    one_shell: bool = False  # its commands shared a shell, so that `cd` lasted

    def add_message(self, role: str, content: Any) -> None:
        if text := text_of(content).strip():
            self._add(LoggedMessage(role, text))

    def add_call(self, tool: str, arguments: Any, id: Any = None) -> LoggedCall:
        """Adds a call whose arguments are an object, or an object's JSON text."""
        if isinstance(arguments, str):
            try:
                arguments = json.loads(arguments or "{}")
            except ValueError:
                arguments = arguments.strip()
        if not isinstance(arguments, dict | None):
            raise Reject("invalid tool arguments", f"those of a call to {tool!r:.60} are not a JSON object")
        call = LoggedCall(str(tool), arguments or {}, id)
        self._add(call)
        return call

    def _add(self, event: LoggedMessage | LoggedCall) -> None:
        if len(self.events) == MAX_EVENTS:
            raise Reject("too many steps", f"the limit is {MAX_EVENTS:,} messages and calls")
        self.events.append(event)

    def pending_call(self, id: Any = None) -> LoggedCall | None:
        """The call that a result answers: the one with its id, or else the first since anyone spoke."""
        first = None
        spoke = False
        for event in reversed(self.events):
            if isinstance(event, LoggedMessage):
                spoke = True
            elif event.output is None:
                if id is not None and event.id == id:
                    return event
                first = event if not spoke and (id is None or event.id is None) else first
        return first

    def add_result(self, id: Any, content: Any, exit_code: Any = None, *, failed: bool = False) -> None:
        """Gives the pending call its result. A result that answers no call is dropped."""
        if call := self.pending_call(id):
            call.output, call.failed = text_of(content), failed
            call.exit_code = parse_exit_code(exit_code)


def parse_exit_code(written: Any) -> int | None:
    """An exit code, or None. Recorders write -1 for a command that was still running or never ran."""
    digits = re.fullmatch(r"(\d{1,3})(?:\.0)?", str(written))
    return int(digits[1]) if digits else None


def text_of(content: Any) -> str:
    """A message's text, whether it is given plainly or in parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text")) if "type" in content else json.dumps(content)
    return "" if content is None else str(content)
