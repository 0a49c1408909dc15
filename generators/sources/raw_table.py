"""What a format's reader hands on: tables as they were written, before any cleaning."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from taskmill.schemas.database import ForeignKey

MAX_COLUMNS = 2_000
BATCH_CELLS = 400_000

T = TypeVar("T")


class Unusable(Exception):
    """A source cannot be read. The message is a clause with the cause and the fix, and no local path."""


@dataclass(frozen=True)
class RawTable:
    name: str
    columns: Sequence[str]  # as written: perhaps blank or repeated
    scan: Callable[[], Iterable[Sequence[pl.Series]]]  # the rows in batches, a series a column; repeatable
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    typed: bool = False  # the format has types of its own, so changing one is a decision
    decimal_mark: str | None = "."  # what the format suggests, for numbers such as 1,234
    notes: list[str] = field(default_factory=list)  # clauses that name no column; complete after a scan


def in_batches(rows: Iterable[T], width: int) -> Iterator[list[T]]:
    stream = iter(rows)
    while batch := list(islice(stream, BATCH_CELLS // max(width, 8))):
        yield batch


def series_of(values: Sequence[Any]) -> pl.Series:
    """Python values of any mix as one series. Of binary and nested values only the type is kept."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {bytes, list, dict}:
        return opaque(len(values))
    if kinds <= {str}:
        with suppress(UnicodeEncodeError):  # JSON can hold half of an emoji
            return pl.Series(values, dtype=pl.String if kinds else pl.Null)
    if kinds == {float} or kinds == {bool}:
        return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Boolean)
    if kinds <= {int, float} and max(map(abs, filter(None, values)), default=0) <= 2**53:
        return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Int64, strict=False)
    texts = [None if value is None else str(value).encode(errors="replace").decode() for value in values]
    return pl.Series(texts, dtype=pl.String)


def opaque(length: int) -> pl.Series:
    """Stands for a column that no task can use."""
    return pl.repeat(None, length, dtype=pl.Binary, eager=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
