"""What a task leaves open is not held against another right way, or else the run is rejected."""

import pytest

from taskmill.episodes.rubrics.file_match import alike
from taskmill.generators.vera.parse_instructions import Request
from taskmill.generators.vera.run_checks import Study
from taskmill.schemas.trajectory import Step, Trajectory
from taskmill.schemas.workspace import Workspace, file
from tests.generators.vera.recording import Run, banked

HUNK = "@@ -1 +1 @@\n-x\n+y\n"


@pytest.mark.parametrize(
    ("task", "path", "before", "recorded", "right", "wrong"),
    [
        ("", ".gitignore", "a\n", "a\nb\nc\n", "a\n\n# new\nc\nb\n", "a\nb\nc\na\n"),
        ("", ".gitignore", "a*\n", "a*\n!ab\n", "a*\n\n!ab\n", "!ab\na*\n"),
        ("", "crontab", "", "30 2 * * * x\n", "# nightly\n30  02 * * * x\n", "2 30 * * * x\n"),
        ("", "a.conf", "B=1\n", "B=1\nA=2\n", "A=2\nB=1\n", "A=2\n"),
        ("", "a.conf", "B=1\n", "B=1\nA=$B\n", "B=1\nA=$B", "A=$B\nB=1\n"),
        ("", "a.xml", None, '<a x="1" y="2">\n <b/>\n</a>', "<a y='2' x='1'><b /></a>", '<a x="1"><b/></a>'),
        ("", "a.xml", "<a><b/></a>", "<a>\n<b/>\n</a>", "<a>\n<b/>\n</a>\n", "<a><b/></a>"),
        ("", "a.md", None, "| a | b |\n|---|---|\n| 1 | 2 |", "a|b\n:-|-\n1|2", "| a | b |\n| 1 | 2 |"),
        ("", "a.diff", None, f"--- f\t2024\n+++ f\t2025\n{HUNK}", f"--- a/f\n+++ b/f\n{HUNK}", HUNK),
        ("", "a.csv", None, "k,v\na,2.5\nb,3\n", "k,v\nb,3.00\na,2.50\n", "a,2.5\nb,3\nk,v\n"),
        ("", "a.csv", None, "v\n1.9\n1.10\n", "v\n1.10\n1.9\n", "v\n1.9\n1.1\n"),
        ("", "a.json", None, '["a", "b"]', '["b","a"]', '["a", "b", "a"]'),
        ("Sort them.", "a.json", None, '["a", "b"]', '["a","b"]', '["b", "a"]'),
        ("List the files.", "a.txt", None, "a.c\nb.c\n", "./b.c\n./a.c\n", "a.c\n"),
    ],
)
def test_a_layout_is_free_and_a_meaning_is_not(task, path, before, recorded, right, wrong):
    start = Workspace({} if before is None else {path: before})
    facets = Request(task, start, "/workspace").facets(path, start.get(path), file(recorded))
    assert [alike(path, file(recorded), file(text), facets) for text in (right, wrong)] == [True, False]


def studied(task, *commands, reply="Done."):
    files = Workspace({"a": "1\n", "b": "1\n", "hi.sh": "echo hello $1\n"})
    return Study("", "", Trajectory(task, tuple(map(Step, commands)), reply, workspace=files))


@pytest.mark.parametrize(
    ("task", "command", "reason"),
    [
        ("Delete duplicate files.", "rm b", "task leaves a choice open"),
        ("Delete duplicate files, and keep the first by name.", "rm b", None),
        ("Put a random line in c.txt.", "shuf -n 1 a > c.txt", "result is a random draw"),
        ("Put a third in c.txt.", "echo 0.3333333333333333 > c.txt", "task leaves a choice open"),
        ("Make hi.sh say when it ends.", "echo 'echo finished' >> hi.sh; sh hi.sh", "code has no check"),
    ],
)
def test_a_run_that_made_a_choice_of_its_own_is_rejected(task, command, reason, sandbox):
    unfit = studied(task, command).ungradable
    assert (unfit and unfit.args[0]) == reason


def test_the_prompt_states_the_decimal_places_that_count(sandbox):
    study = studied("Write c.csv. What is the mean?", r"printf 'k,v\na,2.50\n' > c.csv", reply="2.5")
    table, answer, _ = (item.demand for item in study.whole_rubric)
    assert "`v` is written with exactly 2 decimal places" in table
    assert "fewer than 1 decimal place" in answer


def test_code_is_not_held_to_its_help_text_or_to_the_order_of_a_list(sandbox):
    script = "echo '[ $1 ] && echo usage: x || ls [ab]' > x.sh"
    study = studied("Write x.sh, which lists the files a and b.", script, "sh x.sh -h; sh x.sh")
    assert [probe.commands for probe in study.job.behaviour.probes] == [("sh x.sh | sort",)]


def test_a_test_that_is_asked_for_must_catch_the_bug(sandbox, tmp_path):
    fix, test = "echo 'echo 2' > two.sh", "echo '[ $(sh two.sh) {} ]' > test_two.sh".format
    commands = [fix, test("= 2"), "sh test_two.sh"]
    run = Run("Fix two.sh, and add a test.", {"two.sh": "echo 1\n"}, commands, "Done.")
    bank = banked(run, tmp_path, ["end_to_end"])
    scores = [bank.play("end_to_end", fix, test(claim), answer="") for claim in ("-gt 1", "-gt 0", "= 3")]
    assert [score.success for score in scores] == [True, False, False]
