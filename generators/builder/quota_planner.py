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

FIRST_CAPACITY = 40  # a huge count on a tiny source is found out in a small first round
GROWTH = 4  # how much more a supply that delivered may be asked for
MIN_REQUEST_WHEN_SHORT = 8  # from a supply of low yield, when the others cannot make up the count
MAX_ASKED_PER_TASK = 10  # a supply that is asked for more, for each task that it gives, runs up a deficit,
MAX_DEFICIT = 24  # and at this much is not asked again


@dataclass
class _Supply:
    """What one environment has given of one target, and so what it can be asked for next."""

    asked: int = 0  # in this round
    new: int = 0  # in this round: tasks that the corpus had a use for, or would have had but for the count
    last_new: int = 0
    rate: float = 1.0  # the share of a request that it can be counted on for
    expected: int = FIRST_CAPACITY  # the most that it can be counted on for in a round
    deficit: int = 0
    single: bool = False
    closed: bool = False

    def settle(self) -> None:
        """Updates the estimates from the round that has just ended."""
        if not self.asked:
            return
        delivered = 2 * self.new >= self.asked
        self.rate = self.new / self.asked if delivered else 0.5
        self.expected = max(self.expected, GROWTH * self.new) if delivered else self.new
        self.deficit = max(0, self.deficit + self.asked - MAX_ASKED_PER_TASK * self.new)
        self.deficit = MAX_DEFICIT if self.single else self.deficit
        self.last_new, self.asked, self.new = self.new, 0, 0

    def capacity(self, short: bool) -> int:
        """The most tasks to count on next round. `short` says that the build looks like missing its count."""
        if self.closed or self.deficit >= MAX_DEFICIT:
            return 0
        if self.single:
            return 1
        return max(self.expected, GROWTH * self.last_new, MIN_REQUEST_WHEN_SHORT) if short else self.expected


class QuotaPlanner:
    """Plans one family's shards, and admits their tasks until its count is met."""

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
        self._supplies = {
            target: {each.name: _Supply(single=each.single) for each in shuffled}
            for target in generator.target_names
        }
        self._by_target: Counter[str] = Counter()
        self._by_environment: Counter[str] = Counter()
        self._openings: Counter[str] = Counter()  # by target: how many more tasks this round may keep
        self._round = 0

    @property
    def kept(self) -> int:
        return self._by_target.total()

    def next_round(self) -> list[Shard]:
        """The shards to run next. Empty once the count is met, or nothing yields any more."""
        capacities = self._capacities()
        missing = self.options.count - self.kept
        self._openings = _share_evenly(
            missing, self._by_target, {target: capacities[target].total() for target in capacities}
        )
        # A few spare tasks cost less than another round, and the more so the longer the tail has been.
        spare = self._round**2
        self._round += 1
        planned = self._by_environment.copy()
        # Targets that few environments can serve choose first; the others then even the environments out.
        for target in sorted(self._openings, key=lambda target: len(+capacities[target])):
            shares = _share_evenly(self._openings[target] + spare, planned, capacities[target])
            planned += shares
            for name, share in shares.items():
                supply = self._supplies[target][name]
                supply.asked = round(share / supply.rate)
        return [shard for name in sorted(self._environments) for shard in self._shards(name)]

    def admit(self, environment: str, target: str) -> bool:
        """Notes a new task of this round, and says whether the count has a place for it."""
        self._supplies[target][environment].new += 1
        if not self._openings[target]:
            return False
        self._openings[target] -= 1
        self._by_target[target] += 1
        self._by_environment[environment] += 1
        return True

    def give_up(self, environment: str, target: str) -> None:
        """Notes that an environment cannot give a target at all."""
        self._supplies[target][environment].closed = True

    def _capacities(self) -> dict[str, Counter[str]]:
        flat = [supply for supplies in self._supplies.values() for supply in supplies.values()]
        for supply in flat:
            supply.settle()
        short = self.kept + sum(supply.capacity(short=False) for supply in flat) < self.options.count
        return {
            target: Counter({name: supply.capacity(short) for name, supply in supplies.items()})
            for target, supplies in self._supplies.items()
        }

    def _shards(self, name: str) -> list[Shard]:
        requests = [
            target for target, supplies in self._supplies.items() for _ in range(supplies[name].asked)
        ]
        shards = math.ceil(len(requests) / self._shard_tasks)
        first = self.shard_numbers[name]
        self.shard_numbers[name] += shards
        environment, seed, llm = self._environments[name], self._recipe.seed, self._recipe.llm
        return [
            Shard(self.family, environment, first + n, seed, self.options, Counter(requests[n::shards]), llm)
            for n in range(shards)
        ]


def _share_evenly(amount: int, held: Counter[str], capacities: Mapping[str, int]) -> Counter[str]:
    """Hands `amount` out one by one, each time to whoever holds least and is under their capacity."""
    shares: Counter[str] = Counter()
    queue = [
        (held[name], place, name) for place, (name, expected) in enumerate(capacities.items()) if expected
    ]
    heapq.heapify(queue)
    while queue and amount > 0:
        holding, place, name = heapq.heappop(queue)
        shares[name] += 1
        amount -= 1
        if shares[name] < capacities[name]:
            heapq.heappush(queue, (holding + 1, place, name))
    return shares
