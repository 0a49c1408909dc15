"""Rules turn on what a company's would, and no task adds up an order's lines across currencies."""

import random
import re
import sqlite3
from collections import Counter
from contextlib import closing, suppress

import pytest

from taskmill.generators.common.currencies import currency_columns
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.category_ranks import by_rank, catch_all
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.sample_conditions import ConditionSampler
from taskmill.generators.common.rules.sample_report import ReportSampler, Shape
from taskmill.generators.hybrid.deep.case_ledger import draw_ledger
from taskmill.generators.sources import read_sources
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Reject
from tests.generators.deep.making import DeepSource
from tests.stored.make import build_contents

SOURCES = {"databases": ["shop.db"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("lines"), random.Random(0)

    def of(*choices):
        return [rng.choice(each.split()) for each in choices]

    rows = {
        "countries": [(n, *of("USD JPY EUR")) for n in range(30)],
        "customers": [
            (n, n % 30, *of("free basic pro enterprise", "en de fr"), rng.random() * 900) for n in range(90)
        ],
        "products": [(n, *of("toys tools food books"), rng.randrange(9_000) / 100) for n in range(40)],
        "orders": [
            (n, n % 90, *of("paid paid shipped shipped pending cancelled", "USD JPY"), rng.random() * 900)
            for n in range(400)
        ],
        "lines": [
            (n, rng.randrange(400), rng.randrange(40), rng.randint(1, 20), rng.randrange(90_000) / 100)
            for n in range(1600)
        ],
    }
    with closing(sqlite3.connect(folder / "shop.db")) as connection:
        connection.executescript("""
            CREATE TABLE countries (id INTEGER PRIMARY KEY, currency);
            CREATE TABLE customers (id INTEGER PRIMARY KEY, country_id REFERENCES countries,
                tier, lang, ltv_amt);
            CREATE TABLE products (id INTEGER PRIMARY KEY, category, price);
            CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customers,
                status, ccy, total);
            CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id REFERENCES orders,
                product_id REFERENCES products, qty, net_amt);
        """)
        for table, own in rows.items():
            connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(own[0]))})", own)
        connection.commit()
    return folder


@pytest.fixture(scope="module")
def database(folder):
    return read_sources(Recipe(sources=SOURCES), folder).usable[0].content


@pytest.fixture(scope="module")
def terms(database):
    source, rng, reports = DeepSource(database, 0, "shop"), random.Random(0), []
    subject = source.subjects[0]
    assert subject.own.table == "lines"
    records = source.visible.records(subject)
    while len(reports) < 40:
        with suppress(Reject):
            reports.append(ReportSampler(subject, records, rng).report(Shape(3, (1,))))
    return [term for report in reports for term in report.terms_used()]


def test_lines_take_their_orders_currency_and_customers_not_their_countrys(database):
    found = {table.name: own for table in database.tables if (own := currency_columns(database, table))}
    assert found == {"orders": {"total": ("orders", "ccy")}, "lines": {"net_amt": ("orders", "ccy")}}


def test_lines_are_added_up_only_within_a_currency(folder):
    tasks = build_contents(
        Recipe(sources=SOURCES, tasks={"envlunch_sql": {"count": 20, "levels": 2}}), folder
    )
    answers = [" ".join(task.reference[-1]["arguments"]["answer"].split()) for task in tasks.tasks]
    with_money = [each for each in answers if re.search(r"\((\w+\.)?net_amt", each)]
    assert any("lines" in each for each in answers)
    assert with_money and all(re.search(r"ccy = '|GROUP BY [^)]*ccy", each) for each in with_money)


def test_rules_turn_on_the_business_and_not_on_settings(terms):
    uses = Counter(field.column for term in terms for field in x.fields_in(term.expression))
    assert min(uses["tier"], uses["category"], uses["status"]) >= 10
    assert uses["lang"] + uses["ccy"] <= 1 and not uses["net_amt"]


def test_a_rule_leaves_out_cancelled_orders_and_never_paid_ones(terms):
    nodes = [node for term in terms for node in x.nodes(term.expression) if isinstance(node, x.Not)]
    lists = [node.condition for node in nodes if isinstance(node.condition, x.OneOf)]
    left_out = [set(each.values) for each in lists if each.field.column == "status"]
    assert left_out and all({"cancelled"} <= each <= {"cancelled", "pending"} for each in left_out)


def test_a_rule_takes_the_top_tiers_or_leaves_out_the_bottom_ones(database):
    source = DeepSource(database, 0, "shop")
    subject = source.subjects[0]
    [tier] = [each for each in subject.fields if each.column == "tier"]
    sampler = ConditionSampler(subject, Evaluator(source.visible.records(subject), {}), random.Random(0))
    assert {share: {sampler.draw(share, fields=[tier]) for _ in range(9)} for share in (0.2, 0.5, 0.8)} == {
        0.2: {x.OneOf(tier, ("enterprise",))},
        0.5: {x.OneOf(tier, ("enterprise", "pro"))},
        0.8: {x.Not(x.OneOf(tier, ("free",)))},
    }


@pytest.mark.parametrize(
    ("values", "ranked", "apart"),
    [
        (["Gold", "Bronze", "Silver"], ["Bronze", "Silver", "Gold"], None),
        ([30, 99, 10, 20], [10, 20, 30, 99], 99),
        ([7, 9, 8], [7, 8, 9], None),
        (["pro", "toys"], None, None),
        ([True, False], None, None),
        (list(range(20)), None, None),
    ],
)
def test_the_order_of_a_categorys_values(values, ranked, apart):
    assert (by_rank(values), catch_all(values)) == (ranked, apart)


def test_an_entitys_volume_is_not_filtered_on_the_entity_itself(terms):
    totals = [term.expression for term in terms if isinstance(term.expression, x.Total)]
    assert len(totals) >= 10
    assert not any(field.link is each.per.link for each in totals for field in x.fields_in(each.where))


def test_a_surcharge_spares_the_class_that_a_rebate_rewards(terms):
    def negated(*nouns):
        own = [term for term in terms if term.name.endswith(nouns)]
        return {isinstance(term.expression.branches[0].condition, x.Not) for term in own}

    assert (negated("Surcharge", "Service Fee"), negated("Rebate")) == ({True}, {False})


def test_nobody_is_billed_for_a_lifetime_value_or_for_being_cancelled(database):
    source, rng, ledgers = DeepSource(database, 0, "shop"), random.Random(0), []
    while len(ledgers) < 30:
        with suppress(Reject):
            ledgers.append(draw_ledger(source, 5, rng))
    assert {each.subject.own.table for each in ledgers} == {"lines"}
    narrow = [each.scope.parts[0] for each in ledgers]
    assert not any(field.column == "status" for field in x.fields_in(*narrow))
