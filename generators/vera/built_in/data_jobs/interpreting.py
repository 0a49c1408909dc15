"""An agency pays freelance interpreters by the minute, with a premium beyond their weekly hours."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction

from taskmill.generators.vera.built_in.data_jobs.money import ROUNDING, rounded
from taskmill.generators.vera.built_in.data_jobs.records import Domain, Option, Row, Terms
from taskmill.generators.vera.built_in.data_jobs.running import running_part


def _add_premium(rows: Sequence[Row], weekly_minutes: int, terms: Terms) -> Iterator[Row]:
    worked = Counter[int]()
    for row in rows:
        week = (date.fromisoformat(row.day).toordinal() - terms["week"]) // 7  # day 1 was a Monday
        worked[week] += row.quantity
        beyond = max(0, worked[week] - weekly_minutes)
        overtime = min(beyond, row.quantity) if terms["crossing"] else row.quantity * bool(beyond)
        premium = rounded(overtime * row.rate * terms["percent"] / 6000, terms["premium"])
        yield row._replace(running=overtime, net=row.amount + premium)


_OVERTIME = running_part(
    name="with_overtime",
    title="Add the overtime",
    text="""\
- Add up the freelancer's `minutes` week by week. A week starts on $week, and rows that are not in
  `$input` do not count. A booking has overtime if its week's sum so far, this booking included, is above
  the freelancer's `weekly_minutes` in `$table`.
- `overtime`, in minutes, is then $crossing. Otherwise it is 0.
- The premium is $percent% of `overtime` times `rate`, divided by 60, and only then $premium. `pay` is
  `fee` plus the premium.""",
    rules={
        "week": (
            Option("Monday", "day.weekday()", 1),
            Option("Sunday", "(day.weekday() + 1) % 7", 0),
            Option("Saturday", "(day.weekday() + 2) % 7", 6),
        ),
        "crossing": (
            Option("those of its own minutes that lie above that limit", "min(beyond, minutes)", True),
            Option("all of its minutes, even if it began below that limit", "minutes", False),
        ),
        "premium": ROUNDING,
    },
    numbers={"percent": (15, 25, 35, 40)},
    contract_terms=range(360, 901, 60),
    follow=_add_premium,
    script="""\
worked = {}
for row in own:
    day, minutes = date.fromisoformat(row["worked"]), int(row["minutes"])
    week = day.toordinal() - $week
    worked[week] = worked.get(week, 0) + minutes
    beyond = worked[week] - int(contract["weekly_minutes"])
    row["overtime"] = $crossing if beyond > 0 else 0
    premium = row["overtime"] * Decimal(row["rate"]) * $percent / 100 / 60
    row["pay"] = Decimal(row["fee"]) + premium.quantize(Decimal("0.01"), $premium)""",
    question="What is the month's pay, overtime premiums included, over all freelancers?",
)
INTERPRETING = Domain(
    words={"entry": "booking", "prefix": "BK", "measure": "duration", "unit": "minutes", "party": "payroll"}
    | {"id": "booking", "day": "worked", "account": "freelancer", "item": "language", "quantity": "minutes"}
    | {"amount": "fee", "term": "weekly_minutes", "running": "overtime", "net": "pay", "levy": "holiday_pay"},
    subjects=("interpreters' pay run", "freelance interpreting pay", "interpreter timesheet close"),
    sources=("courts", "hospitals", "phoneline", "videodesk", "schools", "council", "clinics"),
    headings={
        "id": ("job_ref", "appt", "order_no"),
        "day": ("appt_date", "attended", "on_date"),
        "account": ("linguist", "supplier", "badge"),
        "item": ("lang", "target", "spoken"),
        "quantity": ("duration", "length", "time_spent"),
        "state": ("state", "sign_off", "outcome"),
    },
    units={"minutes": Fraction(1), "hours (with decimals)": Fraction(60), "seconds": Fraction(1, 60)},
    items=("POLISH", "ARABIC", "TAMIL", "SOMALI"),
    quantities=range(12, 300, 3),
    rates=range(2_800, 5_200),
    numbers={"per": (60,), "usual": (45, 60, 90), "block": (10, 15), "least": (30, 45, 60)},
    running=_OVERTIME,
)
