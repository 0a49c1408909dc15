from dataclasses import replace

import duckdb
import pyarrow as pa
import pytest

from taskmill.engines.processes.limits import LIMITS, MB
from taskmill.engines.results.records import Failure, Result
from taskmill.engines.sql import worker
from taskmill.engines.sql.run_query import run_query
from taskmill.schemas.database import pack_tables
from taskmill.schemas.errors import EngineError
from taskmill.schemas.task import Asset
from tests.engines.samples import HASTY, HIDDEN, HIDDEN_VALUE, SHOP, SMALL

COUNT = "SELECT count(*) FROM orders"


def rows(query, tables=SHOP, **options):
    result = run_query(tables, query, max_rows=1000, **options)
    assert isinstance(result, Result), result
    return result.rows


def failure(query, **options):
    result = run_query(SHOP, query, max_rows=1000, **options)
    assert isinstance(result, Failure), result
    return result.message


@pytest.mark.parametrize(
    ("query", "first_cell"),
    [
        (f"{COUNT};", 3),
        (f"{COUNT}; -- that is all", 3),
        ("/* first */ FROM orders SELECT max(id)", 3),
        ("WITH o AS (FROM orders) SELECT min(id) FROM o", 1),
        (
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 4) SELECT max(i) FROM n",
            4,
        ),
        ("SELECT 1 EXCEPT SELECT 2", 1),
        ("VALUES (5)", 5),
        ("SELECT 'DROP TABLE orders; setseed(1)'", "DROP TABLE orders; setseed(1)"),
        ("SELECT sum(x) FROM range(4) AS r(x), unnest([1])", 6),
        ("SELECT Oslo FROM (PIVOT (SELECT city FROM orders) ON city IN ('Oslo') USING count(*))", 2),
        ("DESCRIBE orders", "id"),
        ("SUMMARIZE orders", "id"),
        ("SHOW TABLES", "cities"),
        ("SELECT count(*) FROM information_schema.tables", 2),
    ],
)
def test_every_form_of_select_runs(query, first_cell):
    assert rows(query)[0][0] == first_cell


@pytest.mark.parametrize(
    ("expression", "cell"),
    [
        ("1.50", 1.5),
        ("2.00", 2),
        ("'nan'::DOUBLE", None),
        ("NULL", None),
        ("true", True),
        ("(2::HUGEINT << 100)", 2 << 100),
        ("DATE '2024-02-01'", "2024-02-01"),
        ("TIMESTAMP '2024-02-01 00:00:00'", "2024-02-01"),
        ("TIMESTAMP '2024-02-01 08:30:00'", "2024-02-01 08:30:00"),
        ("TIMESTAMP '2024-02-01 00:00:00.25'", "2024-02-01 00:00:00.250000"),
        ("TIMESTAMPTZ '2024-02-01 08:30:00+02'", "2024-02-01 06:30:00"),
        ("TIME '08:30'", "08:30:00"),
        ("[1, 2]", "[1, 2]"),
    ],
)
def test_cells_are_normalised(expression, cell):
    [(actual,)] = rows(f"SELECT {expression}")
    assert (actual, type(actual)) == (cell, type(cell))


@pytest.mark.parametrize(("max_rows", "cut"), [(2, True), (3, False)])
def test_says_when_rows_were_cut(max_rows, cut):
    result = run_query(SHOP, "SELECT id AS n FROM orders", max_rows=max_rows)
    assert result == Result(["n"], [(1,), (2,), (3,)][:max_rows], cut)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("SELECT 1; DROP TABLE orders", "one SELECT"),
        ("DELETE FROM orders", "one SELECT"),
        ("CREATE OR REPLACE TEMP TABLE orders AS SELECT 1", "one SELECT"),
        ("WITH gone AS (DELETE FROM orders RETURNING *) FROM gone", "one SELECT"),
        ("WITH more AS (INSERT INTO orders FROM orders RETURNING *) FROM more", "one SELECT"),
        ("WITH same AS (UPDATE orders SET id = 0 RETURNING *) FROM same", "one SELECT"),
        ("DESCRIBE WITH gone AS (DELETE FROM orders RETURNING *) FROM gone", "one SELECT"),
        ("SET default_null_order = 'nulls_first'", "one SELECT"),
        ("ATTACH ':memory:' AS other", "one SELECT"),
        ("PIVOT orders ON city USING count(*)", "with IN"),
        ("SELECT setseed(0.5)", "setseed is not available"),
        ("SELECT (0.5).SetSeed()", "is not available"),
        ("SELECT current_query_id()", "is not available"),
        ("FROM enable_logging()", "is not available"),
        ('SELECT (FROM system.main."ENABLE_PROFILING"())', "is not available"),
        ("FROM query('FROM enable_logging()')", "is not available"),
        ("FROM histogram('enable_logging()', x)", "does not exist"),
        ("FROM duckdb_memory()", "is not available"),
        ("SELEC 1", "syntax error"),
        ("SELECT nope FROM orders", "nope"),
        ("SELECT 1\0; DROP TABLE orders", "not text"),
        ("SELECT '\ud800'", "not text"),
        pytest.param("SELECT " + "1" * 100_000, "longer than", id="long"),
    ],
)
def test_a_refused_query_says_why_and_changes_nothing(query, message):
    assert message in failure(query)
    assert rows("SELECT count(*), sum(id) FROM orders") == [(3, 6)]
    assert rows("SELECT count(*) FROM duckdb_logs") == [(0,)]


