"""Keeps one environment from taking over a level or a kind, and one beginning from taking over a level."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from copy import deepcopy

from taskmill.generators.builder.task_mix import Cell

ENVIRONMENT_SHARE = 0.25
ENVIRONMENT_FLOOR = 2  # the cap in a small corpus
FEWEST_ENVIRONMENTS = 4  # with fewer that give a level or a kind, each gives what the count needs
BEGINNING_SHARE = 0.15
BEGINNING_FLOOR = 3


class EnvironmentCaps:
    """What each level and each kind holds from each environment, and the most that it may."""

    def __init__(self) -> None:
        self.held: defaultdict[int | str, Counter[str]] = defaultdict(Counter)  # by level, and by kind
        self._most: dict[int | str, int] = {}

    def fit(self, sizes: Counter[Cell], capacities: Mapping[Cell, Counter[str]]) -> None:
        """Sets the caps, given each cell's planned size and what each environment can still give of it."""
        totals, able = Counter[int | str](), defaultdict[int | str, set[str]](set)
        for cell, capacity in capacities.items():
            for part in (cell.level, cell.kind):
                totals[part] += sizes[cell]
                able[part].update(+capacity)
        self._most = {}
        for part, names in able.items():
            held, size = self.held[part], totals[part]
            if names and len(names | held.keys()) >= FEWEST_ENVIRONMENTS:
                left = size - sum(count for name, count in held.items() if name not in names)
                # A level is one of many, and holding it to an even share would cost rounds for little.
                even = math.ceil(left / len(names)) * (1 if isinstance(part, str) else 2)
                self._most[part] = max(ENVIRONMENT_FLOOR, int(ENVIRONMENT_SHARE * size), even)

    def lift(self) -> None:
        self._most = {}

    def allowed(self, cell: Cell, environment: str, amount: int) -> int:
        """As much of `amount` as the caps of the cell's level and kind leave to an environment."""
        parts = [part for part in (cell.level, cell.kind) if part in self._most]
        return max(0, min([amount, *(self._most[part] - self.held[part][environment] for part in parts)]))

    def add(self, cell: Cell, tasks: Mapping[str, int]) -> None:
        for part in (cell.level, cell.kind):
            self.held[part].update(tasks)

    def copy(self) -> "EnvironmentCaps":
        return deepcopy(self)


class BeginningCap:
    """How many tasks of one level have each beginning, and the most that may."""

    def __init__(self) -> None:
        self._held: Counter[str] = Counter()
        self._slack = 1
        self._offered = self._refused = 0  # in this round

    def admit(self, beginning: str | None, size: int) -> bool:
        """Counts a task in if its beginning is under the cap, for a level that is planned to have `size`."""
        self._offered += 1
        if beginning is None:
            return True
        held = self._held.setdefault(beginning, 0)
        twice_even = 2 * size // len(self._held)
        fits = held < self._slack * max(BEGINNING_FLOOR, int(BEGINNING_SHARE * size), twice_even)
        self._held[beginning] += fits
        self._refused += not fits
        return fits

    def settle(self) -> None:
        """Doubles the cap if it refused most of a round: the sources have few other beginnings."""
        if 2 * self._refused > self._offered:
            self._slack *= 2
        self._offered = self._refused = 0
