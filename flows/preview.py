"""Makes a few tasks from each source for `taskmill preview`, without Prefect and without writing anything."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from taskmill.engines.processes.skip_pandas_import import keep_arrow_from_pandas
from taskmill.flows.process_pool import Progress, Workers
from taskmill.generators.base import Shard, generator_of
from taskmill.generators.builder.default_tasks import with_default_tasks
from taskmill.generators.builder.run_shard import ShardResult, run_shard
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Sources

TASKS_PER_ENVIRONMENT = 2
BATCH_SIZE = 3
FEW_SHARDS = 12  # past this, the families that a source suits take turns


def preview(
    recipe: Recipe, sources: Sources, workers: Workers, progress: Progress
) -> Iterator[tuple[Shard, ShardResult]]:
    """Runs small sample shards in the workers, and yields each with its result."""
    shards = _shards(with_default_tasks(recipe), sources)
    # Neighbours are of one family, so a batch starts one engine where single shards would start several.
    size = max(1, min(len(shards) // (2 * workers.count), BATCH_SIZE))
    jobs = [workers.submit(_sample, shards[start : start + size]) for start in range(0, len(shards), size)]
    results = (result for job in jobs for result in workers.result(job))
    for done, shard in enumerate(shards):
        progress("Sampling sources", done, len(shards))
        yield shard, next(results)


def _shards(recipe: Recipe, sources: Sources) -> list[Shard]:
    by_source = defaultdict(list)
    for family in recipe.counts:
        generator, options = generator_of(family), recipe.tasks[family]
        wanted = Counter(generator.target_names[:TASKS_PER_ENVIRONMENT])
        for environment in generator.environments(sources, options):
            shard = Shard(family, environment, 0, recipe.seed, options, wanted, recipe.llm)
            by_source[environment.name].append(shard)
    if sum(map(len, by_source.values())) <= FEW_SHARDS:
        return [shard for shards in by_source.values() for shard in shards]
    return _one_family_each(by_source.values())


def _one_family_each(sources: Iterable[Sequence[Shard]]) -> list[Shard]:
    """Picks each source's shard of the family picked least so far. Every family gets at least one."""
    turns: defaultdict[str, list[Shard]] = defaultdict(list)
    firsts: dict[str, Shard] = {}
    for shards in sources:
        chosen = min(shards, key=lambda shard: len(turns[shard.family]))
        turns[chosen.family].append(chosen)
        firsts = {shard.family: shard for shard in shards} | firsts
    return [shard for family, shards in turns.items() for shard in shards or [firsts[family]]]


def _sample(shards: Sequence[Shard]) -> list[ShardResult]:
    keep_arrow_from_pandas()
    return [replace(run_shard(shard), assets={}) for shard in shards]
