"""A fleet pays for charging its vehicles from prepaid wallets, which are topped up for a fee."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from math import ceil

from taskmill.generators.vera.built_in.data_jobs.money import from_cents
from taskmill.generators.vera.built_in.data_jobs.records import Domain, Option, Row, Terms
from taskmill.generators.vera.built_in.data_jobs.running import running_part


def _debit(rows: Sequence[Row], balance: Decimal, terms: Terms) -> Iterator[Row]:
    made = 0
    for row in rows:
        balance -= row.amount
        needed = max(0, ceil((terms["floor"] - balance) / terms["top_up"]))
        count = needed if terms["repeat"] else min(needed, 1)
        balance += count * terms["top_up"]
        paid = terms["charged"](made, count, terms["free"])
        made += count
        yield row._replace(running=balance, net=row.amount + from_cents(paid * terms["fee"]))


_WALLETS = running_part(
    name="wallets",
    title="Run the wallets",
    text="""\
- A vehicle's wallet starts at its `opening` in `$table`. Each session's `cost` is taken out of it. If it then
  holds less than $floor.00, it is topped up by $top_up.00, $repeat. `balance` is what it holds after that.
- A top-up has a fee of 0.$fee, which does not come out of the wallet. But $charged.
- `billed` is the session's `cost` plus the fees of the top-ups that it set off.""",
    rules={
        "repeat": (
            Option("again and again until it holds $floor.00 or more", "while", True),
            Option("once only for that session, even if it stays too low or below zero", "if", False),
        ),
        "charged": (
            Option(
                "each vehicle's first $free top-ups are free",
                "made > $free",
                lambda made, count, free: max(0, min(count, made + count - free)),
            ),
            Option(
                "only each vehicle's first $free top-ups have the fee, and its later ones are free",
                "made <= $free",
                lambda made, count, free: max(0, min(count, free - made)),
            ),
        ),
    },
    numbers={"floor": (5, 10, 15), "top_up": (20, 25), "fee": range(35, 96, 5), "free": (3, 4, 5, 6)},
    contract_terms=[from_cents(cents) for cents in range(1_500, 9_000, 7)],
    follow=_debit,
    script="""\
balance, made = Decimal(contract["opening"]), 0
for row in own:
    row["billed"] = Decimal(row["cost"])
    balance -= row["billed"]
    $repeat balance < $floor:
        balance, made = balance + $top_up, made + 1
        if $charged:
            row["billed"] += Decimal("0.$fee")
    row["balance"] = balance""",
    question="How much is billed for the month's sessions, top-up fees included, over all vehicles?",
)
CHARGING = Domain(
    words={"entry": "session", "prefix": "EV", "measure": "energy", "unit": "Wh", "party": "the card issuer"}
    | {"id": "session", "day": "plugged_in", "account": "vehicle", "item": "charger", "quantity": "wh"}
    | {"amount": "cost", "term": "opening", "running": "balance", "net": "billed", "levy": "grid_levy"},
    subjects=("fleet charging costs", "van charging settlement", "charge card close"),
    sources=("voltway", "amperlane", "kerbwatt", "plugyard", "ohmstop", "gridnest", "sparkmile"),
    headings={
        "id": ("cdr_id", "txn", "session_ref"),
        "day": ("start_date", "connected", "cdr_date"),
        "account": ("token", "fleet_no", "card"),
        "item": ("evse_class", "point", "socket"),
        "quantity": ("energy", "delivered", "metered"),
        "state": ("state", "quality", "result"),
    },
    units={"Wh": Fraction(1), "kWh": Fraction(1000), "MWh": Fraction(10**6)},
    items=("SLOW", "FAST", "RAPID", "ULTRA"),
    quantities=range(1_500, 62_000, 50),
    rates=range(38, 79),
    numbers={"per": (1000,), "usual": (9000, 15000), "block": (100, 250), "least": (5000, 8000)},
    running=_WALLETS,
)
