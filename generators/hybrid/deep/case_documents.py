"""Writes the review's procedure, its approval limits, and the documents in each case's file."""

import random
from collections.abc import Collection, Sequence
from datetime import date

from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.english import capitalised, plural, with_article
from taskmill.generators.common.literals import number_text
from taskmill.generators.common.rules.to_english import Wording
from taskmill.generators.hybrid.deep.case_events import Approver, Event, EventKind, Key
from taskmill.generators.hybrid.deep.case_ledger import Ledger

_ISSUER = "Accounts Receivable"
_RULES: dict[EventKind, str] = {
    "payment": "A payment lowers the balance once it is received, and has a reference of its own. A "
    "promise or a request changes nothing.",
    "fee": "A fee raises the balance.",
    "credit": "A credit lowers it. A percentage is of the amount billed, never of the balance.",
    "returned": "A payment that was returned or reversed counts as never made.",
    "waiver": "A waiver makes the balance 0. One that was revoked counts as never granted.",
    "transfer": "A transfer moves the whole case, with all that is in its file, to another account.",
    "correction": "A correction replaces the amount billed, also for credits that came before it. It does "
    "not change which cases are under review.",
    "conditional": "A conditional credit counts only if the database shows its condition to be met. It is "
    "tested on the {party} first billed, over all of that {party}'s {records}.",
    "repeat": "One payment may be advised twice. Documents with the same reference are one payment.",
    "misapplied": "A payment that was posted to the wrong case counts for the right one only, with its own "
    "date. Both cases are under review, and only the wrong one's file has the correction.",
}
_TITLES: dict[EventKind, tuple[str, ...]] = {
    "payment": ("Receipt", "Remittance advice"),
    "repeat": ("Receipt", "Remittance advice"),
    "credit": ("Credit note",),
    "fee": ("Notice of fee", "Reminder"),
    "note": ("Correspondence", "Call log"),
    "returned": ("Advice of reversal",),
    "waiver": ("Decision on a dispute",),
    "revoked": ("Review of a decision",),
    "transfer": ("Change of account",),
    "correction": ("Billing correction",),
    "conditional": ("Credit note", "Goodwill offer"),
    "misapplied": ("Posting correction",),
}
_TEXTS: dict[EventKind, tuple[str, ...]] = {
    "payment": (
        "We received {money} against this charge.",
        "Part payment by bank transfer. Amount received: {money}.",
        "The debtor has paid {money}, and asks for time to pay the rest.",
    ),
    "credit": (
        "A credit of {percent}% is granted, after a complaint about service.{approval}",
        "The debtor disputed part of the charge. We settled on a credit of {percent}%.{approval}",
        "Credit granted: {percent}%. Reason: agreed terms were not applied.{approval}",
    ),
    "fee": (
        "The charge is overdue, and a late fee of {money} has been added.",
        "Collection costs of {money} are added to this case as a fee.",
    ),
    "note": (
        "The debtor promises to pay {money} next month. Nothing has arrived.",
        "The debtor asked for a credit of {money}. The request was refused.",
        "The debtor says that {money} was sent, but the bank has no trace of it. It was not received.",
    ),
    "returned": (
        "The bank has returned the payment in {about} unpaid.",
        "Reference {about}: the payer's bank recalled these funds, and the payment was returned in full.",
    ),
    "waiver": (
        "The dispute is upheld, and the charge is waived in full.",
        "We will not pursue this charge. It is waived.",
    ),
    "revoked": (
        "The waiver in {about} was granted in error, and is revoked.",
        "On appeal, {about} is overturned. The waiver is revoked, and the charge stands.",
    ),
    "transfer": (
        "This was billed to the wrong {party}. The case is transferred to the {party} of {noun} {record}.",
        "By agreement, the {party} of {noun} {record} takes this case over.",
    ),
    "correction": (
        "The amount billed was wrong. It is corrected to {money}.",
        "After a check against the contract, the correct amount billed is {money}.",
    ),
    "conditional": (
        "A conditional credit of {money} is granted, if the {party} has at least {least} {counted}.",
        "We offer a conditional credit of {money}. The {party} needs no fewer than {least} {counted}.",
    ),
    "misapplied": (
        "The payment in {about} was posted here by mistake. It was meant for {noun} {record}.",
        "The payer's reference shows that the payment in {about} belongs to the case of {noun} {record}.",
    ),
}
_INTERNAL_TEXTS = _TEXTS | {
    "payment": (
        "The {party} has paid {money} of this recharge from its budget, by journal.",
        "Journal posted. Payment received from the {party}'s budget: {money}.",
    ),
    "credit": (
        "A credit of {percent}% is granted, since the service was provided for only part of "
        "the period.{approval}",
        "The budget holder queried the recharge. We agreed on a credit of {percent}%.{approval}",
    ),
    "fee": ("A fee of {money} is added for extra work that the {party} asked for.",),
    "note": (
        "The budget holder promises to pay {money} next month. No journal has been posted.",
        "The budget holder asked for a credit of {money}. The request was refused.",
    ),
    "returned": ("The payment in {about} was not authorised, and its journal has been reversed.",),
}


