"""The hybrid family as the mill sees it: environments, a proposer and the gates."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from taskmill.engines.llm import model_at
from taskmill.gates import hybrid, shared
from taskmill.generators.base import Generator, Propose, Shard
from taskmill.generators.hybrid import tasks_from_search_questions, tasks_from_sql_questions
from taskmill.generators.hybrid.candidate import Draft, HybridCandidate
from taskmill.generators.hybrid.question_pool import Stock, about_question, environments
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Task

# A source question fails `seed` unless it has one well-defined answer, and `membership` unless it has a value
# that can link the two sources. `hidden_copy` needs a copy on which literals fail and right queries do not.
PROPOSAL_GATES = ("seed", "membership", "hidden_copy")
GATES = (
    hybrid.load_bearing,
    hybrid.unique_answer,
    hybrid.near_miss,
    hybrid.sql_alone,
    hybrid.leak,
    hybrid.search_alone,
    hybrid.retrievable,
    hybrid.grounded,
    shared.reference,
    shared.cheats,
    hybrid.closed_book,
)
# Each gives None for a seed of another kind's shape.
KINDS: dict[str, Callable[[Any, random.Random], Draft | None]] = {
    "sql2s": tasks_from_sql_questions.sql2s,
    "s2sql": tasks_from_sql_questions.s2sql,
    "search_sql2s": tasks_from_search_questions.search_sql2s,
    "search_s2sql": tasks_from_search_questions.search_s2sql,
    "parallel": tasks_from_sql_questions.parallel,
}
TELLINGS = 5  # the most tasks of one kind from one seed, each with its own documents


def _proposer(shard: Shard) -> Propose:
    stock = Stock(shard)
    model = model_at(shard.options.closed_book or shard.llm)
    dropped = stock.dropped()
    offers: dict[str, Iterator[Any]] = {}

    def propose(kind: str, rng: random.Random, accepted: Sequence[Task]) -> HybridCandidate | None:
        if unusable := next(dropped, None):
            raise unusable
        for usable in offers.setdefault(kind, stock.offer(kind, rng)):
            seed = usable.seed
            try:
                draft = KINDS[kind](usable, rng)
            except Reject as fault:
                raise about_question(fault, seed.id, seed.question) from None
            if draft:
                program = f"{kind} {seed.id} {shard.number % TELLINGS}"
                return HybridCandidate(kind, shard.environment.name, seed.id, program, draft, model)
        return None

    return propose


# A shard's seeds run out by themselves, and a long run of unusable ones says nothing about the next.
HYBRID = Generator(environments, tuple(KINDS), _proposer, GATES, sys.maxsize, proposal_gates=PROPOSAL_GATES)
