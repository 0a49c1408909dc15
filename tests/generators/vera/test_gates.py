"""Each gate rejects what it is there for, with the true reason and the key that would settle it."""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from taskmill.engines.shell.session import ShellSession
from taskmill.gates import vera
from taskmill.generators.vera.candidate import VeraCandidate
from taskmill.generators.vera.job import item
from taskmill.generators.vera.recorded.strip_archive_times import timeless
from taskmill.generators.vera.recorded.study import Study
from taskmill.generators.vera.recorded.trial import try_requirements
from taskmill.schemas.hashing import digest
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Answered, Intact, Item, Occurs, Rubric
from taskmill.schemas.trajectory import Step, Trajectory
from taskmill.schemas.workspace import Workspace
from tests.generators.vera.recording import Run, banked, mill, record
from tests.hosts import without_namespaces
from tests.verdicts import verdict

SORT = Run(
    "Sort in.txt into out.txt.", {"in.txt": "pear\nfig\n"}, ["cat in.txt", "sort in.txt > out.txt"], "Done."
)
PROSE = "These delicious orchard fruits ripen during autumn, rewarding patient growers everywhere."
DOUBLE = "import sys\n\n\ndef double(n):\n    return n + 2\n\n\ndef half(n):\n    return n\n\n\n"
DOUBLE += "print(double(int(sys.argv[1])))\n"
UNTRIED = (
    "if len(sys.argv) > 2:\n    n = int(sys.argv[2])\n    print(n * 3 + 1 if n > 4 and n < 9 else n - 1)\n"
)


def doing(*commands, **changes):
    return replace(SORT, commands=commands or SORT.commands, **changes)


def coding(edit, *commands):
    return Run(
        "Fix double in calc.py.",
        {"calc.py": DOUBLE},
        [f"sed -i 's/n + 2/n * 2/' calc.py; {edit}", *commands],
        "Done.",
    )


@pytest.mark.parametrize(
    ("run", "gate", "reason", "key"),
    [
        (doing(reply="Sorry, it did not work."), "finished", "agent gives up", "`check`"),
        (doing(reply=""), "finished", "log ends early", ""),
        (doing("od -N8 /dev/urandom > out.txt"), "reproducible", "does not reproduce itself", "`scratch`"),
        (doing("date +%F > out.txt"), "reproducible", "does not reproduce itself", ""),
        (doing(entry={"check": "grep -q plum out.txt"}), "outcome", "fails its check", ""),
        (doing("cat in.txt", entry={"answer": ""}), "outcome", "no deliverable or answer", "`answer`"),
        (
            doing(task=f"{SORT.task} Which is last?", reply="So it is pear now."),
            "outcome",
            "answer cannot be told",
            "`answer`",
        ),
        (
            doing("cat in.txt", task="Which?", reply="Not pear, but fig."),
            "outcome",
            "answer cannot be told",
            "`answer`",
        ),
        (
            doing("cat in.txt", task="How many?", entry={"answer": "17"}),
            "outcome",
            "answer is not borne out",
            "",
        ),
        (
            doing("cat in.txt", task="Is it fig?", entry={"answer": "fig"}),
            "outcome",
            "answer is in the request",
            "",
        ),
        (doing("echo so", task="Why?", entry={"answer": "so"}), "outcome", "answer has no rivals", ""),
        (doing(f"echo {PROSE} > out.txt"), "outcome", "deliverable is in the agent's own words", "`check`"),
        (doing(r"printf '\0\1' > out.txt"), "outcome", "deliverable cannot be compared", "`check`"),
        (coding("true"), "outcome", "code was never run", "`check`"),
        (
            replace(coding("echo '$n' > page.html"), files={"calc.py": DOUBLE, "page.html": "2\n"}),
            "outcome",
            "it edits a template",
            "`check`",
        ),
        (
            coding("echo 'import datetime; datetime.datetime.now(None)' >> calc.py", "python3 calc.py 5"),
            "outcome",
            "code reads the clock",
            "`check`",
        ),
        (
            doing("echo 'echo 7' > a.sh; sh a.sh", task="Write a.sh."),
            "outcome",
            "its examples could be special-cased",
            "`check`",
        ),
        (
            coding("sed -i 's/return n$/return n >> 1/' calc.py", "python3 calc.py 5"),
            "tried",
            "a change is not checked",
            "`check`",
        ),
        (
            coding(
                f"sed -i '$d' calc.py; printf '{UNTRIED}print(double(int(sys.argv[1])) + 0)' >> calc.py",
                "python3 calc.py 5",
            ),
            "tried",
            "",
            "`check`",
        ),
    ],
)
def test_an_unfit_run_is_refused(run, gate, reason, key, sandbox, tmp_path):
    [rejection] = banked(run, tmp_path, ["end_to_end"]).result.rejections
    assert rejection.gate == gate
    assert reason in rejection.reason
    assert key in rejection.detail


