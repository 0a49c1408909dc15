"""Each gate passes a sound candidate, and rejects it once it is spoilt."""

import json
import random
from dataclasses import replace

import pytest

from taskmill.engines.llm import BadReply, ChatModel
from taskmill.families.hybrid import HybridOptions
from taskmill.gates import hybrid
from taskmill.generators.hybrid.generator import HYBRID
from taskmill.generators.hybrid.reference_calls import searching
from taskmill.generators.hybrid.synthetic_documents import BRIDGE
from taskmill.schemas.recipe import Endpoint
from taskmill.schemas.rejection import Reject
from tests.chat_server import ChatServer
from tests.generators.hybrid.samples import good_seeds, run_all, shards
from tests.verdicts import verdict


@pytest.fixture(scope="module")
def sound(planned):
    return HYBRID.proposer(planned[0])("sql2s", random.Random(3), [])


def with_hub(draft, place, **changes):
    hubs = list(draft.hubs)
    hubs[place] = replace(hubs[place], **changes)
    return {"hubs": hubs}


def telling_page(draft):
    *start, (name, page) = draft.hubs[0].trail
    return with_hub(draft, 0, trail=(*start, (name, replace(page, text=draft.question))))


def sql(query):
    return {"tool": "run_sql", "arguments": {"query": query}}


SPOILT = [
    ("load_bearing", "too few peers", lambda d: {"branches": d.branches[:3]}),
    ("load_bearing", "a peer gives the same answer", lambda d: {"branches": [*d.branches, d.branches[0]]}),
    ("leak", "bridge in the prompt", lambda d: {"question": f"{d.question} {d.branches[0].peer.upper()}s"}),
    ("leak", "answer in the prompt", lambda d: {"question": f"{d.question} {d.branches[0].end}"}),
    (
        "leak",
        "part of the bridge in the question",
        lambda d: {"branches": [replace(d.branches[0], peer="Wage Clerk"), *d.branches[1:]]},
    ),
    ("sql_alone", "database leaves too few answers", lambda d: {"open_to_database": 1}),
    ("search_alone", "documents leave too few answers", lambda d: {"open_to_documents": 1}),
    ("search_alone", "ranking finds the answer", telling_page),
    ("unique_answer", "another hub meets every constraint", lambda d: with_hub(d, 1, facts=d.hubs[0].facts)),
    ("unique_answer", "right hub breaks a constraint", lambda d: with_hub(d, 0, facts=d.hubs[1].facts)),
    ("near_miss", "negative does not miss by one", lambda d: with_hub(d, -1, negative="date")),
    ("near_miss", "no hard negative", lambda d: {"hubs": d.hubs[:1]}),
    ("retrievable", "gold document is not found", lambda d: {"steps": [searching(d.hubs[1].name)]}),
    ("grounded", "uses what was not shown", lambda d: {"steps": [searching(d.hubs[0].name), *d.steps]}),
    ("grounded", "uses what was not shown", lambda d: {"steps": [sql("SELECT ovens FROM baker"), *d.steps]}),
    ("grounded", "uses what was not shown", lambda d: {"steps": d.steps[:3]}),
    ("grounded", "a call fails", lambda d: {"steps": [sql("SELECT nothing")]}),
]


@pytest.mark.parametrize(("name", "reason", "spoil"), SPOILT)
def test_a_gate_rejects(sound, name, reason, spoil):
    gate = getattr(hybrid, name)
    assert not isinstance(verdict(gate, sound), Reject)
    assert verdict(gate, replace(sound, draft=replace(sound.draft, **spoil(sound.draft)))).reason == reason


def test_the_commonest_value_is_no_bridge(sound, monkeypatch):
    values = [*sound.column_values(), sound.draft.branches[0].peer]
    monkeypatch.setattr(type(sound), "column_values", lambda _: values)
    assert verdict(hybrid.sql_alone, sound).reason == "bridge is its column's commonest value"


@pytest.mark.parametrize("kind", ["sql2s", "s2sql", "parallel"])
@pytest.mark.parametrize("seed", range(4))
def test_the_documents_themselves_show_each_negative_to_miss_by_one(planned, kind, seed):
    draft = HYBRID.proposer(planned[0])(kind, random.Random(seed), []).draft
    for hub in (hub for hub in draft.hubs if hub.negative):
        told = " ".join(document.text for document in hub.documents)
        stated = [any(value in told for value in values) for values in draft.wanted.values()]
        # A relation negative names the right funder, but as its auditor.
        assert stated.count(False) == (hub.negative != "relation")
        assert hub.negative != "bridge" or hub.facts[BRIDGE] not in draft.wanted[BRIDGE]


def test_closed_book(sound):
    guesses = [json.dumps({"answer": branch.answer}) for branch in sound.draft.branches[:2]]
    with ChatServer([*guesses, "No idea."]) as server:
        verdicts = [
            verdict(hybrid.closed_book, replace(sound, model=ChatModel(server.url, "m"))) for _ in guesses
        ]
        with pytest.raises(BadReply):
            hybrid.closed_book(replace(sound, model=ChatModel(server.url, "m")))
    assert verdicts[0].reason == "answered with no tools" and verdicts[1] == {"asked": True}
    assert "tools" not in server.requests[0]


def test_a_recipe_turns_closed_book_on_and_holds_no_key(tmp_path):
    with ChatServer(lambda _: '{"answer": "Nobody"}') as server:
        options = HybridOptions(count=3, closed_book={"base_url": server.url, "model": "m"})
        [result] = run_all(shards(tmp_path, good_seeds(), options)[:1])
    assert [made.task.evidence["closed_book"] for made in result.accepted] == [{"asked": True}] * 3
    with pytest.raises(ValueError, match="no password"):
        Endpoint(base_url="http://me:key@localhost/v1", model="m")
