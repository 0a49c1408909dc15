"""Reads one version: its tasks, their assets, and what was rejected."""

import hashlib
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache, cached

from taskmill.corpora.parquet_bytes import from_parquet
from taskmill.corpora.read.file_store import FileStore, FolderStore, Location, open_store
from taskmill.schemas.errors import InputError
from taskmill.schemas.levels import LevelChoice, level_filter
from taskmill.schemas.manifest import CARD, MANIFEST, DamagedFile, damaged, id_hint, parse_manifest
from taskmill.schemas.rejection import REJECTION_SCHEMA
from taskmill.schemas.score import Reward
from taskmill.schemas.task import (
    DIFFICULTIES,
    SPLITS,
    TASK_SCHEMA,
    Asset,
    Task,
    task_from_row,
    with_format_1_levels,
)

if TYPE_CHECKING:
    from taskmill.episodes.episode import Episode

T = TypeVar("T")

PACK_SCHEMA = pa.schema([("sha256", pa.string()), ("data", pa.large_binary())])
_SCHEMAS = {"tasks": TASK_SCHEMA, "assets": PACK_SCHEMA, "rejections": REJECTION_SCHEMA}

SHARD_CACHE_BYTES = 64 << 20
ASSET_CACHE_BYTES = 256 << 20


def load(location: Location) -> "Corpus":
    """Opens an output folder's latest version, DIR@TAG, a version's folder, or a Hub address."""
    return Corpus(open_store(location))


