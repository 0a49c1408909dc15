"""A small sample of a build, without Prefect and without writing anything."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from taskmill.flows.workers import Progress, Workers
from taskmill.generators.generator import Shard
from taskmill.generators.registry import GENERATORS, with_default_tasks
from taskmill.generators.shard import ShardResult, run_shard
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Sources

TASKS_PER_ENVIRONMENT = 2


def preview(
    recipe: Recipe, sources: Sources, workers: Workers, progress: Progress
) -> Iterator[tuple[Shard, ShardResult]]:
    shards = list(_shards(with_default_tasks(recipe), sources))
    jobs = [workers.submit(_sample, shard) for shard in shards]
    for done, (shard, job) in enumerate(zip(shards, jobs, strict=True)):
        progress("Sampling sources", done, len(shards))
        yield shard, workers.result(job)


def _shards(recipe: Recipe, sources: Sources) -> Iterator[Shard]:
    for family, options in recipe.tasks.named().items():
        generator = GENERATORS[family]
        wanted = Counter(generator.targets[:TASKS_PER_ENVIRONMENT])
        for environment in generator.environments(sources, options):
            yield Shard(family, environment, 0, recipe.seed, options, wanted)


def _sample(shard: Shard) -> ShardResult:
    return replace(run_shard(shard), assets={})
