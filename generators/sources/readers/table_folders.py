"""Tells which files are the parts of one table, as Spark, Hive, DuckDB, pyarrow and polars write them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from taskmill.generators.sources.expand_paths import expand_to_files, walk
from taskmill.generators.sources.readers.detect_format import SourceFormat, detect_format, unzipped_name
from taskmill.schemas.errors import InputError

_PARTITION = re.compile(r"[^=]+=.*")
_UNIQUE = r"[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}"
_SPARKS_NAME = re.compile(r"part-(\w-)?\d{5}\b.*")
_PARTS_NAME = re.compile(
    rf"""{_SPARKS_NAME.pattern}
    | (part[-._]|data_) \d+ (_\d+)*                              # pyarrow, Dask, DuckDB, Snowflake
    | .* {_UNIQUE} .* | 0\d{{7,}}                                # pandas, polars, BigQuery
    | \d{{6}}_\d+ (_copy_\d+)? | \d{{8}}_\d{{6}}_\d{{5}}_.* | \d{{4}}_part_\d+  # Hive, Athena, Redshift
    """,
    re.VERBOSE,
)
_SPLITTABLE = (SourceFormat.PARQUET, SourceFormat.DELIMITED, SourceFormat.JSON_LINES)
# What shows that a folder's own log, and not its listing, says which files are the table.
_LOGS = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json*", "Hudi": ".hoodie"}


@dataclass(frozen=True)
class TableFiles:
    """One file, or a folder whose `parts` hold one table between them."""

    name: str
    path: Path
    parts: tuple[Path, ...] = ()
    log: str | None = None  # Delta, Iceberg or Hudi, if it is such a table

    @property
    def files(self) -> tuple[Path, ...]:
        return self.parts or (self.path,)

    @property
    def relative_parts(self) -> list[str]:
        return [part.relative_to(self.path).as_posix() for part in self.parts]


@dataclass(frozen=True)
class Listing:
    """A source's tables and, when iterated, their files. Both are looked up anew each time."""

    find: Callable[[], list[TableFiles]]

    def tables(self) -> list[TableFiles]:
        try:
            return self.find()
        except InputError:  # the path has gone since the recipe was checked
            return []

    def __iter__(self) -> Iterator[Path]:
        return (file for table in self.tables() for file in table.files)


def listing_of(table: TableFiles, find_all: Callable[[], list[TableFiles]]) -> Listing:
    """The listing of one of an entry's tables. The whole entry is searched only if its folder has changed."""
    if not table.parts:
        return Listing(lambda: [table])
    seen = list(walk(table.path))

    def find() -> list[TableFiles]:
        if list(walk(table.path)) == seen:
            return [table]
        return [found for found in find_all() if (found.name, found.path) == (table.name, table.path)]

    return Listing(find)


def group_parts(files: Sequence[Path]) -> list[TableFiles]:
    """The tables that the files make, in their order. A file that is no part stands alone."""
    logged, by_root = cache(_logged_table), defaultdict[Path, list[Path]](list)
    for file in files:
        if (root := logged(file.parent)) and _format(file) is SourceFormat.PARQUET:
            by_root[root].append(file)
        elif not root:
            by_root[_above_partitions(file.parent)].append(file)
    tables = [table for root, under in by_root.items() for table in _tables_under(root, under)]
    of_part = {part: table for table in tables for part in table.parts}
    each = (of_part.get(file) or TableFiles(unzipped_name(file).stem, file) for file in files)
    return list({id(table): table for table in each}.values())


