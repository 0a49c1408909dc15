"""The rules that every family's episodes share, on one SQL task."""

import json
from dataclasses import replace

import pytest

from taskmill.episodes.episode import MAX_CALLS_PER_TURN, MAX_REPLY_CHARS, Episode
from taskmill.episodes.parse_tool_calls import MAX_ARGUMENT_CHARS
from taskmill.episodes.replay_checks import cheat_scores
from taskmill.schemas.errors import EngineError, InputError, TaskmillError
from taskmill.schemas.task import Asset
from tests.generators.envlunch.tiny import Tiny

t = Tiny(add=[(11, "kettle", "red", 51.25, 28, 3)])
CANDIDATE = t.candidate(t.coloured("red"), show=[t.name])


def episode(**options):
    return Episode(CANDIDATE.task, CANDIDATE.assets, **options)


def tool_call(name, arguments, id="c1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def test_a_turn_answers_each_call_and_joins_the_transcript():
    calls = [
        tool_call("run_sql", json.dumps({"query": "SELECT 1 a"})),
        tool_call("run_sql", {"query": "SELECT 2 b"}, "c2"),
    ]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    with episode() as played:
        replies = played.step(message)
        assert replies == [
            {"role": "tool", "tool_call_id": "c1", "content": "a\n1"},
            {"role": "tool", "tool_call_id": "c2", "content": "b\n2"},
        ]
        assert played.messages == [*CANDIDATE.task.prompt, message, *replies]
        assert not played.done
        played.call("submit", answer=CANDIDATE.program)
        assert played.done
    assert (played.score().success, played.score().reward, played.score().status) == (True, 1, "graded")


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (tool_call("rm", "{}"), "the tools are run_sql, submit"),
        (tool_call(["run_sql"], "{}"), "there is no tool"),
        (tool_call("run_sql", "{oops"), "not valid JSON"),
        (tool_call("run_sql", "[" * 100_000), "not valid JSON"),
        (tool_call("run_sql", "[]"), "JSON object"),
        (tool_call("run_sql", {"sql": "SELECT 1"}), "exactly these arguments: query"),
        (tool_call("submit", {"answer": None}), "must be a string"),
        (tool_call("submit", {"answer": "x" * (MAX_ARGUMENT_CHARS + 1)}), "longer than"),
        (tool_call("submit", '{"answer": "\\ud800"}'), "not valid Unicode"),
        (tool_call("run_sql", {"query": "SELECT '\x00"}), "Error"),
        ({"id": "c1"}, "needs a function"),
        ("run_sql", "needs a function"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_comes_back_as_text(call, says):
    with episode() as played:
        (reply,) = played.step({"role": "assistant", "tool_calls": [call]})
        assert says in reply["content"]
        assert not played.done


def test_a_turn_with_no_call_is_spent_and_the_budget_ends_the_episode():
    with episode(max_turns=2) as played:
        assert "You have 2 turns" in played.messages[0]["content"]
        assert "No tool was called" in played.step({"role": "assistant", "content": "Hmm."})[0]["content"]
        assert "No turns are left" in played.call("run_sql", query="SELECT 1")
        assert played.call("submit", answer=CANDIDATE.program) == "The episode is over."
        assert (played.score().reward, played.score().status) == (0, "graded")


def test_the_last_turn_can_submit_and_the_shaped_reward_counts_turns():
    with episode(max_turns=2, reward="shaped") as played:
        played.call("run_sql", query="SELECT 1")
        played.call("submit", answer=CANDIDATE.program)
        assert played.score().reward == pytest.approx(1 / 1.5)


def test_the_same_call_three_times_running_voids():
    with episode() as played:
        for query in ("SELECT 1", "SELECT 1", "SELECT 2", "SELECT 1", "SELECT 1"):
            played.call("run_sql", query=query)
        assert not played.done
        played.call("run_sql", query="SELECT 1")
        assert (played.done, played.score().reward, played.score().status) == (True, 0, "voided")


def test_only_the_first_answer_counts():
    answers = [tool_call("submit", {"answer": answer}) for answer in ("SELECT 1", CANDIDATE.program)]
    with episode() as played:
        played.step({"role": "assistant", "tool_calls": answers})
        assert not played.score().success


def test_long_replies_and_long_turns_are_cut():
    with episode() as played:
        reply = played.call("run_sql", query="SELECT repeat('x', 400) FROM range(50)")
        assert len(reply) < MAX_REPLY_CHARS + 100
        assert reply.endswith("characters are shown]")
        calls = [tool_call("run_sql", {"query": f"SELECT {n}"}) for n in range(MAX_CALLS_PER_TURN + 1)]
        assert "was not run" in played.step({"role": "assistant", "tool_calls": calls})[-1]["content"]


def test_our_own_fault_is_an_error_and_never_a_beaten_cheat():
    broken = dict.fromkeys(CANDIDATE.assets, Asset(b"not a database"))
    with Episode(CANDIDATE.task, broken) as played:
        played.call("submit", answer=CANDIDATE.program)
        assert (played.score().status, played.score().reward) == ("error", 0)
    with pytest.raises(EngineError):
        cheat_scores(CANDIDATE.task, broken, trusted=True)


@pytest.mark.parametrize("options", [{"reward": "dense"}, {"max_turns": 0}, {"max_turns": "3"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        episode(**options)


def test_a_spec_from_a_newer_taskmill_is_refused():
    with pytest.raises(TaskmillError, match="Upgrade taskmill"):
        Episode(replace(CANDIDATE.task, spec=CANDIDATE.task.spec | {"version": 99}), CANDIDATE.assets)
