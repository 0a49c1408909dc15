"""NeMo Gym's routes, played as its agent plays them. `make test-trainers` uses the real clients."""

import http.client
import json
import secrets
from contextlib import closing
from pathlib import Path

import pytest

import taskmill
from taskmill.episodes.episode import FAILED, MAX_CALLS_PER_TURN, OVER
from taskmill.episodes.tool_schemas import call
from taskmill.schemas.task import submit
from taskmill.trainers.server.nemo_gym import GymSession, SeedRequest
from taskmill.trainers.server.open_episodes import OpenEpisodes
from tests.trainers.served import TOKEN, served

STORED = Path(__file__).parents[2] / "stored/0.1.0-every-kind/corpus"
BROKEN = {"tool": "submit", "arguments": "{"}


@pytest.fixture(scope="module")
def corpus():
    return taskmill.load(STORED)


@pytest.fixture(scope="module")
def task(corpus):
    return corpus.tasks("envlunch_sql")[0]


@pytest.fixture(scope="module")
def server():
    with served(STORED) as running:
        yield running


def text_of(call):
    return call["arguments"] if isinstance(call["arguments"], str) else json.dumps(call["arguments"])


def looks(count, start=0):
    return [call("run_sql", query=f"select {number}") for number in range(start, start + count)]


class Agent:
    """Keeps one session's cookie and transcript."""

    def __init__(self, server, task, **row):
        self.address, self.cookie, self.output = server.address.removeprefix("http://"), "", []
        self.row = {"responses_create_params": {"input": task.prompt}, "task_id": task.id, **row}

    def post(self, path, body, token=TOKEN):
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Cookie": self.cookie,
        }
        with closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request("POST", path, body if isinstance(body, str) else json.dumps(body), headers)
            response = connection.getresponse()
            self.cookie = response.getheader("Set-Cookie", self.cookie).partition(";")[0]
            return response.status, response.read().decode()

    def seed(self):
        assert self.post("/seed_session", self.row) == (200, "{}")
        return self

    def turn(self, *calls):
        """The replies. Like NeMo Gym's agent, it does not send broken JSON."""
        replies = ["" if c is BROKEN else self.post(f"/{c['tool']}", text_of(c))[1] for c in calls]
        self.output += [{"type": "function_call", "name": c["tool"], "arguments": text_of(c)} for c in calls]
        self.output += [{"type": "function_call_output", "output": reply} for reply in replies]
        return replies

    def verify(self):
        status, reply = self.post("/verify", self.row | {"response": {"output": self.output}})
        assert status == 200, reply
        return json.loads(reply)


def local_score(corpus, task, turns, **options):
    with corpus.episode(task, **options) as episode:
        for calls in turns:
            functions = [{"name": call["tool"], "arguments": text_of(call)} for call in calls]
            episode.step({"tool_calls": [{"function": function} for function in functions]})
        return episode.score()


def test_the_reference_earns_1_and_a_wrong_answer_0_in_every_family(corpus, server):
    for family in corpus.manifest.families:
        task = corpus.tasks(family)[0]
        right, wrong = Agent(server, task).seed(), Agent(server, task).seed()
        for step in task.reference:
            right.turn(step)
        wrong.turn(submit("?"))
        assert [agent.verify()["reward"] for agent in (right, wrong)] == [1, 0], family


def test_verify_gives_back_the_row_with_the_verdict_and_no_parts(server, task):
    agent = Agent(server, task, level=3).seed()
    agent.turn(submit("select 1"))
    verdict = {"reward": 0, "success": False, "status": "graded", "mask_sample": False}
    assert agent.verify() == agent.row | {"response": {"output": agent.output}} | verdict


@pytest.mark.parametrize(
    ("before", "succeeds"),
    [
        ([], True),
        ([looks(MAX_CALLS_PER_TURN), looks(3, start=10)], True),
        ([[BROKEN], [call("peek")]], True),
        ([looks(1), looks(1, start=1), looks(1, start=2)], False),
        ([[BROKEN], [BROKEN], [BROKEN]], False),
        ([looks(1) * 3], False),
    ],
    ids=["at once", "several calls a turn", "malformed", "out of turns", "turns never sent", "voided"],
)
def test_turns_cost_what_they_do_in_a_local_episode(corpus, server, task, before, succeeds):
    turns = [*before, task.reference]
    agent = Agent(server, task, max_turns=3, reward_type="shaped").seed()
    for calls in turns:
        agent.turn(*calls)
    found, score = agent.verify(), local_score(corpus, task, turns, max_turns=3, reward="shaped")
    assert (found["success"], found["reward"], found["status"]) == (succeeds, score.reward, score.status)


def test_a_reply_is_the_episode_s_own_text(corpus, server, task):
    query = "select 'é \u2028 \"'"
    with corpus.episode(task) as episode:
        expected = episode.call("run_sql", query=query)
    assert Agent(server, task).seed().turn(call("run_sql", query=query)) == [expected]


