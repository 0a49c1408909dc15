"""Makes a few tasks from each source for `taskmill preview`, without Prefect and without writing anything."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from taskmill.engines.processes.skip_pandas_import import keep_arrow_from_pandas
from taskmill.flows.process_pool import Progress, Workers
from taskmill.generators.base import Environment, Shard
from taskmill.generators.builder.default_tasks import with_default_tasks
from taskmill.generators.builder.obstacles import known_cause
from taskmill.generators.builder.run_shard import ShardResult, Unfilled, run_shard
from taskmill.generators.builder.task_mix import Cell, TaskMix
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Rejection
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task

TASKS_PER_ENVIRONMENT = 2  # at least
BATCH_SIZE = 3
FEW_SAMPLES = 12  # past this, the families that a source suits take turns

Pairing = tuple[TaskMix, Environment]


@dataclass(frozen=True)
class Sample:
    """What one source gave one family."""

    family: str
    environment: str
    tasks: list[Task]
    rejections: list[Rejection]
    causes: list[tuple[Cell, Unfilled]]  # for what it was asked for and did not give
    notes: tuple[str, ...]


def preview(recipe: Recipe, sources: Sources, workers: Workers, progress: Progress) -> Iterator[Sample]:
    """Runs small sample shards in the workers, and yields what each source gave each family."""
    recipe = with_default_tasks(recipe)
    pairings = _pairings(recipe, sources)
    samples = [
        Sample(mix.family, environment.name, [], [], [], environment.notes) for mix, environment in pairings
    ]
    _fill(samples, pairings, list(_first_shards(recipe, pairings)), workers, progress)
    # One kind's failure does not show that a source lacks a level.
    more = [
        _shards(recipe, *pairing, _other_kinds(*pairing, sample), first_number=len(pairing[0].cells))
        for pairing, sample in zip(pairings, samples, strict=True)
    ]
    if any(more):
        _fill(samples, pairings, more, workers, progress)
    for (mix, environment), sample in zip(pairings, samples, strict=True):
        if mix.levels or mix.kinds:
            sample.causes.extend((c, cause) for c in mix.cells if (cause := known_cause(environment, c)))
        yield sample


def _fill(
    samples: Sequence[Sample],
    pairings: Sequence[Pairing],
    shards: Sequence[Sequence[Shard]],
    workers: Workers,
    progress: Progress,
) -> None:
    """Runs each pairing's shards, and adds their results to its sample."""
    # Neighbours are of one family, so a batch starts one engine where single shards would start several.
    size = max(1, min(len(shards) // (2 * workers.count), BATCH_SIZE))
    jobs = [workers.submit(_run, shards[start : start + size]) for start in range(0, len(shards), size)]
    results = (result for job in jobs for result in workers.result(job))
    for done, (sample, (mix, _), own) in enumerate(zip(samples, pairings, shards, strict=True)):
        progress("Sampling sources", done, len(pairings))
        for shard, result in zip(own, next(results), strict=True):
            sample.tasks.extend(made.task for made in result.accepted)
            sample.rejections.extend(result.rejections)
            sample.causes.extend((mix.cell_of(shard, cause.target), cause) for cause in result.unfilled)


def _pairings(recipe: Recipe, sources: Sources) -> list[Pairing]:
    """Each family with the sources that it samples: all of them, if it names levels or kinds."""
    named: list[Pairing] = []
    by_source: defaultdict[str, list[Pairing]] = defaultdict(list)
    for family in recipe.counts:
        mix = TaskMix(family, recipe.tasks[family])
        for environment in mix.generator.environments(sources, mix.options):
            (named if mix.levels or mix.kinds else by_source[environment.name]).append((mix, environment))
    if sum(map(len, by_source.values())) <= FEW_SAMPLES:
        return named + [pairing for pairings in by_source.values() for pairing in pairings]
    return named + _one_family_each(by_source.values())


def _one_family_each(sources: Iterable[Sequence[Pairing]]) -> list[Pairing]:
    """Pairs each source with the family picked least so far. Every family gets at least one."""
    turns: defaultdict[TaskMix, list[Pairing]] = defaultdict(list)
    firsts: dict[TaskMix, Pairing] = {}
    for pairings in sources:
        chosen = min(pairings, key=lambda pairing: len(turns[pairing[0]]))
        turns[chosen[0]].append(chosen)
        firsts = {pairing[0]: pairing for pairing in pairings} | firsts
    return [pairing for mix, pairings in turns.items() for pairing in pairings or [firsts[mix]]]


def _first_shards(recipe: Recipe, pairings: Sequence[Pairing]) -> Iterator[list[Shard]]:
    sources, asked = Counter(mix for mix, _ in pairings), defaultdict[TaskMix, list[Cell]](list)
    for mix, environment in pairings:
        cells = _cells_to_try(mix, environment, sources[mix], asked[mix])
        asked[mix] += cells
        yield _shards(recipe, mix, environment, cells)


def _shards(
    recipe: Recipe, mix: TaskMix, environment: Environment, cells: Sequence[Cell], first_number: int = 0
) -> list[Shard]:
    return [
        Shard(mix.family, environment, number, recipe.seed, options, Counter(targets), recipe.llm)
        for number, (options, targets) in enumerate(mix.requests(Counter(cells)), first_number)
    ]


def _other_kinds(mix: TaskMix, environment: Environment, sample: Sample) -> list[Cell]:
    """The cells not yet tried, of each named level that the sample lacks."""
    lacking = set(mix.levels) - {task.level for task in sample.tasks}
    tried = {cell for cell, _ in sample.causes}
    return [c for c in mix.cells if c.level in lacking and c not in tried and not known_cause(environment, c)]


def _cells_to_try(mix: TaskMix, environment: Environment, sources: int, asked: list[Cell]) -> list[Cell]:
    """Each level and kind that the recipe names. The others are shared out among the family's sources."""
    left = [cell for cell in mix.cells if not known_cause(environment, cell)]
    if environment.single:
        return left  # a recorded run gives few of the kinds, and its study serves them all
    if (mix.levels or mix.kinds) and not all(mix.generator.target(cell.target) for cell in left):
        return left  # only trying shows what a plain target gives
    widest = max(len({cell.level for cell in left}), len({cell.kind for cell in left}))
    amount = max(TASKS_PER_ENVIRONMENT, math.ceil(widest / sources))
    unseen: set[int | str] = {*mix.levels, *mix.kinds}
    chosen: list[Cell] = []

    def repeats(cell: Cell) -> tuple[int, ...]:
        so_far = [*asked, *chosen]
        level, kind = sum(c.level == cell.level for c in so_far), sum(c.kind == cell.kind for c in so_far)
        return (
            -len(unseen & {cell.level, cell.kind}),
            bool(level) + bool(kind),
            so_far.count(cell),
            level + kind,
        )

    while left and (len(chosen) < amount or any(unseen & {cell.level, cell.kind} for cell in left)):
        chosen.append(min(left, key=repeats))
        left.remove(chosen[-1])
        unseen -= {chosen[-1].level, chosen[-1].kind}
    return chosen


def _run(batch: Sequence[Sequence[Shard]]) -> list[list[ShardResult]]:
    keep_arrow_from_pandas()
    return [[replace(run_shard(shard), assets={}) for shard in shards] for shards in batch]
