"""Chooses the tasks that one model can learn from: by difficulty, then quality, then balance."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from taskmill.corpora.history.parent_version import programs_by_id
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.release.release_version import VersionContents, release
from taskmill.corpora.verify import check_files
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.family_registry import family_named
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Rejection
from taskmill.schemas.source import SkippedSource, Source, Sources
from taskmill.schemas.task import DIFFICULTIES, Json, Task
from taskmill.trainers.rollouts.reader import Rollouts
from taskmill.trainers.signals.pass_rates import GROUP_SIZE, Tally, mean, signal_coverage, tally

GATES = ("difficulty", "quality", "balance")
LEAST_EPISODES = 2  # one success does not make a task always solved

Drop = tuple[str, str]  # gate and reason


@dataclass(frozen=True)
class _Recorded(Source):
    """A source as a manifest has it. One that is retired stays so, or the next build would miss it."""

    retired: bool = False


def curate(corpus: Corpus, rollouts: Rollouts, out: Path) -> Json:
    """Releases the chosen tasks into `out`, each with its id and split, and says what changed."""
    if (out / corpus.version).exists():
        raise InputError(f"{out}: this holds the corpus itself, whose LATEST would move. Give another --out.")
    tasks = corpus.tasks()
    tallies = {id: own for id, own in tally(rollouts, {task.id for task in tasks}).items() if own.episodes}
    if all(own.episodes < LEAST_EPISODES for own in tallies.values()):
        raise InputError(
            f"{rollouts.folder}: no task has {LEAST_EPISODES} finished episodes, so none has a pass rate. "
            "Run `rollout` again with a larger -n."
        )
    dropped = choose(tasks, tallies, rollouts)
    kept = [task for task in tasks if task.id not in dropped]
    if not kept:
        raise TaskmillError(f"{rollouts.settings.model} leaves no task to learn from. Build harder tasks.")
    origin = {"corpus": corpus.version, "model": rollouts.settings.model}
    kept = [
        replace(task, evidence=task.evidence | {"curate": origin | _record(task, tallies)}) for task in kept
    ]
    rejections = [
        Rejection(task.family, task.environment, *dropped[task.id], detail=task.id, shard=0, index=index)
        for index, task in enumerate(tasks)
        if task.id in dropped
    ]
    released = release(_draft(corpus, kept, rejections), out, verify=_require_intact)
    return {
        "version": released.version,
        "folder": str(released.folder),
        "before": _figures(tasks, tallies),
        "after": _figures(kept, tallies),
        "dropped": [
            {"gate": gate, "reason": reason, "count": count}
            for (gate, reason), count in Counter(dropped.values()).items()
        ],
    }


def choose(tasks: Sequence[Task], tallies: Mapping[str, Tally], rollouts: Rollouts) -> dict[str, Drop]:
    """The tasks to drop. One that was never solved stays: its reference shows that it can be."""
    dropped = {
        id: ("difficulty", "always solved")
        for id, own in tallies.items()
        if own.passed == own.episodes >= LEAST_EPISODES
    }
    for rollout in rollouts:
        solved = rollout.task_id in tallies and rollout.success
        if solved and (reason := family_named(rollout.family).shortcut(rollout)):
            dropped.setdefault(rollout.task_id, ("quality", reason))
    # What was not rolled out is left whole, so that a test split can stay free of the model's influence.
    played = {(task.family, task.split) for task in tasks if task.id in tallies}
    left = [task for task in tasks if task.id not in dropped and (task.family, task.split) in played]
    return dropped | {task.id: ("balance", f"surplus of {task.kind}") for task in _surplus(left, tallies)}


def _surplus(tasks: Sequence[Task], tallies: Mapping[str, Tally]) -> Iterator[Task]:
    """Both ratios are 1:1 exactly when each kind is as many as its opposite. The hardest tasks go last."""

    def hardness(task: Task) -> tuple[float, int, str]:
        rate = tallies[task.id].rate if task.id in tallies else 1.0
        return rate, -DIFFICULTIES.index(task.difficulty), task.id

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
    return family_named(task.family).balance.get(task.kind)


def _record(task: Task, tallies: Mapping[str, Tally]) -> Json:
    own = tallies.get(task.id)
    return {"episodes": own.episodes if own else 0, "passed": own.passed if own else 0}


def _figures(tasks: Sequence[Task], tallies: Mapping[str, Tally]) -> Json:
    played = [tallies[task.id] for task in tasks if task.id in tallies]
    sides = list(filter(None, map(_sides, tasks)))
    return {
        "tasks": len(tasks),
        "rolled_out": len(played),
        "never_solved": sum(not own.passed for own in played),
        "mixed": mean(own.mixed for own in played),
        "signal_coverage": mean(signal_coverage(own.rate, GROUP_SIZE) for own in played),
        "origins": dict(sorted(Counter(origin for origin, _ in sides).items())),
        "directions": dict(sorted(Counter(direction for _, direction in sides).items())),
    }


def _draft(corpus: Corpus, tasks: list[Task], rejections: list[Rejection]) -> VersionContents:
    manifest = corpus.manifest
    holders = {ref["sha256"]: (task, ref["name"]) for task in tasks for ref in task.assets}
    counts = Counter(task.family for task in tasks)
    usable = tuple(_Recorded(**source.model_dump(), content=None) for source in manifest.sources)
    skipped = tuple(SkippedSource(**source.model_dump()) for source in manifest.skipped)
    return VersionContents(
        # The original's repository does not hold this version, so the card must not send readers there.
        recipe=Recipe.model_validate(manifest.recipe | {"publish": None}),
        sources=Sources(usable, skipped),
        tasks=tasks,
        asset=lambda sha256: corpus.assets(holders[sha256][0])[holders[sha256][1]],
        rejections=rejections,
        wanted={family: counts[family] for family in manifest.families},
        gates=dict.fromkeys(manifest.families, GATES),
        splits=manifest.splits,
        programs=dict(programs_by_id(corpus)),
        shards={family: record.shards for family, record in manifest.families.items()},
    )


def _require_intact(folder: Path) -> None:
    """The tasks were replayed when they were first released, and are unchanged."""
    if problems := check_files(load(folder)):
        raise TaskmillError(str(problems[0]))
