"""What a company's database has that a benchmark's lacks: views, currencies, codes and comments."""

import random
import re
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from taskmill.generators.common.hidden_database_copies import make_copies
from taskmill.generators.common.repeated_tables import repeating_keys
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.operators import Aggregate, Filter, GroupBy
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import InList
from taskmill.generators.envlunch.walk_state import WalkState
from taskmill.generators.sources import read_sources
from taskmill.schemas.database import Role
from taskmill.schemas.recipe import Recipe
from tests.stored.make import build_contents

COLUMNS = {
    "orders.book": {"role": "key"},
    "rgn": {"description": "Sales region, as agreed with Finance"},
    "x7": {"name": "channel"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("warehouse"), random.Random(0)
    with closing(sqlite3.connect(folder / "shop.db")) as connection:
        connection.executescript("""
            CREATE TABLE shops (id INTEGER PRIMARY KEY, name, rgn);
            CREATE TABLE leases (id INTEGER PRIMARY KEY, shop_id REFERENCES shops, rent, kind);
            CREATE TABLE orders (id INTEGER PRIMARY KEY, shop_id REFERENCES shops, ccy, tot_amt, fee_usd,
                book, x7, placed, deleted_at);
        """)
        for n in range(40):
            connection.execute(
                "INSERT INTO shops VALUES (?, ?, ?)", (n, f"Shop {n}", rng.choice(["north", "south", "east"]))
            )
            connection.execute(
                "INSERT INTO leases VALUES (?, ?, ?, ?)",
                (n, rng.randrange(40), rng.randrange(900), rng.choice(["long", "short"])),
            )
        for n in range(1500):
            day = f"{rng.choice([2023, 2024])}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
            money = rng.choice(["USD", "JPY"]), rng.randrange(90_000) / 100, rng.randrange(90_000) / 100
            rest = (
                4000 + 10 * rng.randrange(40),
                rng.choice(["web", "till", "phone"]),
                day,
                day if n % 9 == 0 else None,
            )
            connection.execute(
                "INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (n, rng.randrange(40), *money, *rest)
            )
        connection.execute("CREATE TABLE web_orders AS SELECT id, fee_usd FROM orders WHERE x7 = 'web'")
        connection.commit()
    return folder


def recipe(**tasks):
    entry = {"path": "shop.db", "columns": COLUMNS, "keys": {"web_orders.id": "orders"}}
    return Recipe(sources={"databases": [entry | {"where": {"orders": "deleted_at IS NULL"}}]}, tasks=tasks)


@pytest.fixture(scope="module")
def tasks(folder):
    return list(build_contents(recipe(envlunch_sql={"count": 60, "levels": "1-4"}), folder).tasks)


def answer(task):
    return " ".join(task.reference[-1]["arguments"]["answer"].split())


def test_a_view_repeats_its_table_on_every_hidden_copy(folder):
    database = read_sources(recipe(), folder).usable[0].content
    assert [(key.table, key.parent) for key in repeating_keys(database)] == [("web_orders", "orders")]
    for copy in make_copies(database, 2, 0).values():
        expected = pl.DataFrame(copy["orders"]).filter(x7="web").select("id", "fee_usd")
        assert pl.DataFrame(copy["web_orders"]).equals(expected)
        assert copy["orders"].column_names == database.tables[2].data.column_names


def test_no_task_calculates_with_a_key_or_across_currencies(tasks):
    answers = list(map(answer, tasks))
    assert len(answers) == 60 and not any(re.search(r"book|deleted_at", each) for each in answers)
    with_money = [each for each in answers if re.search(r"\((\w+\.)?tot_amt", each)]
    assert with_money and all(re.search(r"ccy = '|GROUP BY [^)]*ccy", each) for each in with_money)


@pytest.mark.parametrize(("kept", "usable"), [(0, ["fees"]), (1, ["money", "fees"]), (2, ["fees"])])
def test_a_later_step_takes_up_totals_of_money_only_in_one_currency(folder, kept, usable):
    db = EncodedDatabase(read_sources(recipe(envlunch_sql=1), folder).usable[0].content, {})
    orders, plan = db.fields["orders"], QueryPlan(db, "orders")
    currencies = tuple(plan.frame().distinct(orders["ccy"]))[:kept]
    totals = tuple(
        Aggregate(Field(name, "real", Role.MEASURE, None, True, (orders[column],)), "sum", orders[column])
        for name, column in (("money", "tot_amt"), ("fees", "fee_usd"))
    )
    filters = [Filter(InList(orders["ccy"], currencies))] if kept else []
    plan = plan.then(*filters, GroupBy((orders["ccy"], orders["x7"]), totals))
    state = WalkState(plan, random.Random(0), pandas=False, hides_headers=False)
    assert [field.name for field in state.fields(Role.MEASURE)] == usable


def test_every_key_is_joined_on_but_a_views_own(tasks):
    joined = {frozenset(task.evidence["origin"]["tables"]) for task in tasks}
    assert {frozenset({"orders", "shops"}), frozenset({"leases", "shops"})} <= joined
    assert not any({"orders", "web_orders"} <= each for each in joined)


def test_notes_give_a_plain_name_with_the_columns_own(tasks):
    prompts = "".join(task.prompt[-1]["content"] for task in tasks)
    assert "shop's sales region (`shops.rgn`)" in prompts and "order's channel (`orders.x7`)" in prompts


def test_the_handbook_has_the_descriptions(folder):
    contents = build_contents(recipe(hybrid={"count": 1, "levels": 5, "kinds": "handbook"}), folder)
    [task] = contents.tasks
    documents = b"".join(contents.asset(ref["sha256"]).data for ref in task.assets).decode()
    assert "sales region: `rgn` (Sales region, as agreed with Finance)" in documents
