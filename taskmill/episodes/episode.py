"""The one episode loop: turns, voiding, truncation, errors and clean-up."""

import copy
import json
import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, get_args

from taskmill.episodes.parse_tool_calls import MalformedCall, parse_call
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.schemas.errors import InputError
from taskmill.schemas.family_registry import family_of
from taskmill.schemas.score import Reward, Score, Status
from taskmill.schemas.task import Asset, Call, Json, Task

MAX_REPLY_CHARS = 8_000  # unless the spec has its own `max_reply_chars`
MAX_CALLS_PER_TURN = 8
VOIDING_REPEATS = 3
OVER = "The episode is over."
FAILED = f"The environment failed, through no fault of yours. {OVER}"

logger = logging.getLogger(__name__)


class Episode:
    """One attempt at one task. An agent's mistake comes back as text, never as an exception."""

    def __init__(
        self,
        task: Task,
        assets: Mapping[str, Asset],
        *,
        reward: Reward = "binary",
        max_turns: int | None = None,
        trusted: bool = False,
    ) -> None:
        if reward not in get_args(Reward):
            raise InputError(f"reward must be 'binary' or 'shaped', not {reward!r}")
        if max_turns is not None and (not isinstance(max_turns, int) or max_turns < 1):
            raise InputError(f"max_turns must be a whole number of at least 1, not {max_turns!r}")
        family = family_of(task)
        self.max_turns: int = max_turns or task.spec["max_turns"]
        self.turns = 0
        self._task = task
        self._reward = reward
        self._voids: bool = task.spec.get("voids", True)  # in a long task, a slip costs only its turn
        self._hard_gated = family.hard_gated and self._voids
        self._messages = prompt_with(task, budget_sentence(self.max_turns))
        self._calls: list[Call] = []
        self._score: Score | None = None
        self._lock = threading.RLock()
        # A spec can withdraw trust, as for a reference that was imported. It can never grant it.
        self._session = family.session(task, assets, trusted and not task.spec.get("untrusted"))

    @cached_property
    def tools(self) -> list[Json]:
        """The tools' OpenAI schemas, as a copy, since a trainer may edit them."""
        return copy.deepcopy(self._task.tools)

    @property
    def messages(self) -> list[Json]:
        """The prompt and every turn so far, as a new list."""
        return list(self._messages)

    @property
    def done(self) -> bool:
        return self._score is not None

    def step(self, message: Any) -> list[Json]:
        """Plays one turn: an assistant's message in, the messages that answer it out."""
        message, tool_calls = read_turn(message)
        with self._lock:
            if self.done:
                return [tool_message(call, OVER) for call in tool_calls]
            self.turns += 1
            replies = [tool_message(call, self._answer(call, place)) for place, call in enumerate(tool_calls)]
            if not replies:
                advice = self._hard_gate("no call") or "Call one; `submit` ends the task."
                replies = [{"role": "user", "content": f"No tool was called. {advice}"}]
            if not self.done and self.turns >= self.max_turns:
                self._end(_zero("graded", "out of turns"))
                replies[-1]["content"] += f"\nNo turns are left. {OVER}"
            self._messages += [message, *replies]
            return replies

    def call(self, tool: str, /, **arguments: Any) -> str:
        """Plays one turn of one call, and returns the reply."""
        function = {"name": tool, "arguments": json.dumps(arguments, default=repr)}
        tool_call = {"id": f"call_{self.turns + 1}", "type": "function", "function": function}
        return self.step({"role": "assistant", "content": "", "tool_calls": [tool_call]})[0]["content"]

    def score(self) -> Score:
        """The result so far: a 0 for `no answer` until the episode has ended."""
        return self._score or _zero("graded", "no answer")

    def close(self) -> None:
        """Ends the episode, and frees what its session holds."""
        with self._lock:
            if not self.done:
                self._end(self.score())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answer(self, tool_call: Any, place: int) -> str:
        if self.done:
            return OVER
        if place >= MAX_CALLS_PER_TURN:
            return f"Error: a turn may hold at most {MAX_CALLS_PER_TURN} calls; this one was not run."
        try:
            call = parse_call(tool_call, self._task.tools)
        except MalformedCall as mistake:
            return f"Error: {mistake}. {self._hard_gate('malformed call')}".rstrip()
        if "query" in call["arguments"] and call in self._calls and self._hard_gated:
            return f"This query was made before. {self._hard_gate('repeated query')}"
        self._calls.append(call)
        if self._voids and self._calls[-VOIDING_REPEATS:] == [call] * VOIDING_REPEATS:
            self._end(_zero("voided", "repeated call"))
            return f"The same call was made {VOIDING_REPEATS} times running, which voids the task. {OVER}"
        try:
            return self._run(call)
        except Exception as fault:
            # Whatever broke, it must not reach a trainer as a wrong answer.
            logger.debug("episode %s failed", self._task.id, exc_info=True)
            self._end(_zero("error", f"{type(fault).__name__}: {fault}"))
            return FAILED

    def _hard_gate(self, reason: str) -> str:
        """Voids the episode and says so, in a family that forgives no slip. In any other, does nothing."""
        if not self._hard_gated:
            return ""
        self._end(_zero("voided", reason))
        return f"That voids the task. {OVER}"

    def _run(self, call: Call) -> str:
        if call["tool"] != "submit":
            return _truncated(self._session.run(call["tool"], call["arguments"]), max_reply_chars(self._task))
        grade = self._session.grade(call["arguments"]["answer"], self.turns / self.max_turns)
        reward = grade.shaped if self._reward == "shaped" else float(grade.success)
        self._end(Score(grade.success, reward, "graded", grade.parts))
        return "Submitted."

    def _end(self, score: Score) -> None:
        self._score = score
        self._session.close()


def replay(task: Task, assets: Mapping[str, Asset], calls: Iterable[Call], *, trusted: bool) -> Score:
    """Plays a reference or a cheat through the grader that trainers use, for its shaped reward."""
    with Episode(task, assets, reward="shaped", trusted=trusted) as episode:
        for call in calls:
            episode.call(call["tool"], **call["arguments"])
        return episode.score()


def max_reply_chars(task: Task) -> int:
    """The length past which an episode drops the rest of a reply. A tool may cut its own first."""
    return task.spec.get("max_reply_chars", MAX_REPLY_CHARS)


def prompt_with(task: Task, budget: str) -> list[Json]:
    """The prompt, with `budget` in place of the sentence that states its own."""
    stated = budget_sentence(task.spec["max_turns"])
    return [{**part, "content": part["content"].replace(stated, budget)} for part in task.prompt]


def read_turn(message: Any) -> tuple[Json, Sequence[Any]]:
    """An assistant's message as a plain dictionary, and whatever it offers as tool calls."""
    if hasattr(message, "model_dump"):
        message = message.model_dump(exclude_none=True)
    if not isinstance(message, Mapping):
        message = {"role": "assistant", "content": str(message)}
    tool_calls = message.get("tool_calls") or []
    return dict(message), tool_calls if isinstance(tool_calls, list | tuple) else [tool_calls]


def _zero(status: Status, reason: str) -> Score:
    return Score(False, 0.0, status, {"reason": reason})


def tool_message(tool_call: Any, content: str) -> Json:
    """The OpenAI message that answers a tool call."""
    call_id = tool_call.get("id", "") if isinstance(tool_call, Mapping) else ""
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def _truncated(reply: str, limit: int) -> str:
    if len(reply) <= limit:
        return reply
    return f"{reply[:limit]}\n[cut: only the first {limit:,} characters are shown]"
