"""The gates that show, with no model, that a hybrid task needs both its database and its documents."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import sqlglot
from pydantic import BaseModel
from sqlglot import exp

from taskmill.engines.bm25_search import Document, open_pool, terms
from taskmill.engines.compare.word_search import mentions, normalised, tokens
from taskmill.episodes.episode import replay
from taskmill.families.hybrid import DOCUMENTS
from taskmill.gates.base import gate
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Call, Json, submit

if TYPE_CHECKING:
    from taskmill.generators.hybrid.candidate import Draft, HybridCandidate
    from taskmill.generators.hybrid.synthetic_documents import Hub

FEWEST_CANDIDATES = 4  # so that a guess is right one time in four at best
RANKING_MARGIN = 1.5  # documents of one shape differ by less, through their wording alone

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_COMMON_KNOWLEDGE = "0 1 100 information_schema tables columns table_name column_name ordinal_position"


@gate("load_bearing")
def load_bearing(candidate: HybridCandidate) -> Json:
    """Another value of the bridge leads to another answer."""
    right, *others = branches = candidate.draft.branches
    if len(branches) < FEWEST_CANDIDATES:
        raise Reject("too few peers", f"{len(others)} besides {right.peer}")
    for other in others:
        if normalised(other.end) == normalised(right.end):
            raise Reject("a peer gives the same answer", other.peer)
    return {"column": list(candidate.draft.column), "branches": [[each.peer, each.end] for each in branches]}


@gate("leak")
def leak(candidate: HybridCandidate) -> Json:
    right = candidate.draft.branches[0]
    prompt = " ".join(part["content"] for part in candidate.task.prompt)
    for what, secret in (("bridge", right.peer), ("answer", right.end)):
        if mentions(prompt, secret):
            raise Reject(f"{what} in the prompt", secret)
    # As "Palo Alto Station" would stand out among its peers, for a question about Palo Alto.
    common = set.intersection(*(set(terms(branch.peer)) for branch in candidate.draft.branches))
    for word in terms(right.peer):
        if len(word) > 3 and word not in common and mentions(candidate.draft.question, word):
            raise Reject("part of the bridge in the question", word)
    return {}


@gate("sql_alone")
def sql_alone(candidate: HybridCandidate) -> Json:
    """The database leaves several answers open, and its commonest value is not the way across."""
    draft = candidate.draft
    if draft.open_to_database < FEWEST_CANDIDATES:
        raise Reject("database leaves too few answers", str(draft.open_to_database))
    counts = Counter(candidate.column_values())
    own = counts.pop(draft.branches[0].peer, 0)
    if own > max(counts.values(), default=0):
        raise Reject("bridge is its column's commonest value", draft.branches[0].peer)
    return {"candidates": draft.open_to_database}


@gate("search_alone")
def search_alone(candidate: HybridCandidate) -> Json:
    """Neither matching constraints nor ranking by the question singles the answer out."""
    draft = candidate.draft
    if draft.open_to_documents < FEWEST_CANDIDATES:
        raise Reject("documents leave too few answers", str(draft.open_to_documents))
    scores = open_pool(candidate.assets[DOCUMENTS]).scores(draft.question)
    right, *others = (scores.get(_last_document(hub).id, 0.0) for hub in draft.hubs)
    # One telling word is worth several points, so less than one is noise.
    if right > RANKING_MARGIN * max(others) + 1:
        raise Reject("ranking finds the answer", f"{right:.1f} against {max(others):.1f}")
    return {"candidates": draft.open_to_documents}


@gate("unique_answer")
def unique_answer(candidate: HybridCandidate) -> Json:
    right, *others = candidate.draft.hubs
    if broken := _broken(right, candidate.draft):
        raise Reject("right hub breaks a constraint", ", ".join(broken))
    if twin := next((hub for hub in others if not _broken(hub, candidate.draft)), None):
        raise Reject("another hub meets every constraint", twin.name)
    return {"constraints": len(candidate.draft.wanted), "hubs": 1 + len(others)}


@gate("near_miss")
def near_miss(candidate: HybridCandidate) -> Json:
    negatives = [hub for hub in candidate.draft.hubs if hub.negative]
    for hub in negatives:
        if len(broken := _broken(hub, candidate.draft)) != 1:
            raise Reject("negative does not miss by one", f"{hub.name} breaks {len(broken)}")
    if not negatives:
        raise Reject("no hard negative")
    return dict(Counter(hub.negative for hub in negatives))


@gate("retrievable")
def retrievable(candidate: HybridCandidate) -> Json:
    """The reference's searches bring up every document that the answer rests on."""
    hits = " ".join(reply for call, reply in candidate.transcript if call["tool"] == "search")
    right = candidate.draft.hubs[0]
    needed = [*right.documents, *(document for _, document in right.trail)]
    if missed := next((document for document in needed if f"[{document.id}]" not in hits), None):
        raise Reject("gold document is not found", missed.title)
    return {"documents": len(needed)}


@gate("grounded")
def grounded(candidate: HybridCandidate) -> Json:
    """Each call of the reference works, and uses only what the prompt or an earlier reply has shown."""
    shown = f"{_COMMON_KNOWLEDGE} {candidate.draft.question}"
    shown += "".join(f" {n}" for n, word in enumerate(_NUMBER_WORDS.split()) if word in terms(shown))
    for call, reply in candidate.transcript:
        if reply.startswith("Error:"):
            raise Reject("a call fails", reply)
        if unknown := next((used for used in _used(call) if not mentions(shown, used)), None):
            raise Reject("uses what was not shown", unknown)
        shown += f"\n{reply}"
    if not mentions(shown, candidate.draft.branches[0].end):
        raise Reject("uses what was not shown", candidate.draft.branches[0].end)
    return {}


class _Guess(BaseModel):
    answer: str


@gate("closed_book")
def closed_book(candidate: HybridCandidate) -> Json:
    """With a model configured: it cannot answer without tools. Its faults are crashes, not passes."""
    if candidate.model is None:
        return {"asked": False}
    request = 'You have no tools this time. Reply with {"answer": "your best guess"} and nothing else.'
    system, user = candidate.task.prompt
    asked = [system, {"role": "user", "content": f"{user['content']}\n\n{request}"}]
    guess = candidate.model.ask(asked, _Guess, temperature=0).answer
    if replay(candidate.task, candidate.assets, [submit(guess)], trusted=True).success:
        raise Reject("answered with no tools", guess)
    return {"asked": True}


def _broken(hub: Hub, draft: Draft) -> list[str]:
    return [slot for slot, values in draft.wanted.items() if hub.facts[slot] not in values]


def _last_document(hub: Hub) -> Document:
    return hub.trail[-1][1] if hub.trail else hub.documents[-1]


def _used(call: Call) -> Iterator[str]:
    """The ids, keywords, names and constants in a call."""
    if call["tool"] != "run_sql":
        yield from call["arguments"].values()
        return
    tree = sqlglot.parse_one(call["arguments"]["query"], dialect="duckdb")
    own = {named.alias.lower() for named in tree.find_all(exp.Alias, exp.CTE)}
    for node in tree.find_all(exp.Table, exp.Column, exp.Literal):
        if isinstance(node, exp.Literal) and not node.find_ancestor(exp.Predicate, exp.Limit, exp.Round):
            continue
        text = re.sub(r"\.0+$", "", node.name)
        if tokens(text) and text.lower() not in own and not node.find_ancestor(exp.TimeToStr):
            yield text
