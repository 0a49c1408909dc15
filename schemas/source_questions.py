"""Text-to-SQL and search questions, as read from a source. An id is a source's name and a number."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SqlQuestion:
    """A question about a named database, with the query that answers it."""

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
class SearchQuestion:
    """A multi-hop question, with its answer and the paragraphs that come with it."""

    id: str
    question: str
    answer: str
    supporting: tuple[Paragraph, ...]
    distracting: tuple[Paragraph, ...] = ()
    stops: tuple[str, ...] = ()  # the entities on the way to the answer, where the record lists them


@dataclass(frozen=True)
class BrokenQuestion:
    """A record that could not be read as a question."""

    id: str
    reason: str


SourceQuestion = SqlQuestion | SearchQuestion | BrokenQuestion
