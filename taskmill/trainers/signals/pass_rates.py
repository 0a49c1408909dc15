"""Pass rates, and how often a group of episodes on one task gives a trainer anything to learn from."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median_high

from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.errors import InputError
from taskmill.schemas.task import DIFFICULTIES, Json
from taskmill.trainers.rollouts.reader import Rollouts

GROUP_SIZE = 32  # CANOPY's
TARGET = 0.8  # the chance that a group of the suggested size holds a success


@dataclass(frozen=True)
class Tally:
    """One task's episodes. Errors are no part of `episodes`."""

    family: str
    difficulty: str
    episodes: int
    passed: int
    errors: int

    @property
    def rate(self) -> float:
        return self.passed / self.episodes

    @property
    def mixed(self) -> bool:
        return 0 < self.passed < self.episodes


def pass_at(k: int, episodes: int, passed: int) -> float:
    """The unbiased estimate of the chance that k episodes hold a success. It needs k episodes or more."""
    return 1 - math.comb(episodes - passed, k) / math.comb(episodes, k)


def signal_coverage(rate: float, group_size: int) -> float:
    """The chance that a group holds both a success and a failure. Any other group has no gradient."""
    return 1 - rate**group_size - (1 - rate) ** group_size


def suggested_group_size(rate: float) -> int | None:
    """None where nothing passed, as the episodes then show no size to be enough."""
    if rate >= TARGET:
        return 2  # the least that is a group
    return math.ceil(round(math.log(1 - TARGET) / math.log(1 - rate), 9)) if rate else None


def tally(rollouts: Rollouts, among: Container[str] | None = None) -> dict[str, Tally]:
    """By task id. An id is a hash of content, so rollouts serve for every version that has the task."""
    outcomes = defaultdict(list)
    for row in rollouts.rows(["family", "difficulty", "success"]):
        if among is None or row["task_id"] in among:
            outcomes[row["task_id"], row["family"], row["difficulty"]].append(row["success"])
    if among is not None and not outcomes:
        raise InputError(
            f"{rollouts.folder}: no episode here is of this corpus's tasks. "
            f"Give the corpus that was played, {rollouts.settings.corpus}."
        )
    return {
        task_id: Tally(family, difficulty, len(own) - own.count(None), own.count(True), own.count(None))
        for (task_id, family, difficulty), own in sorted(outcomes.items())
    }


def signals(rollouts: Rollouts, among: Container[str] | None = None) -> Json:
    """Figures for the whole, each family, each of its difficulties and each task, as plain data."""
    tallies = tally(rollouts, among)
    k = median_high([own.episodes for own in tallies.values() if own.episodes] or [1])
    families = {}
    for family in sorted({own.family for own in tallies.values()}):
        members = [own for own in tallies.values() if own.family == family]
        tiers = {name: [own for own in members if own.difficulty == name] for name in DIFFICULTIES}
        difficulties = {name: _figures(tier, k) for name, tier in tiers.items() if tier}
        families[family] = _figures(members, k, difficulties.values()) | {"difficulties": difficulties}
    every_tier = [tier for family in families.values() for tier in family["difficulties"].values()]
    return {
        "model": rollouts.settings.model,
        "k": k,
        "group_size": GROUP_SIZE,
        **_figures(list(tallies.values()), k, every_tier),
        "families": families,
        "by_task": {task_id: _task_figures(own) for task_id, own in tallies.items()},
    }


def corpus_signals(corpus: Corpus, folder: Path) -> Json:
    return signals(Rollouts(folder), set(corpus.columns("id")["id"].to_pylist()))


def mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


def _figures(tallies: Sequence[Tally], k: int, tiers: Iterable[Json] = ()) -> Json:
    """Means over tasks, so that each counts the same. The group size is for the hardest tier ever solved."""
    played = [own for own in tallies if own.episodes]
    rate = mean(own.rate for own in played)
    hardest = min(filter(None, (tier["pass_rate"] for tier in tiers)), default=rate or 0)
    sizes = sorted({k, *(2**power for power in range(k.bit_length()))})
    return {
        "tasks": len(tallies),
        "episodes": sum(own.episodes for own in tallies),
        "errors": sum(own.errors for own in tallies),
        "pass_rate": rate,
        "pass_at": {
            str(size): mean(pass_at(size, own.episodes, own.passed) for own in played if own.episodes >= size)
            for size in sizes
        },
        "mixed": mean(own.mixed for own in played),
        "signal_coverage": mean(signal_coverage(own.rate, GROUP_SIZE) for own in played),
        "suggested_group_size": suggested_group_size(hardest),
    }


def _task_figures(own: Tally) -> Json:
    return {
        "episodes": own.episodes,
        "passed": own.passed,
        "errors": own.errors,
        "pass_rate": own.rate if own.episodes else None,
        "signal_coverage": signal_coverage(own.rate, GROUP_SIZE) if own.episodes else None,
    }
