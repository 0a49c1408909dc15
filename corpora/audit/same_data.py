"""Indexes the rows and files that a corpus's tasks run on, to find the same data under other names.

The evidence is pairs of values that stand in one row. Small numbers pair up alike in unrelated tables, so a
table is also compared with its columns shifted against one another, and only the excess counts.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.read.task_data import holds_tables, main_assets
from taskmill.corpora.row_pairs import Hashes, distinct, most_varied, pair_hashes
from taskmill.schemas.database import unpack_tables
from taskmill.schemas.workspace import Workspace

MIN_SHARE = 0.3  # of the smaller side's pairs or files
MIN_DEVIATIONS = 3  # by which the excess must stand out from chance
MIN_FILE_BYTES = 64  # shorter files are alike in any project

_KEY_NAME = re.compile(r"(id|key|no|nr|index)$", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    """One table of an environment or, with no name, the files of its workspaces."""

    environment: str
    table: str = ""
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Marks:
    """Sorted hashes of a table's pairs of values, and of those that its shifted columns give."""

    true: Hashes
    chance: Hashes = field(default_factory=lambda: distinct([]))


def marks_of(table: pa.Table) -> Marks:
    """The same whatever the columns' names, order, letter case and types."""
    plain = [_plain(pl.Series(table.column(at))) for at in range(table.num_columns)]
    named = zip(table.column_names, plain, strict=True)
    columns = most_varied(values for name, values in named if not _numbers_rows(name, values))
    if [values.dtype for values in columns] == [
        pl.String
    ]:  # a list of names can only pair with their numbers
        columns = most_varied(plain)
    shifted = [values.shuffle(seed=place) for place, values in enumerate(columns)]
    return Marks(distinct(pair_hashes(columns)), distinct(pair_hashes(shifted)))


class CorpusData:
    """The tables and files of a corpus's environments."""

    def __init__(self, corpus: Corpus) -> None:
        found: defaultdict[Part, dict[object, Marks]] = defaultdict(dict)
        for environment, data in main_assets(corpus):
            if holds_tables(data):
                for name, table in unpack_tables(data).items():
                    variants = found[Part(environment, name, tuple(table.column_names))]
                    # Many tasks have a database of their own, which differs from the others in one column.
                    if (variant := pl.Series(table.column(0)).hash().sum()) not in variants:
                        variants[variant] = marks_of(table)
            else:
                with suppress(ValueError):  # a family may keep anything
                    entries = Workspace.unpack(data).values()
                    files = [entry.data for entry in entries if len(entry.data) >= MIN_FILE_BYTES]
                    hashes = pl.Series(files, dtype=pl.Binary).hash().to_numpy()
                    found[Part(environment)][hash(data)] = Marks(hashes)
        self.parts = {
            part: Marks(distinct(m.true for m in own.values()), distinct(m.chance for m in own.values()))
            for part, own in found.items()
        }

    def with_rows_of(self, marks: Marks) -> dict[Part, int]:
        """The parts that hold much of a table, or lie largely in it, each with how many pairs they share."""
        parts, true, chance = list(self.parts), self._hits(marks.true), self._hits(marks.chance)
        found = {}
        for at in np.flatnonzero(true):
            excess, smaller = (
                int(true[at] - chance[at]),
                min(len(marks.true), len(self.parts[parts[at]].true)),
            )
            if excess >= max(MIN_SHARE * smaller, MIN_DEVIATIONS * math.sqrt(true[at] + chance[at])):
                found[parts[at]] = excess
        return found

    @cached_property
    def shared(self) -> list[tuple[Part, Part, int]]:
        """Each two parts of different environments that hold the same data, in both orders."""
        return [
            (part, other, count)
            for part, marks in self.parts.items()
            for other, count in self.with_rows_of(marks).items()
            if other.environment != part.environment
        ]

    def sharing_with(self, environments: Container[str]) -> set[str]:
        """The environments that have a table or the files of any of these."""
        return {other.environment for part, other, _ in self.shared if part.environment in environments}

    def copies(self) -> Iterator[tuple[str, str]]:
        """Each environment with each other one that holds much of all its data."""
        sizes, shared, best = Counter[str](), Counter[tuple[str, str]](), Counter[tuple[Part, str]]()
        for part, marks in self.parts.items():
            sizes[part.environment] += len(marks.true)
        for part, other, count in self.shared:
            best[part, other.environment] = max(best[part, other.environment], count)
        for (part, name), count in best.items():
            shared[part.environment, name] += count
        return (pair for pair, count in shared.items() if count >= MIN_SHARE * sizes[pair[0]])

    @cached_property
    def _index(self) -> tuple[Hashes, np.ndarray]:
        """Every part's hashes in one sorted array, and the number of the part that each is from."""
        arrays = [marks.true for marks in self.parts.values()]
        hashes = np.concatenate([distinct([]), *arrays])
        order = np.argsort(hashes)
        return hashes[order], np.repeat(np.arange(len(arrays), dtype=np.int32), list(map(len, arrays)))[order]

    def _hits(self, wanted: Hashes) -> np.ndarray:
        """For each part, how many of these hashes it has."""
        hashes, owners = self._index
        starts = np.searchsorted(hashes, wanted)
        lengths = np.searchsorted(hashes, wanted, side="right") - starts
        places = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
        return np.bincount(owners[places], minlength=len(self.parts))


def _plain(values: pl.Series) -> pl.Series:
    """A column as numbers if it all is, and otherwise as text in lower case, with no time of midnight."""
    texts = values.cast(pl.String).str.strip_chars().str.to_lowercase().replace("", None)
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count() == texts.null_count():
        whole = numbers.cast(pl.Int64, strict=False)
        return whole if whole.cast(pl.Float64).equals(numbers) else numbers.round(6)
    return texts.str.replace(r"^(\d{4}-\d\d-\d\d)[ t](?:00:00:00|(\d\d:\d\d:\d\d))(?:\.0+)?$", "$1$2")


def _numbers_rows(name: str, values: pl.Series) -> bool:
    """Whether a column only counts the rows, as it would in any other table."""
    if values.dtype != pl.Int64 or values.n_unique() < len(values) or not values.count():
        return False
    return bool(_KEY_NAME.search(name)) or int(np.ptp(values.drop_nulls().to_numpy())) < 2 * len(values)
