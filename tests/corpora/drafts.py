"""Small drafts to release. Their tasks are well formed, but cannot be played."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from taskmill.corpora.release.release_version import Released, VersionContents, release
from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.hashing import digest
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Rejection
from taskmill.schemas.source import Source, Sources
from taskmill.schemas.task import DIFFICULTIES, Asset, Task, draft_task, submit

SQL, PANDAS = FAMILIES = ("envlunch_sql", "envlunch_pandas")
NAMES = ("bank", "clinic", "farm", "library", "school", "shop")
GATES = ("executes", "informative", "cheats")


def recipe(**keys: Any) -> Recipe:
    return Recipe.model_validate({"tasks": {SQL: 1}} | keys)


def sources(names: Iterable[str] = NAMES, kind: str = "database", **fields: Any) -> Sources:
    usable = [Source(name, kind, f"{name}.db", digest(name), None, "CC0-1.0") for name in sorted(names)]
    return Sources(tuple(usable), **fields)


def assets(environment: str) -> dict[str, Asset]:
    return {"data": Asset(b"\xff\x00 {cell} of " + environment.encode()), "shared": Asset(b"in every one")}


def task(environment: str, number: int, family: str = SQL, question: str = "") -> Task:
    made = draft_task(
        family=family,
        kind=("filter", "join")[number % 2],
        environment=environment,
        difficulty=DIFFICULTIES[number % 4],
        skeleton=digest(number)[:12],
        prompt=[{"role": "user", "content": question or f"Task {number} \u2028\x85\x00 é of {environment}"}],
        tools=[tool("submit", f"Ends a task of {family}.", answer="The answer.")],
        reference=[submit(str(number))],
        assets=assets(environment),
        spec={"version": 0, family: [number, None, 0.1]},
    )
    return replace(made, evidence={"executes": {"rows": number}})


def rejection(
    gate: str, reason: str, index: int = 0, environment: str = "shop", detail: str = ""
) -> Rejection:
    return Rejection(SQL, environment, gate, reason, detail, 0, index, f'{{"number": {index}}}')


def draft(names: Sequence[str] = NAMES, each: int = 4, **fields: Any) -> VersionContents:
    checkpoints = {asset.sha256: asset for name in names for asset in assets(name).values()}
    whole = VersionContents(
        recipe=recipe(),
        sources=sources(names),
        tasks=[task(name, number, family) for number in range(each) for family in FAMILIES for name in names],
        asset=checkpoints.__getitem__,
        rejections=[rejection("informative", "empty")],
        wanted=dict.fromkeys(FAMILIES, each * len(names)),
        gates=dict.fromkeys(FAMILIES, GATES),
    )
    return replace(whole, **fields)


def released(out: Path, **fields: Any) -> Released:
    return release(draft(**fields), out, verify=lambda folder: None)


SHARD = f"tasks/{SQL}/train-00000.parquet"
PACK = "assets/shop/00000.parquet"


def flip_a_byte(file: Path) -> None:
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


def edit_manifest(folder: Path, edit: Callable[[dict], object]) -> None:
    manifest = json.loads((folder / "manifest.json").read_bytes())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def hold(folder: Path, environment: str = "shop", gate: str = "informative") -> None:
    sentence = f"{environment} gave far fewer tasks, mostly at {gate}."
    holds = [{"family": SQL, "environment": environment, "gate": gate, "sentence": sentence}]
    edit_manifest(folder, lambda manifest: manifest.update(holds=holds))
