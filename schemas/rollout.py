"""A model's episode as it is stored, and the settings that all the episodes of one folder share."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from taskmill.schemas.score import Reward, Status
from taskmill.schemas.task import Json, format_1_level, with_level

FORMAT = 1  # raised only when a column or a setting changes its meaning; new ones may be added within it
SETTINGS = "rollouts.json"  # in a folder of rollouts
FORMAT_KEY = b"taskmill.rollouts.format"

Protocol = Literal["native", "text"]

# The finish reasons of a reply that something other than the model ended.
CUT_BY_SETTING = ("length", "content_filter")  # asking again would meet the same limit or filter
CUT_OFF = (*CUT_BY_SETTING, "abort", "error")


class Settings(BaseModel):
    """All that makes two episodes comparable. The endpoint's address and key are no part of it."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    corpus: str  # the version's name
    model: str
    protocol: Protocol = "native"
    reward: Reward = "binary"
    max_turns: int | None = None  # None: each task's own budget
    sampling: Json = {}  # sent with every request
    system: str | None = None  # added to each task's system message
    judge: str | None = None  # the model that helped to grade

    def differences(self, other: "Settings") -> dict[str, tuple[Any, Any]]:
        """By the name of each setting that differs, this value and the other's."""
        return {name: (own, getattr(other, name)) for name, own in self if own != getattr(other, name)}


@dataclass(frozen=True)
class Rollout:
    """One episode that a model played: one row of a folder of rollouts."""

    task_id: str
    sample: int  # from 0; with `task_id`, the key
    corpus: str
    model: str
    family: str
    kind: str
    environment: str
    split: str
    difficulty: str
    status: Status
    success: bool | None  # None after an error, like `reward`, so that no mean counts it as a wrong answer
    reward: float | None
    turns: int
    seconds: float
    parts: Json  # the score's; `reason` says why an episode ended with no answer
    tools: list[Json] = field(repr=False)
    messages: list[Json] = field(repr=False)  # OpenAI shapes, with `tool_calls` whatever the protocol
    text_messages: list[Json] | None = field(repr=False)  # as a model on the text protocol saw and wrote them
    level: int = 0  # left out, it follows from the difficulty, as for a task of corpus format 1

    def __post_init__(self) -> None:
        if not self.level:
            object.__setattr__(self, "level", format_1_level(self.difficulty))

    @property
    def in_shell(self) -> bool:
        return any(tool["function"]["name"] == "bash" for tool in self.tools)


JSON_COLUMNS = ("parts", "tools", "messages", "text_messages")
_TYPES = {
    "sample": pa.int64(),
    "level": pa.int64(),
    "success": pa.bool_(),
    "reward": pa.float64(),
    "turns": pa.int64(),
    "seconds": pa.float64(),
}
ROLLOUT_SCHEMA = pa.schema(
    [(column.name, _TYPES.get(column.name, pa.string())) for column in fields(Rollout)],
    metadata={FORMAT_KEY: str(FORMAT)},
)


def rollout_to_row(rollout: Rollout) -> Json:
    """A row of `ROLLOUT_SCHEMA`, with its variable parts as JSON text."""
    return vars(rollout) | {name: _to_json(getattr(rollout, name)) for name in JSON_COLUMNS}


def rows_to_arrow(rows: Iterable[Json]) -> pa.Table:
    return pa.Table.from_pylist(list(rows), schema=ROLLOUT_SCHEMA)


def rollout_from_row(row: Mapping[str, Any]) -> Rollout:
    row = with_level(row)
    decoded = {name: row[name] and json.loads(row[name]) for name in JSON_COLUMNS}
    return Rollout(**{name: row[name] for name in ROLLOUT_SCHEMA.names} | decoded)


def _to_json(value: object) -> str | None:
    """A model can emit half of a surrogate pair, which UTF-8 cannot hold and a JSON escape can."""
    if value is None:
        return None
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
