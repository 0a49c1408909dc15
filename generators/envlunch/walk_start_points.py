"""Chooses where each random walk starts: at a table, or at a prefix of a plan that the gates accepted.

The gates reject most deep plans, but fewer of those with an accepted prefix. A start point is chosen less
often each time that it fails.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from taskmill.generators.envlunch.levels import LEVELS
from taskmill.generators.envlunch.operators import GroupBy, SetOperation
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.walk_state import WalkState
from taskmill.schemas.database import Role

LEAST_NEW_STEPS = 2  # after a shared prefix
_DECAY = 0.7
_BRANCH_WEIGHT = 0.1  # for each shared step; the tables weigh 1 together
_CHEAP_ROWS = 2_000


@dataclass(eq=False)
class _StartPoint:
    plan: QueryPlan
    depth: int = 0
    failures: Counter[int] = field(default_factory=Counter)  # in a row, by level

    def weight_factor(self, level: int) -> float:
        """A factor on its weight: lower after each failure, and 0 if its first table is too small."""
        return _DECAY ** self.failures[level] * (self.rows >= LEVELS[level].least_rows)

    @cached_property
    def rows(self) -> int:
        return self.plan.before(0).frame().size


class StartPoints:
    """One shard's start points, and how each has fared."""

    def __init__(self, tables: Sequence[QueryPlan], pandas: bool) -> None:
        self._tables = [_StartPoint(table) for table in tables]
        self._branches: list[_StartPoint] = []
        self._pandas = pandas
        self._shares = {depth: _shares(tables, depth) for level in LEVELS.values() for depth in level.depths}

    def choose(self, level: int, rng: random.Random) -> WalkState | None:
        """The first state of a walk, or None if no table has enough rows for the level."""
        depth = rng.choice(LEVELS[level].depths)
        branches = [point for point in self._branches if point.depth + LEAST_NEW_STEPS <= depth]
        points = [*self._tables, *branches]
        shares = [*self._shares[depth], *(_BRANCH_WEIGHT * point.depth for point in branches)]
        weights = [share * point.weight_factor(level) for point, share in zip(points, shares, strict=True)]
        if not any(weights):
            return None
        [point] = rng.choices(points, weights)
        point.failures[level] += 1  # `note_accepted` undoes this
        self._last = point, level
        return WalkState(point.plan, rng, depth - point.depth, self._pandas)

    def note_accepted(self, path: Sequence[WalkState]) -> None:
        """Records that the last walk, whose states are `path`, passed the gates.

        Each of its prefixes may start one more accepted plan, which limits near-duplicates.
        """
        point, level = self._last
        point.failures[level] = 0
        if point in self._branches:
            self._branches.remove(point)
        depth = point.depth + path[0].depth_left
        self._branches += [_StartPoint(state.plan, depth - state.depth_left) for state in path[1:-1]]
        # A final grouping or set operation was sampled as a last step, so nothing can follow it.
        unprojected = path[-1].plan.previous
        if unprojected and not isinstance(unprojected.steps[-1], GroupBy | SetOperation):
            self._branches.append(_StartPoint(unprojected, depth))


def _shares(tables: Sequence[QueryPlan], depth: int) -> list[float]:
    """Each table's chance of starting a walk of this depth."""
    weights = [_table_weight(table, depth) for table in tables]
    return [weight and weight / sum(weights) for weight in weights]


def _table_weight(table: QueryPlan, depth: int) -> float:
    """Higher with descriptive columns, foreign keys and enough rows; lower if the table is large, so slow."""
    frame = table.frame()
    descriptive = sum(field.role not in (Role.KEY, Role.OTHER) for field in frame.fields)
    joins = sum(fk.child == table.table for fk in table.db.foreign_keys)
    rows = min(frame.size / (10 * depth), 1) ** 2 / max(frame.size / _CHEAP_ROWS, 1) ** 0.5
    return (0.1 + min(descriptive, 6) + joins * min(depth - 1, 2)) * rows
