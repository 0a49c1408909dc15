"""What can happen to a billed record, and the account and balance that a run of such events leaves."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from taskmill.generators.common.rules import expressions as x

EventKind = Literal[
    "payment", "credit", "fee", "note", "returned", "waiver", "revoked", "transfer", "correction",
    "conditional", "misapplied", "repeat",
]  # fmt: skip

Key = int | str  # of a record

BILLED = x.Cited("billed")
_IDLE = ("note", "repeat")  # a repeat advises a payment that an earlier document has advised


@dataclass(frozen=True)
class Approver:
    """A post, and the largest credit in percent that it may approve, before and from a day."""

    post: str
    limit: int
    earlier_limit: int


@dataclass(frozen=True)
class Event:
    """One document of a case's file. A case and a record are known by their key."""

    kind: EventKind
    number: str
    case: Key
    day: date
    amount: float = 0  # money, or a percentage for a credit
    about: str = ""  # the number of the document that it undoes or moves
    record: Key = 0  # the record whose account takes the case over, or the case that a payment was for
    reference: str = ""  # of a payment
    approver: Approver | None = None
    condition: x.Expression | None = None  # which of the account's records a conditional credit counts
    least: int = 0  # how many of them it needs
    lenient: bool = False  # a fee that is void if something had been paid by then
    valid: bool = True  # false for a credit over its approver's limit, or whose condition is not met


@dataclass(frozen=True)
class Settlement:
    balance: x.Expression  # of `BILLED`
    account_of: Key  # the record whose account the case is on


def in_force(events: Sequence[Event], reporting_date: date) -> list[Event]:
    """The events that are dated in time, are valid and are not undone, each with its right case."""
    counted = [
        each for each in events if each.day <= reporting_date and each.valid and each.kind not in _IDLE
    ]
    undone = {each.about for each in counted if each.kind in ("returned", "revoked")}
    moved = {each.about: each.record for each in counted if each.kind == "misapplied"}
    standing = [replace(e, case=moved.get(e.number, e.case)) for e in counted if e.number not in undone]
    payments = [each for each in standing if each.kind == "payment"]
    return [
        each
        for each in standing
        if not (each.lenient and any(paid.case == each.case and paid.day < each.day for paid in payments))
    ]


def settle(cases: Collection[Key], events: Sequence[Event], reporting_date: date) -> dict[Key, Settlement]:
    """Each case's settlement, from the events of all the files."""
    events = in_force(events, reporting_date)
    return {case: _settled(case, [each for each in events if each.case == case]) for case in cases}


def _settled(case: Key, events: Sequence[Event]) -> Settlement:
    last = {each.kind: each for each in events}
    billed = x.Constant(last["correction"].amount) if "correction" in last else BILLED
    balance: x.Expression = billed
    for event in events:
        amount = x.Constant(event.amount)
        if event.kind in ("payment", "conditional", "fee"):
            balance = x.Arithmetic("+" if event.kind == "fee" else "-", balance, amount)
        elif event.kind == "credit":
            balance = x.Arithmetic("-", balance, x.Percent(amount, billed))
    return Settlement(
        x.ZERO if "waiver" in last else balance, last["transfer"].record if "transfer" in last else case
    )
