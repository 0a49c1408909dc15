"""Keeps a build's assets on disk, once each by hash, until the release packs them."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from taskmill.generators.generator import Shard
from taskmill.generators.shard import ShardResult, run_shard
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Asset


@dataclass(frozen=True)
class Spool:
    """Several processes may write to one folder at once."""

    folder: Path

    def run(self, shard: Shard) -> ShardResult:
        """Runs a shard, and keeps its assets here in place of returning them."""
        result = run_shard(shard)
        for sha256, asset in result.assets.items():
            if not (self.folder / sha256).exists():
                self._write(sha256, asset)
        return replace(result, assets={})

    def asset(self, sha256: str) -> Asset:
        return Asset((self.folder / sha256).read_bytes())

    def _write(self, sha256: str, asset: Asset) -> None:
        draft = self.folder / f".{uuid.uuid4().hex}"
        try:
            draft.write_bytes(asset.data)
            draft.replace(self.folder / sha256)
        except OSError as error:
            raise TaskmillError(
                f"{self.folder}: cannot be written ({error.strerror}). Free some space, or set TMPDIR."
            ) from None
