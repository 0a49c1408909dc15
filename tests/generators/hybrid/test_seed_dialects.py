"""A source question's SQL is carried over to DuckDB, kept as it is for SQLite, or dropped with the cause."""

import json
from dataclasses import replace
from datetime import date, datetime

import pyarrow as pa
import pytest
from sqlglot import exp

from taskmill.engines.sql.dialects import DUCKDB, SQLITE
from taskmill.families.hybrid import HybridOptions
from taskmill.generators.hybrid.query_runner import QueryRunner
from taskmill.generators.hybrid.sql_answers import with_value
from taskmill.generators.hybrid.stated_dates import stated_dates
from taskmill.schemas.database import Column, Database, Role, Table
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SqlQuestion
from tests.generators.hybrid.samples import played, record, run_all, shards

TYPES = {
    "name": "text",
    "club": "text",
    "points": "integer",
    "born": "date",
    "seen": "timestamp",
    "month": "integer",
}
ROWS = [
    ("Ada", "Harbour", 4, date(1989, 5, 31), datetime(2020, 3, 1), 202003),
    ("Bea", "Harbour", 9, date(1991, 2, 3), datetime(2020, 3, 9, 23, 30), 202003),
    ("Cy", "Moor", 7, date(1992, 12, 31), datetime(2021, 1, 2, 8), 202101),
    ("dee", "Moor", 4, date(1985, 1, 1), None, None),
    ("Eve", "Moor", None, None, None, None),
]
DATA = pa.table(dict(zip(TYPES, zip(*ROWS, strict=True), strict=True)))
CLUBS = Database((Table("runner", tuple(Column(*each, Role.OTHER) for each in TYPES.items()), DATA),))
RUNNERS = {dialect: QueryRunner(CLUBS, dialect=dialect) for dialect in (DUCKDB, SQLITE)}
WHO, OF_BEA = "SELECT name FROM runner WHERE", "FROM runner WHERE name = 'Bea'"


def validated(query, dialect):
    return RUNNERS[dialect].validate(SqlQuestion("", "", "How many, for each?", query))


@pytest.mark.parametrize("dialect", RUNNERS)
@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (f"{WHO} STRFTIME('%Y', born) >= '1990'", [["Bea"], ["Cy"]]),
        (f"{WHO} SUBSTR(born, 1, 4) >= '1990'", [["Bea"], ["Cy"]]),
        (f"{WHO} born LIKE '199%'", [["Bea"], ["Cy"]]),
        (f"{WHO} born > '1990'", [["Bea"], ["Cy"]]),
        (f"{WHO} born BETWEEN '1989-05' AND '1991-03'", [["Ada"], ["Bea"]]),
        (f"{WHO} seen LIKE '2020-03-01 00%'", [["Ada"]]),
        (f"{WHO} SUBSTR(month, 5, 2) = '01'", [["Cy"]]),
        (f"{WHO} date(seen) = '2020-03-09'", [["Bea"]]),
        (f"{WHO} date(born, '+1 day') = '1993-01-01'", [["Cy"]]),
        (f"{WHO} date(born, 'start of month', '+1 month', '-1 day') = born", [["Ada"], ["Cy"]]),
        (f"{WHO} SUBSTR(date(seen, '+1 hours'), 9) = '10'", [["Bea"]]),
        (f"{WHO} time(seen) > '12:00:00'", [["Bea"]]),
        (f"{WHO} strftime('%Y', born, '+1 day') = '1993'", [["Cy"]]),
        (f"{WHO} strftime('%Y', seen) - strftime('%Y', born) > 30", [["Ada"]]),
        (f"{WHO} CAST(strftime('%m', born) AS INTEGER) = 2", [["Bea"]]),
        (f"{WHO} INSTR(born, '-12-') > 0", [["Cy"]]),
        (f"SELECT julianday(seen) - JULIANDAY('2020-03-08 11:30:00') {OF_BEA}", [[1.5]]),
        (f"SELECT strftime('%J', '1991-03-03') - strftime('%J', born) {OF_BEA}", [[28]]),
        (f"SELECT strftime('%s', seen) - strftime('%s', '2020-03-09') {OF_BEA}", [[84_600]]),
        (f"SELECT datetime(seen, '+1 hour') {OF_BEA}", [["2020-03-10 00:30:00"]]),
        (f"SELECT CAST(points * 0.2 AS INTEGER) {OF_BEA}", [[1]]),
        (f"SELECT CAST(points AS REAL) / 2, CAST(0.00025 AS NUMERIC) {OF_BEA}", [[4.5, 0.00025]]),
        ("SELECT CAST(SUM(IIF(club = 'Moor', 1, 0)) AS REAL) * 100 / COUNT(*) FROM runner", [[60]]),
        ("SELECT AVG(club = 'Moor'), TOTAL(points) FROM runner", [[0.6, 24]]),
        ("SELECT name, MAX(points) FROM runner WHERE club = 'Harbour'", [["Bea", 9]]),
        ("SELECT name, MAX(points) - 1, COUNT(*) FROM runner", [["Bea", 8, 5]]),
        ("SELECT club, COUNT(*) FROM runner WHERE club = 'Moor'", [["Moor", 3]]),
        (
            "SELECT club, name, MAX(points) FROM runner GROUP BY club",
            [["Harbour", "Bea", 9], ["Moor", "Cy", 7]],
        ),
        ("SELECT name, MIN(born) FROM runner GROUP BY club HAVING COUNT(*) > 2", [["dee", "1985-01-01"]]),
        ("SELECT club AS c, name FROM runner GROUP BY 1 ORDER BY MAX(points) LIMIT 1", [["Moor", "Cy"]]),
        (
            f"{WHO} club = (SELECT club FROM runner WHERE born < '1990' AND points < month) AND points > 5",
            [["Bea"]],
        ),
    ],
)
def test_an_idiom_gives_sqlites_rows_in_either_dialect(query, rows, dialect):
    question = validated(query, dialect)
    assert question.rows == rows
    assert dialect is DUCKDB or question.runner.sql(question.tree) == query


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (f"{WHO} born < date('now')", "clock"),
        (f"{WHO} born < date()", "clock"),
        (f"{WHO} julianday() > julianday(born)", "clock"),
        (f"{WHO} date(seen, 'localtime') > born", "clock"),
        ("SELECT name, MIN(points) FROM runner", "cuts a tie"),
        ("SELECT name, MIN(points), COUNT(*) FROM runner", "cuts a tie|bare column|differ"),
        ("SELECT name, COUNT(*) FROM runner GROUP BY club", "bare column"),
        ("SELECT name, MIN(points), MAX(points) FROM runner", "bare column"),
        ("SELECT * FROM runner GROUP BY club", "bare column"),
        ("SELECT name FROM runner ORDER BY born LIMIT 1", "missing values first"),
        ("SELECT SUM(points) / COUNT(*) FROM runner", "remainder"),
        (f"{WHO} club = (SELECT club FROM runner WHERE points = 4)", "subquery has several values"),
        ("SELECT group_concat(name) FROM runner", "order is not well defined"),
        (f"{WHO} name LIKE '%E%'", "regard to case"),
        (f"{WHO} strftime('%Y', born) > 1990", "compares text with a number"),
        (f"{WHO} born < '8/21/1990'", "another type"),
        (f"{WHO} points < '$8'", "another type"),
        (f"SELECT seen - born {OF_BEA}", "a date's text"),
    ],
)
def test_a_result_that_rests_on_a_habit_of_sqlite_is_dropped_in_either_dialect(query, cause):
    with pytest.raises(Reject) as caught:
        validated(query, SQLITE)
    assert any(each in f"{caught.value.reason} {caught.value.detail}" for each in cause.split("|"))
    if "group_concat" not in query:  # DuckDB's rows then happen to agree
        with pytest.raises(Reject):
            validated(query, DUCKDB)


