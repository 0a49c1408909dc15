"""Scripted models with known pass rates, and folders of rollouts that no model played."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.rollout import Rollout, Settings
from taskmill.schemas.task import Call, Json, Task, submit
from taskmill.trainers.rollouts.reader import Rollouts
from taskmill.trainers.rollouts.writer import open_writer
from tests.chat_server import Reply, calling

SHELL_TOOLS = [
    tool("bash", "Runs it.", command="A command."),
    tool("submit", "Ends it.", answer="The answer."),
]


class Policy:
    """Follows the reference in the first `passes(task)` episodes of a task, and gives up in the others."""

    def __init__(
        self, tasks: Iterable[Task], passes: Callable[[Task], float] = lambda _: float("inf")
    ) -> None:
        self.started: Counter[str] = Counter()
        self._tasks = {task.prompt[-1]["content"]: task for task in tasks}
        self._passes = passes
        self._lock = threading.Lock()

    def __call__(self, request: Json) -> Reply:
        task, turn = self.task(request), turn_of(request)
        call = task.reference[turn]
        if not turn:
            with self._lock:
                self.started[task.id] += 1
                call = call if self.started[task.id] <= self._passes(task) else submit("I give up")
        return calling(call["tool"], **call["arguments"]) if "tools" in request else as_text(call)

    def task(self, request: Json) -> Task:
        return self._tasks[next(m["content"] for m in request["messages"] if m["role"] == "user")]


def turn_of(request: Json) -> int:
    return sum(message["role"] == "assistant" for message in request["messages"])


def as_text(call: Call) -> str:
    written = json.dumps({"name": call["tool"], "arguments": call["arguments"]})
    return f"Next:\n<tool_call>\n{written}\n</tool_call>"


def episode(task_id: str, sample: int, reward: float | None, calls: Sequence[Json] = (), **fields) -> Rollout:
    """A reward of None makes it an error."""
    labels = {"corpus": "v0", "model": "m", "family": "shellops", "kind": "lookup", "environment": "e"}
    outcome = {
        "status": "error" if reward is None else "graded",
        "success": None if reward is None else reward == 1,
        "reward": reward,
    }
    labels |= {"split": "train", "difficulty": "easy"}
    rest = {"turns": len(calls), "seconds": 0.0, "parts": {}, "text_messages": None}
    talk = {"tools": SHELL_TOOLS, "messages": [call | {"role": "assistant"} for call in calls]}
    return Rollout(task_id, sample, **labels | outcome | rest | talk | fields)


def episodes(task_id: str, outcomes: str, **fields) -> list[Rollout]:
    """One for each letter: 1 passed, 0 failed, e an error, c cut off at the limit."""
    return [
        episode(
            task_id,
            n,
            None if o in "ec" else float(o),
            finish_reason="length" if o == "c" else None,
            **fields,
        )
        for n, o in enumerate(outcomes)
    ]


def stored(folder: Path, rollouts: Iterable[Rollout], **settings) -> Rollouts:
    with open_writer(folder, Settings(**{"corpus": "v0", "model": "m"} | settings)) as writer:
        for rollout in rollouts:
            writer.add(rollout)
    return Rollouts(folder)
