"""The gates that show that a task takes many dependent steps, and that wrong ways give no signal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskmill.engines.compare.word_search import mentions
from taskmill.episodes.document_tools import DOCUMENTS, search_all_words
from taskmill.episodes.episode import Episode
from taskmill.gates import shared
from taskmill.gates.base import Gate, gate
from taskmill.gates.dependent_calls import is_error, rounds_of
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Call, Json

if TYPE_CHECKING:
    from taskmill.generators.common.deep.candidate import DeepCandidate

FIRST_DEEP_LEVEL = 5
MIN_TRAPS = 3

necessary = Gate("necessary", shared.load_bearing.check)


@gate("grounded", replays=True)
def grounded(candidate: DeepCandidate) -> Json:
    """Rejects a reference that uses what it was not shown, or whose chain of dependent calls is too short."""
    chain = max(_rounds(candidate))
    if chain < candidate.least_chain:
        raise Reject("the chain of calls is too short", f"{chain} of {candidate.least_chain}")
    return {"chain": chain, "documents": len(candidate.draft.needed)}


@gate("traps", replays=True)
def traps(candidate: DeepCandidate) -> Json:
    """Rejects a task unless enough naive answers run without error, and give different wrong results."""
    draft = candidate.draft
    seen, silent = [_lines(candidate.transcript[-1][1])], []
    with Episode(candidate.task, candidate.assets, trusted=True) as episode:
        for name, answer in draft.traps.items():
            reply = _reply(episode, draft.trial(draft.reset + answer))
            if not (is_error(reply) or _lines(reply) in seen):
                seen.append(_lines(reply))
                silent.append(name)
            if len(silent) == MIN_TRAPS:
                break
    if len(silent) < MIN_TRAPS:
        raise Reject("too few traps", f"{len(silent)} of {MIN_TRAPS}")
    return {"traps": silent}


@gate("no_shortcut", replays=True)
def no_shortcut(candidate: DeepCandidate) -> Json:
    """Rejects a task if a search for the question and the first round of calls name every needed document."""
    first = [reply for (_, reply), n in zip(candidate.transcript, _rounds(candidate), strict=False) if n == 1]
    found = search_all_words(candidate.assets[DOCUMENTS], candidate.draft.question)
    shown = " ".join([candidate.draft.question, found, *first])
    unnamed = [id for id in candidate.draft.needed if not mentions(shown, id)]
    if not unnamed:
        raise Reject("the first round finds every document")
    return {"unnamed_documents": len(unnamed)}


def gates_at(level: int) -> tuple[Gate, ...]:
    """The gates of a deep kind at one level, the cheapest first."""
    deep = (no_shortcut, traps) if level >= FIRST_DEEP_LEVEL else ()
    return (necessary, grounded, *deep, shared.reference, shared.cheats)


def _rounds(candidate: DeepCandidate) -> list[int]:
    """The round of each call. The last one tries the answer out, and so stands for submitting it."""
    draft, prompt = candidate.draft, " ".join(part["content"] for part in candidate.task.prompt)
    if not candidate.rounds:
        opened = {call["arguments"].get("id"): place for place, call in enumerate(draft.calls)}
        if unread := next((id for id in draft.needed if id not in opened), None):
            raise Reject("a needed document is not opened", unread)
        rests_on = {**draft.rests_on, len(draft.calls): [opened[id] for id in draft.needed]}
        calls, dialect = candidate.transcript, candidate.dialect
        candidate.rounds.extend(
            rounds_of(calls, prompt, draft.coined, rests_on, by_word=True, dialect=dialect)
        )
    return candidate.rounds


def _reply(episode: Episode, call: Call) -> str:
    return episode.call(call["tool"], **call["arguments"])


def _lines(reply: str) -> list[str]:
    return sorted(reply.splitlines())
