import json
import signal
import subprocess
import threading
from dataclasses import replace
from itertools import count

import duckdb
import pytest

import taskmill
from taskmill.engines.llm import ChatModel
from taskmill.generators.sources import read_sources
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rollout import Settings
from taskmill.schemas.workspace import Workspace
from taskmill.trainers.rollouts.agent_loop import RolloutAgent
from taskmill.trainers.rollouts.reader import Rollouts
from taskmill.trainers.rollouts.run_concurrently import choose_tasks, roll_out
from tests import command
from tests.chat_server import ChatServer, Fault, calling, refusal
from tests.trainers.policies import Policy, turn_of
from tests.trainers.served import TOKEN, served

LOOK = calling("run_sql", query="select 1")


@pytest.fixture(scope="module")
def corpus(built):
    return taskmill.load(built / "out")


@pytest.fixture(scope="module")
def tasks(corpus):
    return corpus.tasks("envlunch_sql")


def agent(corpus, server, seconds=60, retries=2, **settings):
    model = ChatModel(server.url, "m", retries=retries, seconds=seconds)
    return RolloutAgent(corpus, model, Settings(corpus=corpus.version, model="m", **settings))


def right(task):
    return calling("submit", **task.reference[-1]["arguments"])


def arguments(corpus, server, out, *more):
    named = ["--base-url", server.url, "--model", "m", "--family", "envlunch_sql", "--out", out]
    return ["rollout", corpus.location, *map(str, [*named, *more])]


@pytest.mark.parametrize("protocol", ["native", "text"])
def test_every_family_is_played_and_known_pass_rates_come_out(corpus, tmp_path, protocol):
    chosen = [corpus.tasks(family)[0] for family in corpus.manifest.families]
    with ChatServer(Policy(chosen, lambda _: 1)) as server:
        assert roll_out(agent(corpus, server, protocol=protocol), chosen, 2, tmp_path) == []
    query = f"select task_id, avg(success::int), count(*) from '{tmp_path}/episodes/*.parquet' group by all"
    assert set(duckdb.sql(query).fetchall()) == {(task.id, 0.5, 2) for task in chosen}
    for rollout in filter(lambda rollout: rollout.success, Rollouts(tmp_path)):
        calls = [call["function"]["name"] for m in rollout.messages for call in m.get("tool_calls", [])]
        assert calls == [call["tool"] for call in corpus.task(rollout.task_id).reference]
        assert rollout.turns == len(calls)
        assert (rollout.text_messages is None) == (protocol == "native")
    roles = {message["role"] for request in server.requests for message in request["messages"]}
    assert (
        ("tool" in roles) == any("tools" in request for request in server.requests) == (protocol == "native")
    )


@pytest.mark.parametrize(
    ("script", "status", "reason"),
    [
        ([Fault(429), Fault(503), "right"], "graded", None),
        ([LOOK, *[Fault(429)] * 3], "error", "answered 429"),
        ([LOOK, *[refusal(429, "Too many tokens for this context window a minute")] * 3], "error", "429"),
        ([LOOK, Fault(200, "<html>")], "error", "no chat completion"),
        ([LOOK, refusal(400, "bad temperature")], "error", "bad temperature"),
        (
            [LOOK, refusal(400, "This model's maximum context length is 8192 tokens")],
            "graded",
            "out of context",
        ),
        ([LOOK, refusal(400, "request exceeds the available context size")], "graded", "out of context"),
        ([refusal(400, "request exceeds the available context size")], "error", "context size"),
        ([LOOK, refusal(400, "Too much.", code="context_length_exceeded")], "graded", "out of context"),
        ([LOOK, refusal(500, "Too much.", type="exceed_context_size_error")], "graded", "out of context"),
        ([LOOK, refusal(400, "Input tokens exceed the configured limit")], "graded", "out of context"),
        ([refusal(400, "Too much.", code="context_length_exceeded")], "error", "Too much"),
        ([LOOK] * 3, "voided", "repeated call"),
        (["Hm."] * 4, "graded", "out of turns"),
    ],
)
def test_whose_fault_it_is(corpus, tasks, script, status, reason):
    with ChatServer([right(tasks[0]) if reply == "right" else reply for reply in script]) as server:
        rollout = agent(corpus, server, max_turns=4).play(tasks[0], 0)
    assert rollout.status == status
    assert rollout.success is (None if status == "error" else reason is None)
    assert reason is None or reason in rollout.parts["reason"]


