"""What a benchmark's files hold, as far as a corpus can overlap with it."""

import re
import unicodedata
from dataclasses import dataclass, field

import pyarrow as pa

from taskmill.schemas.hashing import digest


@dataclass(frozen=True)
class Item:
    place: str  # its file, and its number or name there
    database: str  # "" if the benchmark does not say
    text: str  # a question, a query, or a table's name


@dataclass(frozen=True)
class Question(Item):
    record: tuple[str, int] | None = None  # its file's SHA-256, and its number as a source question


@dataclass(frozen=True)
class Query(Item):
    pass


@dataclass(frozen=True)
class BenchmarkTable(Item):
    columns: tuple[str, ...]
    rows: pa.Table | None = field(default=None, repr=False)  # as text


@dataclass(frozen=True)
class Unread:
    """A part of a benchmark that could not be compared, or not as its user may expect."""

    sentence: str


def squeezed(text: str) -> str:
    """A text's letters and digits alone, without case or accents: "Café, no. 12" -> "cafeno12"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())


def question_hash(question: str) -> str:
    """Stands in a task's evidence for the source question, whose names the task may have changed."""
    return digest(squeezed(question))[:16]
