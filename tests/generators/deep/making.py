"""Deep candidates on the built-in worlds, made once for all tests."""

import random
from functools import cache

from taskmill.episodes.episode import Episode, replay
from taskmill.gates.depth import gates_at
from taskmill.generators.base import Environment, Shard
from taskmill.generators.common.deep.source import DeepSource
from taskmill.generators.envlunch.reconcile.kind import PANDAS_RECONCILE, SQL_RECONCILE
from taskmill.generators.hybrid.deep.casefiles import CASEFILES
from taskmill.generators.hybrid.deep.chain import CHAIN
from taskmill.generators.hybrid.deep.handbook import HANDBOOK
from taskmill.generators.sources.synthetic import built_in_worlds
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import submit

KINDS = {
    "handbook": ("hybrid", HANDBOOK),
    "casefiles": ("hybrid", CASEFILES),
    "chain": ("hybrid", CHAIN),
    "sql": ("envlunch_sql", SQL_RECONCILE),
    "pandas": ("envlunch_pandas", PANDAS_RECONCILE),
}


@cache
def source(world="shop"):
    [database] = [each.content for each in built_in_worlds() if each.name == world]
    return DeepSource(database, 0, world)


@cache
def accepted(name, level, world="shop"):
    """The first candidate that passes every gate."""
    (family, kind), rng = KINDS[name], random.Random(f"{name} {level}")
    shard, reasons = Shard(family, Environment(world, "", None), 0, 0, None, {}), []
    for _ in range(60):
        try:
            candidate = kind.propose(shard, source(world), level, rng)
            for gate in gates_at(level):
                gate(candidate)
            return candidate
        except Reject as reject:
            reasons.append(reject.reason)
    raise AssertionError(reasons)


def episode(candidate):
    return Episode(candidate.task, candidate.assets, trusted=True)


def succeeds(candidate, answer):
    return replay(candidate.task, candidate.assets, [submit(answer)], trusted=True).success
