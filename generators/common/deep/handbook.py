"""A handbook: a guide, a data dictionary, and the terms of one report among those of others."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress

from taskmill.episodes.tool_schemas import call
from taskmill.generators.common.deep.dictionary import add_dictionary
from taskmill.generators.common.deep.graded_report import GradedReport
from taskmill.generators.common.deep.handbook_chapter import OWNER, Chapter, Revisions
from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.english import plural, with_article
from taskmill.generators.common.literals import Spelling
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.sample_report import ReportSampler, Shape
from taskmill.generators.common.rules.steps import Staging
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Asset, Call

_GUIDE = """\
Each term in capitals has a definition in this handbook. Search for the term to find it. {dictionary} says \
which tables and columns the definitions mean.

Which documents count
- Only Finance defines terms. Other departments use some of the same names for their own ends.
- A report follows the documents in force on its reporting date. They apply to all {records}, of whatever \
date, unless they say otherwise.
- A proposal has no force. Nor has an edition that was replaced, or an amendment that was withdrawn, on or \
before the reporting date.
- An amendment gives the number of the definition that it changes, and not the term. A notice that \
withdraws or extends an amendment gives the amendment's number. So search for a document's \
number before you rely on it.
- Amendments apply in the order in which they took effect. One with a last day lapses then, unless extended.

How to read a definition
- A test on a missing value is not met, unless the definition says otherwise. So {one} that cannot be shown \
to be in a class is outside it.
- A total, a count or a mean is taken over all the {records} that its own definition names, whether or not \
the report shows them. A total or a count over none is 0.
- Nothing is rounded."""


class Handbook:
    """The documents of one report, among those of another that nobody asks for."""

    def __init__(
        self,
        graded: GradedReport,
        staging: Sequence[Staging],
        sampler: ReportSampler,
        revisions: Revisions,
        rng: random.Random,
        spelling: Spelling,
    ) -> None:
        subject = graded.subject
        self.library = Library(subject, graded.visible.records, rng, spelling)
        self._on_data = add_dictionary(self.library, subject, staging)
        guide = _GUIDE.format(
            dictionary=self._on_data[0], records=plural(subject.noun), one=with_article(subject.noun)
        )
        self.guide = self.library.add(
            self.library.number("HB"), "How to use the handbook", OWNER, self.library.day(-1500, -1100), guide
        )
        own = Chapter(self.library, subject.noun, graded.report, graded.visible, graded.shows, rng)
        if own.write(revisions) < revisions.amendments:
            raise Reject("too few amendments change the result")
        self._entries, self.missed, self.trusted = own.entries, own.missed, own.trusted
        self._graded, self._sampler, self._rng = graded, sampler, rng

    def packed(self) -> Asset:
        """Adds the chapters of two reports that nobody asks for, and packs all the documents."""
        noun, records = self._graded.subject.noun, self._graded.visible.records
        published = set(self._graded.report.terms)  # reports on one subject share their base amount
        for _ in range(2):
            with suppress(Reject):
                other = self._sampler.report(Shape(2, (0,), period=True))
                values = Evaluator(records, other.terms)
                chapter = Chapter(self.library, noun, other, values, lambda _: True, self._rng)
                chapter.entries = [each for each in chapter.entries if each.term.name not in published]
                published.update(other.terms)
                chapter.write(Revisions(5, 3))
        return self.library.packed()

    @property
    def needed(self) -> list[str]:
        """The documents that the report rests on."""
        return [*self._on_data, *(n for entry in self._entries for n in (entry.number, *entry.binding))]

    def reading(self) -> Iterator[Call]:
        """The calls of a careful reader, who takes each term after one that cites it."""
        yield from (call("open_document", id=number) for number in (self.guide, *self._on_data))
        for entry in reversed(self._entries):
            yield call("search", query=entry.term.name)
            yield from (
                call("open_document", id=number) for number in sorted([entry.number, *entry.editions])
            )
            yield call("search", query=entry.number)
            for number in sorted(entry.changes):
                yield call("open_document", id=number)
                if number not in entry.unadopted:
                    yield call("search", query=number)
                if number in entry.notices:
                    yield call("open_document", id=entry.notices[number])
