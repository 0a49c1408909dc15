"""An agent's log in one form for all formats: its messages and tool calls, in order."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from taskmill.generators.sources.agent_logs.call_results import decode_result, is_refusal, parse_exit_code
from taskmill.generators.sources.agent_logs.request_text import persons_words
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

MAX_EVENTS = 2_000  # messages and calls: ten for each step that a run may have

# Values of `aside`: why an event is no part of the agent's run, though a call may have changed files.
_REWOUND, _BY_PERSON = "in a rewound branch", "run by the person"


@dataclass
class LoggedMessage:
    role: str  # "user" (a person), "assistant", "harness", or "command" (a prompt that a slash command gave)
    text: str
    aside: str = ""


@dataclass
class LoggedCall:
    """A tool call, and its result once the log has given one."""

    tool: str
    arguments: Json | None  # None: they are no JSON object
    id: Any = None
    output: str | None = None
    exit_code: int | None = None
    failed: bool = False
    refused: bool = False  # by the harness or the person, or interrupted: it did nothing
    seconds: float = 0
    folder: str | None = None  # where it ran, if the log says so outside its arguments
    command: str | None = None  # its shell form, if that depends on the calls before it
    has_side_chain: bool = False  # it started a sub-agent, whose calls are among the events
    aside: str = ""

    @property
    def name(self) -> str:
        """The tool as it is looked up, whichever way its harness spells it."""
        return self.tool.lower().removeprefix("functions.")


@dataclass
class AgentLog:
    """One run's events, which a format's parser adds in order."""

    events: list[LoggedMessage | LoggedCall] = field(default_factory=list)
    succeeded: bool | None = None
    folder: str | None = None  # where the agent was started
    commit: str | None = None
    one_shell: bool = False  # its commands shared a shell, so that `cd` lasted
    _turn_start: int = 0

    @property
    def calls(self) -> list[LoggedCall]:
        return [event for event in self.events if isinstance(event, LoggedCall)]

    def add_message(self, role: str, content: Any) -> None:
        """Adds a message and begins a turn. What the harness put into a user's message is added apart."""
        for_harness, kept = [], []
        for part in filter(None, (text_of(part).strip() for part in as_list(content))):
            kept.append(persons_words(part) if role == "user" else part)
            for_harness += [part] if kept[-1] != part else []
        for speaker, parts in (("harness", for_harness), (role, kept)):
            if text := "\n".join(filter(None, parts)):
                self._insert(len(self.events), [LoggedMessage(speaker, text)])
        self._turn_start = len(self.events)

    def add_call(self, tool: str, arguments: Any, id: Any = None) -> LoggedCall:
        """Adds a call whose arguments are an object, or an object's JSON text."""
        arguments = from_json_text(arguments) or {}
        call = LoggedCall(str(tool), arguments if isinstance(arguments, dict) else None, id)
        self._insert(len(self.events), [call])
        return call

    def add_persons_command(self, command: str, id: Any = None) -> None:
        """Adds a command that the person ran from the agent's prompt."""
        self._insert(
            len(self.events), [LoggedCall("bash", {"command": command}, id, output="", aside=_BY_PERSON)]
        )

    def pending_call(self, id: Any = None) -> LoggedCall | None:
        """The call that a result answers: the one with its id, or else this turn's first without a result."""
        waiting = [call for call in self.calls if call.output is None and id is not None and call.id == id]
        turn = (event for event in self.events[self._turn_start :] if isinstance(event, LoggedCall))
        unnamed = (call for call in turn if call.output is None and (id is None or call.id is None))
        return waiting[-1] if waiting else next(unnamed, None)

    def add_result(
        self, id: Any, content: Any, exit_code: Any = None, *, failed: bool = False, refused: bool = False
    ) -> LoggedCall | None:
        """Gives the pending call its result, and returns that call.

        A result that answers no call raises `Reject`, since something ran that the log does not show. One
        that repeats a result, or says that nothing ran, gives None.
        """
        text, shown_code = decode_result([text_of(part) for part in as_list(content)])
        code = shown_code if (given := parse_exit_code(exit_code)) is None else given
        refused = refused or (code != 0 and is_refusal(text))
        if call := self.pending_call(id):
            call.output, call.exit_code, call.failed = text, code, failed or bool(code)
            call.refused |= refused
        elif refused:
            self.add_message("harness", text)
        elif id is None or all(call.id != id for call in self.calls):
            step = len(self.calls) + 1
            raise Reject(
                "unreadable turn", f"step {step} of the log has a result, but no call that can be read"
            )
        return call

    def add_side_chain(self, call: LoggedCall, chain: "AgentLog") -> None:
        """Puts a sub-agent's calls after the call that started it."""
        place = next(place for place, event in enumerate(self.events) if event is call)
        for each in chain.calls:
            each.aside = each.aside or call.aside
        self._insert(place + 1, [*chain.calls])
        call.has_side_chain = True

    def rewind(self, start: int) -> None:
        """Marks the events from this place on as a branch that the person left."""
        for event in self.events[start:]:
            event.aside = _REWOUND

    def refuse_unanswered(self) -> None:
        """For a harness that records every result: a call without one never ran."""
        for call in self.calls:
            call.refused |= call.output is None

    def _insert(self, place: int, events: list[LoggedMessage | LoggedCall]) -> None:
        if len(self.events) + len(events) > MAX_EVENTS:
            raise Reject("too many steps", f"the limit is {MAX_EVENTS:,} messages and calls")
        self.events[place:place] = events


def text_of(content: Any) -> str:
    """A message's text, whether it is given plainly or in parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text")) if "type" in content else json.dumps(content)
    return "" if content is None else str(content)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def from_json_text(value: Any) -> Any:
    """A list or an object that is kept as JSON text, as in a data set's columns. Anything else as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def nested(value: Any, *keys: str) -> Any:
    """The value under these keys, one inside the other, or None."""
    for key in keys:
        value = from_json_text(value)
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first_of(record: Json, *keys: str) -> Any:
    """The value of the first of these keys that has one, or None."""
    return next((record[key] for key in keys if record.get(key) is not None), None)


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with `change` applied to each string in it, keys aside."""
    if isinstance(value, dict):
        return {key: with_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [with_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
