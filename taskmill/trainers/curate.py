"""Makes a corpus of the tasks that one model can learn from, judging by its rollouts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from taskmill.corpora.history.parent_version import programs_by_id
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.release.release_version import VersionContents, release
from taskmill.corpora.verify import require_intact
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.family_registry import family_named
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Rejection
from taskmill.schemas.rollout import CUT_OFF
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Json, Task
from taskmill.trainers.rollouts.reader import Rollouts
from taskmill.trainers.signals.pass_rates import (
    GROUP_SIZE,
    TaskOutcomes,
    cut_off_by_reason,
    mean,
    outcomes_by_task,
    signal_coverage,
)

GATES = ("difficulty", "quality", "balance")
MIN_EPISODES = 2  # one success does not make a task always solved

Drop = tuple[str, str]  # gate and reason


def curate(corpus: Corpus, rollouts: Rollouts, out: Path) -> Json:
    """Releases the chosen tasks into `out`, with their ids and splits.

    Returns what `curate --json` prints.
    """
    if (out / corpus.version).exists():
        raise InputError(f"{out}: this holds the corpus itself, whose LATEST would move. Give another --out.")
    for name in corpus.manifest.families:
        family_named(name)  # raises unless it is installed: its rules decide what is dropped
    tasks = corpus.tasks()
    found = outcomes_by_task(rollouts, {task.id for task in tasks})
    outcomes = {id: each for id, each in found.items() if each.episodes}
    cut_off = cut_off_by_reason(rollouts, found)
    if all(each.episodes < MIN_EPISODES for each in outcomes.values()):
        fixes = [f"Cut off ({reason}): {count:,}. {CUT_OFF[reason]}" for reason, count in cut_off.items()]
        raise InputError(
            f"{rollouts.folder}: no task has {MIN_EPISODES} finished episodes, so none has a pass rate. "
            + (" ".join(fixes) or "Run `rollout` again with a larger -n.")
        )
    dropped = choose(tasks, outcomes, rollouts)
    kept = [task for task in tasks if task.id not in dropped]
    if not kept:
        raise TaskmillError(f"{rollouts.settings.model} leaves no task to learn from. Build harder tasks.")
    origin = {"corpus": corpus.version, "model": rollouts.settings.model}
    kept = [_with_evidence(task, origin, outcomes.get(task.id)) for task in kept]
    rejections = [
        Rejection(task.family, task.environment, *dropped[task.id], detail=task.id, shard=0, index=index)
        for index, task in enumerate(tasks)
        if task.id in dropped
    ]
    contents = _contents(corpus, kept, rejections)
    # Nothing is replayed: the tasks were when they were first released, and are unchanged.
    released = release(contents, out, verify=lambda folder: require_intact(load(folder)))
    counts = Counter(dropped.values())
    return {
        "version": released.version,
        "folder": str(released.folder),
        "before": _summary(tasks, outcomes),
        "after": _summary(kept, outcomes),
        "dropped": [{"gate": gate, "reason": reason, "count": n} for (gate, reason), n in counts.items()],
        "cut_off_by_reason": cut_off,
    }


def choose(
    tasks: Sequence[Task], outcomes: Mapping[str, TaskOutcomes], rollouts: Rollouts
) -> dict[str, Drop]:
    """The gate and reason for each task to drop, by id: too easy, solved by a shortcut, or surplus.

    A task that was never solved stays, since its reference shows that it can be.
    """
    too_easy = [id for id, each in outcomes.items() if each.passed == each.episodes >= MIN_EPISODES]
    dropped = dict.fromkeys(too_easy, ("difficulty", "always solved"))
    for rollout in rollouts:
        solved = rollout.task_id in outcomes and rollout.success
        if solved and (reason := family_named(rollout.family).shortcut(rollout)):
            dropped.setdefault(rollout.task_id, ("quality", reason))
    # What was not rolled out is left whole, so that a test split can stay free of the model's influence.
    played = {(task.family, task.split) for task in tasks if task.id in outcomes}
    left = [task for task in tasks if task.id not in dropped and (task.family, task.split) in played]
    return dropped | {task.id: ("balance", f"surplus of {task.kind}") for task in _surplus(left, outcomes)}


def _surplus(tasks: Sequence[Task], outcomes: Mapping[str, TaskOutcomes]) -> Iterator[Task]:
    """The tasks to drop so that origins and directions are each 1:1, the easiest first.

    Both ratios hold exactly when each kind has as many tasks as the kind that is its opposite on both axes.
    """

    def hardness(task: Task) -> tuple[float, int, str]:
        rate = outcomes[task.id].rate if task.id in outcomes else 1.0
        return rate, -task.level, task.id

    cells: defaultdict[tuple[str, ...], list[Task]] = defaultdict(list)
    for task in sorted(tasks, key=hardness):
        if sides := _sides(task):
            cells[sides].append(task)
    axes = [set(sides) for sides in zip(*cells, strict=True)]
    for cell, members in cells.items():
        # An axis that has only one side cannot be balanced, and is its own opposite.
        opposite = tuple(min(axis - {side}, default=side) for side, axis in zip(cell, axes, strict=True))
        yield from members[len(cells.get(opposite, ())) :]


def _sides(task: Task) -> tuple[str, str] | None:
    """The task's origin and direction, if its family balances its kind."""
    return family_named(task.family).balance.get(task.kind)


def _with_evidence(task: Task, origin: Json, played: TaskOutcomes | None) -> Task:
    counts = {"episodes": played.episodes if played else 0, "passed": played.passed if played else 0}
    return replace(task, evidence=task.evidence | {"curate": origin | counts})


def _summary(tasks: Sequence[Task], outcomes: Mapping[str, TaskOutcomes]) -> Json:
    played = [outcomes[task.id] for task in tasks if task.id in outcomes]
    sides = list(filter(None, map(_sides, tasks)))
    return {
        "tasks": len(tasks),
        "rolled_out": len(played),
        "never_solved": sum(not each.passed for each in played),
        "mixed": mean(each.mixed for each in played),
        "signal_coverage": mean(signal_coverage(each.rate, GROUP_SIZE) for each in played),
        "levels": {
            str(level): _level_summary([task for task in tasks if task.level == level], outcomes)
            for level in sorted({task.level for task in tasks})
        },
        "origins": dict(sorted(Counter(origin for origin, _ in sides).items())),
        "directions": dict(sorted(Counter(direction for _, direction in sides).items())),
    }


def _level_summary(tasks: Sequence[Task], outcomes: Mapping[str, TaskOutcomes]) -> Json:
    rates = [outcomes[task.id].rate for task in tasks if task.id in outcomes]
    return {"tasks": len(tasks), "rolled_out": len(rates), "pass_rate": mean(rates)}


def _contents(corpus: Corpus, tasks: list[Task], rejections: list[Rejection]) -> VersionContents:
    manifest = corpus.manifest
    holders = {ref["sha256"]: (task, ref["name"]) for task in tasks for ref in task.assets}
    counts = Counter(task.family for task in tasks)
    return VersionContents(
        # The original's repository does not hold this version, so the card must not send readers there.
        recipe=Recipe.model_validate(manifest.recipe | {"publish": None}),
        sources=Sources(()),
        origin=manifest,
        tasks=tasks,
        asset=lambda sha256: corpus.assets(holders[sha256][0])[holders[sha256][1]],
        rejections=rejections,
        wanted={family: counts[family] for family in manifest.families},
        gates=dict.fromkeys(manifest.families, GATES),
        splits=manifest.splits,
        programs=dict(programs_by_id(corpus)),
        shards={family: record.shards for family, record in manifest.families.items()},
    )
