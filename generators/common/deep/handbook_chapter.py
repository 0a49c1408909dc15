"""Writes one report's terms as documents: definitions, their amendments, and rivals that do not bind.

The terms in force come first. What a definition said before each amendment is worked out backwards from them.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from taskmill.generators.common.deep.amendments import amendment_text
from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.edits import Edit, omissions, other_figures
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.to_english import Wording, definition
from taskmill.schemas.rejection import Reject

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


@dataclass(frozen=True)
class Revisions:
    """How much a handbook holds besides the terms' first definitions."""

    amendments: int = 0  # in force
    rivals: int = 0  # documents that would change a term, and do not bind
    temporary: bool = False  # some amendments have a last day, and some of those are extended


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
class Entry:
    """One term's documents."""

    term: x.Term  # as in force
    first: x.Term  # before any amendment
    number: str
    # Rivals come after this many days from the reporting date. It differs by term, so no date marks a rival.
    settled: int
    amendments: list[str] = field(default_factory=list)  # their sentences, the earliest first
    replaces: str = ""
    rivals: set[str] = field(default_factory=set)
    editions: list[str] = field(default_factory=list)  # other numbers under the term's name
    changes: list[str] = field(default_factory=list)  # the numbers of all that would amend it
    unadopted: list[str] = field(default_factory=list)  # those that never took effect
    notices: dict[str, str] = field(
        default_factory=dict
    )  # withdrawals and extensions, by the amendment's number
    binding: list[str] = field(default_factory=list)


class Chapter:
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
        self.entries = [
            Entry(term, term, library.number("HB"), rng.randint(-640, -180)) for term in report.terms_used()
        ]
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
                self._add_rival(entry, revisions.temporary)
        for entry in self.entries:
            self._publish(entry, revisions.temporary)
        return len(self.missed)

    def _in_turns(self, times: int) -> Iterator[Entry]:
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

    def _undo(self, entry: Entry, edit: Edit) -> bool:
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

    def _add_rival(self, entry: Entry, temporary: bool) -> None:
        writers = {
            "a proposal": self._proposal,
            "a later amendment": self._later_amendment,
            "a withdrawn amendment": self._withdrawn_amendment,
            "another department's term": self._other_department,
            "a replaced edition": self._replaced_edition,
            **({"a lapsed amendment": self._lapsed_amendment} if temporary else {}),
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

    def _proposal(self, entry: Entry, text: str, _: x.Term) -> None:
        status = f"This is a proposal to amend {entry.number}. Comments are invited; it has not been adopted."
        number, issued = self._library.number("AM"), self._rival_day(entry)
        self._library.add(number, f"Change to {entry.number}", OWNER, issued, text, status)
        entry.changes.append(number)
        entry.unadopted.append(number)

    def _later_amendment(self, entry: Entry, text: str, _: x.Term) -> None:
        entry.unadopted.append(
            self._amendment(entry, text, self._library.day(entry.settled, -1), self._library.day(1, 90))
        )

    def _lapsed_amendment(self, entry: Entry, text: str, _: x.Term) -> None:
        issued = self._rival_day(entry)
        amendment = self._amendment(entry, text, issued, self._soon(issued), self._library.day(-100, -50))
        if self._rng.random() < 0.5:
            self._extend(entry, amendment, self._library.day(-30, -1))

    def _extend(self, entry: Entry, amendment: str, until: date) -> None:
        self._notice(
            entry,
            amendment,
            self._library.day(-140, -101),
            f"{amendment} is extended. Its last day is now {until}.",
        )

    def _notice(self, entry: Entry, amendment: str, issued: date, text: str) -> None:
        number = self._library.add(self._library.number("AM"), f"Notice on {amendment}", OWNER, issued, text)
        entry.notices[amendment] = number
        entry.binding.append(number)

    def _withdrawn_amendment(self, entry: Entry, text: str, _: x.Term) -> None:
        issued = self._rival_day(entry)
        amendment = self._amendment(entry, text, issued, self._soon(issued))
        notice = f"{amendment} is withdrawn from today. The definition reads as if it had never been issued."
        self._notice(entry, amendment, self._library.day(-70, -2), notice)

    def _other_department(self, entry: Entry, _: str, changed: x.Term) -> None:
        issuer, issued = self._rng.choice(_DEPARTMENTS), self._library.day(-900, -20)
        self._definition(self._library.number("HB"), changed, issuer, issued)

    def _replaced_edition(self, entry: Entry, _: str, changed: x.Term) -> None:
        entry.replaces = self._library.number("HB")
        entry.editions.append(
            self._definition(entry.replaces, changed, OWNER, self._library.day(-1500, -1100))
        )

    def _publish(self, entry: Entry, temporary: bool) -> None:
        replaces = f"This edition replaces {entry.replaces}." if entry.replaces else ""
        self._definition(entry.number, entry.first, OWNER, self._library.day(-1050, -850), replaces)
        lasts = not (temporary and self._rng.random() < 0.35)
        # A rival speaks of the term as it is in force, so the amendments that made it so come before.
        if entry.changes:
            days = [self._library.day(entry.settled - 60, entry.settled - 31)]
        else:
            days = [self._library.day(entry.settled, -31 if lasts else -150)]
        for _ in entry.amendments[1:]:
            days.insert(0, days[0] - timedelta(self._rng.randint(40, 140)))
        for text, issued in zip(entry.amendments, days, strict=False):
            # Only the latest, since a later amendment may change a figure that an earlier one brought in.
            last_day = None if lasts or issued < days[-1] else self._library.day(-100, -50)
            entry.binding.append(number := self._amendment(entry, text, issued, self._soon(issued), last_day))
            if last_day:
                self._extend(entry, number, self._library.day(1, 200))

    def _rival_day(self, entry: Entry) -> date:
        return self._library.day(entry.settled, entry.settled + 30)

    def _soon(self, issued: date) -> date:
        return issued + timedelta(self._rng.randint(0, 30))

    def _definition(self, number: str, term: x.Term, issuer: str, issued: date, note: str = "") -> str:
        text = definition(term, self._noun, self._report.terms, self._rng)
        return self._library.add(number, f"Definition: {term.name}", issuer, issued, text, note)

    def _amendment(
        self, entry: Entry, text: str, issued: date, effective: date, last_day: date | None = None
    ) -> str:
        opening = self._rng.choice(
            [
                f"{entry.number} is amended with effect from {effective}.",
                f"From {effective}, this amends {entry.number}.",
            ]
        )
        number, reason = self._library.number("AM"), self._rng.choice(_REASONS)
        reason = f"This amendment is temporary. Its last day is {last_day}." if last_day else reason
        entry.changes.append(number)
        return self._library.add(
            number, f"Change to {entry.number}", OWNER, issued, f"{opening} {text}", reason
        )

    def _wording(self, term: x.Term) -> Wording:
        return Wording(self._noun, self._report.terms, term.per)
