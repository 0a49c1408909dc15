import hashlib
import os
import re
import subprocess
import sys
from collections import Counter

import duckdb
import pytest

from taskmill.generators.sources.synthetic import built_in_worlds
from taskmill.schemas.database import ARROW_TYPES, Role, pack_tables

NAMES = ["airline", "clinic", "energy", "football", "library", "shop", "software", "university"]
TYPES_FOR_ROLE = {
    Role.KEY: {"integer", "text"},
    Role.CATEGORY: {"text", "boolean"},
    Role.MEASURE: {"integer", "real"},
    Role.YEAR: {"integer"},
    Role.DATE: {"date", "timestamp"},
    Role.LABEL: {"text"},
}


def tables_of(name):
    return {table.name: table.data for table in built_in_worlds()[NAMES.index(name)].content.tables}


def cells(data, columns):
    return list(zip(*(data[column].to_pylist() for column in columns), strict=True))


def ask(name, query):
    with duckdb.connect(config={"threads": 1}) as connection:
        for table, data in tables_of(name).items():
            connection.register(table, data)
        return connection.sql(query).fetchall()[0][0]


@pytest.fixture(params=NAMES)
def world(request):
    return built_in_worlds()[NAMES.index(request.param)]


def test_worlds_are_sorted_and_built_once():
    first = built_in_worlds()
    assert [world.name for world in first] == NAMES
    assert first.pop() is built_in_worlds()[-1]


def test_a_world_is_a_database_named_by_its_content(world):
    assert (world.kind, world.file, world.licence) == ("database", "built-in", None)
    assert world.sha256 == hashlib.sha256(pack_tables(tables_of(world.name)).data).hexdigest()
    sizes = sorted(table.data.num_rows for table in world.content.tables)
    assert 4 <= len(sizes) <= 7
    assert 6 <= sizes[0] <= 30 and 300 <= sizes[-1] <= 2500


def test_declared_columns_match_the_data(world):
    for table in world.content.tables:
        assert table.data.column_names == [column.name for column in table.columns]
        for column in table.columns:
            where, data = f"{table.name}.{column.name}", table.data[column.name]
            values = data.drop_null().to_pylist()
            distinct = len(set(values))
            assert re.fullmatch(r"[a-z][a-z0-9_]*", column.name), where
            assert data.type == ARROW_TYPES[column.type], where
            assert column.type in TYPES_FOR_ROLE[column.role], where
            assert distinct > 1, where
            assert column.role == Role.MEASURE or not column.additive, where
            assert column.role != Role.LABEL or distinct == len(values), where
            assert column.role != Role.CATEGORY or distinct <= len(values) / 2, where
            assert column.type != "real" or all(0 <= value == round(value, 2) for value in values), where


def test_keys_hold(world):
    tables = tables_of(world.name)
    for table in world.content.tables:
        keys = cells(table.data, table.primary_key)
        assert len(set(keys)) == table.data.num_rows and not any(None in key for key in keys), table.name
    for key in world.content.foreign_keys:
        children = set(cells(tables[key.table], key.columns)) - {(None,)}
        assert children <= set(cells(tables[key.parent], key.parent_columns)), key


def test_joins_have_chains_gaps_and_favourites(world):
    tables, keys = tables_of(world.name), world.content.foreign_keys
    links = [(Counter(cells(tables[key.table], key.columns)), tables[key.parent].num_rows) for key in keys]
    unlinked = [children.pop((None,), 0) for children, _ in links]
    assert any(unlinked)
    assert {key.parent for key in keys} & {key.table for key in keys}
    assert any(len(children) < parents <= 30 for children, parents in links)
    assert any(len(children) < parents and parents >= 40 for children, parents in links)
    assert any(max(children.values()) > 6 * children.total() / parents for children, parents in links)


