"""verifiers' own `vf-eval`, from the environment that TRAINERS_DIR holds, on `taskmill serve`."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from tests.consumers.scripted import right_and_wrong, rows_of, scripted_model, slips_and_budgets
from tests.trainers.served import TOKEN, served

BIN = Path(os.environ["TRAINERS_DIR"], "verifiers/bin")


@pytest.fixture
def run(exported, tmp_path):
    """Evaluates each (task, player), and gives its trace."""

    def run(corpus, plays, *serving, before_turn=lambda turn: None):
        export, tasks = exported("nemo-gym", of=corpus), {task.id: task for task, _ in plays}
        command = [BIN / "vf-eval", "@", export / "verifiers.toml", "--model", "any", "--no-rich", "-c", "4"]
        command += ["--env.taskset.dataset", rows_of(export, plays, tmp_path / "rows.jsonl")]
        with (
            served(corpus.location, *serving) as server,
            scripted_model(tasks.values(), before_turn) as model,
        ):
            env = {"TASKMILL_CORPUS": server.address, "TASKMILL_TOKEN": TOKEN, "PYTHONPATH": str(export)}
            command += ["--client.base-url", model.url]
            ran = subprocess.run(command, env=os.environ | env, cwd=tmp_path, capture_output=True, text=True)
        assert model.requests, ran.stdout + ran.stderr
        assert not any(
            TOKEN.encode() in file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file()
        )
        (file,) = tmp_path.glob("outputs/*/traces.jsonl")
        traces = [trace for line in file.read_text().splitlines() for trace in json.loads(line)["traces"]]
        rows = [trace["task"]["data"]["row"] for trace in traces]
        return {
            (tasks[row["task_id"]], row["player"]): trace for row, trace in zip(rows, traces, strict=True)
        }

    return run


def rewards(traces):
    assert [trace["errors"] for trace in traces.values() if trace["errors"]] == []
    return {play: trace["rewards"]["nemo_gym"]["score"] for play, trace in traces.items()}


def test_the_reference_earns_1_and_a_wrong_answer_0(run, chosen):
    corpus, tasks = chosen
    expected = right_and_wrong(tasks)
    assert rewards(run(corpus, expected)) == expected


def test_slips_and_budgets_count_as_in_a_rollout(run, corpus):
    expected = slips_and_budgets(corpus)
    traces = run(corpus, expected)
    assert rewards(traces) == expected
    stopped = [player for (_, player), trace in traces.items() if trace["stop_condition"] == "out_of_turns"]
    assert stopped == ["dawdles"]


def test_an_episode_that_expires_is_an_error_and_not_a_0(run, corpus):
    play = corpus.tasks("envlunch_sql", "train")[0], "right"
    trace = run(corpus, [play], "--expire", 1, before_turn=lambda _: time.sleep(2))[play]
    assert "expired" in json.dumps(trace["errors"]) and not trace["rewards"].get("nemo_gym")
