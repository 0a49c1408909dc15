"""The hybrid family's `Generator`: its kinds of task, its proposer and its gates."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from taskmill.engines.llm import model_at
from taskmill.engines.sql.dialects import SqlDialect
from taskmill.gates import hybrid, shared
from taskmill.generators.base import Generator, Propose, Shard, Target
from taskmill.generators.common.deep.candidate import with_deep_kinds
from taskmill.generators.common.sql_hints import (
    dialect_of,
    in_dialect,
)
from taskmill.generators.hybrid import tasks_from_search_questions, tasks_from_sql_questions
from taskmill.generators.hybrid.candidate import HybridCandidate
from taskmill.generators.hybrid.deep.casefiles import CASEFILES
from taskmill.generators.hybrid.deep.chain import CHAIN
from taskmill.generators.hybrid.deep.handbook import HANDBOOK
from taskmill.generators.hybrid.levels import LEVELS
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
KINDS = tuple(LEVELS)
TARGETS = {
    f"{kind}-{level}": Target(f"{kind}-{level}", level, (kind,))
    for kind, levels in LEVELS.items()
    for level in range(1, len(levels) + 1)
}
MAX_TASKS_PER_QUESTION = 2  # of one kind and level, each with its own documents


def _makers(dialect: SqlDialect) -> dict[str, Callable[[Any, Any, random.Random], HybridCandidate | None]]:
    """Each takes a usable source question and a level's parameters, and gives None if the two do not suit it.

    A text-to-SQL question has been checked in its dialect, and brings that along.
    """
    return {
        "sql2s": tasks_from_sql_questions.sql2s,
        "s2sql": tasks_from_sql_questions.s2sql,
        "search_sql2s": partial(tasks_from_search_questions.search_sql2s, dialect=dialect),
        "search_s2sql": partial(tasks_from_search_questions.search_s2sql, dialect=dialect),
        "parallel": tasks_from_sql_questions.parallel,
    }


def _proposer(shard: Shard) -> Propose:
    pool, environment, dialect = QuestionPool(shard), shard.environment.name, dialect_of(shard)
    model = model_at(shard.options.closed_book or shard.llm)
    rejections = pool.rejections()
    makers = _makers(dialect)
    untried: dict[str, Iterator[Any]] = {}
    suited: set[str] = set()  # the targets that some question has suited

    def propose(target: str, rng: random.Random, accepted: Sequence[Task]) -> HybridCandidate | None:
        if unusable := next(rejections, None):
            raise unusable
        [kind], level = TARGETS[target].kinds, TARGETS[target].level
        for question in untried.setdefault(target, pool.usable(kind, level, rng)):
            id = question.original.id
            try:
                made = makers[kind](question, LEVELS[kind][level - 1], rng)
            except Reject as reject:
                suited.add(target)
                raise about_question(reject, id, question.original.question) from None
            if made:
                suited.add(target)
                program = in_dialect(f"{target} {id} {shard.number % MAX_TASKS_PER_QUESTION}", dialect)
                made = replace(made, kind=kind, level=level, environment=environment)
                made = replace(made, question_id=id, source_question=question.original.question)
                return replace(made, program=program, model=model)
        if target not in suited:
            raise pool.unsupported(kind, level)
        return None

    return propose


# Patience has no limit: a shard's questions run out, and many unusable ones say nothing about the next.
_FROM_QUESTIONS = Generator(
    environments, tuple(TARGETS.values()), _proposer, GATES, sys.maxsize, proposal_gates=PROPOSAL_GATES
)
HYBRID = with_deep_kinds(_FROM_QUESTIONS, (HANDBOOK, CASEFILES, CHAIN), lambda inputs: inputs.database)
