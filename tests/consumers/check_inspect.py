"""Inspect's own `eval`, with its OpenAI-compatible provider and a scripted model."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from inspect_ai import eval

from taskmill.schemas.errors import InputError
from taskmill.trainers.exports.inspect_task import episodes
from tests.chat_server import ChatServer, CutOff
from tests.command import taskmill
from tests.consumers.scripted import scripted_model
from tests.hub_server import Hub
from tests.trainers.served import TOKEN, served


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Evaluates a model on some tasks of the corpus at a place, and gives the log."""
    monkeypatch.setenv("SCRIPTED_API_KEY", "none")
    monkeypatch.setenv("TASKMILL_TOKEN", TOKEN)

    def run(place, tasks, player, model=None, **options):
        with model or scripted_model(tasks) as model:
            (log,) = eval(
                episodes(place, **options),
                model=f"openai-api/scripted/{player}",
                model_base_url=model.url,
                sample_id=[task.id for task in tasks],
                log_dir=str(tmp_path),
                display="none",
            )
        assert log.status == "success", log.error
        return log

    return run


def rewards(log):
    assert [sample.error for sample in log.samples if sample.error] == []
    return {sample.id: sample.scores["episode_reward"].value for sample in log.samples}


@pytest.mark.parametrize(("player", "reward"), [("right", 1), ("wrong", 0)])
def test_the_reference_earns_1_and_a_wrong_answer_0(run, chosen, player, reward):
    corpus, tasks = chosen
    log = run(corpus.location, tasks, player)
    assert rewards(log) == {task.id: reward for task in tasks}
    assert log.results.scores[0].metrics["mean"].value == reward


def test_the_model_sees_the_task_s_prompt_and_tools(run, corpus):
    task = corpus.tasks("hybrid")[0]
    run(corpus.location, [task], "wrong", model := scripted_model([task]))
    (request,) = model.requests
    assert [message["content"] for message in request["messages"]] == [
        part["content"] for part in task.prompt
    ]
    for sent, tool in zip(request["tools"], task.tools, strict=True):
        sent, tool = sent["function"], tool["function"]
        assert (sent["name"], sent["description"]) == (tool["name"], tool["description"])
        assert sent["parameters"]["properties"] == tool["parameters"]["properties"]


def test_a_malformed_call_costs_a_turn_and_voids_only_where_the_family_voids(run, corpus):
    sql, hybrid = (corpus.tasks(family)[0] for family in ("envlunch_sql", "hybrid"))
    log = run(corpus.location, [sql, hybrid], "slips")
    assert rewards(log) == {sql.id: 1, hybrid.id: 0}
    for sample in log.samples:
        reply = next(message for message in sample.messages if message.role == "tool")
        assert reply.text.startswith("Error: the arguments are not valid JSON.")
    assert rewards(run(corpus.location, [sql], "slips", max_turns=1)) == {sql.id: 0}
    assert rewards(run(corpus.location, [sql], "hurries", max_turns=3)) == {sql.id: 1}


def test_a_served_corpus_plays_and_losing_its_server_is_an_error(run, corpus):
    task = corpus.tasks("shellops")[0]
    with served(corpus.location) as server:
        assert rewards(run(server.address, [task], "right")) == {task.id: 1}
        model = scripted_model([task], lambda _: (server.process.terminate(), server.process.wait()))
        (sample,) = run(server.address, [task], "right", model).samples
    assert "cannot be reached" in sample.error.message and not sample.scores


FROM_THE_HUB = """
import sys
from inspect_ai import eval
from taskmill.trainers.exports.inspect_task import episodes
(log,) = eval(episodes("hf://datasets/org/shop", "envlunch_sql"), "openai-api/scripted/right", sys.argv[1])
assert log.results.scores[0].metrics["mean"].value == 1
"""


def test_a_corpus_on_the_hub_plays(deep, tmp_path):
    with Hub() as hub, scripted_model(deep.tasks()) as model:
        env = hub.environment(tmp_path) | {"SCRIPTED_API_KEY": "none"}  # the Hub's client reads it on import
        taskmill("push", Path(deep.location).parent, "org/shop", env=env)
        command = [sys.executable, "-c", FROM_THE_HUB, model.url]
        subprocess.run(command, env=os.environ | env, cwd=tmp_path, check=True)


def test_a_reply_that_is_cut_off_is_an_error(run, corpus):
    (sample,) = run(corpus.location, corpus.tasks()[:1], "any", ChatServer([CutOff()])).samples
    assert "cut off" in sample.error.message and not sample.scores


def test_a_choice_of_no_tasks_is_refused(corpus):
    with pytest.raises(InputError, match="no task"):
        episodes(corpus.location, "shellops", level=10)