def test_a_timeout_is_an_error_that_names_its_flag(corpus, tasks):
    over = threading.Event()
    with ChatServer(lambda _: over.wait() and "Too late.") as server:
        rollout = agent(corpus, server, seconds=0.2, retries=1).play(tasks[0], 0)
        over.set()
    assert (rollout.status, rollout.reward) == ("error", None)
    assert "timed out after 0.2 s. Raise --timeout" in rollout.parts["reason"]


def test_a_task_that_cannot_be_opened_is_an_error(corpus, tasks):
    with ChatServer([]) as server:
        rollout = agent(corpus, server).play(replace(tasks[0], spec={"version": -1}), 0)
    assert (rollout.status, rollout.turns) == ("error", 0)


@pytest.mark.parametrize(
    "calls",
    [
        [{"function": {"name": "run_sql", "arguments": '{"query": "sel'}}],
        [{"id": 7, "function": {"name": "no such tool", "arguments": {"query": "\ud800"}}}],
        ["run_sql"],
        {"function": None},
    ],
)
def test_a_malformed_call_costs_a_turn_and_a_strict_server_still_takes_the_history(
    corpus, tasks, tmp_path, calls
):
    with ChatServer([{"content": "\ud800\u2028", "tool_calls": calls}, right(tasks[0])]) as server:
        roll_out(agent(corpus, server), tasks[:1], 1, tmp_path)
    *_, said, reply = server.requests[1]["messages"]
    assert isinstance(json.loads(said["tool_calls"][0]["function"]["arguments"]), dict)
    assert reply["tool_call_id"] == said["tool_calls"][0]["id"] and reply["content"].startswith("Error")
    [rollout] = Rollouts(tmp_path)
    assert (rollout.success, rollout.turns, rollout.messages[-4]["content"]) == (True, 2, "\ud800\u2028")


def test_only_errors_and_new_samples_are_played_again(corpus, tasks, tmp_path):
    policy = Policy(tasks)
    with ChatServer(
        lambda request: Fault(500) if policy.task(request) == tasks[0] else policy(request)
    ) as server:
        assert len(roll_out(agent(corpus, server), tasks[:2], 2, tmp_path)) == 2
    with ChatServer(policy := Policy(tasks)) as server:
        assert roll_out(agent(corpus, server), tasks[:2], 3, tmp_path) == []
    assert policy.started == {tasks[0].id: 3, tasks[1].id: 1}
    query = f"select count(*), sum(reward) from '{tmp_path}/episodes/*.parquet'"
    assert duckdb.sql(query).fetchall() == [(6, 6)]


@pytest.mark.parametrize(("status", "message"), [(401, "TASKMILL_API_KEY"), (503, "errors in a row")])
def test_a_run_that_is_going_nowhere_stops(corpus, tasks, tmp_path, status, message):
    with ChatServer(lambda _: Fault(status)) as server, pytest.raises(taskmill.TaskmillError, match=message):
        roll_out(agent(corpus, server, retries=0), tasks, 8, tmp_path, concurrency=2)
    assert len(server.requests) < len(tasks) * 4


def test_episodes_run_at_once_each_with_a_seed_of_its_own(corpus, tasks, tmp_path):
    together = threading.Barrier(6, timeout=60)
    with ChatServer(lambda _: (together.wait(), right(tasks[0]))[1]) as server:
        own = agent(corpus, server, sampling={"seed": 1}, system="Be brief.")
        assert roll_out(own, tasks[:1], 6, tmp_path, concurrency=6) == []
    assert len({request["seed"] for request in server.requests}) == 6
    assert server.requests[0]["messages"][0]["content"].endswith("Be brief.")


