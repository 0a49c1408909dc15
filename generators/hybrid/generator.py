"""The hybrid family's `Generator`: its kinds of task, its proposer and its gates."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from taskmill.engines.llm import model_at
from taskmill.gates import hybrid, shared
from taskmill.generators.base import Generator, Propose, Shard
from taskmill.generators.hybrid import tasks_from_search_questions, tasks_from_sql_questions
from taskmill.generators.hybrid.candidate import HybridCandidate
from taskmill.generators.hybrid.question_pool import QuestionPool, about_question, environments
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Task

# A source question fails `seed` unless it has one well-defined answer, and `membership` unless it has a value
# that can link the two sources. `hidden_copy` needs a copy on which literals fail and right queries do not.
# A `Reject` of the proposer's that names no gate counts under `seed`.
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
# Each takes a usable source question, and gives None if that suits only other kinds.
KINDS: dict[str, Callable[[Any, random.Random], HybridCandidate | None]] = {
    "sql2s": tasks_from_sql_questions.sql2s,
    "s2sql": tasks_from_sql_questions.s2sql,
    "search_sql2s": tasks_from_search_questions.search_sql2s,
    "search_s2sql": tasks_from_search_questions.search_s2sql,
    "parallel": tasks_from_sql_questions.parallel,
}
MAX_TASKS_PER_QUESTION = 5  # of one kind, each with its own documents


def _proposer(shard: Shard) -> Propose:
    pool, environment = QuestionPool(shard), shard.environment.name
    model = model_at(shard.options.closed_book or shard.llm)
    rejections = pool.rejections()
    untried: dict[str, Iterator[Any]] = {}

    def propose(kind: str, rng: random.Random, accepted: Sequence[Task]) -> HybridCandidate | None:
        if unusable := next(rejections, None):
            raise unusable
        for question in untried.setdefault(kind, pool.usable(kind, rng)):
            id = question.original.id
            try:
                made = KINDS[kind](question, rng)
            except Reject as reject:
                raise about_question(reject, id, question.original.question) from None
            if made:
                program = f"{kind} {id} {shard.number % MAX_TASKS_PER_QUESTION}"
                return replace(
                    made, kind=kind, environment=environment, question_id=id, program=program, model=model
                )
        return None

    return propose


# Patience has no limit: a shard's questions run out, and many unusable ones say nothing about the next.
HYBRID = Generator(environments, tuple(KINDS), _proposer, GATES, sys.maxsize, proposal_gates=PROPOSAL_GATES)