def test_every_role_has_a_column_and_some_measure_has_gaps(world):
    columns = [
        (column, table.data[column.name]) for table in world.content.tables for column in table.columns
    ]
    assert {column.role for column, _ in columns} == set(TYPES_FOR_ROLE)
    assert any(column.role == Role.MEASURE and data.null_count for column, data in columns)


@pytest.mark.parametrize(
    ("name", "pair", "rows"),
    [
        (
            "airline",
            "gates, delay_minutes",
            "flights JOIN routes USING (route_code) JOIN airports ON origin_airport_code = airport_code",
        ),
        (
            "clinic",
            "-year(birth_date), systolic_pressure",
            "visits JOIN patients ON patient_id = patients.id",
        ),
        ("energy", "capacity_mw, energy_generated_mwh", "production_reports JOIN plants USING (plant_id)"),
        ("football", "stadium_capacity, home_goals", "matches JOIN clubs ON home_club_id = club_id"),
        ("library", "pages, return_date - loan_date", "loans JOIN books USING (book_id)"),
        (
            "shop",
            "(department = 'Electronics')::INT, list_price",
            "products JOIN categories USING (category_id)",
        ),
        ("software", "-hours_to_resolve, satisfaction_score", "support_tickets"),
        ("university", "entrance_score, exam_mark", "enrolments JOIN students USING (student_id)"),
    ],
)
def test_values_are_correlated(name, pair, rows):
    assert 0.2 < ask(name, f"SELECT corr({pair}) FROM {rows}") < 0.99


def test_sales_are_seasonal_and_prices_have_a_long_tail():
    assert ask("shop", "SELECT avg((month(order_date) > 10)::INT) FROM orders") > 0.25
    assert ask("shop", "SELECT skewness(list_price) FROM products") > 1


@pytest.mark.parametrize(
    ("name", "rule", "rows"),
    [
        (
            "airline",
            "passengers <= seats",
            "flights JOIN aircraft USING (aircraft_id) JOIN aircraft_models USING (model_id)",
        ),
        ("airline", "hire_date <= scheduled_departure", "flights JOIN pilots USING (pilot_id)"),
        ("clinic", "visit_date < collected_date", "prescriptions JOIN visits ON visit_id = visits.id"),
        ("energy", "commissioning_date <= start_time", "outages JOIN plants USING (plant_id)"),
        (
            "football",
            "home_goals + away_goals = (SELECT count(*) FROM goals WHERE match_id = m.match_id)",
            "matches m",
        ),
        (
            "football",
            "n = 1",
            "(SELECT count(*) n FROM matches GROUP BY season_year, home_club_id, away_club_id)",
        ),
        (
            "library",
            "join_date <= loan_date AND loan_date < return_date",
            "loans JOIN members USING (member_id)",
        ),
        ("library", "(fine_amount > 0) = (return_date > due_date)", "loans"),
        (
            "shop",
            "signup_date <= order_date AND order_date < shipped_date",
            "orders JOIN customers USING (customer_id)",
        ),
        (
            "software",
            "issue_date BETWEEN signup_date AND cancellation_date",
            "invoices JOIN accounts USING (account_id)",
        ),
        ("university", "entry_year <= year(enrolment_date)", "enrolments JOIN students USING (student_id)"),
    ],
)
def test_rows_agree_with_each_other(name, rule, rows):
    assert ask(name, f"SELECT bool_and({rule}) FROM {rows}") is True


@pytest.mark.parametrize(
    ("hash_seed", "zone", "locale"), [("1", "Pacific/Kiritimati", "C"), ("2", "America/Adak", "tr_TR.UTF-8")]
)
def test_another_process_builds_the_same_bytes(hash_seed, zone, locale):
    code = f"import {built_in_worlds.__module__} as w; print(*(s.sha256 for s in w.built_in_worlds()))"
    environment = os.environ | {"PYTHONHASHSEED": hash_seed, "TZ": zone, "LC_ALL": locale}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == [world.sha256 for world in built_in_worlds()]
