"""The parts for declaring a made-up collection: its columns, their random values, and its parent."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from typing import Any, Literal, NamedTuple

from taskmill.generators.shellops.project import ParentComparison, RecordField

Draw = Callable[[random.Random, int], Sequence[object]]  # draws this many values for a column
# How records are stored: as lines over one file or several, as lines of one file, or as a file each.
Layout = Literal["events", "table", "documents"]

TABLE_FORMATS = ("csv", "tsv", "jsonl")
SETTINGS_FORMATS = ("yaml", "json", "toml", "ini", "properties")
CITIES = "Lisbon Oslo Nairobi Osaka Denver Lyon Porto Austin Gdansk Leeds Perth Quito"

_VOCABULARY = 400  # values asked of each Faker provider
_EPOCH = datetime(2023, 1, 1)


class ColumnSpec(NamedTuple):
    """A field, and how to draw its values."""

    field: RecordField
    draw: Draw
    asked: bool = True  # if not, no task is about it, and it is only in the way


@dataclass(frozen=True)
class LinkSpec:
    """How a collection's records point at those of the collection before it. Becomes a `CollectionLink`."""

    field: RecordField
    phrase: str
    comparison: ParentComparison | None = None


@dataclass(frozen=True)
class CollectionSpec:
    """How to make up a collection. `noun`, `location` and `motives` are as in `Collection`."""

    noun: str
    location: str
    paths: tuple[str, ...]  # to choose from, with no suffix; for documents, {} stands for the record's key
    layouts: tuple[Layout, ...]  # to choose from; the pro tier takes the first
    columns: tuple[ColumnSpec, ...]  # the first is the key
    motives: tuple[str, ...]
    formats: tuple[str, ...] = (
        TABLE_FORMATS  # by name, for events or documents; a table is always in TABLE_FORMATS
    )
    parent: LinkSpec | None = None


@cache
def faker_values(provider: str) -> tuple[str, ...]:
    """Distinct ASCII values from one of Faker's providers. Cached, since they cost more than a task does."""
    from faker import Faker

    faker = Faker("en_US")
    faker.seed_instance(provider)
    values = (getattr(faker, provider)() for _ in range(_VOCABULARY))
    return tuple(dict.fromkeys(value for value in values if value.isascii() and "'" not in value))


def faked(provider: str, spell: Callable[[str], str] = str) -> Callable[[], Sequence[str]]:
    """Values for `unique` from a Faker provider, each put through `spell`. They are drawn on first use."""
    return lambda: list(dict.fromkeys(map(spell, faker_values(provider))))


USERNAMES = faked("first_name", str.lower)


def unique(name: str, noun: str, values: str | Callable[[], Sequence[str]]) -> ColumnSpec:
    """A column with no value twice. `values` is words with spaces between them, or comes from `faked`."""
    pool = values.split if isinstance(values, str) else values
    return ColumnSpec(RecordField(name, noun, "id"), lambda rng, count: rng.sample(pool(), count))


def serial(name: str, prefix: str) -> ColumnSpec:
    """A column of rising ids with gaps: `serial("order_id", "SO-")` gives SO-4711, SO-4714 and so on."""

    def draw(rng: random.Random, count: int) -> list[str]:
        first = rng.randrange(1_000, 90_000)
        return [f"{prefix}{first + step}" for step in sorted(rng.sample(range(3 * count), count))]

    return ColumnSpec(RecordField(name, name.replace("_", " "), "id"), draw)


def category(
    name: str, phrase: str, values: str, noun: str = "", settable: bool = False, **more: Any
) -> ColumnSpec:
    """A column that takes 4 to 6 of the words in `values`, some more often than others.

    `noun` defaults to the name. An edit may change a `settable` column. `more` goes to its `RecordField`.
    """
    words = tuple(values.split())

    def draw(rng: random.Random, count: int) -> list[str]:
        used = rng.sample(words, min(len(words), rng.randint(4, 6)))
        return rng.choices(used, [rng.uniform(1, 2.5) for _ in used], k=count)

    return ColumnSpec(
        RecordField(name, noun or name, "category", phrase, words if settable else (), **more), draw
    )


def number(name: str, noun: str, span: range, phrase: str = "", **more: Any) -> ColumnSpec:
    """A column of integers from `span`. `more` goes to its `RecordField`.

    The phrase is made from the noun unless it is given: "range in km" gives "with a range of {} km".
    """
    quantity, _, unit = noun.partition(" in ")
    field = RecordField(name, noun, "number", phrase or f"with a {quantity} of {{}} {unit}".rstrip(), **more)
    return ColumnSpec(field, lambda rng, count: rng.choices(span, k=count))


def setting(name: str, noun: str, span: range, phrase: str = "", **more: Any) -> ColumnSpec:
    """A `number` that an edit may raise, or set to one of about eight values from `span`."""
    choices = tuple(map(str, span[:: max(1, len(span) // 8)]))
    return number(name, noun, span, phrase, choices=choices, **more)


def date_column(name: str, noun: str, phrase: str, *, timed: bool = False) -> ColumnSpec:
    """A column of dates in any order, or if `timed`, of timestamps in rising order."""

    def draw(rng: random.Random, count: int) -> list[str]:
        start = _EPOCH + timedelta(days=rng.randrange(900))
        seconds = rng.sample(range(rng.choice((20, 75, 150) if timed else (400,)) * 86_400), count)
        moments = [start + timedelta(seconds=second) for second in (sorted(seconds) if timed else seconds)]
        return [
            f"{date_column:%Y-%m-%dT%H:%M:%SZ}" if timed else f"{date_column:%Y-%m-%d}"
            for date_column in moments
        ]

    return ColumnSpec(RecordField(name, noun, "date", phrase), draw)


def free_text(name: str, *texts: str) -> ColumnSpec:
    """A column that no task asks about, with commas and words that a loose search would take for values."""
    return ColumnSpec(
        RecordField(name, name, "id"), lambda rng, count: rng.choices(texts, k=count), asked=False
    )


def foreign_key(
    name: str, noun: str, phrase: str, join_phrase: str, comparison: ParentComparison | None = None
) -> LinkSpec:
    """The field that holds a parent's key. `phrase` takes a key; `join_phrase`, a description of parents."""
    return LinkSpec(RecordField(name, noun, "category", phrase), join_phrase, comparison)


def flattened(column: ColumnSpec) -> ColumnSpec:
    """The column for a format with no sections: `http.port` becomes `http_port`, and cannot be renamed."""
    return column._replace(field=replace(column.field, name=column.field.name.replace(".", "_"), new_name=""))
