import http.client
import json
import operator
import pickle
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice
from threading import Barrier

import psutil
import pytest

import taskmill
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.task import submit
from taskmill.trainers.server import client
from taskmill.trainers.server.protocol import MAX_REQUEST_BYTES
from tests import command
from tests.command import error_of
from tests.trainers.served import TOKEN, served

AT_ONCE = 32


@pytest.fixture(scope="module")
def local(built):
    return taskmill.load(built / "out")


@pytest.fixture(scope="module")
def server(built):
    with served(built / "out") as running:
        yield running


@pytest.fixture(scope="module")
def remote(server):
    return taskmill.load(server.address, token=TOKEN)


@pytest.fixture(scope="module")
def task(local):
    return local.tasks("envlunch_sql")[0]


def ask(server, method, path, body=None, token=TOKEN, **headers):
    if token is not None:
        headers["Authorization"] = f"Bearer {token}"
    data = body if isinstance(body, bytes | None) else json.dumps(body)
    with closing(http.client.HTTPConnection(server.address.removeprefix("http://"))) as connection:
        connection.request(method, path, data, {"Content-Type": "application/json", **headers})
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def turn(name, arguments, id="a"):
    return {
        "role": "assistant",
        "tool_calls": [{"id": id, "function": {"name": name, "arguments": arguments}}],
    }


def play(corpus, task, calls, together=None):
    with corpus.episode(task.id, reward="shaped") as episode:
        if together:
            together.wait(timeout=300)
        for call in calls:
            episode.call(call["tool"], **call["arguments"])
        return episode.score()


def test_tasks_come_without_what_grades_them(local, remote, task):
    hidden = {"reference": [], "assets": [], "spec": {}, "evidence": {}}
    assert remote.version == local.version
    assert remote.tasks() == [replace(task, **hidden) for task in local.tasks()]
    assert remote.find([task.id]) == [replace(task, **hidden)]
    wanted = {"family": task.family, "split": task.split, "kind": task.kind, "difficulty": task.difficulty}
    assert [found.id for found in remote.tasks(**wanted)] == [found.id for found in local.tasks(**wanted)]
    for level in (2, range(3, 11), "1, 4"):
        assert (
            remote.tasks(level=level) == [replace(task, **hidden) for task in local.tasks(level=level)] != []
        )
    assert pickle.loads(pickle.dumps(remote)).task(task.id).id == task.id


def test_a_served_episode_may_take_two_hundred_turns(remote, task):
    with remote.episode(task.id, max_turns=200) as episode:
        while not episode.done:
            episode.call("run_sql", query=f"select {episode.turns}")
    assert (episode.turns, episode.score().status) == (200, "graded")


def test_show_says_why_a_served_task_has_no_reference(server, task):
    shown = command.taskmill("show", server.address, task.id, env={"TASKMILL_TOKEN": TOKEN}).stdout
    assert "A server sends no reference" in shown and "[evidence]" not in shown


def test_no_reply_holds_the_reference_or_the_spec(server, task):
    replies = [ask(server, "GET", path)[1] for path in ("/corpus", "/tasks", f"/tasks/{task.id}")]
    replies.append(opened := ask(server, "POST", "/episodes", {"task": task.id})[1])
    replies.append(
        ask(
            server,
            "POST",
            f"/episodes/{opened['id']}/turns",
            {"message": turn("submit", {"answer": "select 1"})},
        )[1]
    )
    assert replies[-1]["score"]["reward"] == 0
    for secret in (
        task.reference[-1]["arguments"]["answer"],
        task.spec["expected"],
        task.assets[-1]["sha256"],
    ):
        assert json.dumps(secret).strip('"') not in json.dumps(replies)


@pytest.mark.parametrize(
    "turns",
    [
        [
            turn("run_sql", '{"query": "select \'\\u2028\'"}'),
            "no call",
            turn("peek", "{}"),
            turn("submit", "{}"),
        ],
        [turn("run_sql", {"query": "select '\ud800'"}, id="\ud800"), {"tool_calls": 7}, turn("run_sql", "{")],
        [turn("run_sql", {"query": "select 1"})] * 4,
        [turn("submit", {"answer": "x" * 200_000}), turn("submit", {"answer": "select 1"}), "after the end"],
    ],
    ids=["mistakes", "malformed", "voided", "too long"],
)
def test_a_served_episode_is_the_local_one_turn_for_turn(local, remote, task, turns):
    with local.episode(task, max_turns=3) as here, remote.episode(task, max_turns=3) as there:
        assert (there.tools, there.max_turns) == (here.tools, here.max_turns)
        for message in turns:
            assert there.step(message) == here.step(message)
            assert (there.messages, there.turns, there.done) == (here.messages, here.turns, here.done)
            assert there.score() == here.score()


def test_many_at_once_score_as_they_do_one_at_a_time(local, remote):
    by_family = [local.tasks(family) for family in local.manifest.families]
    tasks = list(islice((task for row in zip(*by_family, strict=False) for task in row), AT_ONCE))
    runs = [
        (task, task.reference if right else [*task.reference[:-1], submit("?")])
        for task, right in zip(tasks, cycle([True, True, False]))
    ]
    alone = [play(local, *run) for run in runs]
    assert len(alone) == AT_ONCE and {score.success for score in alone} == {True, False}
    for corpus in (local, remote):
        together = Barrier(AT_ONCE)
        with ThreadPoolExecutor(AT_ONCE) as pool:
            scores = [pool.submit(play, corpus, *run, together) for run in runs]
        assert [score.result() for score in scores] == alone


