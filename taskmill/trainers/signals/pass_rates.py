"""Pass rates, and how often a group of episodes on one task gives a trainer anything to learn from."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean, median_high

from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.errors import InputError
from taskmill.schemas.rollout import CUT_OFF
from taskmill.schemas.task import DIFFICULTIES, Json
from taskmill.trainers.rollouts.reader import Rollouts

GROUP_SIZE = 32  # CANOPY's
TARGET = 0.8  # the chance that a group of the suggested size holds a success


@dataclass(frozen=True)
class TaskOutcomes:
    """How many of one task's episodes finished and passed.

    `errors` are not counted in `episodes`. `cut_off` counts the errors that were a reply cut off.
    """

    family: str
    difficulty: str
    episodes: int
    passed: int
    errors: int
    level: int = 0
    cut_off: int = 0

    @property
    def rate(self) -> float:
        """The pass rate. There must be a finished episode."""
        return self.passed / self.episodes

    @property
    def mixed(self) -> bool:
        """Whether there was both a success and a failure."""
        return 0 < self.passed < self.episodes


def pass_at(k: int, episodes: int, passed: int) -> float:
    """The unbiased estimate of the chance that k episodes hold a success. It needs k episodes or more."""
    return 1 - math.comb(episodes - passed, k) / math.comb(episodes, k)


def signal_coverage(rate: float, group_size: int) -> float:
    """The chance that a group holds both a success and a failure. Any other group has no gradient."""
    return 1 - rate**group_size - (1 - rate) ** group_size


def suggested_group_size(rate: float) -> int | None:
    """The smallest group that holds a success with the chance `TARGET`. None at a pass rate of 0."""
    if rate >= TARGET:
        return 2  # the least that is a group
    return math.ceil(round(math.log(1 - TARGET) / math.log(1 - rate), 9)) if rate else None


def outcomes_by_task(rollouts: Rollouts, among: Container[str] | None = None) -> dict[str, TaskOutcomes]:
    """Each task's outcomes by its id, or only those of the ids in `among`.

    An id is a hash of content, so rollouts serve for every version that has the task.
    """
    successes = defaultdict(list)  # None for an error
    labels = {}
    cut: Counter[str] = Counter()
    for row in _rows(rollouts, among, "family", "difficulty", "level", "success", "finish_reason"):
        successes[row["task_id"]].append(row["success"])
        labels[row["task_id"]] = row["family"], row["difficulty"], row["level"]
        cut[row["task_id"]] += row["finish_reason"] in CUT_OFF
    if among is not None and not successes:
        raise InputError(
            f"{rollouts.folder}: no episode here is of this corpus's tasks. "
            f"Give the corpus that was played, {rollouts.settings.corpus}."
        )
    outcomes = {}
    for id, runs in sorted(successes.items()):
        (family, difficulty, level), errors = labels[id], runs.count(None)
        finished, passed = len(runs) - errors, runs.count(True)
        outcomes[id] = TaskOutcomes(family, difficulty, finished, passed, errors, level, cut[id])
    return outcomes


def cut_off_by_reason(rollouts: Rollouts, among: Container[str] | None = None) -> dict[str, int]:
    """How many episodes ended in a reply that was cut off, by each finish reason that occurs."""
    counts = Counter(row["finish_reason"] for row in _rows(rollouts, among, "finish_reason"))
    return {reason: counts[reason] for reason in CUT_OFF if reason in counts}


def by_level(outcomes: Iterable[TaskOutcomes]) -> dict[str, list[TaskOutcomes]]:
    """The outcomes under each level that has some, in order. The keys are text, as JSON has them."""
    ordered = sorted(outcomes, key=lambda task: task.level)
    return {str(level): list(tier) for level, tier in groupby(ordered, key=lambda task: task.level)}


def signals(rollouts: Rollouts, among: Container[str] | None = None) -> Json:
    """Pass rates and signal, overall and by family, level and task, as `rollout --json` prints them."""
    outcomes = outcomes_by_task(rollouts, among)
    k = median_high([task.episodes for task in outcomes.values() if task.episodes] or [1])
    families = {}
    for family in sorted({task.family for task in outcomes.values()}):
        members = [task for task in outcomes.values() if task.family == family]
        tiers = {name: [task for task in members if task.difficulty == name] for name in DIFFICULTIES}
        difficulties = {name: _summary(tier, k) for name, tier in tiers.items() if tier}
        levels = {level: _summary(tier, k) for level, tier in by_level(members).items()}
        tiered = {"levels": levels, "difficulties": difficulties}
        families[family] = _summary(members, k, levels.values()) | tiered
    every_tier = [tier for family in families.values() for tier in family["levels"].values()]
    return {
        "model": rollouts.settings.model,
        "k": k,
        "group_size": GROUP_SIZE,
        **_summary(list(outcomes.values()), k, every_tier),
        "cut_off_by_reason": cut_off_by_reason(rollouts, among),
        **_token_totals(rollouts, among),
        "levels": {level: _summary(tier, k) for level, tier in by_level(outcomes.values()).items()},
        "families": families,
        "by_task": {task_id: _task_summary(task) for task_id, task in outcomes.items()},
    }


def corpus_signals(corpus: Corpus, folder: Path) -> Json:
    """The `signals` of the rollouts in `folder`, over the tasks that this corpus has."""
    return signals(Rollouts(folder), set(corpus.columns("id")["id"].to_pylist()))


def mean(values: Iterable[float]) -> float | None:
    """The mean, or None if there are no values."""
    listed = list(values)
    return fmean(listed) if listed else None


def _rows(rollouts: Rollouts, among: Container[str] | None, *columns: str) -> list[Json]:
    return [row for row in rollouts.rows(columns) if among is None or row["task_id"] in among]


def _token_totals(rollouts: Rollouts, among: Container[str] | None) -> dict[str, int]:
    """Sums over the episodes that have counts, errors included."""
    names = "prompt_tokens", "completion_tokens"
    rows = _rows(rollouts, among, *names)
    return {name: sum(row[name] or 0 for row in rows) for name in names}


def _summary(outcomes: Sequence[TaskOutcomes], k: int, tiers: Iterable[Json] = ()) -> Json:
    """Means over tasks, so that each counts the same. The group size is for the hardest level ever solved."""
    played = [task for task in outcomes if task.episodes]
    rate = mean(task.rate for task in played)
    hardest = min(filter(None, (tier["pass_rate"] for tier in tiers)), default=rate or 0)
    sizes = sorted({k, *(2**power for power in range(k.bit_length()))})
    return {
        "tasks": len(outcomes),
        "episodes": sum(task.episodes for task in outcomes),
        "errors": sum(task.errors for task in outcomes),
        "cut_off": sum(task.cut_off for task in outcomes),
        "pass_rate": rate,
        "pass_rate_if_cut_off_fail": mean(
            task.passed / (task.episodes + task.cut_off) for task in outcomes if task.episodes or task.cut_off
        ),
        "pass_at": {str(size): _mean_pass_at(size, played) for size in sizes},
        "mixed": mean(task.mixed for task in played),
        "signal_coverage": mean(signal_coverage(task.rate, GROUP_SIZE) for task in played),
        "suggested_group_size": suggested_group_size(hardest),
    }


def _mean_pass_at(k: int, outcomes: Iterable[TaskOutcomes]) -> float | None:
    return mean(pass_at(k, task.episodes, task.passed) for task in outcomes if task.episodes >= k)


def _task_summary(task: TaskOutcomes) -> Json:
    return {
        "episodes": task.episodes,
        "passed": task.passed,
        "errors": task.errors,
        "cut_off": task.cut_off,
        "pass_rate": task.rate if task.episodes else None,
        "signal_coverage": signal_coverage(task.rate, GROUP_SIZE) if task.episodes else None,
    }