def add_procedure(
    library: Library, ledger: Ledger, kinds: Collection[EventKind], limits: str, lenient: bool
) -> str:
    """Adds the procedure, and returns its number. `limits` is the approval limits' number, or empty."""
    noun, party, wording = ledger.subject.noun, ledger.party.noun, Wording(ledger.subject.noun, {})
    records, count, key = plural(noun), len(ledger.cases), library.spelling.column(ledger.key.column)
    chosen = (
        f"largest amounts billed, and on a tie the lowest `{key}`" if ledger.by_amount else f"highest `{key}`"
    )
    accounts = "" if ledger.party_is_account else f"There is one account for each {party}. "
    scope = (
        f"{capitalised(ledger.charge)} is billed to {ledger.debtor}. {accounts}"
        f"The amount billed is {wording.phrase(ledger.billed)}. {capitalised(with_article(noun))} is in "
        f"scope if {wording.clause(ledger.scope)}. A test on a missing value is not met, unless it says "
        f"otherwise. The cases under review are the {count} {records} in scope with the {chosen}."
    )
    files = (
        "What happened after billing is not in the database, but in each case's file. To find one, search "
        f"for “case file” and the `{key}`. Each document gives the number of the next, if any."
    )
    rules = [
        "A balance starts at the amount billed. Documents dated after the reporting date do not count.",
        *(text.format(party=party, records=records) for kind, text in _RULES.items() if kind in kinds),
        *[f"A percentage credit is void if it is above its approver's limit in {limits}."] * bool(limits),
        *["A fee is void if a payment that counts for the case is dated before it."] * lenient,
        "Nothing is rounded, and a balance may be below 0.",
    ]
    title, listing = "Procedure for the review of open cases", "\n".join(f"- {rule}" for rule in rules)
    return library.add(library.number("PR"), title, _ISSUER, library.day(-200, -100), scope, files, listing)


def add_limits(library: Library, approvers: Sequence[Approver], since: date) -> str:
    """Adds the approval limits, and returns their number."""
    lines = [f"- {each.post}: {each.limit}% (before: {each.earlier_limit}%)" for each in approvers]
    opening = (
        f"Each post may approve a credit of up to and including the percentage below. These limits apply to "
        f"credit notes issued on or after {since}. Earlier notes are judged by the limits in brackets."
    )
    return library.add(library.number("PR"), "Approval limits", "Finance", since, opening, "\n".join(lines))


def file_query(ledger: Ledger, case: Key) -> str:
    """The search that finds a case's first document, which has this as its title."""
    return f"Case file: {ledger.subject.noun} {case}"


def add_file(library: Library, ledger: Ledger, events: Sequence[Event], rng: random.Random) -> None:
    """Adds a case's documents. Only the first names the case."""
    for place, event in enumerate(events):
        title = rng.choice(_TITLES[event.kind]) if place else file_query(ledger, event.case)
        following = [f"Next in this file: {each.number}." for each in events[place + 1 : place + 2]]
        library.add(event.number, title, _ISSUER, event.day, _text(ledger, event, rng), *following)


def _text(ledger: Ledger, event: Event, rng: random.Random) -> str:
    noun = ledger.subject.noun
    counted = Wording(noun, {}).records(event.condition) if event.condition else ""
    texts = _INTERNAL_TEXTS if ledger.internal else _TEXTS
    text = rng.choice(texts["payment" if event.kind == "repeat" else event.kind])
    text += f" Payment reference: {event.reference}." if event.kind in ("payment", "repeat") else ""
    return text.format(
        money=f"{event.amount:.2f}",
        percent=number_text(event.amount),
        approval=f" Approved by the {event.approver.post}." if event.approver else "",
        party=ledger.party.noun,
        noun=noun,
        about=event.about,
        record=event.record,
        least=event.least,
        counted=counted,
    )
