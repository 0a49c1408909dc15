"""What `rollout` makes of a reply's finish reason, token counts and parts, and of reasoning models."""

import json
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pyarrow.parquet as pq
import pytest

import taskmill
from taskmill.cli import rollout_and_analysis as commands
from taskmill.engines.llm import ChatModel
from taskmill.schemas.rollout import Settings
from taskmill.trainers.rollouts.agent_loop import RolloutAgent
from taskmill.trainers.rollouts.reader import JOURNAL, Rollouts
from taskmill.trainers.rollouts.run_concurrently import roll_out
from tests.chat_server import USAGE, ChatServer, CutOff, Fault, calling, in_parts, reasoning_model
from tests.trainers.policies import as_text, episodes, stored

STORED = Path(__file__).parents[2] / "stored"
CORPUS = taskmill.load(STORED / "0.1.0" / "corpus")
[TASK] = CORPUS.tasks("envlunch_sql")
LOOK, WRONG = calling("run_sql", query="select 1"), calling("submit", answer="select 1")
RIGHT = calling("submit", **TASK.reference[-1]["arguments"])


def play(script, task=TASK, **settings):
    """One episode, and the requests that it took."""
    with ChatServer(script) as server:
        agent = RolloutAgent(CORPUS, ChatModel(server.url, "m"), Settings(corpus="v", model="m", **settings))
        return agent.play(task, 0), server.requests


def rollout(script, out, samples, corpus=CORPUS, **options):
    """Runs the command, and returns its requests."""
    with ChatServer(script) as server:
        options = {"family": "envlunch_sql", "concurrency": 1} | options
        commands.rollout(str(corpus.location), server.url, "m", out, samples, **options)
    return server.requests


def outcomes(folder):
    return [(each.reward, each.finish_reason) for each in sorted(Rollouts(folder), key=lambda e: e.sample)]


@pytest.mark.parametrize("protocol", ["native", "text"])
@pytest.mark.parametrize("reason", ["length", "content_filter", "abort", "error"])
@pytest.mark.parametrize("family", ["envlunch_sql", "hybrid"])
def test_a_cut_ends_the_episode_with_no_score_and_no_further_request(family, reason, protocol):
    thinking = CutOff(reason, {"content": None, "reasoning_content": "Let me"})
    played, requests = play(lambda _: thinking, CORPUS.tasks(family)[0], protocol=protocol)
    assert (played.status, played.success, played.reward) == ("error", None, None)
    assert (played.finish_reason, played.turns, len(requests)) == (reason, 1, 1)
    assert played.messages[-1] == {"role": "assistant", "content": "", "reasoning_content": "Let me"}


def test_a_cut_reply_earns_nothing_either():
    assert play([CutOff("length", RIGHT)])[0].reward is None


def test_token_counts_are_stored_and_summed(tmp_path, capsys):
    rollout([LOOK, RIGHT], tmp_path, 1, max_tokens=50)
    columns = "finish_reason, max_tokens, prompt_tokens, completion_tokens, usage"
    [(*row, usage)] = duckdb.sql(f"select {columns} from '{tmp_path}/episodes/*.parquet'").fetchall()
    assert (row, json.loads(usage)) == (["tool_calls", 50, 200, 14], [USAGE, USAGE])
    assert "Tokens: 200 in prompts, 14 in replies." in capsys.readouterr().out


@pytest.mark.parametrize("usage", [None, "none", {"prompt_tokens": -1}, {"prompt_tokens": 10**30}])
def test_an_episode_with_a_count_missing_has_no_total(usage):
    bare = Fault(200, json.dumps({"choices": [{"message": RIGHT}], "usage": usage}))
    played, _ = play([LOOK, bare])
    assert (played.reward, played.finish_reason, played.prompt_tokens) == (1, None, None)


def test_the_summary_leaves_cuts_out_and_says_what_that_hides(tmp_path, capsys):
    script = [RIGHT, WRONG, CutOff(), CutOff(), CutOff("content_filter")]
    rollout(script, tmp_path, 5)
    said = capsys.readouterr().out
    assert "length: 2. Raise --max-tokens" in said and "content_filter: 1." in said
    assert "favours short replies" in said and "would be 20.0%" in said
    assert rollout([], tmp_path, 5, as_json=True) == []
    report = json.loads(capsys.readouterr().out)
    assert (report["pass_rate"], report["episodes"], report["cut_off"]) == (0.5, 2, 3)
    assert report["cut_off_by_reason"] == {"length": 2, "content_filter": 1}


def test_a_resume_repeats_a_cut_only_when_that_can_help(tmp_path):
    first = [WRONG, CutOff(), CutOff(), CutOff("content_filter"), CutOff("abort")]
    with pytest.raises(taskmill.TaskmillError, match=r"(?s)\(abort\).*no rate: 1\."):
        rollout(first, tmp_path, 5, max_tokens=10)
    assert len(rollout([RIGHT], tmp_path, 5, max_tokens=10)) == 1
    for refused in ({"max_tokens": 9}, {"max_tokens": 20, "temperature": 1}):
        with pytest.raises(taskmill.InputError, match="played with sampling"):
            rollout([], tmp_path, 5, **refused)
    # The higher limit is first used for a part of the folder, as by a run that is stopped.
    assert [request["max_tokens"] for request in rollout([RIGHT], tmp_path, 2, max_tokens=20)] == [20]
    assert len(rollout([CutOff()], tmp_path, 5, max_tokens=20)) == 1
    assert rollout([], tmp_path, 5, max_tokens=20) == []
    called = "tool_calls"
    assert outcomes(tmp_path) == [
        (0, called),
        (1, called),
        (None, "length"),
        (None, "content_filter"),
        (1, called),
    ]


