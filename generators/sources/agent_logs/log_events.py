"""What a format's reader hands on: the log's messages and calls, in order, before any is interpreted."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

MAX_EVENTS = 2_000  # messages and calls: ten for each step that a run may have


@dataclass
class Said:
    role: str  # "user" or "assistant"
    text: str


@dataclass
class Called:
    tool: str
    arguments: Json
    id: Any = None
    output: str | None = None
    exit_code: int | None = None
    failed: bool = False
    seconds: float = 0


@dataclass
class Log:
    events: list[Said | Called] = field(default_factory=list)
    succeeded: bool | None = None
    mount: str | None = None
    one_shell: bool = False

    def say(self, role: str, content: Any) -> None:
        if text := text_of(content).strip():
            self._add(Said(role, text))

    def call(self, tool: str, arguments: Any, id: Any = None) -> Called:
        if isinstance(arguments, str):
            try:
                arguments = json.loads(arguments or "{}")
            except ValueError:
                arguments = arguments.strip()
        if not isinstance(arguments, dict | None):
            raise Reject("invalid tool arguments", f"those of a call to {tool!r:.60} are not a JSON object")
        called = Called(str(tool), arguments or {}, id)
        self._add(called)
        return called

    def _add(self, event: Said | Called) -> None:
        if len(self.events) == MAX_EVENTS:
            raise Reject("too many steps", f"the limit is {MAX_EVENTS:,} messages and calls")
        self.events.append(event)

    def waiting(self, id: Any = None) -> Called | None:
        """The call that a result answers: the one with its id, or else the first since anyone spoke."""
        first = None
        spoke = False
        for event in reversed(self.events):
            if isinstance(event, Said):
                spoke = True
            elif event.output is None:
                if id is not None and event.id == id:
                    return event
                first = event if not spoke and (id is None or event.id is None) else first
        return first

    def answer(self, id: Any, content: Any, exit_code: Any = None, *, failed: bool = False) -> None:
        if called := self.waiting(id):
            called.output, called.failed = text_of(content), failed
            called.exit_code = code_of(exit_code)


def code_of(written: Any) -> int | None:
    """An exit code. Recorders write -1 for a command that was still running, or was never run."""
    digits = re.fullmatch(r"(\d{1,3})(?:\.0)?", str(written))
    return int(digits[1]) if digits else None


def text_of(content: Any) -> str:
    """A message's text, whether it is given plainly or in parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text")) if "type" in content else json.dumps(content)
    return "" if content is None else str(content)
