"""Publishes a report's terms as a handbook: definitions, their amendments, and documents that do not bind.

The terms in force come first. What a definition said before each amendment is worked out backwards from them.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from taskmill.generators.common.deep.amendments import amendment_text
from taskmill.generators.common.deep.candidate import call
from taskmill.generators.common.deep.dictionary import add_dictionary
from taskmill.generators.common.deep.graded_report import GradedReport
from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.english import plural, with_article
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.edits import Edit, omissions, other_figures
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.sample_report import ReportSampler, Shape
from taskmill.generators.common.rules.steps import Staging
from taskmill.generators.common.rules.to_english import Wording, definition
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Call

MAX_AMENDMENTS_PER_TERM = 2
OWNER = "Finance"

_DEPARTMENTS = ("Operations", "Planning", "Marketing", "Procurement", "Internal Audit")
_REASONS = (
    "This follows the annual review of definitions.",
    "The auditors asked for this change.",
    "This brings the handbook into line with group reporting.",
    "The change was agreed at the last budget round.",
    "",
)
_GUIDE = """\
Each term in capitals has a definition in this handbook. Search for the term to find it. {dictionary} says \
which tables and columns the definitions mean.

Which documents count
- Only Finance defines terms. Other departments use some of the same names for their own ends.
- A report follows the documents in force on its reporting date. They apply to all {records}, of whatever \
date, unless they say otherwise.
- A proposal has no force. Nor has an edition that was replaced, or an amendment that was withdrawn, on or \
before the reporting date.
- An amendment gives the number of the definition that it changes, and not the term. A withdrawal gives the \
number of the amendment. So search for a document's number before you rely on it.
- Amendments apply in the order in which they took effect.

How to read a definition
- A test on a missing value is not met, unless the definition says otherwise. So {one} that cannot be shown \
to be in a class is outside it.
- A total, a count or a mean is taken over all the {records} that its own definition names, whether or not \
the report shows them. A total or a count over none is 0.
- Nothing is rounded."""


@dataclass(frozen=True)
class Revisions:
    """How much a handbook holds besides the terms' first definitions."""

    amendments: int = 0  # in force
    rivals: int = 0  # documents that would change a term, and do not bind


@dataclass(frozen=True)
class Misreading:
    """What a term would say to someone who missed one document, or trusted one."""

    label: str
    term: str
    expression: x.Expression

    def __str__(self) -> str:
        return f"{self.label} in {self.term}"

    def applied(self, report: x.Report) -> x.Report:
        return report.redefined(self.term, self.expression)


@dataclass
class _Entry:
    """One term's documents."""

    term: x.Term  # as in force
    first: x.Term  # before any amendment
    number: str
    amendments: list[str] = field(default_factory=list)  # their sentences, the earliest first
    replaces: str = ""
    rivals: set[str] = field(default_factory=set)
    editions: list[str] = field(default_factory=list)  # other numbers under the term's name
    changes: list[str] = field(default_factory=list)  # the numbers of all that would amend it
    withdrawals: dict[str, str] = field(default_factory=dict)  # by the amendment's number
    binding: list[str] = field(default_factory=list)


class Handbook:
    """The documents of one report, among those of another that nobody asks for."""

    def __init__(
        self,
        graded: GradedReport,
        staging: Sequence[Staging],
        sampler: ReportSampler,
        revisions: Revisions,
        rng: random.Random,
    ) -> None:
        subject = graded.subject
        self.library = Library(subject, graded.visible.records, rng)
        self._on_data = add_dictionary(self.library, subject, staging)
        guide = _GUIDE.format(
            dictionary=self._on_data[0], records=plural(subject.noun), one=with_article(subject.noun)
        )
        self.guide = self.library.add(
            self.library.number("HB"), "How to use the handbook", OWNER, self.library.day(-1500, -1100), guide
        )
        own = _Chapter(self.library, subject.noun, graded.report, graded.visible, graded.shows, rng)
        if own.write(revisions) < revisions.amendments:
            raise Reject("too few amendments change the result")
        self._entries, self.missed, self.trusted = own.entries, own.missed, own.trusted
        published = set(graded.report.terms)  # reports on one subject share their base amount
        for _ in range(2):
            with suppress(Reject):
                other = sampler.report(Shape(2, (0,), period=True))
                values = Evaluator(graded.visible.records, other.terms)
                chapter = _Chapter(self.library, subject.noun, other, values, lambda _: True, rng)
                chapter.entries = [each for each in chapter.entries if each.term.name not in published]
                published.update(other.terms)
                chapter.write(Revisions(5, 3))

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
                if number in entry.binding or number in entry.withdrawals:
                    yield call("search", query=number)
                if number in entry.withdrawals:
                    yield call("open_document", id=entry.withdrawals[number])


