"""For `taskmill advantages`: A3's advantage for every turn of a folder's shell episodes, as a table."""

import re
from collections import defaultdict

import pyarrow as pa

from taskmill.episodes.parse_tool_calls import MalformedCall, parse_call
from taskmill.schemas.errors import InputError
from taskmill.schemas.rollout import Rollout
from taskmill.schemas.task import Json
from taskmill.trainers.rollouts.reader import Rollouts
from taskmill.trainers.signals.turn_advantages import Attempt, Credit, advantages

CREDIT_SCHEMA = pa.schema(
    [("task_id", pa.string()), ("sample", pa.int64()), ("turn", pa.int64()), ("action", pa.string())]
    + [(name, pa.float64()) for name in ("reward", *Credit._fields)]
)


def advantage_table(rollouts: Rollouts) -> pa.Table:
    """A row for each turn of each finished shell episode.

    A task's episodes are a group; the folder is the batch.
    """
    found: defaultdict[str, dict[int, Attempt]] = defaultdict(dict)
    for rollout in rollouts:
        if rollout.reward is not None and rollout.in_shell:
            found[rollout.task_id][rollout.sample] = rollout.reward, _actions(rollout)
    if not found:
        raise InputError(
            f"{rollouts.folder}: no finished episode here had the bash tool, and A3 reads bash. "
            "Roll out shellops or vera tasks."
        )
    groups = {task_id: dict(sorted(found[task_id].items())) for task_id in sorted(found)}
    batch = advantages(list(group.values()) for group in groups.values())
    rows = [
        {"task_id": task_id, "sample": sample, "turn": turn, "action": action, "reward": reward}
        | credit._asdict()
        for (task_id, group), episodes in zip(groups.items(), batch, strict=True)
        for (sample, (reward, actions)), credits in zip(group.items(), episodes, strict=True)
        for turn, (action, credit) in enumerate(zip(actions, credits, strict=True))
    ]
    return pa.Table.from_pylist(rows, schema=CREDIT_SCHEMA)


def _actions(rollout: Rollout) -> list[str]:
    """The bash of each of the agent's turns."""
    turns = [message for message in rollout.messages if message["role"] == "assistant"]
    return [
        "\n".join(_as_bash(call, rollout.tools) for call in message.get("tool_calls", []))
        for message in turns[len(turns) - rollout.turns :]
    ]


def _as_bash(tool_call: Json, tools: list[Json]) -> str:
    """A call as a command, or "" if malformed. `submit` is one too, so that differing answers count."""
    try:
        call = parse_call(tool_call, tools)
    except MalformedCall:
        return ""
    if call["tool"] == "bash":
        return call["arguments"]["command"]
    words = (re.sub(r'[\\"$`]', "", value) for value in call["arguments"].values())
    return " ".join([call["tool"], *(f'"{word}"' for word in words)])
