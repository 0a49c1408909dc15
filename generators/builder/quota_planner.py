"""Shares a family's count out over environments and targets, a round at a time.

The first round asks everyone for an even share. Each later round asks for what is still missing, from
those that delivered. A plan depends on earlier rounds' results alone, never on workers or timing.
"""

import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from taskmill.generators.base import Environment, Generator, Shard
from taskmill.schemas.hashing import digest
from taskmill.schemas.recipe import Recipe

FIRST_ROOM = 40  # a huge count on a tiny source is found out in a small first round
GROWTH = 4  # how much more a cell that delivered may be asked for
LAST_CALL = 8  # what a poor cell is still asked for when the others cannot make up the count
TRICKLE = 10  # a cell that gives fewer than one task in this many is running dry,
DRY = 24  # and is left alone once it is this many behind that pace


@dataclass
class _Cell:
    """One target in one environment."""

    asked: int = 0  # in this round
    new: int = 0  # in this round: tasks that the corpus had a use for, or would have had but for the count
    last_new: int = 0
    rate: float = 1.0  # the share of a request that it can be counted on for
    room: int = FIRST_ROOM  # the most that it can be counted on for in a round
    behind: int = 0
    single: bool = False

    def settle(self) -> None:
        if not self.asked:
            return
        delivered = 2 * self.new >= self.asked
        self.rate = self.new / self.asked if delivered else 0.5
        self.room = max(self.room, GROWTH * self.new) if delivered else self.new
        self.behind = max(0, self.behind + self.asked - TRICKLE * self.new)
        self.behind = DRY if self.single else self.behind
        self.last_new, self.asked, self.new = self.new, 0, 0

    def capacity(self, scarce: bool) -> int:
        if self.behind >= DRY:
            return 0
        if self.single:
            return 1
        return max(self.room, GROWTH * self.last_new, LAST_CALL) if scarce else self.room


class QuotaPlanner:
    def __init__(
        self,
        recipe: Recipe,
        family: str,
        generator: Generator,
        environments: Sequence[Environment],
        used: Mapping[str, int],
    ) -> None:
        """`used` gives the number of shards that earlier versions took from each environment."""
        self.family = family
        self.options = recipe.tasks[family]
        self._recipe = recipe
        self._shard_tasks = generator.shard_tasks
        self.shard_numbers = Counter(used)
        # Remainders go to the first in line: neither always the first in the alphabet, nor last night's.
        shuffled = sorted(
            environments,
            key=lambda each: (self.shard_numbers[each.name], digest(recipe.seed, family, each.name)),
        )
        self._environments = {environment.name: environment for environment in shuffled}
        self._cells = {
            target: {each.name: _Cell(single=each.single) for each in shuffled}
            for target in generator.targets
        }
        self._by_target: Counter[str] = Counter()
        self._by_environment: Counter[str] = Counter()
        self._openings: Counter[str] = Counter()  # by target: how many more tasks this round may keep
        self._round = 0

    @property
    def kept(self) -> int:
        return self._by_target.total()

    def next_round(self) -> list[Shard]:
        """Empty once the count is met, or nothing yields any more."""
        rooms = self._rooms()
        missing = self.options.count - self.kept
        self._openings = _level(missing, self._by_target, {target: rooms[target].total() for target in rooms})
        # A few spare tasks cost less than another round, and the more so the longer the tail has been.
        spare = self._round**2
        self._round += 1
        planned = self._by_environment.copy()
        # Targets that few environments can serve choose first; the others then even the environments out.
        for target in sorted(self._openings, key=lambda target: len(+rooms[target])):
            shares = _level(self._openings[target] + spare, planned, rooms[target])
            planned += shares
            for name, share in shares.items():
                cell = self._cells[target][name]
                cell.asked = round(share / cell.rate)
        return [shard for name in sorted(self._environments) for shard in self._shards(name)]

    def admit(self, environment: str, target: str) -> bool:
        """Notes a new task of this round, and says whether the count has a place for it."""
        self._cells[target][environment].new += 1
        if not self._openings[target]:
            return False
        self._openings[target] -= 1
        self._by_target[target] += 1
        self._by_environment[environment] += 1
        return True

    def _rooms(self) -> dict[str, Counter[str]]:
        everyone = [cell for cells in self._cells.values() for cell in cells.values()]
        for cell in everyone:
            cell.settle()
        scarce = self.kept + sum(cell.capacity(scarce=False) for cell in everyone) < self.options.count
        return {
            target: Counter({name: cell.capacity(scarce) for name, cell in cells.items()})
            for target, cells in self._cells.items()
        }

    def _shards(self, name: str) -> list[Shard]:
        requests = [target for target, cells in self._cells.items() for _ in range(cells[name].asked)]
        shards = math.ceil(len(requests) / self._shard_tasks)
        first = self.shard_numbers[name]
        self.shard_numbers[name] += shards
        environment, seed, llm = self._environments[name], self._recipe.seed, self._recipe.llm
        return [
            Shard(self.family, environment, first + n, seed, self.options, Counter(requests[n::shards]), llm)
            for n in range(shards)
        ]


def _level(amount: int, held: Counter[str], rooms: Mapping[str, int]) -> Counter[str]:
    """Hands `amount` out one by one, each time to whoever holds least and still has room."""
    shares: Counter[str] = Counter()
    line = [(held[name], place, name) for place, (name, room) in enumerate(rooms.items()) if room]
    heapq.heapify(line)
    while line and amount > 0:
        holding, place, name = heapq.heappop(line)
        shares[name] += 1
        amount -= 1
        if shares[name] < rooms[name]:
            heapq.heappush(line, (holding + 1, place, name))
    return shares
