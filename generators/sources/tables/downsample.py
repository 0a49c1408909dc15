"""Loads tables, and samples huge ones along their keys so that joins still match."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taskmill.generators.sources.tables.infer_keys import DECLARED_MATCH, Frames
from taskmill.schemas.database import ForeignKey

MAX_ROWS = 50_000

Scan = Callable[[], Iterable[pl.DataFrame]]
Side = tuple[str, tuple[str, ...]]  # a table and some of its columns
Mask = NDArray[np.bool_]
Parents = dict[ForeignKey, NDArray[np.int32]]  # for each child row the number of its parent row, or -1


@dataclass(frozen=True)
class Loaded:
    """Each table's rows, and how many its source has."""

    frames: Frames
    sizes: Mapping[str, int]

    def share(self, table: str) -> float:
        return self.frames[table].height / self.sizes[table] if self.sizes[table] else 1


class _DiskCachedScan:
    """A scan that keeps a huge table in a temporary file, so that it is parsed only once."""

    def __init__(self, scan: Scan, stack: ExitStack) -> None:
        self._scan, self._stack = scan, stack
        self._file: IO[bytes] | None = None
        self._lengths: list[int] = []  # of each batch in the file; none until a scan has ended

    def __call__(self) -> Iterator[pl.DataFrame]:
        if self._file and self._lengths:
            self._file.seek(0)
            yield from (pl.read_ipc(self._file.read(length)) for length in self._lengths)
            return
        lengths: list[int] = []
        waiting, rows, fits = [], 0, True
        for batch in self._scan():
            yield batch
            rows += batch.height
            waiting.append(batch)
            if rows > MAX_ROWS:
                try:
                    lengths += map(self._write, waiting if fits else ())
                except OSError:  # with no room, the source is read again
                    fits = False
                waiting.clear()
        self._lengths = lengths if fits else []

    def _write(self, batch: pl.DataFrame) -> int:
        self._file = self._file or self._stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        packed = io.BytesIO()
        batch.write_ipc(packed, compression="lz4")
        if self._file.write(packed.getbuffer()) < packed.tell():
            raise OSError("the disk is full")
        return packed.tell()


def load_tables(scans: Mapping[str, Scan], links: Sequence[ForeignKey]) -> Loaded:
    """Each table's rows, at most `MAX_ROWS`.

    Of a huge table, only the hashes of its keys are ever in memory whole.
    """
    with ExitStack() as stack:
        return _load({name: _DiskCachedScan(scan, stack) for name, scan in scans.items()}, links)


def _load(scans: dict[str, Scan], links: Sequence[ForeignKey]) -> Loaded:
    sides = {side for link in links for side in _sides(link)}
    frames, sizes, hashes = {}, {}, {}
    for name, scan in scans.items():
        frames[name], sizes[name], found = _survey(scan, [side for side in sides if side[0] == name])
        hashes.update(found)
    if max(sizes.values(), default=0) <= MAX_ROWS:
        return Loaded(frames, sizes)
    hashes |= {side: _hashed(frames[side[0]], side) for side in sides - hashes.keys()}
    parents = {
        link: rows
        for link in links
        if link.table != link.parent
        and (rows := _parent_rows(*map(hashes.__getitem__, _sides(link)))) is not None
    }
    for name, keep in _choose(sizes, parents).items():
        if not keep.all():
            frames[name] = _kept(scans[name], keep)
    return Loaded(frames, sizes)


def _sides(link: ForeignKey) -> tuple[Side, Side]:
    return (link.table, link.columns), (link.parent, link.parent_columns)


def _survey(scan: Scan, sides: list[Side]) -> tuple[pl.DataFrame, int, dict[Side, pl.Series]]:
    """A table's rows if they are few enough, their number, and otherwise its keys' hashes."""
    batches, size = [], 0
    hashes: dict[Side, pl.Series] = {}
    for batch in scan():
        size += batch.height
        if size <= MAX_ROWS:
            batches.append(batch)
            continue
        hashes = hashes or {side: _hashed(joined(batches), side) for side in sides}
        for side in sides:
            hashes[side].append(_hashed(batch, side))
    return joined(batches), size, hashes


def key_texts(key: pl.Series) -> pl.Series:
    """A column as text in which 7, 7.0 and ' 7' agree."""
    return key.cast(pl.String).str.strip_chars().str.strip_suffix(".0").replace("", None)