def whole_tables(paths: Sequence[Path], is_wanted: Callable[[Path], bool]) -> list[Path]:
    """The paths, with those that a shell made of `sales/*/*.parquet` put back as their table's folder."""
    candidates = [path for path in paths if path.is_file() or _PARTITION.fullmatch(path.name)]
    under = {path: set(expand_to_files(str(path), Path(), is_wanted)) for path in candidates}
    folders: dict[Path, Path] = {}
    for table in group_parts(sorted(set().union(*under.values()))):
        parts = set(table.parts)
        inside = [path for path in under if under[path] and under[path] <= parts]
        if len(inside) > 1:
            folder = Path(os.path.commonpath(inside))
            covered = set().union(*map(under.__getitem__, inside))
            if table.log or covered == set(expand_to_files(str(folder), Path(), is_wanted)):
                folders |= dict.fromkeys(inside, folder)
    return list(dict.fromkeys(folders.get(path, path) for path in paths))


def are_one_table(columns: Iterable[Collection[object]]) -> bool:
    """Whether each file has over half of the columns that it and the first could share."""
    first, *others = [set(each) for each in columns if each] or [set()]
    return all(len(first & other) > min(len(first), len(other)) / 2 for other in others)


def _tables_under(root: Path, files: list[Path]) -> list[TableFiles]:
    """The tables among the files in a folder and in its partitions."""
    name = re.sub(r"(?i)(?<=.)\.(parquet|pq|csv|tsv|jsonl?)$", "", Path(os.path.abspath(root)).name)  # noqa: PTH100
    if log := _log_in(root):
        return [TableFiles(name, root, tuple(files), log)]
    loose = [file for file in files if file.parent == root]
    parts = [file for file in files if file.parent != root and _format(file) in _SPLITTABLE]
    series = defaultdict[str, list[Path]](list)
    for file in parts:
        series[_series(file)].append(file)
    if len({(file.parent, _series(file)) for file in parts}) > len({file.parent for file in parts}):
        # Each partition holds several tables, as day=1/orders.csv and day=1/customers.csv do.
        return [TableFiles(own or name, root, tuple(each)) for own, each in series.items() if len(each) > 1]
    numbered = [file for file in loose if _is_named_as_a_part(file) and _format(file) in _SPLITTABLE]
    are_sparks = all(_SPARKS_NAME.fullmatch(_stem(file)) for file in numbered)
    if are_sparks or ((parts or numbered == loose) and _are_parquet_parts(numbered)):
        parts = numbered + parts
    return [TableFiles(name, root, tuple(parts))] if parts[1:] or any(map(_is_named_as_a_part, parts)) else []


def _are_parquet_parts(files: list[Path]) -> bool:
    """Whether files named like data_1, as a person might name them too, have the same columns."""
    if any(_format(file) is not SourceFormat.PARQUET for file in files):
        return False
    if len(files) == 1:  # programs count from 0
        return not re.fullmatch(r"\D+[1-9]\d*", _stem(files[0]))
    return are_one_table(map(_parquet_columns, files))


def _parquet_columns(file: Path) -> list[str]:
    try:
        return pq.read_schema(file).names
    except (OSError, pa.ArrowException):  # reading the table says what is wrong
        return []


def _series(file: Path) -> str:
    """What a file's name says besides its number: nothing, if a program chose it."""
    return "" if _is_named_as_a_part(file) else re.sub(r"[-_. ]*\d+", "", _stem(file)).strip("-_. ")


def _is_named_as_a_part(file: Path) -> bool:
    return bool(_PARTS_NAME.fullmatch(_stem(file)))


def _stem(file: Path) -> str:
    return re.sub(r"\.(snappy|gzip|gz|zstd|lz4)$", "", unzipped_name(file).stem)


def _format(file: Path) -> SourceFormat | None:
    return detect_format(file, named=True)


def _above_partitions(folder: Path) -> Path:
    while _PARTITION.fullmatch(folder.name):
        folder = folder.parent
    return folder


def _logged_table(folder: Path) -> Path | None:
    """The Delta, Iceberg or Hudi table that a folder is or lies in."""
    return next(filter(_log_in, (folder, *folder.parents)), None)


def _log_in(folder: Path) -> str | None:
    return next((name for name, sign in _LOGS.items() if any(folder.glob(sign))), None)
