"""Tasks in SQLite's dialect: how they are asked for, written, graded and checked by the `sqlite3` program."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import pytest
from typer.testing import CliRunner

import taskmill
from benchmarks.sqlite_program import fault_of
from taskmill.cli.app import app
from taskmill.engines.results.records import Result
from taskmill.engines.sql.dialects import DUCKDB, SQLITE
from taskmill.episodes.episode import replay
from taskmill.families.envlunch import SqlOptions
from taskmill.families.hybrid import HybridOptions, gives
from taskmill.gates import envlunch, shared
from taskmill.generators.base import Environment, Shard
from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.envlunch import dialects
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.candidate import EnvLunchCandidate
from taskmill.generators.envlunch.for_sqlite import as_sqlite_runs_it
from taskmill.generators.envlunch.hidden_choices import moment, one_year
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.hybrid.question_pool import HybridInputs
from taskmill.schemas.database import Column, Database, ForeignKey, Role
from taskmill.schemas.recipe_yaml import load_recipe
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import submit
from tests.generators.deep.making import source
from tests.generators.envlunch.tiny import Tiny, computed, one_copy, total
from tests.generators.hybrid.samples import played
from tests.verdicts import verdict

STORED = Path(__file__).parents[1] / "stored"
needs_program = pytest.mark.skipif(not shutil.which("sqlite3"), reason="the sqlite3 program is not installed")

VISITS = {
    Column("id", "integer", Role.KEY): [1, 2, 3, 4],
    Column("note", "text", Role.LABEL): ["Red Oak", "red ash", "Elm", "Yew"],
    Column("paid", "boolean", Role.CATEGORY): [True, False, True, None],
    Column("fee", "integer", Role.MEASURE): [7, 9, None, 20],
    Column("hours", "integer", Role.MEASURE): [2, 4, 5, 3],
    Column("booked", "date", Role.DATE): [date(2019, 12, 30), date(2020, 1, 1), date(2020, 2, 28), None],
    Column("due", "date", Role.DATE): [date(2020, 1, 2), date(2020, 4, 1), date(2020, 3, 1), None],
    Column("seen", "timestamp", Role.DATE): [
        *(datetime(2020, 1, 1), datetime(2020, 12, 31, 9, 30), datetime(2021, 1, 1), None)
    ],
}
DB = one_copy({"visits": VISITS})
ID, NOTE, PAID, FEE, HOURS, BOOKED, DUE, SEEN = DB.fields["visits"].values()
OUT = computed("figure")


def candidate(*steps, show, db=DB, dialect=dialects.IN_SQLITE):
    plan = QueryPlan(db, "visits").then(*steps, ops.Projection(tuple(show)))
    return EnvLunchCandidate(dialect, "any", 2, as_sqlite_runs_it(plan))


def with_odd_names(database):
    """Every table's name has a dot, and every column's that is no key has spaces."""
    keys = {name for key in database.foreign_keys for name in (*key.columns, *key.parent_columns)}
    tables = []
    for table in database.tables:
        kept = keys.union(table.primary_key)
        columns = [c if c.name in kept else replace(c, name=c.name.replace("_", " ")) for c in table.columns]
        data = table.data.rename_columns([column.name for column in columns])
        tables.append(replace(table, name=f"crm.{table.name}", columns=tuple(columns), data=data))
    links = [replace(k, table=f"crm.{k.table}", parent=f"crm.{k.parent}") for k in database.foreign_keys]
    return Database(tuple(tables), tuple(links))


def made(family, dialect, *targets):
    database = with_odd_names(source().database)
    content = HybridInputs(database, (), built_in=True) if family == "hybrid" else database
    options = (HybridOptions if family == "hybrid" else SqlOptions)(count=1, dialect=dialect)
    shard = Shard(family, Environment("odd", "odd", content), 0, 0, options, dict.fromkeys(targets, 1))
    result = run_shard(shard)
    assert not result.unfilled
    return result


@pytest.fixture(scope="module")
def tasks():
    hybrid = "sql2s-1", "s2sql-1", "search_s2sql-4", "handbook-1", "casefiles-5", "chain-9"
    results = (
        made("envlunch_sql", SQLITE, "level 2", "level 4", "reconcile-7"),
        made("hybrid", SQLITE, *hybrid),
    )
    return played(results)


@needs_program
def test_references_run_unchanged_in_the_sqlite3_program(tasks, tmp_path):
    assert [fault_of(task, assets, tmp_path) for task, assets in tasks] == [None] * 9
    task, assets = tasks[0]
    for answer, fault in (("SELECT 1", "other rows"), ("SELECT 1::INT", "unrecognized token")):
        assert fault in fault_of(replace(task, reference=[submit(answer)]), assets, tmp_path)


def test_a_task_speaks_of_sqlite_alone_and_has_a_version_of_its_own(tasks):
    for task, _ in tasks:
        said = str([task.prompt, task.tools, task.reference])
        assert "SQLite" in said and not any(word in said for word in ("DuckDB", "information_schema"))
        assert (task.spec["version"], task.spec["dialect"]) == (3, "sqlite")


def test_no_name_is_shown_without_the_quotes_that_it_needs(tasks):
    in_duckdb = played([made("envlunch_sql", DUCKDB, "level 4"), made("hybrid", DUCKDB, "sql2s-1")])
    for task, assets in [*tasks, *in_duckdb]:
        with taskmill.Episode(task, assets, trusted=True) as episode:
            replies = [episode.call(call["tool"], **call["arguments"]) for call in task.reference[:-1]]
        text = "\n".join([*(message["content"] for message in task.prompt), *replies])
        assert text.count("crm.") == text.count('"crm.')
        assert "crm." in text or task.kind.startswith("search_")  # which invents its tables


def test_views_are_dropped_and_made_again_as_in_sqlite(tasks):
    [(task, assets)] = [each for each in tasks if each[0].kind == "reconcile"]
    report, answer = task.spec["pipeline"][-1][0], task.reference[-1]["arguments"]["answer"]
    with taskmill.Episode(task, assets, trusted=True) as episode:
        assert episode.call("run_sql", query=f"PRAGMA table_info({report})").startswith("cid\tname")
        assert episode.call("run_sql", query=f"drop view [{report}]") == f"Dropped: {report}."
        assert "no such table" in episode.call("run_sql", query=f"SELECT * FROM {report}")
        assert episode.call("run_sql", query=f"CREATE VIEW {report} AS SELECT 7 / 2") == f"Defined: {report}."
        assert episode.call("run_sql", query=f"SELECT * FROM {report}").endswith("\n3")
    views = answer.rpartition(";")[0]
    assert replay(task, assets, [submit(views)], trusted=True).success
    assert not replay(task, assets, [submit(f"{views}; DROP VIEW {report}")], trusted=True).success


@pytest.mark.parametrize(
    ("steps", "show", "rows"),
    [
        ([ops.Arithmetic(OUT, "/", FEE, HOURS)], [OUT], [2.25, 3.5, 6.6667, None]),
        ([ops.PercentOfTotal(OUT, FEE)], [OUT], [19.4444, 25, 55.5556, None]),
        ([ops.Arithmetic(OUT, "-", DUE, BOOKED)], [OUT], [2, 3, 91, None]),
        ([ops.DatePart(OUT, "quarter", DUE)], [OUT], [1, 1, 2, None]),
        ([ops.DatePart(OUT, "hour", SEEN)], [OUT], [0, 0, 9, None]),
        ([ops.TopK(FEE, False, 2)], [ID], [1, 2]),
        ([ops.Filter(cond.Like(NOTE, "anywhere", "Red"))], [ID], [1, 2]),
        ([ops.Filter(cond.InList(PAID, (1.0,)))], [PAID], [1, 1]),
        ([ops.Filter(one_year(SEEN, 2020))], [SEEN], ["2020-01-01 00:00:00", "2020-12-31 09:30:00"]),
        ([ops.Filter(cond.InList(SEEN, (moment(2021),)))], [ID], [3]),
        ([ops.Filter(cond.Range(SEEN, moment(2020), strict=True))], [ID], [2, 3]),
    ],
)
def test_a_step_means_on_sqlite_what_its_plan_says(steps, show, rows):
    made = candidate(*steps, show=show)
    assert [repr(cell) for (cell,) in made.shown] == list(map(repr, rows))
    assert shared.reference(made)


def test_a_median_is_not_asked_of_sqlite():
    with pytest.raises(Reject, match="SQLite lacks"):
        candidate(ops.GroupBy((), (median := total("median", FEE),)), show=[median.out])


@pytest.mark.parametrize(
    ("steps", "on_the_copy", "reason"),
    [
        ([ops.TopK(FEE, False, 2)], [7, 9, None, 20], "NULL first"),
        (
            [ops.Arithmetic(OUT, "/", FEE, HOURS), ops.Filter(cond.Range(OUT, 3.0, strict=True))],
            [7, 9, 5, 20],
            "integer division",
        ),
    ],
)
def test_a_habit_of_sqlite_that_only_a_hidden_copy_would_punish_is_a_twin(steps, on_the_copy, reason):
    [fee] = [column for column in VISITS if column.name == "fee"]
    db = one_copy({"visits": VISITS | {fee: [8, 9, 10, 20]}}, {"visits": VISITS | {fee: on_the_copy}})
    fields = db.fields["visits"]
    steps = [
        replace(s, **{k: fields[v.name] for k, v in vars(s).items() if v in (FEE, HOURS)}) for s in steps
    ]
    for dialect in (dialects.SQL, dialects.IN_SQLITE):
        failing = {
            v.reason
            for v, on in candidate(*steps, show=[fields["id"]], db=db, dialect=dialect).twins()
            if on == "copy"
        }
        assert (reason in failing) == (dialect.sql is SQLITE)


def test_a_correlated_subquery_on_long_tables_is_too_costly_for_sqlite():
    key, visit = Column("id", "integer", Role.KEY), Column("visit", "integer", Role.KEY)
    tables = {"visits": {key: list(range(4_000))}, "bills": {visit: list(range(3, 4_003))}}
    db = one_copy(tables, keys=[ForeignKey("bills", ("visit",), "visits", ("id",))])
    own = db.fields["visits"]["id"]
    unbilled = ops.Filter(cond.IsReferenced(own, db.fields["bills"]["visit"], negated=True))
    assert envlunch.executes(candidate(unbilled, show=[own], db=db, dialect=dialects.SQL))
    assert verdict(envlunch.executes, candidate(unbilled, show=[own], db=db)).reason == "too costly"


def test_the_same_query_on_another_engine_is_another_task_of_the_same_skeleton():
    t = Tiny()
    old, new = (t.candidate(t.coloured("red"), dialect=each) for each in (dialects.SQL, dialects.IN_SQLITE))
    assert (old.code, old.task.skeleton) == (new.code, new.task.skeleton)
    assert old.program != new.program and old.task.prompt != new.task.prompt and old.task.id != new.task.id
    old, new = (made("hybrid", each, "parallel-1", "casefiles-5").accepted for each in (DUCKDB, SQLITE))
    assert len({each.program for each in (*old, *new)}) == 4


def test_text_from_a_function_of_time_equals_its_date_or_number():
    expected, result = {"rows": [["2020-01-02", 3]]}, Result(["a", "b"], [("2020-01-02 00:00:00", "03")])
    assert gives(expected, result, SQLITE) and not gives(expected, result, DUCKDB)
    assert not gives(expected, Result(["a", "b"], [("2020-01-02 00:00:01", "03")]), SQLITE)


@pytest.mark.parametrize(
    ("entry", "outcome"),
    [
        ("envlunch_sql: {count: 1, dialect: SQLite}", SQLITE),
        ("hybrid: {count: 1, dialect: ' sqlite3'}", SQLITE),
        ("hybrid: 1", DUCKDB),
        ("hybrid: {count: 1, dialect: postgres}", "dialect.*duckdb.*sqlite"),
        ("envlunch_pandas: {count: 1, dialect: sqlite}", "dialect"),
    ],
)
def test_the_recipes_key(entry, outcome, tmp_path):
    (file := tmp_path / "recipe.yaml").write_text(f"tasks: {{{entry}}}")
    if outcome in (SQLITE, DUCKDB):
        assert [options.dialect for options in load_recipe(file).tasks.values()] == [outcome]
    else:
        with pytest.raises(taskmill.InputError, match=outcome):
            load_recipe(file)


def test_show_writes_the_visible_data_and_the_views_to_a_new_file(tmp_path):
    def show(release, file):
        [task] = taskmill.load(STORED / release / "corpus").tasks("envlunch_sql", kind="reconcile")
        arguments = ["show", str(STORED / release / "corpus"), task.id, "--sqlite", str(tmp_path / file)]
        return task, CliRunner().invoke(app, arguments)

    task, done = show("0.1.0-sqlite", "data.sqlite")
    assert done.exit_code == 0
    with closing(sqlite3.connect(tmp_path / "data.sqlite")) as connection:
        report = connection.execute(f"SELECT * FROM {task.spec['pipeline'][-1][0]}").fetchall()
    assert report and not gives({"rows": task.spec["expected"][0]}, Result([], report))
    assert "exists already" in str(show("0.1.0-sqlite", "data.sqlite")[1].exception)
    assert "not in SQLite's dialect" in str(show("0.1.0-deep", "other.sqlite")[1].exception)
