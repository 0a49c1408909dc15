"""A subscription software business: accounts, their invoices and their support tickets."""

from datetime import date, timedelta

from taskmill.generators.sources.synthetic.database_builder import Col, TableBuilder, WorldBuilder

_PLANS = [  # name, tier, monthly price per seat, typical seats, launch year
    ("Starter", "basic", 6.5, 4, 2016),
    ("Starter Plus", "basic", 9.0, 7, 2018),
    ("Team", "standard", 14.5, 15, 2016),
    ("Team Plus", "standard", 19.0, 28, 2019),
    ("Business", "premium", 27.5, 60, 2017),
    ("Enterprise", "premium", 42.0, 180, 2019),
    ("Enterprise Plus", "premium", 58.0, 300, 2024),
]
_INDUSTRIES = {"retail": 5, "finance": 4, "healthcare": 3, "education": 3, "media": 2, "construction": 1}
_TOPICS = {
    "login error": 5,
    "billing question": 4,
    "export error": 3,
    "feature request": 2,
    "refund request": 1,
}
_HOURS_TO_RESOLVE = {"low": 60, "normal": 24, "high": 9, "urgent": 3}


def populate(world: WorldBuilder) -> None:
    employees = _employees(world)
    accounts = _accounts(world, employees)
    _invoices(world, accounts)
    _tickets(world, accounts, employees)


def _employees(world: WorldBuilder) -> TableBuilder:
    employees = world.table("employees", id="employee_id")
    for day in world.days(48, 2015, 2020):
        team = world.weighted({"support": 4, "sales": 3, "engineering": 3})
        pay = {"support": 48_000, "sales": 66_000, "engineering": 95_000}[team]
        employees.add(
            employee_name=Col.LABEL(world.person()),
            team=Col.CATEGORY(team),
            office=Col.CATEGORY(world.weighted({"Austin": 4, "Dublin": 3, "Singapore": 2, "Remote": 2})),
            hire_date=Col.DATE(day),
            salary=Col.AMOUNT(world.around(pay * 1.04 ** (2020 - day.year), 0.12)),
        )
    return employees


def _accounts(world: WorldBuilder, employees: TableBuilder) -> TableBuilder:
    plans = world.table("plans", id="plan_id")
    for name, tier, price, seats, year in _PLANS:
        plans.add(
            plan_name=Col.LABEL(name),
            tier=Col.CATEGORY(tier),
            monthly_seat_price=Col.RATE(price),
            seats=seats,
            launch_year=Col.YEAR(year),
        )
    accounts = world.table("accounts", id="account_id")
    manager = world.popular([employee for employee in employees.rows if employee.team == "sales"])
    for day in world.days(230, 2021, 2024):
        name = world.business_name("Labs", "Group", "Partners", "Holdings", "Studio")
        ending = world.weighted({"com": 5, "org": 2, "net": 1})
        plan = world.choices(plans.rows, [8, 5, 7, 4, 3, 2, 0])[0]
        seats, usage = world.whole_around(plan.seats, 0.5), world.betavariate(4, 2)
        accounts.add(
            company_name=Col.LABEL(name),
            website=Col.LABEL(f"{name.lower().replace(' ', '-')}.example.{ending}"),
            industry=Col.CATEGORY(world.weighted(_INDUSTRIES)),
            plan=plans.ref(plan),
            account_manager=employees.ref(None if plan.tier == "basic" else manager.draw()),
            seats_purchased=Col.COUNT(seats),
            seats_used=Col.COUNT(round(seats * usage)),
            signup_date=Col.DATE(day),
            cancellation_date=Col.DATE(world.by_end_of(2024, world.after(day, 1500 * usage, 0.8))),
        )
    return accounts


def _invoices(world: WorldBuilder, accounts: TableBuilder) -> None:
    invoices = world.table("invoices")
    for account in accounts.rows:
        method = (
            "bank transfer"
            if account.plan.tier == "premium"
            else world.weighted({"card": 3, "direct debit": 1})
        )
        tax_rate, discount = world.choice((0.0, 0.08, 0.2, 0.23)), world.choice((0, 0, 0.05, 0.15))
        net = round(3 * account.seats_purchased * account.plan.monthly_seat_price * (1 - discount), 2)
        day = account.signup_date + timedelta(30)  # the end of the free trial
        while day <= (account.cancellation_date or date(2024, 12, 31)):
            paid = world.maybe(
                0.95, world.by_end_of(2024, world.after(day, 24 if method == "bank transfer" else 3))
            )
            amount = round(net + world.around(0.04 * net, 1), 2)  # with metered usage on top
            invoices.add(
                invoice_code=Col.CODE(f"INV-{len(invoices.rows) + 1:05}"),
                account=accounts.ref(account),
                issue_date=Col.DATE(day),
                paid_date=Col.DATE(paid),
                payment_method=Col.CATEGORY(method if paid else None),
                net_amount=Col.AMOUNT(amount),
                tax_amount=Col.AMOUNT(amount * tax_rate),
            )
            day += timedelta(weeks=13)


def _tickets(world: WorldBuilder, accounts: TableBuilder, employees: TableBuilder) -> None:
    tickets = world.table("support_tickets", id="ticket_id")
    asking = world.popular(accounts.rows, idle=20, since="signup_date")
    agents = world.popular([employee for employee in employees.rows if employee.team == "support"])
    for day in world.days(1100, 2022, 2024):
        account = asking.draw(day)
        if day > (account.cancellation_date or date.max):
            continue
        priority = world.choices(list(_HOURS_TO_RESOLVE), [3, 6, 3, 1])[0]
        hours, assignee = world.around(_HOURS_TO_RESOLVE[priority], 0.8), world.maybe(0.93, agents.draw())
        tickets.add(
            account=accounts.ref(account),
            assignee=employees.ref(assignee),
            topic=Col.CATEGORY(world.weighted(_TOPICS)),
            priority=Col.CATEGORY(priority),
            opened_date=Col.DATE(day),
            hours_to_resolve=Col.AMOUNT(hours if assignee else None),
            replies=Col.COUNT(1 + world.poisson(hours**0.5 / 2) if assignee else 0),
            satisfaction_score=Col.SCORE(
                world.maybe(0.6, world.score(9.5 - hours**0.5 / 2, 1.3, 1, 10)) if assignee else None
            ),
        )
