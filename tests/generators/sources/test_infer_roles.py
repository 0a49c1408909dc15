import polars as pl
import pytest

from taskmill.generators.sources.tables.infer_roles import ColumnProfile, infer_role, is_additive
from tests.generators.sources.reading import read_file, tables, write_sqlite

SPREAD = [n * 37 % 900 + 13 for n in range(60)]
NAMES = [f"Name {letter}" for letter in "abcdefgh"]


@pytest.mark.parametrize(
    ("names", "values", "expected"),
    [
        ("id raceId stuid zip_code FlightNo room phone serial_number advisor", SPREAD, "key"),
        ("salary amount_paid number_of_rooms num_employees order_total", SPREAD, "measure"),
        ("age capacity price", [31, 52, 44], "measure"),
        ("year released", [1999, 2004, 2004, 2011], "year"),
        ("price", [1999, 2004, 2011], "measure"),
        ("month day_of_week", [1, 4, 6], "category"),
        ("week_of_year", [1, 14, 36], "category"),
        ("active Year? total", [0, 1, 1], "category"),
        ("cylinders rating", [3, 4, 5] * 10, "category"),
        ("quantity", [3, 4, 5] * 10, "measure"),
        ("anything", [1, 2, 3, 4], "key"),
        ("created_at", [1_700_000_000, 1_700_000_900], "other"),
        ("name title", NAMES, "label"),
        ("city anything country_code ID", NAMES * 5, "category"),
        ("password", NAMES, "other"),
        ("link", ["https://a.example", "https://b.example"], "other"),
        ("review", ["word " * 30, "more " * 30], "other"),
        ("price name", [5, 5, 5], "other"),
    ],
)
def test_roles(names, values, expected):
    found = {
        name: infer_role(ColumnProfile(pl.Series(name, values), is_key=False))[0] for name in names.split()
    }
    assert found == dict.fromkeys(found, expected)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("dept_name", ["Physics", "Music"], "label"),
        ("semester", ["Fall", "Fall", "Spring"], "category"),
        ("course", ["CS-101", "CS-102"], "key"),
        ("year", [2009, 2010], "year"),
        ("campus", [2009, 2010], "key"),
    ],
)
def test_roles_of_key_columns(name, values, expected):
    assert infer_role(ColumnProfile(pl.Series(name, values), is_key=True))[0] == expected


@pytest.mark.parametrize(
    ("names", "additive"),
    [
        ("salary order_total Quantity population", True),
        ("tax_rate winpercent avg_price Age rank position lat max_temp_f UnitPrice sort_order", False),
    ],
)
def test_only_amounts_add_up(names, additive):
    found = {
        name: is_additive(ColumnProfile(pl.Series(name, SPREAD), is_key=False)) for name in names.split()
    }
    assert found == dict.fromkeys(found, additive)


@pytest.mark.parametrize(("name", "additive"), [("alcohol_use", False), ("shipping_fee", True)])
def test_decimals_within_100_add_up_only_under_an_amounts_name(name, additive):
    assert is_additive(ColumnProfile(pl.Series(name, [3.9, 48.5, 84.2]), is_key=False)) == additive


def test_numbers_that_range_over_another_tables_ids_are_keys(tmp_path):
    script = """
        CREATE TABLE city (id INTEGER PRIMARY KEY);
        WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 300) INSERT INTO city SELECT i FROM n;
        CREATE TABLE land AS SELECT id AS capital, id / 5 AS lakes, id AS area
        FROM city WHERE id % 10 = 7;
    """
    land = tables(read_file(write_sqlite(tmp_path / "world.db", script)))["land"]
    assert [column.role for column in land.columns] == ["key", "measure", "measure"]
