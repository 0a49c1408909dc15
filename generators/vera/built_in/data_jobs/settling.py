"""The parts that may end a job: a total for each account, and its comparison with a statement."""

import random
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from taskmill.generators.vera.built_in.data_jobs.money import ROUNDING, from_cents, rounded
from taskmill.generators.vera.built_in.data_jobs.records import ZERO, Option, Part, Rows, Terms

_STATEMENT = "reference/statement.csv"


class Total(NamedTuple):
    account: str
    rows: int
    subtotal: Decimal
    levy: Decimal
    total: Decimal


class StatementLine(NamedTuple):
    account: str
    kind: str
    value: Decimal


class Difference(NamedTuple):
    account: str
    ours: Decimal
    theirs: Decimal
    difference: Decimal


def _add_up(rows: Rows, terms: Terms) -> Iterator[Total]:
    for account in sorted({row.account for row in rows}):
        own = [row for row in rows if row.account == account]
        shares = [row.net * terms["share"] / 100 for row in own if row.item != terms["exempt"]]
        pieces = shares if terms["each_row"] else [sum(shares, ZERO)]
        levy = sum((rounded(piece, terms["levying"]) for piece in pieces), ZERO)
        subtotal = sum((row.net for row in own), ZERO)
        yield Total(account, len(own), subtotal, levy, subtotal + levy)


def _draw_statement(totals: Rows, terms: Terms, rng: random.Random) -> Rows:
    lines, stranger = [], totals[0]._replace(account=f"{terms.accounts[0][:2]}{rng.randrange(9000, 9999)}")
    for total in [*rng.sample(totals, len(totals) - 1), stranger]:
        # Every figure is somewhat off, or agreement with the statement would show that the totals are right.
        cents, spread = int(total.total * 100), rng.choice([60, 150, 400, 1_500])
        left = cents + cents * rng.randint(-spread, spread) // 10_000
        for kind in rng.choices(list(terms["kinds"]), k=rng.randint(1, 3)):
            value = cents * rng.randint(3, 20) // 100
            lines.append(StatementLine(total.account, kind, from_cents(value)))
            left -= value * terms["kinds"][kind]
        lines.append(StatementLine(total.account, "item", from_cents(left)))
    return rng.sample(lines, len(lines))


def _reconcile(totals: Rows, terms: Terms) -> Iterator[Difference]:
    booked, stated = {each.account: each.total for each in totals}, defaultdict[str, Decimal](lambda: ZERO)
    for account, kind, value in terms.tables[_STATEMENT]:
        stated[account] += value * terms["kinds"][kind]
    for account in terms["sides"](set(booked), set(stated)):
        ours, theirs = booked.get(account, ZERO), stated[account]
        if abs(theirs - ours) > terms["tolerance"](ours, terms):
            yield Difference(account, ours, theirs, terms["direction"](ours, theirs))


def totals_part(items: tuple[str, ...]) -> Part:
    """One of the domain's `items` is exempt from the levy."""
    return Part(
        name="totals",
        title="Total by $account",
        columns=Total._fields,
        text="""\
- Write one line for each $account that has rows. `rows` is their number, and `subtotal` their sum of `$net`.
- `$levy` is $share% of `$net`, on all rows but those whose $item is $exempt. It is $each_row $levying.
- `total` is `subtotal` plus `$levy`.""",
        rules={
            "exempt": [Option(f"`{item}`", f'"{item}"', item) for item in items],
            "each_row": (
                Option("the sum of the rows' shares, each of them", "shares", True),
                Option("worked out once on the sum of those rows, and", "[sum(shares, zero)]", False),
            ),
            "levying": ROUNDING,
        },
        numbers={"share": (3, 7, 9, 11, 13)},
        compute=_add_up,
        script="""\
zero = Decimal("0.00")
for account in {row["$account"] for row in rows}:
    own = [row for row in rows if row["$account"] == account]
    shares = [Decimal(row["$net"]) * $share / 100 for row in own if row["$item"] != $exempt]
    levy = sum((share.quantize(zero, $levying) for share in $each_row), zero)
    subtotal = sum(Decimal(row["$net"]) for row in own)
    result.append(dict(zip(columns, [account, len(own), subtotal, levy, subtotal + levy])))""",
        check=(
            "The counts and subtotals must add up to the rows that went in.",
            """awk -F, 'NR > 1 {n++; s += $$7} END {printf "%d %.2f\\n", n, s}' $input\n"""
            """awk -F, 'NR > 1 {n += $$2; s += $$3} END {printf "%d %.2f\\n", n, s}' $output""",
        ),
        question="What is the grand total for the month, `$levy` included?",
    )


EXCEPTIONS = Part(
    name="exceptions",
    title="Reconcile with the statement",
    columns=Difference._fields,
    text="""\
- `$table` comes from $party. A $account's `theirs` is the sum of its `item` lines there, less its `credit`
  lines. $kinds `ours` is its `total`, and `difference` is $direction.
- A $account that is in only one of the two files $sides.
- List each $account whose difference, without its sign, is more than $tolerance.""",
    rules={
        "kinds": (
            Option("Lines of the kind `held` are ignored.", "0", {"item": 1, "credit": -1, "held": 0}),
            Option("Lines of the kind `held` count as items.", "1", {"item": 1, "credit": -1, "held": 1}),
        ),
        "direction": (
            Option("`ours` minus `theirs`", "ours - theirs", lambda ours, theirs: ours - theirs),
            Option("`theirs` minus `ours`", "theirs - ours", lambda ours, theirs: theirs - ours),
        ),
        "sides": (
            Option("has 0.00 for the other", "|", set.union),
            Option("is left out", "&", set.intersection),
        ),
        "tolerance": (
            Option("$slack.00", "$slack", lambda ours, terms: terms["slack"]),
            Option(
                "$margin% of `ours`", "ours * $margin / 100", lambda ours, terms: ours * terms["margin"] / 100
            ),
        ),
    },
    numbers={"slack": (10, 12, 15), "margin": (1, 2)},
    table=_STATEMENT,
    draw_table=_draw_statement,
    compute=_reconcile,
    script="""\
zero, signs, stated = Decimal("0.00"), {"item": 1, "credit": -1, "held": $kinds}, {}
booked = {row["$account"]: Decimal(row["total"]) for row in rows}
for line in table:
    account = line["$account"]
    stated[account] = stated.get(account, zero) + signs[line["kind"]] * Decimal(line["value"])
for account in booked.keys() $sides stated.keys():
    ours, theirs = booked.get(account, zero), stated.get(account, zero)
    if abs(ours - theirs) > $tolerance:
        result.append(dict(zip(columns, [account, ours, theirs, $direction])))""",
    check=(
        "Trace the first exception back to both of its sources.",
        "cat $output; sed -n 2p $output | cut -d, -f1 | grep -F -f - $input $table",
    ),
    question="How much is in dispute: what do the exceptions' differences add up to, without their signs?",
)
