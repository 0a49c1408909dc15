"""Draws the events in each case's file."""

import random
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, timedelta

from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.rules.sample_conditions import ConditionSampler, round_figure
from taskmill.generators.hybrid.deep.case_events import Approver, Event, EventKind, Key
from taskmill.generators.hybrid.deep.case_ledger import Ledger
from taskmill.schemas.rejection import Reject

_POSTS = ("Credit Controller", "Account Manager", "Billing Supervisor", "Service Desk Lead")
_PERCENTAGES = (5, 8, 10, 12, 15, 20, 25)
_WEIGHTS: dict[EventKind, float] = {
    "payment": 3,
    "credit": 2.5,
    "returned": 2,
    "misapplied": 2,
    "waiver": 2,
    "repeat": 3,
    "fee": 2,
}
_LATE_CHANCE = 0.15  # that a file's last document is dated after the reporting date


class CaseSampler:
    """`limits` adds approvers, `late` lets files pass the reporting date, and `lenient` voids fees."""

    def __init__(
        self,
        ledger: Ledger,
        library: Library,
        kinds: Collection[EventKind],
        rng: random.Random,
        *,
        limits: bool,
        late: bool,
        lenient: bool,
    ) -> None:
        self._ledger, self._library, self._kinds, self._rng, self._late = ledger, library, kinds, rng, late
        self._lenient = lenient
        # A test on the party itself would take all of its records or none.
        fields = [each for each in ledger.subject.fields if ledger.party.link not in each.link.path]
        sampler = ConditionSampler(ledger.subject, ledger.values, rng)
        self._conditions = sampler.several((0.4, 0.7) * 2, fields) if "conditional" in kinds else []
        self.approvers = [Approver(post, *rng.sample(_PERCENTAGES[:-1], 2)) for post in _POSTS * limits]
        self.limits_since = library.day(-35, -25)

    def files(self, cases: Sequence[Key], lengths: Sequence[int]) -> dict[Key, list[Event]]:
        """Each case's events, the earliest first. A payment only moves among these cases."""
        files = {case: self._file(case, self._rng.choice(lengths)) for case in cases}
        # What a payment does to a waived charge is more than the procedure says.
        open_cases = [case for case, events in files.items() if events[0].kind != "waiver"]
        for case, events in files.items():
            for place, event in enumerate(events):
                if event.kind == "misapplied":
                    others = [each for each in open_cases if each != case]
                    events[place] = (
                        replace(event, record=self._rng.choice(others))
                        if others
                        else replace(event, kind="returned")
                    )
        return files

    def _file(self, case: Key, length: int) -> list[Event]:
        days = [
            self._library.reporting_date - timedelta(n) for n in sorted(self._rng.sample(range(55), length))
        ]
        if self._late and length > 1 and self._rng.random() < _LATE_CHANCE:
            days[0] = self._library.day(1, 12)
        events: list[Event] = []
        for day in reversed(days):
            kinds = [kind for kind in self._next_kinds(events) if kind in self._kinds]
            [kind] = self._rng.choices(kinds, [_WEIGHTS.get(each, 1) for each in kinds])
            events.append(self._event(Event(kind, self._library.number("CF"), case, day), events))
        return events

    def _next_kinds(self, events: Sequence[Event]) -> list[EventKind]:
        had = [event.kind for event in events]
        if "waiver" in had and "revoked" not in had:
            return ["revoked"] if had[-1] == "note" else ["revoked", "revoked", "note"]
        kinds: list[EventKind] = ["credit", "fee", "note", "transfer", "correction", "conditional"]
        kinds += (
            ["returned", "misapplied", "repeat"]
            if _standing_payments(events)
            else []
            if events
            else ["waiver"]
        )
        return ["payment", *(kind for kind in kinds if kind not in had)]

    def _event(self, event: Event, earlier: Sequence[Event]) -> Event:
        rng, billed = self._rng, self._ledger.amount(event.case)
        match event.kind:
            case "note":
                return replace(event, amount=round(billed * rng.uniform(0.26, 0.4), 2))  # unlike any payment
            case "payment":
                # Instalments are often equal, so only the reference tells a second from a repeat.
                paid = [each.amount for each in earlier if each.kind == "payment" and rng.random() < 0.6]
                amount = paid[0] if paid else round(billed * rng.uniform(0.1, 0.24), 2)
                return replace(event, amount=amount, reference=self._library.number("TX"))
            case "repeat":
                number = rng.choice(_standing_payments(earlier))
                [first] = [each for each in earlier if each.number == number]
                return replace(event, about=number, amount=first.amount, reference=first.reference)
            case "fee":
                return replace(event, amount=_small_sum(billed, rng), lenient=self._lenient)
            case "correction":
                return replace(event, amount=round(billed * rng.choice([0.85, 0.9, 0.95, 1.1, 1.2]), 2))
            case "credit":
                return self._approved(replace(event, amount=rng.choice(_PERCENTAGES)))
            case "returned" | "misapplied":
                return replace(event, about=rng.choice(_standing_payments(earlier)))
            case "revoked":
                return replace(event, about=earlier[0].number)
            case "transfer":
                return replace(event, record=self._other_account(event.case))
            case "conditional":
                return self._conditional(replace(event, amount=_small_sum(billed, rng)))
        return event

    def _approved(self, credit: Event) -> Event:
        if not self.approvers:
            return credit
        approver = self._rng.choice(self.approvers)
        return replace(credit, approver=approver, valid=credit.amount <= self._limit(approver, credit.day))

    def _limit(self, approver: Approver, day: date) -> int:
        return approver.limit if day >= self.limits_since else approver.earlier_limit

    def _other_account(self, case: Key) -> Key:
        """A record of another account. It has no file, so only a query shows its account."""
        ledger = self._ledger
        for record in self._rng.choices(list(ledger.rows), k=50):
            taken = record in (*ledger.cases, *ledger.near_misses)
            if not taken and ledger.account(record) not in (None, ledger.account(case)):
                return record
        raise Reject("too few records to review")

    def _conditional(self, credit: Event) -> Event:
        ledger, condition = self._ledger, self._rng.choice(self._conditions)
        parties = ledger.values(ledger.party)
        count = int((ledger.values(condition) & (parties == parties[ledger.rows[credit.case]])).sum())
        least = max(1, count + self._rng.choice([-1, 0, 1, 1]))
        return replace(credit, condition=condition, least=least, valid=count >= least)


def _standing_payments(events: Sequence[Event]) -> list[str]:
    referred = {event.about for event in events}
    return [event.number for event in events if event.kind == "payment" and event.number not in referred]


def _small_sum(billed: float, rng: random.Random) -> float:
    return max(0.05, round(round_figure(billed * rng.uniform(0.04, 0.1)), 2))
