"""A task's numbered and dated documents, as they are written."""

import random
from datetime import date, timedelta

import numpy as np

from taskmill.engines.bm25_search import Document, pack_documents
from taskmill.generators.common.literals import SQL_SPELLING, Spelling
from taskmill.generators.common.rules.evaluate import EPOCH, Records
from taskmill.generators.common.rules.subject import Subject
from taskmill.schemas.task import Asset

_UNDATED = date(2025, 6, 1)  # where records have no date, or one that no office would report on
_YEARS = range(1950, 2100)


class Library:
    """Hands out numbers, and collects the documents. Their days count from the reporting date."""

    def __init__(
        self, subject: Subject, records: Records, rng: random.Random, spelling: Spelling = SQL_SPELLING
    ) -> None:
        self.spelling = spelling  # of the tables' and columns' names in the documents
        self._rng = rng
        self._numbers: set[int] = set()
        self._documents: list[Document] = []
        month = _last_day(subject, records) + timedelta(rng.randint(60, 200))
        self.reporting_date = month.replace(day=1) - timedelta(1)

    def number(self, prefix: str) -> str:
        """A new number, such as HB4172. It says nothing of the document's place or age."""
        while (digits := self._rng.randrange(2100, 10_000)) in self._numbers:
            pass
        self._numbers.add(digits)
        return f"{prefix}{digits}"

    def day(self, first: int, last: int) -> date:
        """A date from `first` to `last` days after the reporting date."""
        return self.reporting_date + timedelta(self._rng.randint(first, last))

    def add(self, number: str, title: str, issuer: str, issued: date, *paragraphs: str) -> str:
        """Adds a document, and returns its number. A search shows its heading, and none of its paragraphs."""
        heading = f"{number} | {issuer} | issued {issued}"
        self._documents.append(Document(number, title, "\n\n".join([heading, *filter(None, paragraphs)])))
        return number

    def packed(self) -> Asset:
        return pack_documents(self._documents)


def _last_day(subject: Subject, records: Records) -> date:
    if field := subject.dated_by:
        last = int(np.nanquantile(records.columns[field], 0.99))  # a mistyped year is no reporting date
        year = last if field.sort == "year" else 1970 + last // 365
        if year in _YEARS:
            return date(last, 12, 31) if field.sort == "year" else EPOCH + timedelta(last)
    return _UNDATED
