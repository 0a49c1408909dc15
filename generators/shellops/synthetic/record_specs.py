"""Describes a made-up project's records, and draws them."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from typing import Any, Literal, NamedTuple

from taskmill.generators.shellops.project import Comparison, Field

Draw = Callable[[random.Random, int], Sequence[object]]  # a column of so many values
Layout = Literal["events", "table", "documents"]  # rows over several files, rows in one, or a file each

TABLES = ("csv", "tsv", "jsonl")
SETTINGS = ("yaml", "json", "toml", "ini", "properties")
CITIES = "Lisbon Oslo Nairobi Osaka Denver Lyon Porto Austin Gdansk Leeds Perth Quito"

_VOCABULARY = 400
_EPOCH = datetime(2023, 1, 1)


class Column(NamedTuple):
    field: Field
    draw: Draw
    asked: bool = True  # otherwise it is only there to be read past


@dataclass(frozen=True)
class Parent:
    """How a topic's records point at those of the topic before it."""

    field: Field
    phrase: str
    comparison: Comparison | None = None


@dataclass(frozen=True)
class Topic:
    one: str
    many: str
    about: str
    places: tuple[str, ...]  # a folder and a stem; for documents, {} stands for the record's key
    layouts: tuple[Layout, ...]
    formats: tuple[str, ...]
    columns: tuple[Column, ...]  # the first is the key
    motives: tuple[str, ...]
    parent: Parent | None = None


@cache
def fakes(provider: str) -> tuple[str, ...]:
    """Distinct plain values from one of Faker's providers, drawn once: that costs more than a task does."""
    from faker import Faker

    faker = Faker("en_US")
    faker.seed_instance(provider)
    values = (getattr(faker, provider)() for _ in range(_VOCABULARY))
    return tuple(dict.fromkeys(value for value in values if value.isascii() and "'" not in value))


def words(text: str) -> Callable[[], Sequence[str]]:
    return text.split


def faked(provider: str, spell: Callable[[str], str] = str) -> Callable[[], Sequence[str]]:
    return lambda: list(dict.fromkeys(map(spell, fakes(provider))))


HANDLES = faked("first_name", str.lower)


def unique(name: str, noun: str, values: Callable[[], Sequence[str]]) -> Column:
    return Column(Field(name, noun, "id"), lambda rng, count: rng.sample(values(), count))


def serial(name: str, noun: str, prefix: str) -> Column:
    def draw(rng: random.Random, count: int) -> list[str]:
        first = rng.randrange(1_000, 90_000)
        return [f"{prefix}{first + step}" for step in sorted(rng.sample(range(3 * count), count))]

    return Column(Field(name, noun, "id"), draw)


def category(
    name: str, noun: str, phrase: str, values: str, *, settable: bool = False, **more: Any
) -> Column:
    """Each project uses a few of the values, some more often than others."""

    def draw(rng: random.Random, count: int) -> list[str]:
        used = rng.sample(values.split(), min(len(values.split()), rng.randint(4, 6)))
        return rng.choices(used, [rng.uniform(1, 2.5) for _ in used], k=count)

    return Column(Field(name, noun, "category", phrase, tuple(values.split()) * settable, **more), draw)


def number(name: str, noun: str, phrase: str, span: range, *, settable: bool = False, **more: Any) -> Column:
    choices = tuple(map(str, span[:: max(1, len(span) // 8)])) * settable
    field = Field(name, noun, "number", phrase, choices, **more)
    return Column(field, lambda rng, count: rng.choices(span, k=count))


def moment(name: str, noun: str, phrase: str, *, timed: bool = False) -> Column:
    """Dates, or times in order."""

    def draw(rng: random.Random, count: int) -> list[str]:
        start = _EPOCH + timedelta(days=rng.randrange(900))
        seconds = rng.sample(range(rng.choice((20, 75, 150) if timed else (400,)) * 86_400), count)
        moments = [start + timedelta(seconds=second) for second in (sorted(seconds) if timed else seconds)]
        return [f"{moment:%Y-%m-%dT%H:%M:%SZ}" if timed else f"{moment:%Y-%m-%d}" for moment in moments]

    return Column(Field(name, noun, "date", phrase), draw)


def remark(name: str, *texts: str) -> Column:
    """Free text, with commas and with words that a loose search would take for values."""
    return Column(Field(name, name, "id"), lambda rng, count: rng.choices(texts, k=count), asked=False)


def refers(name: str, noun: str, phrase: str, through: str, comparison: Comparison | None = None) -> Parent:
    return Parent(Field(name, noun, "category", phrase), through, comparison)


def flattened(column: Column) -> Column:
    """The column as a table has it: with no sections."""
    return column._replace(field=replace(column.field, name=column.field.name.replace(".", "_"), renamed=""))
