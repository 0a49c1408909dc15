"""Stored tasks keep the grader that they were released with, and `verify` says which of them it doubts."""

from pathlib import Path

import pytest

import taskmill
from taskmill.episodes.rubrics.version1.file_match import alike
from taskmill.episodes.rubrics.version1.plan_match import lists_files
from taskmill.episodes.rubrics.version1.rubric import Listed
from taskmill.flows.process_pool import Workers
from taskmill.flows.verify_parallel import doubted_tasks
from taskmill.generators.vera.stored_tasks import doubt
from taskmill.schemas.workspace import Workspace, file

STORED = Path(__file__).parents[2] / "stored" / "0.1.0-every-kind" / "corpus"
HUNK = "@@ -1 +1 @@\n-x\n+y\n"


@pytest.mark.parametrize(
    ("path", "recorded", "other", "facet"),
    [
        ("a.csv", "x\n1\n", "x\r\n1\r\n", "line_ends"),
        ("a.csv", "x\n1\n", '"x"\n1\n', "text"),
        ("a.txt", "x\n", "x", "final_newline"),
        ("a.json", '{\n  "a": 1\n}', '{\n    "a": 1\n}', "indent"),
        ("a.json", '{"a": 1, "b": 2}', '{"b": 2, "a": 1}', "key_order"),
        ("a.yaml", "# why\na: 1\n", "a: 1\n", "comments"),
    ],
)
def test_a_form_counts_only_where_the_task_fixes_it(path, recorded, other, facet):
    assert alike(path, file(recorded), file(other))
    assert not alike(path, file(recorded), file(other), [facet])


@pytest.mark.parametrize(
    ("path", "recorded", "right", "wrong"),
    [
        (".gitignore", "a*\n!ab\n", "a*\n\n# new\n!ab\n", "!ab\na*\n"),
        ("crontab", "30 2 * * * x\n", "# nightly\n30  02 * * * x\n", "2 30 * * * x\n"),
        ("a.xml", '<a x="1" y="2">\n <b/>\n</a>', "<a y='2' x='1'><b /></a>", '<a x="1"><b/></a>'),
        ("a.md", "| a | b |\n|---|---|\n| 1 | 2 |", "a|b\n:-|-\n1|2", "| a | b |\n| 1 | 2 |"),
        ("a.diff", f"--- f\t2024\n+++ f\t2025\n{HUNK}", f"--- a/f\n+++ b/f\n{HUNK}", HUNK),
        ("a.csv", "k,v\na,2.5\nb,3\n", "k,v\na,2.50\nb,3.00\n", "k,v\na,2.5\nb,4\n"),
        ("a.txt", "a.c\nb.c\n", "./a.c\n./b.c\n", "a.c\n"),
    ],
)
def test_a_layout_is_free_and_a_meaning_is_not(path, recorded, right, wrong):
    assert [alike(path, file(recorded), file(text)) for text in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    ("plan", "right"),
    [("Changes: m/a.txt, m/b.txt", True), ("**Changes:**\n- m/[ab].txt", True), ("Changes: m/*", False)],
)
def test_a_plan_lists_exactly_the_files_that_change(plan, right):
    start = Workspace(dict.fromkeys(("m/a.txt", "m/b.txt", "m/c.txt"), ""))
    check = Listed(label="changes", paths=("m/a.txt", "m/b.txt"), every=True)
    assert lists_files(plan, check, start, "/workspace") == right


def test_verify_warns_of_what_todays_gates_would_refuse(sandbox):
    corpus = taskmill.load(STORED)
    with Workers(1) as workers:
        warned = {corpus.task(each.subject).kind: each.message for each in doubted_tasks(corpus, workers)}
    assert "pastes or lists" in warned["plan"]
    assert "setup" not in warned


def test_a_new_task_is_not_doubted(prices):
    assert doubt(prices.tasks["end_to_end"], prices.assets("end_to_end")) is None