class Corpus:
    """One version, safe to share among threads and to pickle. Files are checked as they are read."""

    def __init__(self, store: FileStore) -> None:
        self.store = store
        self.manifest = self._fetch(MANIFEST, lambda data: parse_manifest(data, self.where(MANIFEST)))
        self._cached_table = _cached(Corpus.table, lambda shard: shard.nbytes, SHARD_CACHE_BYTES)
        self._cached_pack = _cached(Corpus.pack, _pack_size, ASSET_CACHE_BYTES)

    @property
    def version(self) -> str:
        """The version's name, such as v9ff6a6e7669f."""
        return self.manifest.version

    @property
    def location(self) -> str:
        """What to give `load` for this same version, even after a newer one is released."""
        return self.store.location

    def tasks(
        self,
        family: str | None = None,
        split: str | None = None,
        *,
        kind: str | None = None,
        environment: str | None = None,
        difficulty: str | None = None,
        level: LevelChoice | None = None,
    ) -> list[Task]:
        """The tasks that match every filter given. `level` may be 7, range(5, 11) or "5-10".

        An unknown family, split, difficulty or level raises InputError.
        """
        self._require_known("family", family, self.manifest.families)
        self._require_known("split", split, SPLITS)
        self._require_known("difficulty", difficulty, DIFFICULTIES)
        wanted = {"kind": kind, "environment": environment, "difficulty": difficulty}
        filters: dict[str, Sequence[str | int]] = {
            name: [value] for name, value in wanted.items() if value is not None
        }
        if level is not None:
            filters["level"] = level_filter(level)
        return self._select(self.manifest.shards(family, split), filters)

    def task(self, id: str) -> Task:
        """The task with this id. Raises InputError if there is none."""
        return self.find([id])[0]

    def find(self, ids: Sequence[str]) -> list[Task]:
        """The tasks with these ids, in that order, read from only the shards that hold them."""
        hints = {id_hint(name) for name in ids}
        listed = {path: self.manifest.files[path].ids or "" for path in self.manifest.shards()}
        shards = [path for path in listed if hints.intersection(listed[path].split())]
        found = {task.id: task for task in self._select(shards, {"id": ids})}
        for name in ids:
            if name not in found:
                raise InputError(f"{self.location}: there is no task {name!r:.80}. Give a task's whole id.")
        return [found[name] for name in ids]

    def episode(
        self, task: Task | str, *, reward: Reward = "binary", max_turns: int | None = None
    ) -> "Episode":
        """Opens an episode of a task, or of the task with this id. Close it, or use it in `with`."""
        from taskmill.episodes.episode import Episode  # reading a corpus needs no engine

        if isinstance(task, str):
            task = self.task(task)
        return Episode(task, self.assets(task), reward=reward, max_turns=max_turns)

    def assets(self, task: Task) -> Mapping[str, Asset]:
        """The data that a task runs on, by the names that the task gives it."""
        assets = {}
        for ref in task.assets:
            pack = self._cached_pack(self, ref["file"]) if ref["file"] in self.manifest.files else {}
            if ref["sha256"] not in pack:
                raise InputError(
                    f"{self.location}: the asset {ref['name']!r} of {task.id} is not here. "
                    "Play a task through the corpus that it came from."
                )
            assets[ref["name"]] = pack[ref["sha256"]]
        return assets

    def rejections(self) -> pa.Table:
        """Every dropped candidate, one a row."""
        tables = [self.table(path) for path in self.manifest.parquet("rejections/")]
        return pa.concat_tables([REJECTION_SCHEMA.empty_table(), *tables])

    def columns(self, *names: str) -> pa.Table:
        """Some columns of every task, without decoding the rest."""
        tables = (self.table(path, names) for path in self.manifest.shards())
        return pa.concat_tables([TASK_SCHEMA.empty_table().select(names), *tables])

    def check(self) -> None:
        """Raises TaskmillError if a file of tasks or assets is missing or damaged. Call it before long work.

        It takes seconds at most, and downloads only a file that seems to be damaged.
        """
        paths = [*self.manifest.shards(), *self.manifest.parquet("assets/")]
        for path in self.store.suspect_files({path: self.manifest.files[path] for path in paths}):
            self.read(path)

    def read(self, path: str) -> bytes:
        """The bytes of a file that the manifest lists.

        Raises if its size or checksum is not the listed one.
        """
        return self._fetch(path, lambda data: self._checked(path, data))

    def card(self) -> bytes:
        """The dataset card. On the Hub it is not checked, since setting a licence there edits it."""
        return self.read(CARD) if isinstance(self.store, FolderStore) else self.store.read(CARD)

    def table(self, path: str, columns: Sequence[str] | None = None) -> pa.Table:
        """One of the version's Parquet files, or only some of its columns, checked against the format.

        Tasks come with today's columns, whatever format they were stored in.
        """
        schema = _SCHEMAS[path.partition("/")[0]]
        names = list(columns or schema.names)
        if self.manifest.format == 1 and "level" in names:
            stored = [name for name in schema.names if name in (*names, "difficulty") and name != "level"]
            return with_format_1_levels(self.table(path, stored)).select(names)
        try:
            table = from_parquet(self.read(path), columns)
        except ValueError:
            raise damaged(self.where(path), "not a Parquet file") from None
        if table.schema != pa.schema(map(schema.field, names)):
            raise damaged(self.where(path), "its columns are not those of the format")
        return table

    def pack(self, path: str) -> dict[str, Asset]:
        """The assets in one file under assets/, by their hashes."""
        return {row["sha256"]: Asset(row["data"]) for row in self.table(path).to_pylist()}

    def where(self, path: str) -> str:
        """A file's full path or address, for messages."""
        return f"{self.location}/{path}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.store,)

    def __repr__(self) -> str:
        return f"<Corpus {self.version} at {self.location}>"

    def _fetch(self, path: str, check: Callable[[bytes], T]) -> T:
        """What `check` makes of a file's bytes. A damaged file is fetched once more, past any cache."""
        try:
            return check(self.store.read(path))
        except DamagedFile:
            pass  # perhaps only in the Hub client's cache, which would never mend by itself
        return check(self.store.read(path, afresh=True))

    def _checked(self, path: str, data: bytes) -> bytes:
        entry, where = self.manifest.files[path], self.where(path)
        if len(data) != entry.bytes:
            raise damaged(where, f"damaged: {len(data):,} bytes where {entry.bytes:,} were written")
        if hashlib.sha256(data).hexdigest() != entry.sha256:
            raise damaged(where, "damaged: its checksum differs from the manifest's")
        return data

    def _select(self, shards: Iterable[str], filters: Mapping[str, Sequence[str | int]]) -> list[Task]:
        tasks: list[Task] = []
        for path in shards:
            rows = self._cached_table(self, path)
            for column, values in filters.items():
                rows = rows.filter(pc.is_in(rows[column], pa.array(values, rows[column].type)))
            tasks += map(task_from_row, rows.to_pylist())
        return tasks

    def _require_known(self, what: str, name: str | None, known: Collection[str]) -> None:
        if name is not None and name not in known:
            raise InputError(f"{self.location}: there is no {what} {name!r}. Choose from {', '.join(known)}.")


def _cached(read: Callable[[Corpus, str], T], size: Callable[[T], int], max_bytes: int) -> Callable[..., T]:
    """`read` behind an LRU cache by path. Threads that want one file share a read, and hold up no others.

    `read` is unbound, since a cycle through its corpus would put off freeing all that is cached.
    """
    # Sizes are capped, so that a file larger than the whole cache is still kept while it is the newest.
    cache = LRUCache[str, T](max_bytes, lambda value: min(size(value), max_bytes))
    return cached(cache, key=lambda _, path: path, condition=threading.Condition())(read)


def _pack_size(pack: Mapping[str, Asset]) -> int:
    return sum(len(asset.data) for asset in pack.values())