def test_episodes_leave_nothing_behind(local, remote, server, task):
    shell = local.tasks("envlunch_pandas")[0]

    def work(episodes):
        for number in range(episodes):
            if number % 10:
                play(remote, task, [submit("select 1")])
            else:
                play(remote, shell, [{"tool": "run_python", "arguments": {"code": "open('left', 'w')"}}])

    def holdings():
        process = psutil.Process(server.process.pid)
        return process.num_fds(), len(process.children()), ask(server, "GET", "/corpus")[1]["open_episodes"]

    work(10)
    warm = holdings()
    work(100)
    # The server may not have closed the last request's connection yet, so look more than once.
    assert any(all(map(operator.le, holdings(), warm)) or time.sleep(0.1) for _ in range(100))


@pytest.mark.parametrize("token", [None, "", "wrong", TOKEN[:-1], f"{TOKEN}x", "é"])
@pytest.mark.parametrize(("method", "path"), [("GET", "/tasks"), ("POST", "/episodes"), ("GET", "/docs")])
def test_a_request_without_the_token_is_refused(server, token, method, path):
    assert ask(server, method, path, token=token)[0] == 401


def test_the_client_takes_its_token_from_the_environment(server, monkeypatch):
    monkeypatch.delenv("TASKMILL_TOKEN", raising=False)
    with pytest.raises(InputError, match="Set TASKMILL_TOKEN"):
        taskmill.load(server.address)
    monkeypatch.setenv("TASKMILL_TOKEN", TOKEN)
    assert TOKEN not in repr(taskmill.load(server.address))


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        ("/episodes", None, {"Content-Length": str(MAX_REQUEST_BYTES + 1)}, 413, "at most"),
        ("/episodes", None, {"Transfer-Encoding": "chunked"}, 411, "Content-Length"),
        ("/episodes", b"{", {}, 400, "JSON"),
        ("/episodes", b"[" * 100_000, {}, 400, "body"),
        ("/episodes", {"task": "nothing"}, {}, 400, "no task 'nothing'"),
        ("/episodes", {"task": "a", "reward": "dense"}, {}, 400, "reward"),
        ("/episodes", {"task": "a", "trusted": True}, {}, 400, "trusted"),
        ("/episodes/gone/turns", {"message": {}}, {}, 404, "no such episode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_explained(server, path, body, headers, status, words):
    found, reply = ask(server, "POST", path, body, **headers)
    assert found == status and words in reply["error"]


def test_a_turn_that_is_sent_again_is_played_once(server, task):
    path = f"/episodes/{ask(server, 'POST', '/episodes', {'task': task.id})[1]['id']}/turns"
    body = {"message": turn("run_sql", {"query": "select 1"}), "turn": 1}
    replies = [ask(server, "POST", path, body) for _ in range(3)]
    assert replies == [replies[0]] * 3 and replies[0][1]["turns"] == 1
    assert ask(server, "POST", path, body | {"turn": 3})[0] == 409


def test_a_full_server_makes_room_by_expiry_and_a_lost_episode_is_an_error(built, task, monkeypatch):
    with served(built / "out", "--max-episodes", 1, "--expire", 2) as small:
        remote = taskmill.load(small.address, token=TOKEN)
        with pytest.raises(InputError, match="max_turns"):
            remote.episode(task, max_turns=0)
        abandoned = remote.episode(task)
        assert ask(small, "POST", "/episodes", {"task": task.id})[0] == 429
        waited = remote.episode(task)
        assert "no fault of yours" in abandoned.call("submit", answer="select 1")
        assert abandoned.score().status == "error" and "idle" in abandoned.score().parts["reason"]
    monkeypatch.setattr(client, "RETRY_SECONDS", 0.2)
    assert small.process.returncode == 0
    waited.call("submit", answer="select 1")
    assert waited.score().status == "error" and "cannot be reached" in waited.score().parts["reason"]


def test_the_server_takes_a_clients_heartbeat(remote):
    assert remote._client._send("POST", f"/clients/{client.HEARTBEAT.client_id}", None) == (200, {})


def test_by_default_it_listens_on_loopback_with_a_new_token(built):
    with served(built / "out", env={"TASKMILL_TOKEN": ""}) as fresh:
        token = fresh.process.stderr.readline().strip().partition("TASKMILL_TOKEN=")[2]
        sockets = psutil.Process(fresh.process.pid).net_connections()
        assert [one.laddr.ip for one in sockets if one.status == "LISTEN"] == ["127.0.0.1"]
        assert [ask(fresh, "GET", "/corpus", token=given)[0] for given in (token, "")] == [200, 401]


def test_a_port_in_use_is_explained(built):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in error_of("serve", built / "out", "--port", taken.getsockname()[1], code=1)


@pytest.mark.parametrize("address", ["http://", "http://secret@127.0.0.1:1", "http://127.0.0.1:x"])
def test_a_bad_address_is_refused_unrepeated(address):
    with pytest.raises(TaskmillError, match=r"^That is not a server's address"):
        taskmill.load(address)