def test_a_run_with_nothing_but_cuts_fails(tmp_path):
    with pytest.raises(taskmill.TaskmillError, match=r"Every episode was cut off.*Raise --max-tokens"):
        rollout([CutOff()] * 2, tmp_path, 2)


def test_a_streak_of_cuts_stops_a_run_only_while_nothing_has_finished(tmp_path):
    corpus = taskmill.load(STORED / "0.1.0-every-kind" / "corpus")
    total = 3 * len(corpus.tasks("envlunch_sql"))
    assert total > 24
    with pytest.raises(taskmill.TaskmillError, match=r"(?s)Raise --max-tokens.*Stopped after 20"):
        rollout(lambda _: CutOff(), tmp_path / "none", 3, corpus)
    assert len(rollout([WRONG, *[CutOff()] * total], tmp_path / "one", 3, corpus)) == total


def test_the_analyses_leave_cuts_out_and_say_so(tmp_path, capsys):
    calls = {"calls": [calling("bash", command="ls")]}
    task = CORPUS.tasks("envlunch_sql")[0].id
    before = stored(tmp_path / "before", episodes(task, "1000", **calls)).folder
    after = stored(tmp_path / "after", episodes(task, "10cc", **calls), sampling={"max_tokens": 9}).folder

    def said(command, *arguments):
        command(*arguments)
        assert "since a reply was cut off: 2." in capsys.readouterr().out
        command(*arguments, as_json=True)
        return json.loads(capsys.readouterr().out)

    assert said(commands.advantages, after)["turns"] == 2
    assert said(commands.attribute, after)["families"]["shellops"]["failure_rate"] == 0.5
    commands.attribute(before, [after])
    assert "in neither score: 0 episodes before, 2 after" in capsys.readouterr().out


@pytest.mark.parametrize("release", ["0.1.0", "0.1.0-levels"])
def test_a_folder_from_before_finish_reasons_resumes(release, tmp_path):
    corpus = taskmill.load(STORED / release / "corpus")
    folder = shutil.copytree(STORED / release / "rollouts", tmp_path / "runs")
    earlier, tasks = list(Rollouts(folder)), corpus.tasks("envlunch_sql")
    # As that release left it when killed: one more finished episode and an error in the journal.
    rows = pq.read_table(folder / "episodes").to_pylist()
    row = next(row for row in rows if row["task_id"] == tasks[0].id)
    journal = [row | {"sample": 2}, row | {"sample": 3, "status": "error", "success": None, "reward": None}]
    (folder / JOURNAL).write_text("".join(f"{json.dumps(line)}\n" for line in journal))
    assert len(list(Rollouts(folder))) == len(earlier) + 2
    assert len(rollout(lambda _: WRONG, folder, 4, corpus)) == 2 * len(tasks) - 1
    now = list(Rollouts(folder))
    assert now[: len(earlier)] == earlier and {each.finish_reason for each in earlier} == {None}
    query = f"select count(*), count(usage) from read_parquet('{folder}/episodes/*', union_by_name = true)"
    assert duckdb.sql(query).fetchall() == [(len(earlier) + 2 * len(tasks), 2 * len(tasks) - 1)]


def test_max_tokens_limits_a_reasoning_model_too(tmp_path):
    requests = rollout(reasoning_model(lambda _: RIGHT), tmp_path, 2, max_tokens=50)
    limits = [{key: request[key] for key in request if key.startswith("max")} for request in requests]
    assert limits == [{"max_tokens": 50}, *[{"max_completion_tokens": 50}] * 2]
    assert [each.reward for each in Rollouts(tmp_path)] == [1, 1]
    assert Rollouts(tmp_path).settings.sampling == {"max_tokens": 50}


def test_parts_go_back_as_they_came_and_are_stored_as_text():
    parts = in_parts("Look first.", "I will ", "look.")
    played, requests = play([LOOK | {"content": parts}, RIGHT | {"content": []}])
    assert requests[1]["messages"][-2] == LOOK | {"role": "assistant", "content": parts}
    first, second = (message for message in played.messages if message["role"] == "assistant")
    assert (first["content"], first["reasoning_content"]) == ("I will look.", "Look first.")
    assert (second["content"], played.reward) == ("", 1)


def test_under_the_text_protocol_calls_are_read_from_text_parts_alone():
    look = as_text({"tool": "run_sql", "arguments": {"query": "select 1"}})
    doubt = as_text({"tool": "submit", "arguments": {"answer": "select 1"}})
    replies = in_parts(doubt, look[:20], look[20:]), in_parts("Now.", as_text(TASK.reference[-1]))
    played, requests = play([{"content": parts} for parts in replies], protocol="text")
    assert (played.reward, played.turns) == (1, 2)
    assert requests[1]["messages"][-2] == {"role": "assistant", "content": look} == played.text_messages[2]
    assert (played.messages[2]["content"], played.messages[2]["reasoning_content"]) == ("Next:", doubt)


def test_episodes_that_must_wait_for_room_all_finish_and_a_cut_frees_its_place(tmp_path):
    room = threading.Lock()

    @contextmanager
    def one_at_a_time(task, **options):
        with room, CORPUS.episode(task, **options) as episode:
            yield episode

    with ChatServer([CutOff(), RIGHT] * 4) as server:
        model, settings = ChatModel(server.url, "m"), Settings(corpus="v", model="m")
        agent = RolloutAgent(SimpleNamespace(episode=one_at_a_time), model, settings)
        assert roll_out(agent, [TASK], 8, tmp_path, concurrency=8) == []
    assert sorted(outcomes(tmp_path), key=str) == [(1, "tool_calls")] * 4 + [(None, "length")] * 4
