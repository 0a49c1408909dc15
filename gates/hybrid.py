"""The gates that show that a hybrid task needs both its database and its documents, and has one answer.

In stored reasons and evidence, a "peer" is a decoy, a "hub" a `DocumentEntity` and a "branch" an `Outcome`.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from pydantic import BaseModel

from taskmill.engines.bm25_search import Document, open_pool, terms
from taskmill.engines.compare.word_search import mentions, normalised
from taskmill.episodes.episode import replay
from taskmill.families.hybrid import DOCUMENTS
from taskmill.gates.base import gate
from taskmill.gates.dependent_calls import rounds_of
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json, submit

if TYPE_CHECKING:
    from taskmill.generators.hybrid.candidate import HybridCandidate
    from taskmill.generators.hybrid.synthetic_documents import DocumentEntity

MIN_OPEN_ANSWERS = 4  # so that a guess is right one time in four at best
RANKING_MARGIN = 1.5  # documents of one shape differ by less, through their wording alone


@gate("load_bearing")
def load_bearing(candidate: HybridCandidate) -> Json:
    """Rejects a task with too few decoys, or with one that leads to the right answer too."""
    right, *others = outcomes = candidate.outcomes
    if len(outcomes) < MIN_OPEN_ANSWERS:
        raise Reject("too few peers", f"{len(others)} besides {right.bridge}")
    for other in others:
        if normalised(other.end) == normalised(right.end):
            raise Reject("a peer gives the same answer", other.bridge)
    return {"column": list(candidate.column), "branches": [[each.bridge, each.end] for each in outcomes]}


@gate("leak")
def leak(candidate: HybridCandidate) -> Json:
    """Rejects a prompt that holds the bridge, the answer, or a word that tells the bridge from its decoys."""
    right = candidate.outcomes[0]
    prompt = " ".join(part["content"] for part in candidate.task.prompt)
    for what, secret in (("bridge", right.bridge), ("answer", right.end)):
        if mentions(prompt, secret):
            raise Reject(f"{what} in the prompt", secret)
    # As "Palo Alto Station" would stand out among its decoys, for a question about Palo Alto.
    common = set.intersection(*(set(terms(outcome.bridge)) for outcome in candidate.outcomes))
    for word in terms(right.bridge):
        if len(word) > 3 and word not in common and mentions(candidate.question, word):
            raise Reject("part of the bridge in the question", word)
    return {}


@gate("sql_alone")
def sql_alone(candidate: HybridCandidate) -> Json:
    """Rejects a task whose database leaves few answers open, or has the bridge as its commonest value."""
    if candidate.open_to_database < MIN_OPEN_ANSWERS:
        raise Reject("database leaves too few answers", str(candidate.open_to_database))
    counts = Counter(candidate.column_values())
    own = counts.pop(candidate.outcomes[0].bridge, 0)
    if own > max(counts.values(), default=0):
        raise Reject("bridge is its column's commonest value", candidate.outcomes[0].bridge)
    return {"candidates": candidate.open_to_database}


@gate("search_alone")
def search_alone(candidate: HybridCandidate) -> Json:
    """Rejects a task whose documents leave few answers open, or where ranking by the question is enough."""
    if candidate.open_to_documents < MIN_OPEN_ANSWERS:
        raise Reject("documents leave too few answers", str(candidate.open_to_documents))
    scores = open_pool(candidate.assets[DOCUMENTS]).scores(candidate.question)
    right, *others = (scores.get(_last_document(entity).id, 0.0) for entity in candidate.entities)
    # One rare word is worth several points, so less than one is noise.
    if right > RANKING_MARGIN * max(others) + 1:
        raise Reject("ranking finds the answer", f"{right:.1f} against {max(others):.1f}")
    return {"candidates": candidate.open_to_documents}


@gate("unique_answer")
def unique_answer(candidate: HybridCandidate) -> Json:
    """Rejects a task unless the right entity meets every constraint, and no other does."""
    right, *others = candidate.entities
    if broken := _broken(right, candidate):
        raise Reject("right hub breaks a constraint", ", ".join(broken))
    if other := next((entity for entity in others if not _broken(entity, candidate)), None):
        raise Reject("another hub meets every constraint", other.name)
    return {"constraints": len(candidate.constraints), "hubs": 1 + len(others)}


@gate("near_miss")
def near_miss(candidate: HybridCandidate) -> Json:
    """Rejects a task with no hard negative, or with one that does not break exactly one constraint."""
    negatives = [entity for entity in candidate.entities if entity.negative]
    for entity in negatives:
        if len(broken := _broken(entity, candidate)) != 1:
            raise Reject("negative does not miss by one", f"{entity.name} breaks {len(broken)}")
    if not negatives:
        raise Reject("no hard negative")
    return dict(Counter(entity.negative for entity in negatives))


@gate("retrievable")
def retrievable(candidate: HybridCandidate) -> Json:
    """Rejects a task if the reference's searches miss a document that the answer rests on."""
    hits = " ".join(reply for call, reply in candidate.transcript if call["tool"] == "search")
    right = candidate.entities[0]
    needed = [*right.documents, *(document for _, document in right.hops)]
    if missed := next((document for document in needed if f"[{document.id}]" not in hits), None):
        raise Reject("gold document is not found", missed.title)
    return {"documents": len(needed)}


@gate("grounded")
def grounded(candidate: HybridCandidate) -> Json:
    """Rejects a reference with a call that fails, or uses what neither the question nor a reply has shown."""
    rounds_of(
        candidate.transcript, candidate.question, candidate.stated_dates, dialect=candidate.runner.dialect
    )
    shown = " ".join([candidate.question, *(reply for _, reply in candidate.transcript)])
    if not mentions(shown, candidate.outcomes[0].end):
        raise Reject("uses what was not shown", candidate.outcomes[0].end)
    return {}


class _Guess(BaseModel):
    answer: str


@gate("closed_book")
def closed_book(candidate: HybridCandidate) -> Json:
    """Rejects a task that the recipe's model answers with no tools. A bad reply is a crash, not a pass."""
    if candidate.model is None:
        return {"asked": False}
    request = 'You have no tools this time. Reply with {"answer": "your best guess"} and nothing else.'
    system, user = candidate.task.prompt
    asked = [system, {"role": "user", "content": f"{user['content']}\n\n{request}"}]
    guess = candidate.model.ask(asked, _Guess, temperature=0).answer
    if replay(candidate.task, candidate.assets, [submit(guess)], trusted=True).success:
        raise Reject("answered with no tools", guess)
    return {"asked": True}


def _broken(entity: DocumentEntity, candidate: HybridCandidate) -> list[str]:
    """The attributes in which the entity breaks the question's constraints."""
    return [name for name, values in candidate.constraints.items() if entity.facts[name] not in values]


def _last_document(entity: DocumentEntity) -> Document:
    return entity.hops[-1][1] if entity.hops else entity.documents[-1]
