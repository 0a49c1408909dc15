"""Successful runs as JSON Lines for fine-tuning, in OpenAI's shapes."""

import copy
import json
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Json, Task
from taskmill.trainers.exports.export_folder import Export, Written
from taskmill.trainers.rollouts.reader import Rollouts


class _Run(NamedTuple):
    task: Task
    success: bool
    parts: Json
    messages: list[Json]


def write(request: Export, folder: Path) -> Written:
    written, seen = Written(), set()
    files: dict[str, TextIO] = {}
    runs = _rollouts(request, request.rollouts) if request.rollouts else _references(request)
    with ExitStack() as opened:
        for task, success, parts, messages in runs:
            if not success:
                written.left_out["the run did not succeed"] += 1
            elif parts.get("read_database") is False:
                written.left_out["the run never read the database"] += 1
            elif (key := _conduct(task, messages)) in seen:
                written.left_out["the run repeats another"] += 1
            else:
                seen.add(key)
                if task.split not in files:
                    files[task.split] = opened.enter_context((folder / f"{task.split}.jsonl").open("w"))
                row = {"messages": _trained(messages, request.parsed_arguments), "tools": task.tools}
                # Escaped, since some readers split lines at U+2028 and the like.
                print(json.dumps(row), file=files[task.split])
                written.splits[task.split] += 1
    return written


def _references(request: Export) -> Iterator[_Run]:
    """Played afresh, so that each reply is the one that an agent would get."""
    for task in request.each_task():
        with request.corpus.episode(task) as episode:
            for call in task.reference:
                episode.call(call["tool"], **call["arguments"])
        score = episode.score()
        if not score.success:
            cause = score.parts.get("reason", "a wrong answer")
            raise TaskmillError(f"{task.id}: its reference failed ({cause}). Run `taskmill verify`.")
        yield _Run(task, True, score.parts, episode.messages)


def _rollouts(request: Export, folder: Path) -> Iterator[_Run]:
    rollouts, tasks = Rollouts(folder), {task.id: task for task in request.tasks}
    found = False
    for rollout in rollouts:
        if rollout.task_id in tasks:
            found = True
            yield _Run(tasks[rollout.task_id], bool(rollout.success), rollout.parts, rollout.messages)
    if not found:
        raise InputError(
            f"{folder}: none of its episodes is of the chosen tasks. "
            f"They were played on {rollouts.settings.corpus}; give that corpus."
        )


def _trained(messages: list[Json], parsed_arguments: bool) -> list[Json]:
    """Up to the submission: nothing is learned from the reply to it."""
    last = max(place for place, message in enumerate(messages) if message["role"] == "assistant")
    kept = copy.deepcopy(messages[: last + 1])
    for message in kept if parsed_arguments else ():
        for call in message.get("tool_calls") or ():
            with suppress(ValueError, KeyError, TypeError):  # a malformed call stays as the model wrote it
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return kept


def _conduct(task: Task, messages: list[Json]) -> str:
    """What the agent wrote, without the ids that a server gave its calls."""
    turns = [
        [message.get("content"), [call.get("function") for call in message.get("tool_calls") or ()]]
        for message in messages
        if message["role"] == "assistant"
    ]
    return digest(task.id, json.dumps(turns))