class _Chapter:
    """Writes one report's documents. `shows` says whether a changed report gives other rows."""

    def __init__(
        self,
        library: Library,
        noun: str,
        report: x.Report,
        values: Evaluator,
        shows: Callable[[x.Report], bool],
        rng: random.Random,
    ) -> None:
        self._library, self._noun, self._report = library, noun, report
        self._values, self._shows, self._rng = values, shows, rng
        self.entries = [_Entry(term, term, library.number("HB")) for term in report.terms_used()]
        self.missed: list[Misreading] = []  # each amendment in force, overlooked
        self.trusted: list[Misreading] = []  # each rival, followed

    def write(self, revisions: Revisions) -> int:
        """Adds the documents to the library, and returns how many amendments are in force."""
        for entry in self.entries:
            for node in x.nodes(entry.term.expression):
                if isinstance(node, x.Revised) and not self._undo(
                    entry, Edit("", entry.term.name, node, node.old)
                ):
                    raise Reject("a revised rate cannot be stated", entry.term.name)
        for entry in self._in_turns(MAX_AMENDMENTS_PER_TERM):
            if len(self.missed) < revisions.amendments and len(entry.amendments) < MAX_AMENDMENTS_PER_TERM:
                any(self._undo(entry, edit) for edit in self._earlier_forms(entry.first))
        for entry in self._in_turns(3):
            if len(self.trusted) < revisions.rivals:
                self._add_rival(entry)
        for entry in self.entries:
            self._publish(entry)
        return len(self.missed)

    def _in_turns(self, times: int) -> Iterator[_Entry]:
        for _ in range(times):
            yield from self._rng.sample(self.entries, len(self.entries))

    def _earlier_forms(self, term: x.Term) -> list[Edit]:
        """What the term may have said before. One that lacked a citation makes its reader go further."""
        added = [edit for edit in omissions(term) if edit.label in ("a missing condition", "a missing case")]
        edits = [*other_figures(term, self._values, self._rng), *added * (term.sort in ("class", "value"))]
        self._rng.shuffle(edits)
        if self._rng.random() < 0.6:
            edits.sort(key=lambda edit: x.cited_by(edit.old) == x.cited_by(edit.new))
        return edits

    def _undo(self, entry: _Entry, edit: Edit) -> bool:
        """Makes the edit's reverse the term's earliest amendment, if that is clear and changes the result."""
        earlier = replace(entry.first, expression=x.swapped(entry.first.expression, edit.old, edit.new))
        missed = Misreading(
            "a missed amendment", edit.term, x.swapped(entry.term.expression, edit.old, edit.new)
        )
        text = amendment_text(earlier, edit.new, edit.old, self._wording(earlier), self._rng)
        if not text or not self._shows(missed.applied(self._report)):
            return False
        entry.first, entry.amendments = earlier, [text, *entry.amendments]
        self.missed.append(missed)
        return True

    def _add_rival(self, entry: _Entry) -> None:
        writers = {
            "a proposal": self._proposal,
            "a later amendment": self._later_amendment,
            "a withdrawn amendment": self._withdrawn_amendment,
            "another department's term": self._other_department,
            "a replaced edition": self._replaced_edition,
        }
        label, term = self._rng.choice([each for each in writers if each not in entry.rivals]), entry.term
        if any(isinstance(node, x.Revised) for node in x.nodes(term.expression)):
            return
        edits = list(other_figures(term, self._values, self._rng))
        for edit in self._rng.sample(edits, len(edits)):
            changed = edit.applied(self._report)
            text = amendment_text(term, edit.old, edit.new, self._wording(term), self._rng)
            if text and changed.terms[term.name] != entry.first and self._shows(changed):
                writers[label](entry, text, changed.terms[term.name])
                entry.rivals.add(label)
                self.trusted.append(Misreading(label, term.name, changed.terms[term.name].expression))
                return

    def _proposal(self, entry: _Entry, text: str, _: x.Term) -> None:
        status = f"This is a proposal to amend {entry.number}. Comments are invited; it has not been adopted."
        number, issued = self._library.number("AM"), self._library.day(-190, -20)
        entry.changes.append(
            self._library.add(number, f"Change to {entry.number}", OWNER, issued, text, status)
        )

    def _later_amendment(self, entry: _Entry, text: str, _: x.Term) -> None:
        self._amendment(entry, text, self._library.day(-60, -1), self._library.day(1, 90))

    def _withdrawn_amendment(self, entry: _Entry, text: str, _: x.Term) -> None:
        issued = self._library.day(-190, -100)
        amendment = self._amendment(entry, text, issued, issued + timedelta(self._rng.randint(0, 20)))
        notice = f"{amendment} is withdrawn from today. The definition reads as if it had never been issued."
        entry.withdrawals[amendment] = self._library.add(
            self._library.number("AM"), f"Notice on {amendment}", OWNER, self._library.day(-70, -2), notice
        )
        entry.binding.append(entry.withdrawals[amendment])

    def _other_department(self, entry: _Entry, _: str, changed: x.Term) -> None:
        issuer, issued = self._rng.choice(_DEPARTMENTS), self._library.day(-900, -20)
        self._definition(self._library.number("HB"), changed, issuer, issued)

    def _replaced_edition(self, entry: _Entry, _: str, changed: x.Term) -> None:
        entry.replaces = self._library.number("HB")
        entry.editions.append(
            self._definition(entry.replaces, changed, OWNER, self._library.day(-1500, -1100))
        )

    def _publish(self, entry: _Entry) -> None:
        replaces = f"This edition replaces {entry.replaces}." if entry.replaces else ""
        self._definition(entry.number, entry.first, OWNER, self._library.day(-1050, -750), replaces)
        for place, text in enumerate(entry.amendments):
            issued = self._library.day(-700 + 250 * place, -500 + 250 * place)
            effective = issued + timedelta(self._rng.randint(0, 30))
            entry.binding.append(self._amendment(entry, text, issued, effective))

    def _definition(self, number: str, term: x.Term, issuer: str, issued: date, note: str = "") -> str:
        text = definition(term, self._noun, self._report.terms, self._rng)
        return self._library.add(number, f"Definition: {term.name}", issuer, issued, text, note)

    def _amendment(self, entry: _Entry, text: str, issued: date, effective: date) -> str:
        opening = self._rng.choice(
            [
                f"{entry.number} is amended with effect from {effective}.",
                f"From {effective}, this amends {entry.number}.",
            ]
        )
        number, reason = self._library.number("AM"), self._rng.choice(_REASONS)
        entry.changes.append(number)
        return self._library.add(
            number, f"Change to {entry.number}", OWNER, issued, f"{opening} {text}", reason
        )

    def _wording(self, term: x.Term) -> Wording:
        return Wording(self._noun, self._report.terms, term.per)
