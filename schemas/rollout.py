"""A model's episode as it is stored, and the settings that all the episodes of one folder share."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from taskmill.schemas.sampling import TOKEN_LIMITS, token_limit
from taskmill.schemas.score import Reward, Status
from taskmill.schemas.task import Json, format_1_level, with_level

FORMAT = 1  # raised only when a column or a setting changes its meaning; new ones may be added within it
SETTINGS = "rollouts.json"  # in a folder of rollouts
FORMAT_KEY = b"taskmill.rollouts.format"

Protocol = Literal["native", "text"]

# The finish reasons of a reply that something other than the model ended, and what `rollout` advises.
CUT_OFF = {
    "length": "Raise --max-tokens, or the server's context length if that is what ran out.",
    "content_filter": "Change the endpoint's content filter, and give a new --out.",
    "abort": "The server gave up on the request, and the same command plays it again.",
    "error": "The server failed in the middle of the reply, and the same command plays it again.",
}
CUT_BY_SETTING = ("length", "content_filter")  # asking again would meet the same limit or filter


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
    judge_sampling: Json = {}

    def differences(self, other: "Settings") -> dict[str, tuple[Any, Any]]:
        """By the name of each setting that differs, this value and the other's."""
        return {name: (own, getattr(other, name)) for name, own in self if own != getattr(other, name)}

    def raises_limit_of(self, earlier: "Settings") -> bool:
        """Whether these differ from `earlier` only by the limit on a reply, and that is not known to fall."""
        was, now = token_limit(earlier.sampling), token_limit(self.sampling)
        higher = was is None or now is None or now > was
        return was != now and higher and self._without_limit() == earlier._without_limit()

    def _without_limit(self) -> Json:
        return dict(self) | {"sampling": {k: v for k, v in self.sampling.items() if k not in TOKEN_LIMITS}}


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
    finish_reason: str | None = None  # of the last reply; one of CUT_OFF makes the status `error`
    max_tokens: int | None = None  # the limit on each reply; None: the server's
    prompt_tokens: int | None = None  # this and the next are sums over `usage`
    completion_tokens: int | None = None
    usage: list[Json | None] | None = field(default=None, repr=False)  # the endpoint's counts for each turn

    def __post_init__(self) -> None:
        if not self.level:
            object.__setattr__(self, "level", format_1_level(self.difficulty))

    @property
    def in_shell(self) -> bool:
        return any(tool["function"]["name"] == "bash" for tool in self.tools)


JSON_COLUMNS = ("parts", "tools", "messages", "text_messages", "usage")
# NULL in what was written before these were recorded.
LATER_COLUMNS = ("finish_reason", "max_tokens", "prompt_tokens", "completion_tokens", "usage")
_TYPES = {
    **dict.fromkeys(("max_tokens", "prompt_tokens", "completion_tokens"), pa.int64()),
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


def with_every_column(row: Mapping[str, Any]) -> Json:
    """A row that any release wrote, with the columns that were added since."""
    return dict.fromkeys(LATER_COLUMNS) | with_level(row)


def rollout_from_row(row: Mapping[str, Any]) -> Rollout:
    decoded = {name: row[name] and json.loads(row[name]) for name in JSON_COLUMNS}
    return Rollout(**{name: row[name] for name in ROLLOUT_SCHEMA.names} | decoded)


def _to_json(value: object) -> str | None:
    """A model can emit half of a surrogate pair, which UTF-8 cannot hold and a JSON escape can."""
    if value is None:
        return None
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