def test_a_stage_with_nothing_of_its_own_to_ask_is_refused(sandbox, tmp_path):
    bank = banked(SORT, tmp_path)
    assert list(bank.tasks) == ["end_to_end"]
    assert {reason for gate, reason in bank.reasons if gate == "staged"} == {
        "no files to discover",
        "nothing is prepared",
        "nothing prepared can be reviewed",
        "it would repeat end_to_end",
        "the result cannot be reviewed",
    }


def test_a_run_must_reproduce_its_record(sandbox, tmp_path):
    log = record(SORT, tmp_path)
    (tmp_path / "workspace" / "in.txt").write_text("plum\n")
    assert mill(log).reasons == {("reproducible", "does not reproduce its record")}
    (tmp_path / "workspace").rename(tmp_path / "lost")
    assert mill(log).reasons == {("reproducible", "lacks its workspace")}
    log.write_text(json.dumps(json.loads(log.read_text()) | {"reward": 0}))
    assert mill(log).reasons == {("finished", "recorded as failed")}
    log.write_text(log.read_text()[:100])
    assert mill(log).reasons == {("readable", "truncated log")}


@pytest.mark.parametrize(
    ("command", "record"),
    [
        (
            "ls -l > /dev/null; ls -l; touch c",
            "total 8\n-rw-r--r-- 1 root root 2 Dec 25 08:52 b\n-rw-rw-r-- 1 x x 2 Jan  2  2020 a",
        ),
        (
            "cat a b",
            "Chunk ID: 1\nProcess exited with code 0\nOutput:\n2\n1\n[Current working directory: /workspace]",
        ),
        ("python3 -V; cat a", "Python 2.7.18\n1"),
        ("diff -u a b; true", "--- a\t2020-01-02 03:04:05.000000000 +0100\n+++ b\n@@ -1 +1 @@\n-1\n+2"),
        ("seq 2000", "1\n2\n3\n4\n5\n6\n7\n8\n9\n[truncated]"),
    ],
)
def test_a_record_need_only_contain_what_the_replay_prints(command, record, sandbox):
    run = Trajectory("", (Step(command, output=record),), "", workspace=Workspace({"a": "1\n", "b": "2\n"}))
    assert Study("", run).findings("reproducible") == {"replays": 2}


NO_SANDBOX = """
import pickle, sys
from pathlib import Path
from taskmill.episodes.episode import Episode
from tests.generators.vera.recording import mill
print(mill(Path(sys.argv[1]), ["end_to_end"]).reasons, flush=True)
Episode(*pickle.load(sys.stdin.buffer), trusted=True)
"""


def test_imported_commands_never_run_without_a_sandbox(prices, tmp_path):
    variables = {name: value for name, value in os.environ.items() if name != "TASKMILL_SANDBOX"}
    ended = subprocess.run(
        [
            *without_namespaces("landlock_create_ruleset"),
            sys.executable,
            "-c",
            NO_SANDBOX,
            record(SORT, tmp_path),
        ],
        input=pickle.dumps((prices.tasks["execute"], prices.assets("execute"))),
        env=variables,
        capture_output=True,
    )
    assert b"no sandbox on this machine" in ended.stdout
    assert b"cannot be run safely" in ended.stderr


