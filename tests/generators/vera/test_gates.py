"""Each gate rejects what it is there for, with the true reason."""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from taskmill.engines.shell.session import ShellSession
from taskmill.families.vera import VeraOptions
from taskmill.gates import vera
from taskmill.generators.base import Shard
from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.vera.candidate import VeraCandidate
from taskmill.generators.vera.generator import VERA
from taskmill.generators.vera.run_checks import Study
from taskmill.generators.vera.strip_archive_times import timeless
from taskmill.schemas.hashing import digest
from taskmill.schemas.rubric import KINDS, Holds, Item, Rubric
from taskmill.schemas.source import Sources
from taskmill.schemas.trajectory import Step, Trajectory
from taskmill.schemas.workspace import Workspace
from tests.generators.vera.recording import Run, banked, mill, record
from tests.hosts import without_namespaces
from tests.verdicts import verdict

SORT = Run(
    "Sort in.txt into out.txt.", {"in.txt": "pear\nfig\n"}, ["cat in.txt", "sort in.txt > out.txt"], "Done."
)
PROSE = "These delicious orchard fruits ripen during autumn, rewarding patient growers everywhere."


def doing(*commands, **changes):
    return replace(SORT, commands=commands or SORT.commands, **changes)


@pytest.mark.parametrize(
    ("run", "kind", "gate", "reason"),
    [
        (doing(reply="I couldn't sort it."), "execute", "finished", "agent gives up"),
        (doing(reply=""), "execute", "finished", "log ends early"),
        (doing("od -N8 /dev/urandom > out.txt"), "execute", "reproducible", "does not reproduce itself"),
        (doing("date +%F > out.txt"), "execute", "reproducible", "does not reproduce itself"),
        (doing(entry={"check": "grep -q plum out.txt"}), "execute", "outcome", "fails its check"),
        (doing("sort in.txt > other.txt"), "execute", "outcome", "no deliverable or answer"),
        (doing(task=f"{SORT.task} How many lines?"), "execute", "outcome", "answer cannot be told"),
        (
            doing("cat in.txt", task="How many figs?", reply="17"),
            "execute",
            "outcome",
            "answer is not borne out",
        ),
        (doing(f"echo {PROSE} > out.txt"), "execute", "outcome", "deliverable is free text"),
        (
            doing("echo 'sort in.txt' > a.sh", task="Write a.sh, to sort."),
            "execute",
            "outcome",
            "code has no check",
        ),
        (SORT, "setup", "staged", "run has no setup stage"),
        (doing("touch spare", *SORT.commands), "setup", "staged", "setup stage has nothing to grade"),
        (
            doing("sort in.txt > draft", "mv draft out.txt"),
            "execute",
            "leak",
            "history gives the result away",
        ),
        (
            doing(
                "grep -c p in.txt; sed -i '/p/s/.*/x/' in.txt",
                task="Blank the lines. Say how many.",
                reply="7",
            ),
            "submit",
            "leak",
            "answer cannot be found again",
        ),
        (
            doing("sort in.txt > /tmp/a", "cat /tmp/a > out.txt"),
            "execute",
            "restart",
            "restart ends elsewhere",
        ),
    ],
)
def test_an_unfit_run_is_rejected(run, kind, gate, reason, sandbox, tmp_path):
    bank = banked(run, tmp_path, [kind])
    assert (bank.tasks, bank.reasons) == ({}, {(gate, reason)})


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


def test_owners_times_and_order_do_not_count(sandbox):
    listing = "total 8\n-rw-r--r-- 1 root root 2 Dec 25 08:52 b\n-rw-rw-r-- 1 ann ann 2 Jan  2  2020 a\n"
    run = Trajectory("", (Step("ls -l", output=listing),), "", workspace=Workspace({"a": "1\n", "b": "2\n"}))
    assert Study("", "", run).unfaithful is None


NO_SANDBOX = """
import pickle, sys
from pathlib import Path
from taskmill.episodes.episode import Episode
from tests.generators.vera.recording import mill
print(mill(Path(sys.argv[1]), ["execute"]).reasons, flush=True)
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


def test_an_item_that_cannot_fail_is_rejected():
    steps = (Step("sort in.txt > out.txt"),)
    run = Trajectory(SORT.task, steps, "", workspace=Workspace(SORT.files), imported=False)
    sandbox = VeraCandidate(Study("", "", run), "execute")
    assert vera.falsifiable(sandbox) == {"items": 2}
    sandbox.items.append(Item(id="idle", stage="execute", demand="", check=Holds(path="in.txt", text="fig")))
    assert verdict(vera.falsifiable, sandbox).args == ("item cannot fail", "idle")


def test_the_reference_must_earn_full_marks(prices):
    task = prices.tasks["submit"]
    hasty = SimpleNamespace(task=replace(task, reference=task.reference[-1:]), assets=prices.assets("submit"))
    assert verdict(vera.reference, hasty).reason == "reference fails"


@pytest.mark.parametrize(
    ("kind", "reason"), [("execute", "cheat succeeds"), ("end_to_end", "idleness is rewarded")]
)
def test_a_rubric_that_pays_for_nothing_is_rejected(prices, kind, reason):
    task = prices.tasks[kind]
    free = Item(id="free", stage="plan", demand="", check=Holds(path="menus/party.txt", text="frozen"))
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


def test_a_built_in_workflow_goes_through_every_stage():
    options = VeraOptions(count=6)
    environment = VERA.environments(Sources(()), options)[0]
    levels = {"plan": 2, "setup": 3, "execute": 3, "verify": 2, "submit": 2, "end_to_end": 4}
    result = run_shard(
        Shard("vera", environment, 0, 0, options, {f"{kind} {levels[kind]}": 1 for kind in KINDS})
    )
    assert sorted((made.task.kind, made.task.level) for made in result.accepted) == sorted(levels.items())
    assert not any(made.task.spec["untrusted"] for made in result.accepted)
