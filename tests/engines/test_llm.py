import pytest
from pydantic import BaseModel

from taskmill.engines.llm import BadReply, ChatModel, EndpointError, configured_judge
from taskmill.episodes.shared_tools import RUN_SQL
from taskmill.schemas.errors import InputError
from tests.chat_server import ChatServer, Fault, calling

HELLO = [{"role": "user", "content": "Hello"}]


class Vote(BaseModel):
    same: bool


def test_tools_go_out_and_whole_messages_come_back():
    with ChatServer([calling("run_sql", query="select 1")]) as server:
        message = ChatModel(server.url, "m").complete(HELLO, [RUN_SQL], temperature=0.5, top_k=3)
    assert message == calling("run_sql", query="select 1") | {"role": "assistant", "content": ""}
    assert server.requests == [
        {"model": "m", "messages": HELLO, "tools": [RUN_SQL], "temperature": 0.5, "top_k": 3}
    ]


def test_passing_faults_are_retried():
    with ChatServer([Fault(503), Fault(429), "Hi"]) as server:
        assert ChatModel(server.url, "m").complete(HELLO)["content"] == "Hi"


@pytest.mark.parametrize(
    ("fault", "says", "requests"),
    [
        (Fault(500), "answered 500", 4),
        (Fault(401, '{"error": {"message": "bad key s3cret"}}'), "Set TASKMILL_API_KEY", 1),
        (Fault(200, "<html>"), "no chat completion", 1),
        (Fault(200, '{"choices": []}'), "no chat completion", 1),
    ],
)
def test_endpoint_faults_never_show_the_key(monkeypatch, fault, says, requests):
    monkeypatch.setenv("TASKMILL_API_KEY", "s3cret")
    with ChatServer(lambda _: fault) as server, pytest.raises(EndpointError, match=says) as caught:
        ChatModel(server.url, "m").complete(HELLO)
    assert server.keys == ["s3cret"] * requests
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    "reply",
    ['{"same": false}', '```json\n{"same": false}\n```', '<think>{"same": true}</think>{"same": false}'],
)
def test_a_well_formed_reply_is_asked_for_once(reply):
    with ChatServer([reply]) as server:
        model = ChatModel(server.url, "m")
        assert [model.ask(HELLO, Vote).same for _ in range(2)] == [False, False]


@pytest.mark.parametrize(
    "reply", ["", "yes", '{"same": "true"}', 'Draft: {"same": true}', '{"same": true} {"same": false}', "{}"]
)
def test_a_malformed_reply_is_refused_and_not_cached(reply):
    with ChatServer([reply, '{"same": false}']) as server:
        model = ChatModel(server.url, "m")
        with pytest.raises(BadReply):
            model.ask(HELLO, Vote)
        assert not model.ask(HELLO, Vote).same


@pytest.mark.parametrize("address", ["", "localhost:8000", "http://me:s3cret@localhost/v1", "http://["])
def test_bad_addresses_are_refused(address):
    with pytest.raises(InputError) as caught:
        ChatModel(address, "m")
    assert "s3cret" not in str(caught.value)


def test_half_a_judge_is_refused(monkeypatch):
    monkeypatch.delenv("TASKMILL_JUDGE_URL", raising=False)
    monkeypatch.setenv("TASKMILL_JUDGE_MODEL", "m")
    with pytest.raises(InputError, match="Set both"):
        configured_judge()
