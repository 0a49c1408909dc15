"""A subscription software business: accounts, their invoices and their support tickets."""

from datetime import date, timedelta

from taskmill.generators.sources.synthetic.database_builder import (
    AMOUNT,
    CATEGORY,
    CODE,
    COUNT,
    DATE,
    ID,
    LABEL,
    RATE,
    SCORE,
    YEAR,
    Draft,
    World,
    by_end_of,
)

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
_HOURS_TO_RESOLVE = {"low": 60, "normal": 24, "high": 9, "urgent": 3}


def populate(world: World) -> None:
    employees = _employees(world)
    accounts = _accounts(world, employees)
    _invoices(world, accounts)
    _tickets(world, accounts, employees)


def _employees(world: World) -> Draft:
    employees = world.table(
        "employees",
        employee_id=ID,
        employee_name=LABEL,
        team=CATEGORY,
        office=CATEGORY,
        hire_date=DATE,
        salary=AMOUNT,
    )
    for day in world.days(48, 2015, 2020):
        team = world.weighted({"support": 4, "sales": 3, "engineering": 3})
        pay = {"support": 48_000, "sales": 66_000, "engineering": 95_000}[team]
        employees.add(
            employee_name=world.person(),
            team=team,
            office=world.weighted({"Austin": 4, "Dublin": 3, "Singapore": 2, "Remote": 2}),
            hire_date=day,
            salary=world.around(pay * 1.04 ** (2020 - day.year), 0.12),
        )
    return employees


def _accounts(world: World, employees: Draft) -> Draft:
    plans = world.table(
        "plans", plan_id=ID, plan_name=LABEL, tier=CATEGORY, monthly_seat_price=RATE, launch_year=YEAR
    )
    plans.extend("plan_name tier monthly_seat_price seats launch_year", _PLANS)
    accounts = world.table(
        "accounts",
        account_id=ID,
        company_name=LABEL,
        website=LABEL,
        industry=CATEGORY,
        plan=plans,
        account_manager=employees,
        seats_purchased=COUNT,
        seats_used=COUNT,
        signup_date=DATE,
        cancellation_date=DATE,
    )
    manager = world.popular([employee for employee in employees.rows if employee.team == "sales"])
    for day in world.days(230, 2021, 2024):
        name = world.named("Labs", "Group", "Partners", "Holdings", "Studio")
        ending = world.weighted({"com": 5, "org": 2, "net": 1})
        plan = world.choices(plans.rows, [8, 5, 7, 4, 3, 2, 0])[0]
        seats, usage = world.whole(plan.seats, 0.5), world.betavariate(4, 2)
        accounts.add(
            company_name=name,
            website=f"{name.lower().replace(' ', '-')}.example.{ending}",
            industry=world.weighted(_INDUSTRIES),
            plan=plan,
            account_manager=None if plan.tier == "basic" else manager.draw(),
            seats_purchased=seats,
            seats_used=round(seats * usage),
            signup_date=day,
            cancellation_date=by_end_of(2024, world.after(day, 1500 * usage, 0.8)),
        )
    return accounts


def _invoices(world: World, accounts: Draft) -> None:
    invoices = world.table(
        "invoices",
        invoice_code=CODE,
        account=accounts,
        issue_date=DATE,
        paid_date=DATE,
        payment_method=CATEGORY,
        net_amount=AMOUNT,
        tax_amount=AMOUNT,
    )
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
                0.95, by_end_of(2024, world.after(day, 24 if method == "bank transfer" else 3))
            )
            amount = round(net + world.around(0.04 * net, 1), 2)  # with metered usage on top
            invoices.add(
                invoice_code=f"INV-{len(invoices.rows) + 1:05}",
                account=account,
                issue_date=day,
                paid_date=paid,
                payment_method=method if paid else None,
                net_amount=amount,
                tax_amount=amount * tax_rate,
            )
            day += timedelta(weeks=13)


def _tickets(world: World, accounts: Draft, employees: Draft) -> None:
    tickets = world.table(
        "support_tickets",
        ticket_id=ID,
        account=accounts,
        assignee=employees,
        topic=CATEGORY,
        priority=CATEGORY,
        opened_date=DATE,
        hours_to_resolve=AMOUNT,
        replies=COUNT,
        satisfaction_score=SCORE,
    )
    asking = world.popular(accounts.rows, idle=20, since="signup_date")
    agents = world.popular([employee for employee in employees.rows if employee.team == "support"])
    for day in world.days(1100, 2022, 2024):
        account = asking.draw(day)
        if day > (account.cancellation_date or date.max):
            continue
        priority = world.choices(list(_HOURS_TO_RESOLVE), [3, 6, 3, 1])[0]
        hours, assignee = world.around(_HOURS_TO_RESOLVE[priority], 0.8), world.maybe(0.93, agents.draw())
        tickets.add(
            account=account,
            assignee=assignee,
            topic=world.weighted(
                {
                    "login error": 5,
                    "billing question": 4,
                    "export error": 3,
                    "feature request": 2,
                    "refund request": 1,
                }
            ),
            priority=priority,
            opened_date=day,
            hours_to_resolve=hours if assignee else None,
            replies=1 + world.tally(hours**0.5 / 2) if assignee else 0,
            satisfaction_score=world.maybe(0.6, world.score(9.5 - hours**0.5 / 2, 1.3, 1, 10))
            if assignee
            else None,
        )
