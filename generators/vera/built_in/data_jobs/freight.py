"""A haulier bills its customers by weight, with discounts that grow through the month."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

from taskmill.generators.vera.built_in.data_jobs.money import ROUNDING, rounded
from taskmill.generators.vera.built_in.data_jobs.records import Domain, Option, Row, Terms
from taskmill.generators.vera.built_in.data_jobs.running import running_part


def _discount(rows: Sequence[Row], tier_kg: int, terms: Terms) -> Iterator[Row]:
    shipped = Counter[str]()
    for row in rows:
        pool = row.item if terms["pooling"] else ""
        shipped[pool] += row.quantity
        tiers = min((shipped[pool] - row.quantity * terms["basis"]) // tier_kg, terms["top"])
        discount = rounded(row.amount * tiers * terms["percent"] / 100, terms["discount"])
        yield row._replace(running=shipped[pool], net=row.amount - discount)


_TIERS = running_part(
    name="discounted",
    title="Give the volume discounts",
    text="""\
- `running_kg` is the sum of `kg` over the customer's rows so far, this one included, $pooling.
- A row's tier is the number of whole times that the customer's `tier_kg` in `$table` goes into $basis, but
  at most $top.
- Its discount is $percent% of `freight` for each tier, and the whole discount is $discount. `net` is
  `freight` less the discount.""",
    rules={
        "pooling": (
            Option("whatever their service", '"all"', False),
            Option("counting only those of this row's service", 'row["service"]', True),
        ),
        "basis": (
            Option("`running_kg`", "shipped[pool]", False),
            Option("`running_kg` less the row's own `kg`", '(shipped[pool] - int(row["kg"]))', True),
        ),
        "discount": ROUNDING,
    },
    numbers={"percent": (2, 3, 4, 6), "top": (3, 4, 5)},
    contract_terms=range(1_000, 4_001, 250),
    follow=_discount,
    script="""\
shipped = {}
for row in own:
    pool, freight = $pooling, Decimal(row["freight"])
    row["running_kg"] = shipped[pool] = shipped.get(pool, 0) + int(row["kg"])
    tier = min($basis // int(contract["tier_kg"]), $top)
    row["net"] = freight - (freight * tier * $percent / 100).quantize(Decimal("0.01"), $discount)""",
    question="What does the month's freight come to after discounts, over all customers?",
)
FREIGHT = Domain(
    words={"entry": "consignment", "prefix": "CN", "measure": "weight", "unit": "kg", "party": "accounting"}
    | {"id": "consignment", "day": "shipped", "account": "customer", "item": "service", "quantity": "kg"}
    | {"amount": "freight", "term": "tier_kg", "running": "running_kg", "net": "net", "levy": "fuel_levy"},
    subjects=("freight billing", "haulage invoicing", "depot billing run"),
    sources=("northgate", "harbourside", "millbrook", "eastfield", "airpark", "riverbend", "stonecross"),
    headings={
        "id": ("con_no", "waybill", "docket"),
        "day": ("ship_date", "collected", "despatch"),
        "account": ("shipper", "acct", "bill_to"),
        "item": ("svc", "product", "mode"),
        "quantity": ("weight", "gross", "wt"),
        "state": ("state", "flag", "scan"),
    },
    units={"kg": Fraction(1), "tonnes": Fraction(1000), "grams": Fraction(1, 1000)},
    items=("PALLET", "EXPRESS", "CHILLED", "BULK"),
    quantities=range(15, 1_900),
    rates=range(1_400, 2_600),
    numbers={"per": (100,), "usual": (120, 250, 400), "block": (10, 25), "least": (100, 150, 200)},
    running=_TIERS,
)
