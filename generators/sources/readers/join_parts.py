"""Reads the parts of a table's folder as one table, with a column for each level of its partitions."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from taskmill.generators.sources.raw_table import RawTable, UnusableSource, counted, require_width
from taskmill.generators.sources.readers.detect_format import detect_format
from taskmill.generators.sources.readers.table_folders import TableFiles, are_one_table

Key = tuple[str, int]  # a column's name in any case, and which of the columns of that name it is

_NULLS = ("__HIVE_DEFAULT_PARTITION__", "NULL")


def join_parts(table: TableFiles, open_part: Callable[[Path], RawTable]) -> RawTable:
    """The parts' rows in order, with columns matched by name. One bad part makes the table unusable."""
    if table.log:
        raise UnusableSource(
            f"it is a table in {table.log} format, whose folder also holds deleted and replaced rows; "
            "export its current rows as plain Parquet"
        )
    parts = {}
    for path in table.parts:
        with _naming(path, table):
            if not _is_empty_text(path):
                parts[path] = open_part(path)
    parts = {path: part for path, part in parts.items() if part.columns}
    _require_one_table(parts)
    values = {path: _partition_values(path, table) for path in parts}
    names: dict[Key, str] = {}
    for written in (*(part.columns for part in parts.values()), *map(list, values.values())):
        for key, name in zip(_keys(written), written, strict=True):
            names.setdefault(key, name)
    require_width(table.name, len(names))
    opening = [f"read {counted(len(table.parts), 'file')} as one table"]
    if any(values.values()):
        opening[0] += ", with the values in their folders' names"
    if len({frozenset(_keys([*part.columns, *values[path]])) for path, part in parts.items()}) > 1:
        opening.append("gave NULL to the rows of a file that lacks a column")
    notes = list(opening)

    def scan() -> Iterator[list[pl.Series]]:
        for path, part in parts.items():
            constants = {(name.casefold(), 1): value for name, value in values[path].items()}
            with _naming(path, table):
                for batch in part.scan():
                    own, rows = dict(zip(_keys(part.columns), batch, strict=True)), len(batch[0])
                    yield [own[key] if key in own else _repeated(constants.get(key), rows) for key in names]
        said = Counter(note for part in parts.values() for note in part.notes)
        notes[:] = opening + [f"in {counted(files, 'file')}, {note}" for note, files in said.items()]

    first = next(iter(parts.values()), RawTable("", (), tuple))
    roles = {name: role for part in parts.values() for name, role in part.roles.items()}
    return RawTable(
        table.name,
        list(names.values()),
        scan,
        typed=first.typed,
        decimal_mark=first.decimal_mark,
        notes=notes,
        roles=roles,
    )


def _require_one_table(parts: dict[Path, RawTable]) -> None:
    """Raises unless the parts are of one format and have a header that agrees."""
    if len({detect_format(path, named=True) for path in parts}) > 1:
        raise UnusableSource("its files are of several formats; keep those of one")
    if not all(any(part.columns) for part in parts.values()):
        raise UnusableSource("its files have no header; export it with one in each")
    if not are_one_table(_keys(part.columns) for part in parts.values()):
        raise UnusableSource(
            "its files are laid out as one table, but have different columns; give each table its own folder"
        )


def _is_empty_text(path: Path) -> bool:
    """Spark writes a CSV file of no bytes for a part with no rows."""
    return path.suffix == ".csv" and path.is_file() and not path.stat().st_size


def _partition_values(path: Path, table: TableFiles) -> dict[str, str | None]:
    levels = (folder.partition("=") for folder in path.parent.relative_to(table.path).parts)
    return {unquote(name): None if value in _NULLS else unquote(value) for name, _, value in levels}


def _keys(names: Sequence[str]) -> list[Key]:
    seen = Counter[str]()
    keys = []
    for name in map(str.casefold, names):
        seen[name] += 1
        keys.append((name, seen[name]))
    return keys


def _repeated(value: str | None, rows: int) -> pl.Series:
    return pl.repeat(value, rows, dtype=pl.Null if value is None else pl.String, eager=True)


@contextmanager
def _naming(path: Path, table: TableFiles) -> Iterator[None]:
    try:
        yield
    except UnusableSource as fault:
        raise UnusableSource(f"in its file {path.relative_to(table.path)}, {fault}") from None
