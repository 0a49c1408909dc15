"""Writes a version's Parquet files, holding no more than a file's worth of rows for each at a time."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from string import digits

import pyarrow as pa

from taskmill.corpora.atomic_io import link_file, write_file
from taskmill.corpora.content_digest import corpus_digest, task_digest
from taskmill.corpora.history.parent_version import PROGRAMS, tasks_in
from taskmill.corpora.parquet_bytes import footer_of, to_parquet
from taskmill.corpora.read.corpus import PACK_SCHEMA, Corpus
from taskmill.corpora.release.provenance import without_paths
from taskmill.corpora.release.secret_scan import without_secrets
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.manifest import FORMAT, FileEntry, id_hint
from taskmill.schemas.rejection import EXAMPLES_PER_REASON, Rejection, rejections_to_arrow
from taskmill.schemas.task import Asset, AssetRef, Task, tasks_to_arrow

TASKS_PER_FILE = 500
REJECTIONS_PER_FILE = 50_000
PACK_BYTES = 16 << 20  # before compression; a larger asset has a pack to itself


class VersionWriter:
    """Writes assets, tasks and rejections into a folder, and keeps their counts, checksums and digest.

    A parent's files are linked in first, and new files are numbered on from them, so none is rewritten.
    Only the task files of an earlier format are, since readers need all of a split to have one schema.
    """

    def __init__(self, folder: Path, parent: Corpus | None = None) -> None:
        self._files: dict[str, FileEntry] = {}
        self.accepted: Counter[tuple[str, str]] = Counter()  # by family and split
        self.rejected: Counter[tuple[str, str, str]] = Counter()  # by family, gate and reason; not inherited
        self._folder = folder
        self._numbers: Counter[str] = Counter()
        self._pack_of: dict[str, str] = {}
        self._task_digests: list[str] = []
        self._parent = parent.version if parent else None
        if parent:
            self._inherit(parent)

    def digest(self) -> str:
        return corpus_digest(self._task_digests, self._pack_of, self._parent)

    def listing(self) -> dict[str, FileEntry]:
        """The manifest's `files`."""
        return dict(sorted(self._files.items()))

    def add_assets(self, environment: str, hashes: Iterable[str], asset: Callable[[str], Asset]) -> None:
        """Writes those of an environment's assets that are not stored yet. `asset` finds one by its hash."""
        pack: dict[str, bytes] = {}
        size = 0
        for sha256 in hashes:
            if sha256 in self._pack_of or sha256 in pack:
                continue
            data = _intact_asset(asset, sha256, environment).data
            if pack and size + len(data) > PACK_BYTES:
                self._add_pack(environment, pack)
                pack, size = {}, 0
            pack[sha256] = data
            size += len(data)
        if pack:
            self._add_pack(environment, pack)

    def add_tasks(self, tasks: Iterable[Task], programs: Mapping[str, str]) -> None:
        """Writes tasks that have their splits, and whose assets are written. `programs` has hashes by id."""
        waiting: defaultdict[tuple[str, str], list[Task]] = defaultdict(list)
        for task in tasks:
            key = task.family, task.split
            refs = [
                AssetRef(name=r["name"], sha256=r["sha256"], file=self._pack_of[r["sha256"]])
                for r in task.assets
            ]
            waiting[key].append(replace(task, assets=refs))
            self.accepted[key] += 1
            self._task_digests.append(task_digest(task))
            if len(waiting[key]) == TASKS_PER_FILE:
                self._add_task_file(waiting.pop(key), programs)
        for rest in waiting.values():
            self._add_task_file(rest, programs)

    def add_rejections(self, rejections: Iterable[Rejection]) -> None:
        """Writes at least one file, if empty, so that a query over rejections/*.parquet always runs."""
        stored = map(self._stored, rejections)
        while (rows := list(islice(stored, REJECTIONS_PER_FILE))) or not self._numbers["rejections/"]:
            self._add_table("rejections/", rejections_to_arrow(rows))

    def add_file(self, path: str, data: bytes, rows: int | None = None, ids: str | None = None) -> None:
        write_file(self._folder / path, data)
        self._files[path] = FileEntry(
            sha256=hashlib.sha256(data).hexdigest(), bytes=len(data), rows=rows, ids=ids
        )

    def _inherit(self, parent: Corpus) -> None:
        for path in parent.manifest.parquet(""):
            entry = parent.manifest.files[path]
            if parent.manifest.format < FORMAT and path.startswith("tasks/"):
                footer = {PROGRAMS: footer_of(parent.read(path), PROGRAMS)}
                self.add_file(path, to_parquet(parent.table(path), footer), entry.rows, entry.ids)
            else:
                link_file(Path(parent.where(path)), self._folder / path)
                self._files[path] = entry
            self._numbers[path.removesuffix(".parquet").rstrip(digits)] += 1
        for task in tasks_in(parent, parent.manifest.shards()):
            self.accepted[task.family, task.split] += 1
            self._task_digests.append(task_digest(task))
            self._pack_of |= {ref["sha256"]: ref["file"] for ref in task.assets}

    def _stored(self, rejection: Rejection) -> Rejection:
        reason = without_paths(rejection.reason)
        key = rejection.family, rejection.gate, reason
        self.rejected[key] += 1
        candidate = rejection.candidate if self.rejected[key] <= EXAMPLES_PER_REASON else None
        detail = without_paths(rejection.detail)
        return without_secrets(replace(rejection, reason=reason, detail=detail, candidate=candidate))

    def _add_task_file(self, tasks: Sequence[Task], programs: Mapping[str, str]) -> None:
        hints = " ".join(id_hint(task.id) for task in tasks)
        footer = {PROGRAMS: " ".join(programs[task.id] for task in tasks if task.id in programs)}
        self._add_table(f"tasks/{tasks[0].family}/{tasks[0].split}-", tasks_to_arrow(tasks), hints, footer)

    def _add_pack(self, environment: str, pack: dict[str, bytes]) -> None:
        # Names that fold to one folder do no harm: their packs get different numbers.
        folder = re.sub(r"[^a-z0-9]+", "_", environment.lower())[:40] or "_"
        table = pa.table([list(pack), list(pack.values())], schema=PACK_SCHEMA)
        self._pack_of |= dict.fromkeys(pack, self._add_table(f"assets/{folder}/", table))

    def _add_table(
        self, prefix: str, table: pa.Table, ids: str | None = None, footer: Mapping[str, str] | None = None
    ) -> str:
        path = f"{prefix}{self._numbers[prefix]:05}.parquet"
        self._numbers[prefix] += 1
        self.add_file(path, to_parquet(table, footer), table.num_rows, ids)
        return path


def _intact_asset(asset: Callable[[str], Asset], sha256: str, environment: str) -> Asset:
    try:
        found = asset(sha256)
    except (KeyError, FileNotFoundError):
        found = None
    if found is None or found.sha256 != sha256:
        raise TaskmillError(f"{environment}: the asset {sha256[:12]} is missing or damaged. Build again.")
    return found
