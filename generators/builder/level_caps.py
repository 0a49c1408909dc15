"""Keeps one environment, or one beginning, from taking over a level."""

import math
from collections import Counter

ENVIRONMENT_SHARE = 0.25
FEWEST_ENVIRONMENTS = 5  # with fewer that give a level, each gives what the count needs
BEGINNING_SHARE = 0.15
BEGINNING_FLOOR = 3  # the cap in a small corpus


class LevelCaps:
    """What one level holds from each environment and with each beginning, and the most that it may."""

    def __init__(self) -> None:
        self.environments: Counter[str] = Counter()
        self.size = 0  # the tasks that the level is planned to have
        self._beginnings: Counter[str] = Counter()  # one that was only offered is there too, with 0
        self._slack = 1
        self._offered = self._refused = 0  # in this round

    def environment_cap(self, able: int) -> int | None:
        """The most from one environment, when `able` of them give the level. None if there is no cap."""
        return self._cap(ENVIRONMENT_SHARE, able) if able >= FEWEST_ENVIRONMENTS else None

    def offer(self, beginning: str | None) -> bool:
        """Notes a task that the level has a place for, and says whether its beginning is under the cap."""
        self._offered += 1
        if beginning is None:
            return True
        held = self._beginnings.setdefault(beginning, 0)
        fits = held < self._slack * max(BEGINNING_FLOOR, self._cap(BEGINNING_SHARE, len(self._beginnings)))
        self._refused += not fits
        return fits

    def keep(self, environment: str, beginning: str | None) -> None:
        self.environments[environment] += 1
        if beginning is not None:
            self._beginnings[beginning] += 1

    def settle(self) -> None:
        """Doubles the cap on a beginning if it refused most of a round: the sources have few others."""
        if 2 * self._refused > self._offered:
            self._slack *= 2
        self._offered = self._refused = 0

    def _cap(self, share: float, among: int) -> int:
        """`share` of the level, but at least twice an even share."""
        return max(int(share * self.size), math.ceil(self.size / among), 2 * self.size // among)