def whole_keys(rows: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """Each row's key as one text, which is NULL if any part is."""
    return pl.select(pl.concat_str(list(map(key_texts, rows[list(columns)])), separator="\x1f")).to_series()


def _hashed(rows: pl.DataFrame, side: Side) -> pl.Series:
    """A hash of each row's key. They are only compared, so their values do not matter."""
    if rows.is_empty():
        return pl.Series(dtype=pl.UInt64)
    text = whole_keys(rows, side[1])
    return text.hash().set(text.is_null(), None)


def _parent_rows(child: pl.Series, parent: pl.Series) -> NDArray[np.int32] | None:
    """For each child row the index of its parent row, or -1. None if the foreign key does not hold."""
    if parent.drop_nulls().is_empty() or parent.drop_nulls().is_duplicated().any():
        return None
    keys, wanted = parent.fill_null(0).to_numpy(), child.fill_null(1).to_numpy()
    order = np.argsort(keys).astype(np.int32)
    rows = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    rows[keys[rows] != wanted] = -1
    return rows if (rows >= 0).sum() >= DECLARED_MATCH * child.count() else None


def _choose(sizes: Mapping[str, int], parents: Parents) -> dict[str, Mask]:
    """Which rows of each table to keep.

    Child tables choose first, keeping the rows of one parent together. A parent table keeps the rows that
    those need, and fills up with others.
    """
    order = parents_first(list(sizes), parents)
    ranks = _ranks(order, sizes, parents)
    needed = {name: np.zeros(size, np.int8) for name, size in sizes.items()}
    keep = {}
    for name in reversed(order):
        keep[name] = np.zeros(sizes[name], bool)
        keep[name][np.lexsort((ranks[name], -needed[name]))[:MAX_ROWS]] = True
        for link, rows in parents.items():
            if link.table == name:  # a small table could lose all its rows, so its needs come first
                used = rows[keep[name] & (rows >= 0)]
                priority = 2 if sizes[name] < MAX_ROWS / 2 else 1
                needed[link.parent][used] = needed[link.parent][used].clip(min=priority)
    for name in order:
        for link, rows in parents.items():
            if link.table == name:
                keep[name] &= (rows < 0) | keep[link.parent][rows]
    return keep


def parents_first(names: list[str], links: Iterable[ForeignKey]) -> list[str]:
    """The tables, each after those it refers to. Unlike graphlib's order, this one allows cycles."""
    order: list[str] = []
    while waiting := [name for name in names if name not in order]:
        blocked = {link.table for link in links if link.parent in waiting}
        order += [name for name in waiting if name not in blocked] or waiting[:1]  # a cycle starts anywhere
    return order


def _ranks(order: list[str], sizes: Mapping[str, int], parents: Parents) -> dict[str, NDArray[np.uint64]]:
    """A fixed shuffle of each table's rows, in which the children of a huge parent stay together."""
    ranks: dict[str, NDArray[np.uint64]] = {}
    for name in order:
        ranks[name] = np.random.PCG64(0).random_raw(sizes[name])  # a stream that NumPy promises to keep
        huge = [k for k in parents if k.table == name and k.parent in ranks and sizes[k.parent] > MAX_ROWS]
        if huge:
            link = max(huge, key=lambda link: sizes[link.parent])
            ranks[name] = np.where(parents[link] >= 0, ranks[link.parent][parents[link]], ranks[name])
    return ranks


def _kept(scan: Scan, keep: Mask) -> pl.DataFrame:
    """The rows of a scan that the mask keeps."""
    batches, start = [], 0
    for batch in scan():
        # By way of Arrow, since filtered text would otherwise hold on to the whole batch's memory.
        batches.append(pl.DataFrame(batch.filter(keep[start : start + batch.height]).to_arrow()))
        start += batch.height
    return joined(batches)


def joined(batches: list[pl.DataFrame]) -> pl.DataFrame:
    """One frame from batches whose types may differ, as they do in SQLite and JSON."""
    if not (batches := [batch for batch in batches if batch.width]):
        return pl.DataFrame()
    types = {name: {batch[name].dtype for batch in batches} - {pl.Null()} for name in batches[0].columns}
    mixed = [
        name for name, found in types.items() if len(found) > 1 and not all(t.is_numeric() for t in found)
    ]
    as_one = [
        pl.lit(None, pl.Binary).alias(name)
        if pl.Binary() in types[name]
        else pl.nth(list(types).index(name)).cast(pl.String)
        for name in mixed
    ]
    return pl.concat([batch.with_columns(as_one) for batch in batches], how="vertical_relaxed", rechunk=True)
