"""Queries on SQLite: what they see, and each guard."""

import sqlite3

import pyarrow as pa
import pytest

from taskmill.engines.processes.limits import MB, Limits
from taskmill.engines.results.records import Failure, Result
from taskmill.engines.sql import sqlite_guard, worker
from taskmill.engines.sql.dialects import DUCKDB, SQLITE
from taskmill.engines.sql.run_query import run_query
from taskmill.engines.sql.typed_names import sql_name
from taskmill.schemas.database import pack_tables
from tests.engines.samples import HASTY, HIDDEN, HIDDEN_VALUE, SHOP, SMALL

COUNT = "SELECT count(*) FROM orders"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


def rows(query, tables=SHOP, **options):
    result = run_query(tables, query, max_rows=1000, dialect=SQLITE, **options)
    assert isinstance(result, Result), result
    return result.rows


def failure(query, **options):
    result = run_query(SHOP, query, max_rows=1000, dialect=SQLITE, **options)
    assert isinstance(result, Failure), result
    return result.message


def test_dates_are_iso_text_and_booleans_are_integers():
    [row] = rows("SELECT typeof(paid), paid, day, seen, typeof(total) FROM orders WHERE id = 1")
    assert row == ("integer", 1, "2024-01-31", "2024-01-31 08:30:00", "real")
    assert rows(f"{COUNT} WHERE day >= '2025'") == [(0,)]  # it would be 2 in a column declared DATE


@pytest.mark.parametrize(
    ("query", "first_cell"),
    [
        ("SELECT sqlite_version()", sqlite3.sqlite_version),
        ("SELECT 7 / 2", 3),
        (f"{COUNT} WHERE city LIKE 'oslo'", 2),
        (f"/* first */ -- line\n {COUNT}; -- that is all", 3),
        ("SELECT [id] FROM `orders` ORDER BY total LIMIT 1", 3),
        (f"{ENDLESS} SELECT i FROM n LIMIT 1 OFFSET 3", 4),
        ("VALUES (5)", 5),
        ("SELECT floor(sqrt(power(2, 5)))", 5),
        ("SELECT 'DROP TABLE orders; ATTACH'", "DROP TABLE orders; ATTACH"),
        ("SELECT CAST(x'ff' AS TEXT)", "\ufffd"),
        ("SELECT sum(value) FROM json_each('[1, 2]')", 3),
        (
            "SELECT sql FROM sqlite_master WHERE name = 'cities'",
            "CREATE TABLE cities (city TEXT, country TEXT)",
        ),
        ("SELECT count(*) FROM sqlite_schema m, pragma_table_info(m.name)", 9),
        ("pragma Table_Info(cities);", 0),
    ],
)
def test_every_form_of_reading_runs(query, first_cell):
    assert rows(query)[0][0] == first_cell


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("SELECT 1; DROP TABLE orders", "one SELECT"),
        ("DELETE FROM orders", "one SELECT"),
        ("WITH o AS (SELECT 1) DELETE FROM orders", "one SELECT"),
        ("WITH o AS (SELECT 1) UPDATE orders SET id = 0 RETURNING id", "one SELECT"),
        ("WITH o AS (SELECT 1) INSERT INTO orders SELECT * FROM orders", "one SELECT"),
        ("CREATE TEMP TABLE orders AS SELECT 1", "one SELECT"),
        ("BEGIN", "one SELECT"),
        ("EXPLAIN SELECT 1", "one SELECT"),
        ("ATTACH ':memory:' AS other", "one SELECT"),
        ("PRAGMA query_only = OFF", "query_only is not available"),
        ("PRAGMA main.CASE_SENSITIVE_LIKE = 1", "case_sensitive_like is not available"),
        ("SELECT * FROM pragma_database_list", "SELECT|not available"),
        ("SELECT count(*) FROM SQLITE_STMT", "SELECT|not available|no such table"),
        ("SELECT load_extension('missing')", "load_extension is not available"),
        ("SELECT fts3_tokenizer('simple')", "not available|no such function"),
        ("SELECT 1\0; DROP TABLE orders", "not text"),
        ("SELECT '\ud800'", "not text"),
        ("SELECT ?", "bindings"),
        ("SELECT id::TEXT FROM orders", "unrecognized token"),
        ("SELECT * FROM information_schema.tables", "no such table"),
    ],
)
def test_a_refused_query_says_why_and_changes_nothing(query, message):
    assert any(each in failure(query) for each in message.split("|"))
    assert rows("SELECT count(*), sum(id), 'a' LIKE 'A' FROM orders") == [(3, 6, 1)]


@pytest.mark.parametrize("query", ["ATTACH '{}' AS other", "VACUUM INTO '{}'", "SELECT writefile('{}', 1)"])
def test_no_file_is_written(query, tmp_path):
    assert failure(query.format(tmp_path / "made.sqlite"))
    assert not any(tmp_path.iterdir())


def test_a_query_learns_nothing_of_other_datasets():
    assert rows("SELECT city FROM orders", HIDDEN) == [(HIDDEN_VALUE,)]
    assert "no such table" in failure("SELECT * FROM vault")
    assert rows("SELECT name FROM sqlite_master UNION SELECT name FROM sqlite_temp_master") == [
        ("cities",),
        ("orders",),
    ]


@pytest.mark.parametrize(
    ("query", "limits", "message"),
    [
        (f"{ENDLESS} SELECT count(*) FROM n", HASTY, "0.3 seconds of CPU time"),
        ("SELECT length(hex(zeroblob(400000000)))", SMALL, "memory"),
        ("SELECT printf('%.1001c', 'x')", SMALL, "1,000 characters"),
        (f"{ENDLESS} SELECT printf('%.1000c', 'x') FROM n LIMIT 500", SMALL, "100,000 bytes"),
    ],
)
def test_a_query_past_a_limit_fails_and_the_next_works(query, limits, message):
    assert message in failure(query, limits=limits)
    assert rows(COUNT, limits=limits) == [(3,)]


def test_an_endless_result_is_cut_without_being_computed():
    result = run_query(SHOP, f"{ENDLESS} SELECT i FROM n", max_rows=2, dialect=SQLITE)
    assert result == Result(["i"], [(1,), (2,)], True)


@pytest.mark.parametrize("dialect", [DUCKDB, SQLITE])
def test_a_header_shows_a_stored_name_as_it_must_be_typed(dialect):
    names = ["order id", 'a "b".c', "group", "index", "current_date", "größe", "key", "name"]
    tables = {name: pa.table({name: [1]}) for name in [*names, "sqlite_sequence", "sqlite_stmt"]}
    for name in tables:
        query = f"SELECT {sql_name(name)}, 1 AS 'one more' FROM {sql_name(name)}"
        result = run_query(pack_tables(tables), query, max_rows=1, dialect=dialect)
        assert result == Result([sql_name(name), "one more"], [(1, 1)])
    assert [name for name in names if sql_name(name) == name] == ["key", "name"]


def test_a_dataset_that_no_longer_fits_is_closed(monkeypatch):
    datasets = worker._SqliteDatasets(Limits(memory=0 * MB))  # 0 also leaves this process's heap unlimited
    datasets.load("a", SHOP.data)
    evicted = datasets["a"]
    datasets.load("b", HIDDEN.data)
    assert list(datasets) == ["b"]
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        evicted.execute(COUNT)
    monkeypatch.setattr(sqlite_guard, "OLDEST_SQLITE", (99, 0))
    with pytest.raises(RuntimeError, match=r"need SQLite 99\.0 or later"):
        datasets.load("c", SHOP.data)
