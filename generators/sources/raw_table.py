"""A table as a file's reader gives it, before any cleaning, and the helpers that readers share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from taskmill.schemas.database import ForeignKey, Role
from taskmill.schemas.errors import TaskmillError

MAX_COLUMNS = 2_000
BATCH_CELLS = 400_000
DAY_ZERO = datetime(1899, 12, 30)

T = TypeVar("T")


class UnusableSource(Exception):
    """A source cannot be read. The message is a clause with the cause and the fix, and no local path."""


class UnreadableTable(TaskmillError):
    """A server's login may not read a table. `pattern` leaves the table out, under `exclude.columns`."""

    def __init__(self, message: str, pattern: str = "") -> None:
        super().__init__(message)
        self.pattern = pattern


@dataclass(frozen=True)
class RawTable:
    """A table's names, declared keys and rows, as they were written."""

    name: str
    columns: Sequence[str]  # as written: perhaps blank or repeated
    scan: Callable[[], Iterable[Sequence[pl.Series]]]  # the rows in batches, a series a column; repeatable
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    typed: bool = False  # the format has types of its own, so changing one is a decision
    decimal_mark: str | None = "."  # what the format suggests, for numbers such as 1,234
    notes: list[str] = field(default_factory=list)  # clauses that name no column; complete after a scan
    # By a column's final name: the role that the format gives it, and why.
    roles: Mapping[str, tuple[Role, str]] = field(default_factory=dict)
    day_zero: datetime = DAY_ZERO  # from which a spreadsheet's bare day numbers count
    description: str = ""
    descriptions: Mapping[str, str] = field(default_factory=dict)  # by column
    # The rest are for a table that a server has already filtered and sampled.
    origin: tuple[str, ...] = ()
    column_origins: Sequence[tuple[str, ...]] = ()
    source_rows: int | None = None
    rows_meeting_where: int | None = None
    # By key, the values that rows refer to and that the table never had, so that `where` did not remove them.
    absent_keys: Mapping[tuple[str, ...], frozenset[str]] = field(default_factory=dict)
    reads: tuple[str, ...] = ()  # the tables that a view shows
    text_columns: frozenset[str] = frozenset()  # those whose text is no number or date, however it looks


def require_width(table: str, columns: int) -> None:
    """Raises `UnusableSource` for too many columns. A reader calls it as soon as it knows their number."""
    if columns > MAX_COLUMNS:
        raise UnusableSource(f"{table} has over {MAX_COLUMNS:,} columns; export fewer")


def in_batches(rows: Iterable[T], width: int) -> Iterator[list[T]]:
    """Lists of rows, each of about `BATCH_CELLS` cells."""
    stream = iter(rows)
    while batch := list(islice(stream, BATCH_CELLS // max(width, 8))):
        yield batch


def series_of(values: Sequence[Any]) -> pl.Series:
    """Python values of any mix as one series. Of binary and nested values only the type is kept."""
    types = set(map(type, values)) - {type(None)}
    if types & {bytes, list, dict}:
        return unusable_column(len(values))
    if types <= {str}:
        with suppress(UnicodeEncodeError):  # JSON can hold half of an emoji
            return pl.Series(values, dtype=pl.String if types else pl.Null)
    if types == {float} or types == {bool}:
        return pl.Series(values, dtype=pl.Float64 if float in types else pl.Boolean)
    if types <= {int, float} and max(map(abs, filter(None, values)), default=0) <= 2**53:
        return pl.Series(values, dtype=pl.Float64 if float in types else pl.Int64, strict=False)
    texts = [None if value is None else str(value).encode(errors="replace").decode() for value in values]
    return pl.Series(texts, dtype=pl.String)


def unusable_column(length: int) -> pl.Series:
    """A stand-in for binary or nested values. Its column is dropped later, with a decision."""
    return pl.repeat(None, length, dtype=pl.Binary, eager=True)


def counted(number: int, noun: str) -> str:
    """`counted(1200, "row")` is "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
