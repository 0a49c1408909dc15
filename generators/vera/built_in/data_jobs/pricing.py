"""The part that finds each row's rate in a dated table, and works out its amount."""

import operator
import random
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from taskmill.generators.vera.built_in.data_jobs.money import ROUNDING, TO_EVEN, from_cents, rounded
from taskmill.generators.vera.built_in.data_jobs.records import LOADED, Option, Part, Row, Rows, Rules, Terms

RATES = "reference/rates.csv"
LOOK_UP_RULES: Rules = {
    "start": (Option("on or before", "<=", operator.le), Option("earlier than", "<", operator.lt)),
    "restated": (Option("later", ">=", 1), Option("earlier", ">", -1)),
    "agreed": (
        Option("the agreed rate applies, even if it is the higher", "found[-1]", lambda both: both[-1]),
        Option("the lower of the two applies", "min(found)", min),
        Option("the higher of the two applies", "max(found)", max),
    ),
}


class Rate(NamedTuple):
    item: str
    account: str  # empty for a standard rate
    dated: str
    rate: Decimal


def _draw_rates(rows: Rows, terms: Terms, rng: random.Random) -> Rows:
    keys, items = [], terms.domain.items
    for item in items:
        days = [rng.randint(-90, -40), *rng.sample(range(28), 3), rng.randint(35, 60)]
        keys += [(item, "", day) for day in (*days, days[1])]
    for account in rng.sample(terms.accounts, 8):
        item = rng.choice(items)
        keys += [(item, account, day) for day in rng.sample(range(-30, 25), 2)]
    rng.shuffle(keys)
    rates = terms.domain.rates
    return [Rate(item, account, terms.day(day), from_cents(rng.choice(rates))) for item, account, day in keys]


def _price(rows: Rows, terms: Terms) -> Iterator[Row]:
    # Of the lines that have started, the last in this order is in force.
    table = sorted(terms.tables[RATES][:: terms["restated"]], key=lambda line: line.dated)
    for row in rows:
        started = [line for line in table if line.item == row.item and terms["start"](line.dated, row.day)]
        rates = {line.account: line.rate for line in started}
        rate = terms["agreed"]([rates[account] for account in ("", row.account) if account in rates])
        counted = terms["counted"](row.quantity, terms)
        yield row._replace(rate=rate, amount=rounded(counted * rate / terms["per"], terms["pricing"]))


PRICE = Part(
    name="priced",
    title="Price each $entry",
    columns=(*LOADED, "rate", "amount"),
    text="""\
- In `$table`, a line without a $account is the standard rate of its $item, and a line with one is a rate
  agreed for that $account and $item. Of each sort, the line in force for a row is the one with the
  latest `dated` that is $start the row's date. If two such lines have the same date, take the one that
  comes $restated in the file.
- `rate` is the standard rate in force. But if an agreed rate is in force too, $agreed.
- A rate is per $per $unit. `$amount` is the $measure times the rate, divided by $per, $pricing.
- In working out `$amount`, and nowhere else, $counted. The column `$quantity` does not change.""",
    rules={
        **LOOK_UP_RULES,
        "pricing": (*ROUNDING, TO_EVEN),
        "counted": (
            Option(
                "the $measure is first rounded up to a multiple of $block $unit",
                "-(-quantity // $block) * $block",
                lambda quantity, terms: quantity + -quantity % terms["block"],
            ),
            Option(
                "any $measure below $least $unit counts as $least",
                "max(quantity, $least)",
                lambda quantity, terms: max(quantity, terms["least"]),
            ),
            Option("", "quantity", lambda quantity, terms: quantity),
        ),
    },
    table=RATES,
    draw_table=_draw_rates,
    compute=_price,
    script="""\
found = subprocess.check_output(["python3", "tools/find_rates.py", "$table", "$input"], text=True)
rates = {line["$id"]: Decimal(line["rate"]) for line in csv.DictReader(found.splitlines())}
for row in rows:
    quantity, row["rate"] = int(row["$quantity"]), rates[row["$id"]]
    row["$amount"] = ($counted * row["rate"] / $per).quantize(Decimal("0.01"), $pricing)
    result.append(row)""",
    check=(
        "The smallest and the largest rows are the ones to check against the rule.",
        "tail -n +2 $output | sort -t, -k5,5n | sed -n '1,3p;$$p'; wc -l $input $output",
    ),
)
