"""The chat export: successful episodes as JSON Lines in OpenAI's shapes, for supervised fine-tuning."""

import copy
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Json, Task
from taskmill.trainers.exports.export_folder import ExportCounts, ExportRequest
from taskmill.trainers.rollouts.reader import Rollouts

_Played = tuple[Task, bool, Json, list[Json]]  # its task, its success, its score's parts and its messages


def write_chat(request: ExportRequest, folder: Path) -> ExportCounts:
    """Writes SPLIT.jsonl files, from the request's rollouts or else from the tasks' references."""
    counts, seen = ExportCounts(), set()
    episodes = _rollouts(request, request.rollouts) if request.rollouts else _references(request)
    for task, success, parts, messages in episodes:
        if not success:
            counts.left_out["the run did not succeed"] += 1
        elif parts.get("read_database") is False:
            counts.left_out["the run never read the database"] += 1
        elif (key := _duplicate_key(task, messages)) in seen:
            counts.left_out["the run repeats another"] += 1
        else:
            seen.add(key)
            row = {"messages": _training_messages(messages, request.parsed_arguments), "tools": task.tools}
            row |= {name: getattr(task, name) for name in ("id", "family", "kind", "level")}
            with (folder / f"{task.split}.jsonl").open("a") as file:
                print(json.dumps(row), file=file)  # escaped, since some readers split lines at U+2028
            counts.splits[task.split] += 1
    return counts


def _references(request: ExportRequest) -> Iterator[_Played]:
    """Plays each task's reference, so that each reply is the one that an agent would get."""
    for task in request.each_task():
        with request.corpus.episode(task) as episode:
            for call in task.reference:
                episode.call(call["tool"], **call["arguments"])
        score = episode.score()
        if not score.success:
            cause = score.parts.get("reason", "a wrong answer")
            raise TaskmillError(f"{task.id}: its reference failed ({cause}). Run `taskmill verify`.")
        yield task, True, score.parts, episode.messages


def _rollouts(request: ExportRequest, folder: Path) -> Iterator[_Played]:
    rollouts, tasks = Rollouts(folder), {task.id: task for task in request.tasks}
    found = False
    for rollout in rollouts:
        if rollout.task_id in tasks:
            found = True
            yield tasks[rollout.task_id], bool(rollout.success), rollout.parts, rollout.messages
    if not found:
        raise InputError(
            f"{folder}: none of its episodes is of the chosen tasks. "
            f"They were played on {rollouts.settings.corpus}; give that corpus."
        )


def _training_messages(messages: list[Json], parsed_arguments: bool) -> list[Json]:
    """The messages up to the submission: nothing is learned from the reply to it."""
    last = max(index for index, message in enumerate(messages) if message["role"] == "assistant")
    kept = copy.deepcopy(messages[: last + 1])
    for message in kept if parsed_arguments else ():
        for call in message.get("tool_calls") or ():
            with suppress(ValueError, KeyError, TypeError):  # a malformed call stays as the model wrote it
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return kept


def _duplicate_key(task: Task, messages: list[Json]) -> str:
    """A hash of the task and what the agent wrote, without the ids that a server gave its calls."""
    turns = [
        [message.get("content"), [call.get("function") for call in message.get("tool_calls") or ()]]
        for message in messages
        if message["role"] == "assistant"
    ]
    return digest(task.id, json.dumps(turns))