def test_a_larger_limit_includes_a_smaller(tasks):
    assert len(choose_tasks(tasks, 3)) == 3 and set(choose_tasks(tasks, 3)) < set(
        choose_tasks(tasks[::-1], 5)
    )


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_stopped_and_run_again_it_repeats_no_finished_episode(corpus, tasks, tmp_path, stop):
    policy, opened, stalled, over = Policy(tasks), count(1), threading.Semaphore(0), threading.Event()

    def stalling(request):
        if not turn_of(request) and next(opened) > 5:
            stalled.release()
            over.wait()
        return policy(request)

    options = ("-n", 2, "--limit", 4, "--concurrency", 2)
    with ChatServer(stalling) as server:
        line = [*command.COMMAND, *arguments(corpus, server, tmp_path, *options)]
        with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
            both_wait = stalled.acquire(timeout=120) and stalled.acquire(timeout=120)
            process.send_signal(stop)
        over.set()
    assert both_wait and len(list(Rollouts(tmp_path))) == 5

    with ChatServer(again := Policy(tasks)) as server:
        key = {"TASKMILL_API_KEY": "sk-never-stored"}
        run = command.taskmill(*arguments(corpus, server, tmp_path, *options), env=key)
    assert again.started.total() == 3 and len(list(Rollouts(tmp_path))) == 8
    assert "Playing 5/8" in run.stderr and "avg@2" in run.stdout and "pass@2" in run.stdout
    assert set(server.keys) == {"sk-never-stored"}
    assert "sk-never" not in str([*Rollouts(tmp_path).rows(), (tmp_path / "rollouts.json").read_text()])


def test_errors_fail_the_command_and_stats_leave_them_out(corpus, tasks, tmp_path):
    with ChatServer([right(choose_tasks(tasks, 1)[0]), calling("submit", answer=""), Fault(400)]) as server:
        line = arguments(corpus, server, tmp_path, "-n", 3, "--limit", 1)
        assert "plays them again" in command.error_of(*line, code=1)
    report = json.loads(command.taskmill("stats", corpus.location, "--rollouts", tmp_path, "--json").stdout)
    figures = {name: report["rollouts"][name] for name in ("pass_rate", "errors", "suggested_group_size")}
    assert figures == {"pass_rate": 0.5, "errors": 1, "suggested_group_size": 3}


@pytest.mark.parametrize(
    ("sampling", "message"), [("[1]", "JSON object"), ('{"stream": true}', "may not set")]
)
def test_bad_sampling_is_refused_before_anything_is_written(corpus, tmp_path, sampling, message):
    with ChatServer([]) as server:
        line = arguments(corpus, server, tmp_path / "out", "--sampling", sampling)
        assert message in command.error_of(*line, code=2)
    assert not (tmp_path / "out").exists()


def test_a_served_corpus_is_played_and_the_local_one_adds_the_logs(corpus, tmp_path):
    chosen = corpus.tasks("shellops", "train")[:1]
    with served(corpus.location) as host, ChatServer(Policy(chosen, lambda _: 1)) as server:
        remote = taskmill.load(host.address, token=TOKEN)
        assert roll_out(agent(remote, server), [remote.task(chosen[0].id)], 2, tmp_path) == []
    assert sorted(rollout.reward for rollout in Rollouts(tmp_path)) == [0, 1]
    with ChatServer([]) as server:
        assert roll_out(agent(corpus, server), chosen, 2, tmp_path) == []
    assert len(list(tmp_path.glob("trajectories/*/*.json"))) == 2


def test_the_folder_is_a_source_of_trajectories(corpus, tmp_path):
    task = corpus.tasks("shellops", "train")[0]
    held_out = [other for other in corpus.tasks("shellops") if other.split != "train"][:1]
    script = [
        calling("bash", wrong="rm -r *"),
        *(calling(c["tool"], **c["arguments"]) for c in task.reference),
    ]
    with ChatServer(script + [calling("submit", answer="")] * len(held_out)) as server:
        roll_out(agent(corpus, server, max_turns=20), [task, *held_out], 1, tmp_path, concurrency=1)
    [source] = read_sources(Recipe(sources={"trajectories": [str(tmp_path)]}), tmp_path).usable
    run = source.content
    assert run.succeeded and run.task in task.prompt[-1]["content"]
    commands = [call["arguments"]["command"].strip() for call in task.reference[:-1]]
    assert [step.command for step in run.steps] == commands
    assert run.workspace.files == Workspace.unpack(corpus.assets(task)["workspace"].data).files
