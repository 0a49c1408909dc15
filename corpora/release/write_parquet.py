"""Writes a version's Parquet files, holding no more than a file's worth of rows for each at a time."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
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
from taskmill.schemas.rejection import EXAMPLES_PER_REASON, REJECTION_SCHEMA, Rejection, rejections_to_arrow
from taskmill.schemas.task import Asset, AssetRef, Json, Task, tasks_to_arrow

TASKS_PER_FILE = 500
REJECTIONS_PER_FILE = 50_000
PACK_BYTES = 16 << 20  # before compression; a larger asset has a pack to itself


@dataclass(frozen=True)
class Removal:
    """What a version does not take from its parent."""

    tasks: Container[str]  # by id
    rejection: Callable[[Json], Json | None]  # given a row, what stays of it


class VersionWriter:
    """Writes assets, tasks and rejections into a folder, and keeps their counts, checksums and digest.

    A parent's files are linked in first, and new files are numbered on from them, so none is rewritten.
    Only the task files of an earlier format are, since readers need all of a split to have one schema,
    and those files that hold something of a `removal`.
    """

    def __init__(self, folder: Path, parent: Corpus | None = None, removal: Removal | None = None) -> None:
        self._files: dict[str, FileEntry] = {}
        self.accepted: Counter[tuple[str, str]] = Counter()  # by family and split
        self.rejected: Counter[tuple[str, str, str]] = Counter()  # by family, gate and reason; not inherited
        self.folder = folder
        self._numbers: Counter[str] = Counter()
        self._pack_of: dict[str, str] = {}
        self._task_digests: list[str] = []
        self._parent = parent.version if parent else None
        if parent:
            self._inherit(parent, removal)

    def digest(self) -> str:
        return corpus_digest(self._task_digests, self._pack_of, self._parent)

    def listing(self) -> dict[str, FileEntry]:
        """The manifest's `files`."""
        return dict(sorted(self._files.items()))

    def tasks_of(self, family: str) -> int:
        return sum(count for (name, _), count in self.accepted.items() if name == family)

    def splits_filled(self) -> dict[str, list[str]]:
        """By family, the splits in which it has tasks."""
        filled = defaultdict(list)
        for family, split in sorted(self.accepted):
            filled[family].append(split)
        return filled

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
            waiting[key].append(self._entered(task))
            if len(waiting[key]) == TASKS_PER_FILE:
                self._add_task_file(waiting.pop(key), programs)
        for rest in waiting.values():
            self._add_task_file(rest, programs)

    def add_rejections(self, rejections: Iterable[Rejection]) -> None:
        """Writes at least one file, if empty, so that a query over rejections/*.parquet always runs."""
        stored = map(self._stored, rejections)
        while (rows := list(islice(stored, REJECTIONS_PER_FILE))) or not self._numbers["rejections/"]:
            self._add_table(self._next("rejections/"), rejections_to_arrow(rows))

    def add_file(self, path: str, data: bytes, rows: int | None = None, ids: str | None = None) -> None:
        write_file(self.folder / path, data)
        self._files[path] = FileEntry(
            sha256=hashlib.sha256(data).hexdigest(), bytes=len(data), rows=rows, ids=ids
        )

    def _inherit(self, parent: Corpus, removal: Removal | None) -> None:
        for path in parent.manifest.parquet(""):
            stem = path.removesuffix(".parquet")
            prefix = stem.rstrip(digits)  # a retraction leaves gaps, so counting the files would not do
            self._numbers[prefix] = max(self._numbers[prefix], int(stem.removeprefix(prefix)) + 1)
        removed = removal.tasks if removal else ()
        self._inherit_assets(parent, removed)
        for path in parent.manifest.shards():
            before = list(tasks_in(parent, [path]))
            tasks = [self._entered(task) for task in before if task.id not in removed]
            if tasks == before and parent.manifest.format == FORMAT:
                self._link(parent, path)
            elif tasks:
                programs = footer_of(parent.read(path), PROGRAMS).split()
                self._add_task_file(tasks, dict(zip((t.id for t in before), programs, strict=False)), path)
        for path in parent.manifest.parquet("rejections/"):
            rows = parent.table(path).to_pylist() if removal else []
            if removal and (left := list(filter(None, map(removal.rejection, rows)))) != rows:
                self._add_table(path, pa.Table.from_pylist(left, REJECTION_SCHEMA))
            else:
                self._link(parent, path)

    def _inherit_assets(self, parent: Corpus, removed: Container[str]) -> None:
        """Links each pack that is still wholly used by its own environment, and packs the rest anew."""
        users: defaultdict[str, defaultdict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
        for shard in parent.manifest.shards():
            for row in parent.table(shard, ["id", "environment", "assets"]).to_pylist():
                for ref in row["assets"] if row["id"] not in removed else ():
                    users[ref["file"]][row["environment"]][ref["sha256"]] = None
        for path, by_environment in users.items():
            used = {sha256 for hashes in by_environment.values() for sha256 in hashes}
            is_own = path.startswith(tuple(map(_packs_of, by_environment)))
            if is_own and len(used) == parent.manifest.files[path].rows:
                self._link(parent, path)
                self._pack_of |= dict.fromkeys(used, path)
            else:
                pack = parent.pack(path)
                for environment, hashes in by_environment.items():
                    self.add_assets(environment, hashes, pack.__getitem__)

    def _link(self, parent: Corpus, path: str) -> None:
        link_file(Path(parent.where(path)), self.folder / path)
        self._files[path] = parent.manifest.files[path]

    def _entered(self, task: Task) -> Task:
        """Counts a task, and gives it with the packs that its assets are in."""
        self.accepted[task.family, task.split] += 1
        self._task_digests.append(task_digest(task))
        refs = [
            AssetRef(name=ref["name"], sha256=ref["sha256"], file=self._pack_of[ref["sha256"]])
            for ref in task.assets
        ]
        return replace(task, assets=refs)

    def _stored(self, rejection: Rejection) -> Rejection:
        reason = without_paths(rejection.reason)
        key = rejection.family, rejection.gate, reason
        self.rejected[key] += 1
        candidate = rejection.candidate if self.rejected[key] <= EXAMPLES_PER_REASON else None
        detail = without_paths(rejection.detail)
        return without_secrets(replace(rejection, reason=reason, detail=detail, candidate=candidate))

    def _add_task_file(self, tasks: Sequence[Task], programs: Mapping[str, str], path: str = "") -> None:
        hints = " ".join(id_hint(task.id) for task in tasks)
        footer = {PROGRAMS: " ".join(programs[task.id] for task in tasks if task.id in programs)}
        path = path or self._next(f"tasks/{tasks[0].family}/{tasks[0].split}-")
        self._add_table(path, tasks_to_arrow(tasks), hints, footer)

    def _add_pack(self, environment: str, pack: dict[str, bytes]) -> None:
        path = self._next(_packs_of(environment))
        self._add_table(path, pa.table([list(pack), list(pack.values())], schema=PACK_SCHEMA))
        self._pack_of |= dict.fromkeys(pack, path)

    def _add_table(
        self, path: str, table: pa.Table, ids: str | None = None, footer: Mapping[str, str] | None = None
    ) -> None:
        self.add_file(path, to_parquet(table, footer), table.num_rows, ids)

    def _next(self, prefix: str) -> str:
        self._numbers[prefix] += 1
        return f"{prefix}{self._numbers[prefix] - 1:05}.parquet"


def _packs_of(environment: str) -> str:
    """An environment's folder. Names that fold to one do no harm: their packs get different numbers."""
    return f"assets/{re.sub(r'[^a-z0-9]+', '_', environment.lower())[:40] or '_'}/"


def _intact_asset(asset: Callable[[str], Asset], sha256: str, environment: str) -> Asset:
    try:
        found = asset(sha256)
    except (KeyError, FileNotFoundError):
        found = None
    if found is None or found.sha256 != sha256:
        raise TaskmillError(f"{environment}: the asset {sha256[:12]} is missing or damaged. Build again.")
    return found
