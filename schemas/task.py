"""The task record, and the one Parquet schema that serves every family."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, TypedDict

import pyarrow as pa

from taskmill.schemas.hashing import digest, to_json

DIFFICULTIES = ("easy", "medium", "hard", "expert")
SPLITS = ("train", "validation", "test")

Json = dict[str, Any]


class Call(TypedDict):
    """One tool call of a reference or a cheat."""

    tool: str
    arguments: dict[str, str]


def submit(answer: str) -> Call:
    """The call that ends a task with this answer."""
    return {"tool": "submit", "arguments": {"answer": answer}}


class AssetRef(TypedDict):
    """How a task names one of its assets."""

    name: str
    sha256: str
    file: str  # the pack that holds it, relative to the version; empty until the task is released


@dataclass(frozen=True)
class Asset:
    """Bytes that tasks share, such as a database or one of its hidden copies. Stored once, by hash."""

    data: bytes = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True)
class Task:
    """One row of a corpus, with its JSON columns decoded. An agent may see `prompt` and `tools` alone."""

    id: str
    family: str
    kind: str
    environment: str
    split: str
    difficulty: str
    skeleton: str
    prompt: list[Json] = field(repr=False)
    tools: list[Json] = field(repr=False)
    reference: list[Call] = field(repr=False)
    assets: list[AssetRef] = field(repr=False)
    spec: Json = field(repr=False)
    evidence: Json = field(repr=False)

    def __hash__(self) -> int:
        return hash(self.id)


def draft_task(
    *,
    family: str,
    kind: str,
    environment: str,
    difficulty: str,
    skeleton: str,
    prompt: list[Json],
    tools: list[Json],
    reference: list[Call],
    assets: Mapping[str, Asset],
    spec: Json,
) -> Task:
    """Makes a task, with its id. The gates later add its evidence, and the release its split and files."""
    refs = [AssetRef(name=name, sha256=asset.sha256, file="") for name, asset in assets.items()]
    name = task_id(family, prompt, tools, spec, refs)
    return Task(
        name, family, kind, environment, "", difficulty, skeleton, prompt, tools, reference, refs, spec, {}
    )


def task_id(family: str, prompt: list[Json], tools: list[Json], spec: Json, assets: list[AssetRef]) -> str:
    """The family and a hash of all that an episode depends on, as in `hybrid-3fa9...`."""
    return f"{family}-{digest(prompt, tools, spec, [ref['sha256'] for ref in assets])[:24]}"


def _records(*names: str) -> pa.DataType:
    return pa.list_(pa.struct([(name, pa.string()) for name in names]))


# Variable parts are JSON text: Arrow would merge differing structs and pad them with nulls.
_JSON_COLUMNS = ("tools", "reference", "spec", "evidence")
_LIST_COLUMNS = {"prompt": _records("role", "content"), "assets": _records("name", "sha256", "file")}
TASK_SCHEMA = pa.schema(
    [(column.name, _LIST_COLUMNS.get(column.name, pa.string())) for column in fields(Task)]
)


def tasks_to_arrow(tasks: Iterable[Task]) -> pa.Table:
    """Tasks as a table of `TASK_SCHEMA`."""
    rows = [vars(task) | {name: to_json(getattr(task, name)) for name in _JSON_COLUMNS} for task in tasks]
    return pa.Table.from_pylist(rows, schema=TASK_SCHEMA)


def task_from_row(row: Mapping[str, Any]) -> Task:
    """The task that one row of such a table holds."""
    return Task(
        **{name: json.loads(row[name]) if name in _JSON_COLUMNS else row[name] for name in TASK_SCHEMA.names}
    )