def test_a_shaped_reward_is_for_the_turns_taken_of_the_row_s_budget(corpus, server, task):
    rewards = []
    for turns in ([task.reference], [[BROKEN], looks(5), *[[BROKEN]] * 3, task.reference]):
        agent = Agent(server, task, max_turns=6, reward_type="shaped").seed()
        for calls in turns:
            agent.turn(*calls)
        rewards.append(agent.verify()["reward"])
        assert rewards[-1] == local_score(corpus, task, turns, max_turns=6, reward="shaped").reward
    assert rewards[0] > rewards[1]


def test_a_malformed_call_that_was_never_sent_voids_where_the_family_voids(corpus, server):
    task = corpus.tasks("hybrid")[0]
    agent = Agent(server, task).seed()
    for step in (BROKEN, *task.reference):
        agent.turn(step)
    assert (agent.verify()["status"], agent.verify()["reward"]) == ("voided", 0)


def test_more_calls_than_a_turn_may_hold_are_more_turns(server, task):
    for count, reward in ((MAX_CALLS_PER_TURN, 1), (MAX_CALLS_PER_TURN + 1, 0)):
        agent = Agent(server, task, max_turns=2).seed()
        agent.turn(*looks(count))
        agent.turn(*task.reference)
        assert agent.verify()["reward"] == reward


def test_with_no_transcript_each_call_is_a_turn(server, task):
    for count, reward in ((1, 1), (2, 0)):
        agent = Agent(server, task, max_turns=2).seed()
        agent.turn(*looks(count), *task.reference)
        agent.output = []
        assert agent.verify()["reward"] == reward


def test_only_the_first_answer_counts_and_no_answer_is_0(server, task):
    second, silent = Agent(server, task).seed(), Agent(server, task).seed()
    assert second.turn(submit("select 1"), *task.reference, *looks(1)) == ["Submitted.", OVER, OVER]
    silent.output = [{"type": "message", "content": task.reference[-1]["arguments"]["answer"]}]
    for agent in (second, silent, second):
        assert (agent.verify()["reward"], agent.verify()["mask_sample"]) == (0, False)


def test_a_tool_s_name_and_arguments_are_the_episode_s_to_answer(server, task):
    agent = Agent(server, task).seed()
    assert agent.post("/submit", "{") == (200, "Error: the arguments are not valid JSON.")
    assert agent.post("/run_sql", "[]") == (200, "Error: the arguments must be a JSON object.")
    for path in ("/tasks", "/tools/episodes", "/tools/verify", "/tools/a%2Fb"):
        assert agent.post(path, {})[1].startswith("Error: there is no tool")


def test_a_model_cannot_have_itself_verified(server, task):
    agent = Agent(server, task).seed()
    assert agent.post("/verify", {"response": {}})[0] == 400
    assert agent.post("/verify", {"response": {}, "task_id": "a guess"})[0] == 409
    agent.turn(*task.reference)
    assert agent.verify()["reward"] == 1


def test_a_cookie_does_not_stand_in_for_the_token(server, task):
    agent = Agent(server, task).seed()
    paths = ("/seed_session", "/submit", "/verify", "/close_session")
    assert {agent.post(path, agent.row, token="")[0] for path in paths} == {401}


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"task_id": "nothing"}, "no task 'nothing'"),
        ({"max_turns": 0}, "max_turns"),
        ({"task_id": 7}, "task_id"),
    ],
)
def test_a_bad_row_is_explained(server, task, row, words):
    agent = Agent(server, task, **row)
    status, reply = agent.post("/seed_session", agent.row)
    assert status == 400 and words in reply
    assert agent.post("/submit", {})[0] == 404


def test_a_named_session_bears_repeating_and_stays_closed(server, task):
    agent, name = Agent(server, task), {"resources_session_id": secrets.token_hex()}
    seed = name | {"task_id": {"taskset": "taskmill", "task_id": task.id}, "task_data": agent.row}
    named = (200, json.dumps(name))
    assert agent.post("/seed_session", seed) == named
    agent.turn(*task.reference)
    assert agent.post("/seed_session", seed) == named
    assert agent.verify()["reward"] == 1
    assert [agent.post("/close_session", name) for _ in range(2)] == [named] * 2
    never = {"resources_session_id": secrets.token_hex()}
    assert agent.post("/close_session", never)[0] == 200
    assert [agent.post("/seed_session", seed | closed)[0] for closed in (name, never)] == [409, 409]


def test_an_unknown_session_is_masked(server, task):
    agent = Agent(server, task).seed()
    agent.cookie += "0"
    assert agent.turn(*task.reference) == [FAILED]
    verdict = agent.verify()
    assert (verdict["mask_sample"], verdict["status"]) == (True, "error") and verdict["failure_reason"]


def test_every_way_of_ending_frees_the_episode_and_expiry_is_no_wrong_answer(corpus, task):
    episodes = OpenEpisodes(4, idle_seconds=0)
    verified, closed, voided, left = (
        GymSession(corpus, episodes, SeedRequest(task_id=task.id)) for _ in "1234"
    )
    verified.verify([])
    closed.close()
    for step in looks(1) * 3:
        voided.call(step["tool"], text_of(step))
    left.call("submit", text_of(task.reference[-1]))
    assert len(episodes) == 1
    episodes.expire()
    assert len(episodes) == 0
    assert [session.verify([]).status for session in (voided, left)] == ["voided", "error"]
