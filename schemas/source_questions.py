"""Single-source questions, from which hybrid tasks are made. An id is a source's name and a number."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SqlSeed:
    id: str
    database: str
    question: str
    query: str  # SQLite's dialect
    hint: str = ""  # what BIRD calls evidence


@dataclass(frozen=True)
class Paragraph:
    title: str
    text: str


@dataclass(frozen=True)
class SearchSeed:
    id: str
    question: str
    answer: str
    supporting: tuple[Paragraph, ...]
    distracting: tuple[Paragraph, ...] = ()
    stops: tuple[str, ...] = ()  # the entities on the way to the answer, where the record lists them


@dataclass(frozen=True)
class BrokenSeed:
    id: str
    reason: str


Seed = SqlSeed | SearchSeed | BrokenSeed
