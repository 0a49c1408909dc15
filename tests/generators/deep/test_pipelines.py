"""Playing a `reconcile` task: reading steps, changing them, and what an answer may be."""

import pytest

from taskmill.engines.results.records import Failure
from taskmill.engines.sql.views import Script, parse_script, with_views
from tests.generators.deep.making import accepted, episode, succeeds


def report_of(candidate):
    return candidate.task.spec["pipeline"][-1][0]


@pytest.mark.parametrize("name", ["sql", "pandas"])
def test_a_change_lasts_for_the_episode_but_only_the_answer_is_graded(name):
    candidate = accepted(name, 5)
    trial, (step, source) = candidate.draft.trial, candidate.task.spec["pipeline"][0]

    def run(steps):
        return sorted(played.call(trial(steps)["tool"], **trial(steps)["arguments"]).splitlines())

    with episode(candidate) as played:
        faulty, mended = run(""), run(candidate.draft.answer)
        assert faulty != mended == run("")
        assert played.call("read_step", name=step.upper()) == source
        assert played.call("read_step", name="nope").startswith("Error: the pipeline has no step 'nope'")
        played.call("submit", answer="")
        assert not played.score().success


def test_an_answer_may_end_in_its_own_query_or_result():
    sql, pandas = accepted("sql", 5), accepted("pandas", 5)
    assert succeeds(
        sql, f"{sql.draft.answer}\nSELECT total, * EXCLUDE (total) FROM {report_of(sql)}; -- done"
    )
    assert not succeeds(sql, f"{sql.draft.answer}\nFROM {report_of(sql)} LIMIT 1")
    assert not succeeds(sql, f"{sql.draft.answer}\nDROP VIEW x; SELECT 1")
    assert succeeds(pandas, f"{pandas.draft.answer}\nresult = {report_of(pandas)}().iloc[::-1]")


def test_a_script_that_fails_changes_no_view():
    candidate = accepted("sql", 5)
    report = report_of(candidate)
    with episode(candidate) as played:
        reply = played.call(
            "run_sql", query=f"create view a as select 1; create view {report} as select nope"
        )
        assert reply.startswith("Error:") and reply.endswith("No view was changed.")
        assert "records" in played.call("run_sql", query=f"DESCRIBE {report}")
        assert played.call("run_sql", query="FROM a").startswith("Error:")
        assert played.call("run_sql", query='CREATE VIEW "A ""b" AS SELECT 7 AS n') == 'Defined: a "b.'
        assert played.call("run_sql", query='FROM "a ""b"') == "n\n7"


def test_python_has_the_steps_again_after_a_crash():
    candidate = accepted("pandas", 5)
    with episode(candidate) as played:
        assert "starts afresh" in played.call("run_python", code="import os; os._exit(1)")
        assert played.call("run_python", code=f"print(len({report_of(candidate)}().columns))") == "3"


def test_a_script_is_split_outside_its_strings_and_comments():
    text = "create or replace temp view V as select ';' -- a; b\n, 2;; /* ; */ from v;"
    assert parse_script(text) == Script({"v": "select ';' -- a; b\n, 2"}, "from v")


@pytest.mark.parametrize(
    "text",
    ["SELECT 'open", "CREATE TABLE t AS SELECT 1", "CREATE VIEW v AS", "SELECT 1; SELECT 2", " " * 100_001],
)
def test_a_script_of_another_form_is_refused(text):
    assert isinstance(parse_script(text), Failure)


def test_a_query_gets_only_the_views_that_it_reads_each_after_its_own():
    views = {"c": "FROM b, c", "b": "FROM a", "a": "SELECT 1 AS d, 'd'", "d": "broken"}
    lines = with_views("FROM C", views).splitlines()
    assert [line.split('"')[1] for line in lines if line.endswith(" AS (")] == ["a", "b", "c"]
    assert with_views("SHOW TABLES", views) == "SHOW TABLES"
    assert isinstance(with_views("FROM a", {str(n): "" for n in range(201)}), Failure)