def test_only_a_seeds_constants_change_for_sqlite():
    query = """select  [name] from runner -- all\nwhere club = "Harbour " and iif(name != 'Zoë', 1, 0);"""
    tree, runner = validated(query, SQLITE).tree, RUNNERS[SQLITE]
    assert runner.sql(tree) == query.replace('"Harbour "', "'Harbour'")
    other = with_value(tree, "Harbour", "O'Moor").distinct()
    assert runner.sql(other) == query.replace('"Harbour "', "'O''Moor'").replace("select", "select DISTINCT")


@pytest.mark.parametrize("dialect", RUNNERS)
def test_a_seed_with_idioms_becomes_a_task(dialect, tmp_path):
    """No question spells its positions, modifiers and dates, yet they count as shown."""
    query = (
        "SELECT name, MAX(wage) FROM baker WHERE SUBSTR(wage, 3, 5) = '0' "
        "AND date('2020-02-11', 'start of month', '+30 days') LIKE '2020-03%'"
    )
    asked = record(
        "Which baker has the highest wage in March 2020, 30 days on from 11 February's month?", query
    )
    shard, _ = shards(tmp_path, json.dumps([asked]))
    shard = replace(shard, options=HybridOptions(count=1, dialect=dialect), wanted={"sql2s-1": 1})
    [(task, _)] = played(run_all([shard]))
    queries = [call["arguments"]["query"] for call in task.reference if call["tool"] == "run_sql"]
    assert (queries[-1] == query) == (dialect is SQLITE)


@pytest.mark.parametrize(
    ("question", "stated", "unstated"),
    [
        (
            "Who was born in the 1990s?",
            ["199%", "1990-01-01", "1999-12-31", "2000-01-01"],
            ["198%", "1990-06-15"],
        ),
        ("Who came in March 2012?", ["2012-03%", "201203", "2012-03-31"], ["2012-04%", "2012-03-15", "201%"]),
        (
            "Who came on 2012/3/5?",
            ["2012-03-05", "2012-03-05 00:00:00"],
            ["2012-03-05 08:00:00", "2011-03-05"],
        ),
    ],
)
def test_a_date_is_shown_only_if_its_question_states_it(question, stated, unstated):
    assert stated_dates(question, exp.select(*map(exp.convert, [*stated, *unstated]))) == set(stated)
