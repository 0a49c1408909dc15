"""Where a shard's walks set out from: a table, or part of the way along a walk that the gates accepted.

The gates refuse most deep chains, and a chain with a proven beginning less often. A trailhead is chosen
less often each time that it leads nowhere.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from taskmill.generators.envlunch.operators import Combine, Group
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.walk_state import Position
from taskmill.schemas.database import Role

DEPTHS = {"easy": (1,), "medium": (2,), "hard": (3, 3, 4), "expert": (5, 5, 5, 6)}
LEAST_ROWS = {"easy": 3, "medium": 4, "hard": 12, "expert": 30}  # in the first table
LEAST_NEW_STEPS = 2  # after a shared beginning
_FADING = 0.7
_BRANCH_WEIGHT = 0.1  # for each shared step; the tables weigh 1 together
_CHEAP_ROWS = 2_000


@dataclass(eq=False)
class _Trailhead:
    chain: Chain
    depth: int = 0
    failures: Counter[str] = field(default_factory=Counter)  # in a row, by difficulty

    def promise(self, difficulty: str) -> float:
        return _FADING ** self.failures[difficulty] * (self.rows >= LEAST_ROWS[difficulty])

    @cached_property
    def rows(self) -> int:
        return self.chain.before(0).frame().size


class Trailheads:
    def __init__(self, tables: Sequence[Chain], pandas: bool) -> None:
        self._tables = [_Trailhead(table) for table in tables]
        self._branches: list[_Trailhead] = []
        self._pandas = pandas
        self._shares = {depth: _shares(tables, depth) for depths in DEPTHS.values() for depth in depths}

    def set_out(self, difficulty: str, rng: random.Random) -> Position | None:
        """None if no table has the rows for so deep a chain."""
        depth = rng.choice(DEPTHS[difficulty])
        branches = [head for head in self._branches if head.depth + LEAST_NEW_STEPS <= depth]
        heads = [*self._tables, *branches]
        shares = [*self._shares[depth], *(_BRANCH_WEIGHT * head.depth for head in branches)]
        weights = [share * head.promise(difficulty) for head, share in zip(heads, shares, strict=True)]
        if not any(weights):
            return None
        [head] = rng.choices(heads, weights)
        head.failures[difficulty] += 1  # until it is known better
        self._last = head, difficulty
        return Position(head.chain, rng, depth - head.depth, self._pandas)

    def note_accepted(self, path: Sequence[Position]) -> None:
        """Of the last walk. A beginning is branched from once, so that tasks do not come in large clans."""
        head, difficulty = self._last
        head.failures[difficulty] = 0
        if head in self._branches:
            self._branches.remove(head)
        depth = head.depth + path[0].left
        self._branches += [_Trailhead(position.chain, depth - position.left) for position in path[1:-1]]
        # These two, when they come last, are made so that nothing can follow.
        unshown = path[-1].chain.previous
        if unshown and not isinstance(unshown.steps[-1], Group | Combine):
            self._branches.append(_Trailhead(unshown, depth))


def _shares(tables: Sequence[Chain], depth: int) -> list[float]:
    merits = [_merit(table, depth) for table in tables]
    return [merit and merit / sum(merits) for merit in merits]


def _merit(table: Chain, depth: int) -> float:
    """Deep chains need tables with rows to spare, and something to say. A large table makes each try dear."""
    frame = table.frame()
    telling = sum(field.role not in (Role.KEY, Role.OTHER) for field in frame.fields)
    joins = sum(link.child == table.table for link in table.catalog.links)
    rows = min(frame.size / (10 * depth), 1) ** 2 / max(frame.size / _CHEAP_ROWS, 1) ** 0.5
    return (0.1 + min(telling, 6) + joins * min(depth - 1, 2)) * rows
