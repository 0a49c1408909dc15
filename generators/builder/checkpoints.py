"""Keeps finished shards on disk until their release, so that a killed build resumes, and a large one fits.

A shard is filed under a fingerprint of the code, its settings and its inputs. It is plain JSON behind a
checksum: reading it runs nothing, and one that is damaged is simply made again.
"""

import hashlib
import json
import os
import re
import shutil
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from uuid import uuid4

from taskmill.corpora.atomic_io import translate_write_errors
from taskmill.corpora.release.commit_version import SPOOL
from taskmill.corpora.release.provenance import tool_versions
from taskmill.engines.sandbox.availability import SANDBOX_VARIABLE, choose_backend
from taskmill.generators.base import Shard
from taskmill.generators.builder.default_tasks import with_default_tasks
from taskmill.generators.builder.run_shard import Accepted, ShardResult, Unfilled, run_shard
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.family_registry import family_entry_points, family_named
from taskmill.schemas.hashing import digest
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import CRASH, Rejection
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Asset, Task

_SHARD_CODE = ("corpora", "engines", "episodes", "families", "gates", "generators", "schemas")


@cache
def code_fingerprint(*families: str) -> str:
    """A hash of the code that these families' shards can run: ours, their packages' and the libraries'."""
    entries = [family_entry_points()[name][0].value for name in families]
    entries += [family_named(name).generator for name in families]
    plugins = {re.split("[.:]", entry)[0] for entry in entries} - {"taskmill"}
    files = {}
    for package in [*(f"taskmill.{name}" for name in _SHARD_CODE), *plugins]:
        module = import_module(package)
        for root in map(Path, getattr(module, "__path__", None) or [str(module.__file__)]):
            for file in [root, *root.rglob("*")]:
                parts = file.relative_to(root).parts
                if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
                    files["/".join([package, *parts])] = _checksum(file.read_bytes())
    return digest(files, tool_versions())


@dataclass(frozen=True)
class ShardCheckpoints:
    """A folder of finished shards and their assets. Several processes may write to it at once."""

    folder: Path
    fingerprint: str  # of what all shards depend on besides their own fields

    def run(self, shard: Shard) -> None:
        """Runs a shard, and stores its result."""
        self.keep(shard, run_shard(shard))

    def keep(self, shard: Shard, result: ShardResult) -> None:
        """Stores the result of a shard that ran elsewhere."""
        for sha256, asset in result.assets.items():
            if _bytes_of(self._asset_file(sha256)) != asset.data:
                _write(self._asset_file(sha256), asset.data)
        body = json.dumps([result.accepted, result.rejections, result.unfilled], default=vars).encode()
        file = self._file(shard)
        _write(file, f"{_checksum(file.name.encode() + body)}\n".encode() + body)

    def has(self, shard: Shard) -> bool:
        """Whether the shard is stored whole. One with a crash is not, since the machine may be mended."""
        result = self._load(shard)
        if result is None or any(rejection.gate == CRASH for rejection in result.rejections):
            return False
        hashes = {ref["sha256"] for made in result.accepted for ref in made.task.assets}
        return all(self.asset(sha256).sha256 == sha256 for sha256 in hashes)

    def result(self, shard: Shard) -> ShardResult:
        """A stored shard's tasks and rejections, without its assets, which `asset` gives."""
        if result := self._load(shard):
            return result
        raise TaskmillError(f"{self._file(shard)}: removed or damaged during the build. Build again.")

    def asset(self, sha256: str) -> Asset:
        return Asset(_bytes_of(self._asset_file(sha256)) or b"")

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _load(self, shard: Shard) -> ShardResult | None:
        file = self._file(shard)
        checksum, _, body = (_bytes_of(file) or b"").partition(b"\n")
        if checksum != _checksum(file.name.encode() + body).encode():
            return None
        accepted, rejections, unfilled = json.loads(body)
        return ShardResult(
            tuple(Accepted(**made | {"task": Task(**made["task"])}) for made in accepted),
            tuple(Rejection(**rejection) for rejection in rejections),
            assets={},
            unfilled=tuple(Unfilled(**each) for each in unfilled),
        )

    def _file(self, shard: Shard) -> Path:
        environment = shard.environment
        inputs = environment.name, environment.fingerprint, environment.single
        settings = shard.family, shard.number, shard.seed, shard.options.model_dump(), dict(shard.wanted)
        return self.folder / "shards" / digest(self.fingerprint, inputs, settings, vars(shard.clauses))

    def _asset_file(self, sha256: str) -> Path:
        return self.folder / "assets" / sha256


def open_checkpoints(out: Path, recipe: Recipe) -> ShardCheckpoints:
    """The checkpoints in an output folder that were made by this code, for this recipe."""
    # What the gates may run depends on the sandbox too.
    sandbox = os.environ.get(SANDBOX_VARIABLE), choose_backend(trusted=True)
    code = code_fingerprint(*with_default_tasks(recipe).counts)
    settings = recipe.exclude.columns, recipe.llm and recipe.llm.model_dump()
    return ShardCheckpoints(out / SPOOL, digest(code, settings, sandbox))


def drop_exposed_checkpoints(out: Path, recipe: Recipe, sources: Sources) -> None:
    """Removes checkpoints made under other `privacy`, `exclude` or `where` settings, or another key.

    None of them could be resumed, and they may hold what the recipe now keeps out.
    """
    entries = [*recipe.sources.databases, *recipe.sources.tables] if recipe.sources else []
    settings = digest(
        recipe.model_dump(include={"privacy", "exclude"}),
        [entry.where for entry in entries if entry.where],
        sorted({source.key_fingerprint or "" for source in sources.usable}),
    ).encode()
    if _bytes_of(mark := out / SPOOL / "settings") != settings:
        shutil.rmtree(out / SPOOL, ignore_errors=True)
        _write(mark, settings)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _bytes_of(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:
        return None


def _write(file: Path, data: bytes) -> None:
    draft = file.with_name(f".{uuid4().hex}")
    with translate_write_errors(file.parent):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
