"""Jobs on ShellOps' tasks: the built-in ones, and those that `taskmill rollout` recorded."""

import json

import pytest

from taskmill.corpora.source_task import write_source_task
from taskmill.generators.base import Shard
from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.shellops import SHELLOPS
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Sources
from tests.generators.vera.recording import built_in, mill


def shell_task(environment, target):
    options = Recipe(tasks={"shellops": {"count": 1, "levels": int(target.split()[1])}}).tasks["shellops"]
    chosen = next(each for each in SHELLOPS.environments(Sources(()), options) if each.name == environment)
    result = run_shard(Shard("shellops", chosen, 0, 0, options, {target: 1}))
    task = result.accepted[0].task
    return task, {ref["name"]: result.assets[ref["sha256"]] for ref in task.assets}


def logged(folder, task, assets, commands):
    """A log with no outputs, beside its task."""
    calls = [
        {"id": str(n), "function": {"name": "bash", "arguments": json.dumps({"command": c})}}
        for n, c in enumerate(commands)
    ]
    messages = [
        {"role": "user", "content": "A ticket."},
        {"role": "assistant", "content": "", "tool_calls": calls},
    ]
    write_source_task(folder, task, assets)
    (folder / "run.json").write_text(json.dumps({"success": False, "messages": messages}))
    return folder / "run.json"


@pytest.fixture(scope="module")
def repair(sandbox):
    return shell_task("shift-payroll", "repair 6")


def test_a_built_in_repair_is_long_and_gives_four_kinds(sandbox):
    bank = built_in("stock-ledger", 8)
    assert sorted(bank.tasks) == ["end_to_end", "execute", "plan", "submit"]
    assert 20 <= len(bank.tasks["end_to_end"].reference) <= 60
    assert bank.tasks["plan"].reference[-1]["arguments"]["answer"].startswith("stockroom/")
    assert not any(task.spec["untrusted"] for task in bank.tasks.values())


def test_short_jobs_are_made_where_their_level_is_named(sandbox):
    bank = built_in("sales-exports", 2, ["setup", "execute", "end_to_end"])
    assert {(task.kind, task.level) for task in bank.tasks.values()} == {
        ("setup", 2),
        ("execute", 2),
        ("end_to_end", 2),
    }


def test_a_failed_rollout_restarts_where_it_was_still_right(repair, tmp_path):
    task, assets = repair
    commands = [call["arguments"]["command"] for call in task.reference[:-1]]
    first = task.spec["partial"][0]
    bank = mill(
        logged(tmp_path / "task", task, assets, [*commands[1 : first + 1], "rm -r payroll"]), ["execute"]
    )
    assert commands[1] in bank.prompt("execute")
    assert "rm -r payroll" not in bank.prompt("execute")
    rest = commands[first + 1 : -1]
    assert [bank.play("execute", *way, answer="").success for way in (rest, [])] == [True, False]


def test_a_rollout_whose_task_was_changed_is_refused(repair, tmp_path):
    log = logged(tmp_path / "task", *repair, ["ls"])
    stored = log.with_name(".task") / "task"
    stored.write_text(stored.read_text().replace('"max_turns": ', '"max_turns": 1'))
    assert mill(log, ["end_to_end"]).reasons == {("readable", "its task is damaged")}
