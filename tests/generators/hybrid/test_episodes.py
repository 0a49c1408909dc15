import json

import pytest

from taskmill.engines.compare.tables import same_order
from taskmill.engines.compare.word_search import mentions
from taskmill.episodes.episode import Episode, replay
from taskmill.generators.hybrid.generator import KINDS
from taskmill.schemas.task import submit
from tests.chat_server import ChatServer, Fault, calling

YES, NO = '{"correct": true}', '{"correct": false}'


def score_of(made, kind, answer):
    return replay(*made[kind], [submit(answer)], trusted=False)


def answer_of(made, kind):
    return made[kind][0].reference[-1]["arguments"]["answer"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_reference_uses_both_sources_and_every_rival_fails(made, kind):
    task, assets = made[kind]
    score = replay(task, assets, task.reference, trusted=False)
    assert score.success and score.parts == {"read_database": True, "read_documents": True}
    assert len(task.spec["rivals"]) >= 3
    assert not any(score_of(made, kind, rival).success for rival in task.spec["rivals"])


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("two CITIES", "city", True),
        ("Asian food", "Asia", True),
        ("a dog", "Dogs", True),
        ("scatter", "cat", False),
    ],
)
def test_mentions(text, phrase, found):
    assert mentions(text, phrase) == found


@pytest.mark.parametrize("kind", ["sql2s", "parallel", "search_sql2s"])
def test_a_text_answer_may_be_dressed_but_not_hedged(made, kind):
    answer, rival = answer_of(made, kind), made[kind][0].spec["rivals"][0]
    assert score_of(made, kind, f'"{answer.upper()}".').success
    assert not score_of(made, kind, f"{answer}, {rival}").success


@pytest.mark.parametrize(
    ("rows", "right"), [("abc", True), ("bac", True), ("acb", False), ("cba", False), ("ab", False)]
)
def test_any_order_within_ties(rows, right):
    assert same_order([[row, 1] for row in "abc"], [[1, row] for row in rows], [2, 1]) == right


@pytest.mark.parametrize(
    ("query", "right"),
    [
        ("SELECT name AS who FROM baker WHERE town ILIKE '{}' ORDER BY ovens, name DESC", True),
        (
            "SELECT name FROM baker WHERE id IN (SELECT id FROM baker WHERE town = '{}') ORDER BY ovens, id",
            True,
        ),
        ("SELECT name FROM baker WHERE town = '{}' ORDER BY ovens DESC", False),
        ("SELECT name, wage FROM baker WHERE town = '{}' ORDER BY ovens", False),
        ("DROP TABLE {}", False),
    ],
)
def test_a_select_is_graded_by_its_result(made, query, right):
    bridge = made["s2sql"][0].evidence["load_bearing"]["branches"][0][0]
    assert score_of(made, "s2sql", query.format(bridge)).success == right


@pytest.mark.parametrize("kind", ["s2sql", "search_s2sql"])
def test_literals_fail_on_the_hidden_copy(made, kind):
    assert score_of(made, kind, made[kind][0].spec["cheats"]["literals"]).parts["wrong_on"] == "hidden"


@pytest.mark.parametrize(
    ("query", "read"),
    [
        ("SELECT count(*) FROM Baker", True),
        ("FROM baker", True),
        ("SELECT 'baker'", False),
        ("SELECT 'Ann Oak' FROM baker", False),
        ("DESCRIBE baker", False),
        ("SELECT name FROM baker LIMIT 0", False),
        ("WITH baker AS (SELECT 1 AS a) SELECT a FROM baker", False),
        ("SELECT nothing FROM baker", False),
    ],
)
def test_only_a_real_query_counts_as_reading_the_database(made, query, read):
    calls = [{"tool": "run_sql", "arguments": {"query": query}}, submit("Ann Oak")]
    assert replay(*made["sql2s"], calls, trusted=False).parts["read_database"] == read


@pytest.mark.parametrize(
    ("turns", "reason"),
    [
        ([{"content": "Let me think."}], "no call"),
        ([calling("browse", url="x")], "malformed call"),
        ([calling("search", words="x")], "malformed call"),
        (
            [calling("search", query="x"), calling("search", query="y"), calling("search", query="x")],
            "repeated query",
        ),
    ],
)
def test_hard_gating(made, turns, reason):
    with Episode(*made["sql2s"]) as episode:
        replies = [episode.step(turn) for turn in turns]
        episode.call("submit", answer=answer_of(made, "sql2s"))
    assert "voids the task" in replies[-1][0]["content"]
    assert (episode.score().status, episode.score().reward, episode.score().parts) == (
        "voided",
        0,
        {"reason": reason},
    )


def test_mistakes_that_break_no_rule_come_back_as_text(made):
    with Episode(*made["sql2s"]) as episode:
        assert episode.call("run_sql", query="SELEC").startswith("Error")
        assert episode.call("open_document", id="../x").startswith("Error")
        assert episode.call("search", query="?!").startswith("No document")
        assert not episode.done


@pytest.mark.parametrize(
    ("votes", "success", "status"),
    [
        ([YES, NO, YES, NO, YES], True, "graded"),
        ([YES, NO, YES, NO, NO], False, "graded"),
        ([YES, YES, YES, f"I think {YES}", YES], False, "error"),
        ([YES, Fault(400)], False, "error"),
    ],
)
def test_the_judge(made, monkeypatch, request, votes, success, status):
    wordy = f"It is {answer_of(made, 'sql2s')}"
    with ChatServer(votes) as server:
        monkeypatch.setenv("TASKMILL_JUDGE_URL", server.url)
        monkeypatch.setenv("TASKMILL_JUDGE_MODEL", request.node.name)
        assert not score_of(made, "sql2s", f"{wordy} or {made['sql2s'][0].spec['rivals'][0]}").success
        assert not server.requests
        score = score_of(made, "sql2s", wordy)
    assert (score.success, score.status) == (success, status)
    assert json.loads(server.requests[0]["messages"][1]["content"])["given"] == wordy