@pytest.mark.parametrize(
    "query", ["FROM '{}'", "FROM read_text('{}')", "FROM histogram('{}', secret)", "COPY orders TO '{}'"]
)
def test_files_are_out_of_reach(query, tmp_path):
    canary = tmp_path / "canary.csv"
    canary.write_text("secret\nsing\n")
    assert "sing" not in failure(query.format(canary)).split()
    assert canary.read_text() == "secret\nsing\n"


def test_a_query_learns_nothing_of_other_datasets_queries_or_the_host():
    assert rows("SELECT city AS earlier_alias FROM orders", HIDDEN) == [(HIDDEN_VALUE,)]
    assert "does not exist" in failure("FROM vault")
    views = rows("SELECT schema_name || '.' || view_name FROM duckdb_views()")
    seen = str([run_query(SHOP, f"FROM {view}", max_rows=2000) for (view,) in views])
    assert "country" in seen
    assert not any(secret in seen for secret in ("vault", "earlier_alias", HIDDEN_VALUE))
    paths = rows("SELECT setting FROM pg_settings WHERE setting LIKE '/%'")
    assert all(path.startswith("/nonexistent") for (path,) in paths)


@pytest.mark.parametrize(
    ("query", "limits", "message"),
    [
        (
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL FROM n) SELECT count(*) FROM n",
            HASTY,
            "0.3 seconds of CPU time",
        ),
        (
            "SELECT sum(a.range * b.range) FROM range(10000000) a, range(10000000) b",
            HASTY,
            "0.3 seconds of CPU time",
        ),
        ("SELECT length(repeat('x', 2000000000))", SMALL, "memory"),
        ("SELECT repeat('x', 1001)", SMALL, "1,000 characters"),
        ("SELECT repeat('x', 1000) FROM range(500)", SMALL, "100,000 bytes"),
        pytest.param("SELECT " + "-(" * 5000 + "1" + ")" * 5000, SMALL, "", id="nested"),
    ],
)
def test_a_query_past_a_limit_fails_and_the_next_works(query, limits, message):
    assert message in failure(query, limits=limits)
    assert rows(COUNT, limits=limits) == [(3,)]


def test_an_endless_result_is_cut_without_being_computed():
    assert run_query(SHOP, "FROM range(1000000000000)", max_rows=2) == Result(["range"], [(0,), (1,)], True)


def test_more_datasets_than_a_worker_can_hold():
    datasets = [pack_tables({"t": pa.table({"n": [number]})}) for number in range(300)]
    assert [rows("FROM t", dataset)[0][0] for dataset in datasets + datasets[:2]] == [*range(300), 0, 1]


def test_awkward_names_and_empty_tables():
    tables = {
        'a "b".c': pa.table({"select": [1], "x.y z": ["é"]}),
        "none": pa.table({"n": pa.array([], pa.int64())}),
    }
    dataset = pack_tables(tables)
    assert rows('SELECT "select", "x.y z" FROM "a ""b"".c"', dataset) == [(1, "é")]
    assert rows("FROM none", dataset) == []


def test_a_damaged_dataset_is_our_fault():
    with pytest.raises(EngineError, match="could not be loaded"):
        run_query(Asset(SHOP.data[:-9]), COUNT, max_rows=1)
    assert rows(COUNT) == [(3,)]


@pytest.mark.parametrize(("max_datasets", "memory", "kept"), [(2, 2048, ["a", "c"]), (256, 0, ["c"])])
def test_an_evicted_dataset_s_connection_is_closed(monkeypatch, max_datasets, memory, kept):
    monkeypatch.setattr(worker, "MAX_DATASETS", max_datasets)
    data = pack_tables({'odd "name"': pa.table({"n": [1]})}).data
    with worker.open_locked(LIMITS) as database:
        datasets = worker._DuckDbDatasets(database, replace(LIMITS, memory=memory * MB))
        datasets.load("a", data)
        datasets.load("b", data)
        evicted = datasets.get("b")
        datasets.get("a")
        datasets.load("c", data)
        assert datasets.run("c", 'FROM "odd ""name"""', 1) == [Result(["n"], [(1,)])]
        assert sorted(datasets) == kept
        with pytest.raises(duckdb.ConnectionException):
            evicted.connection.execute("SELECT 1")