@pytest.fixture
def study(sandbox):
    steps = (Step("sort in.txt > out.txt; head -n 1 out.txt"),)
    return Study("", Trajectory(SORT.task, steps, "fig", workspace=Workspace(SORT.files), answer="fig"))


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        (Occurs(where=("out.txt",), phrases=("plum",), least=1), "a harmless change fails"),
        (Occurs(where=("in.txt",), phrases=("fig",), least=1), "a change is not checked"),
    ],
)
def test_a_rubric_is_tried_before_it_is_trusted(study, check, reason):
    recording, requirements = study._required
    assert try_requirements(recording, requirements)["broken"] > 1
    with pytest.raises(Reject, match=reason):
        try_requirements(recording, replace(requirements, items=[item("only", "", check)]))


def test_an_answer_that_another_value_would_pass_is_refused(study):
    recording, requirements = study._required
    loose = item("answer", "", Answered(values=("fig",), rivals=("fig",)))
    with pytest.raises(Reject, match="a wrong answer passes"):
        try_requirements(recording, replace(requirements, items=[loose], broken=[]))


def test_a_stage_whose_work_is_done_is_refused(study):
    idle = SimpleNamespace(job=replace(study.job, requirements=[item("idle", "", Intact())]), fingerprint="")
    assert verdict(vera.staged, VeraCandidate("", idle, "end_to_end", 1)).reason == "nothing is left to do"


def test_the_reference_must_earn_full_marks(prices):
    task = prices.tasks["execute"]
    hasty = SimpleNamespace(
        task=replace(task, reference=task.reference[-1:]), assets=prices.assets("execute")
    )
    assert verdict(vera.reference, hasty).reason == "reference fails"


@pytest.mark.parametrize(
    ("kind", "reason"), [("execute", "cheat succeeds"), ("end_to_end", "idleness is rewarded")]
)
def test_a_rubric_that_pays_for_nothing_is_rejected(prices, kind, reason):
    task = prices.tasks[kind]
    free = Item(id="free", stage="plan", demand="", check=Intact())
    rubric = Rubric(items=(free, *(task.spec["rubric"]["items"] if kind == "end_to_end" else ())))
    stored = rubric.model_dump(mode="json")
    spec = task.spec | {"rubric": stored, "rubric_digest": digest(stored)}
    candidate = SimpleNamespace(task=replace(task, spec=spec), assets=prices.assets(kind))
    assert verdict(vera.cheats, candidate).reason == reason


def test_an_archive_does_not_carry_the_time_of_the_build():
    start, states = Workspace({"a": "1"}), []
    for ago in ("1 hour ago", "2 hours ago"):
        with ShellSession(start, trusted=True) as shell:
            shell.run(f"cp a b; touch -d '{ago}' b; tar czf b.tgz b; python3 -m zipfile -c b.zip b; gzip b")
            states.append(shell.snapshot())
    assert states[0] != states[1]
    assert timeless(states[0], start) == timeless(states[1], start)


def test_a_run_on_a_file_that_was_left_out_as_a_secret_is_told_so(sandbox):
    run = Trajectory("", (Step("head -v *.env", output="==> dev.env <==\nA=1"),), "", workspace=Workspace())
    with pytest.raises(Reject, match="named like a secret"):
        Study("", run).findings("reproducible")


def test_a_look_at_the_machine_does_not_excuse_a_missing_file(sandbox):
    run = Trajectory("", (Step("ls; cat versions.py", output="versions.py\nA = 1"), Step("touch patch")), "")
    with pytest.raises(Reject, match="lacks its workspace"):
        Study("", run).findings("reproducible")


def test_a_check_that_would_fail_on_another_day_is_refused(sandbox):
    files = {"year.py": "from datetime import date\nprint(date.today().year)\n"}
    run = Trajectory("Make a.txt.", (Step("touch a.txt"),), "", workspace=Workspace(files))
    study = Study("", replace(run, check='[ -f a.txt ] && [ "$(python3 year.py)" != 2041 ]'))
    with pytest.raises(Reject, match="code reads the clock"):
        study.findings("tried")
