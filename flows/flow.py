"""The build as Prefect sees it: a flow, with a task run for each shard."""

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from taskmill.flows.job import Built, Job
from taskmill.generators.generator import Shard
from taskmill.generators.shard import ShardResult


@task(
    name="shard",
    task_run_name="{shard.family} {shard.environment.name} {shard.number}",
    cache_policy=NO_CACHE,
    persist_result=False,
)
def shard_task(job: Job, shard: Shard) -> ShardResult:
    return job.result(shard)


def run_flow(job: Job) -> Built:
    # The job reaches the flow by closure and the tasks in quotes, or Prefect would walk every table in it.
    @flow(name="build", task_runner=ThreadPoolTaskRunner(job.workers.count), persist_result=False)
    def build_flow(recipe: str, seed: int, wanted: dict[str, int]) -> Built:
        try:
            while shards := job.ledger.round:
                job.start_round()
                runs = [shard_task.submit(quote(job), quote(shard)) for shard in shards]  # type: ignore[call-overload]
                job.settle_round(run.result for run in runs)
            return job.release()
        except BaseException:
            job.workers.kill()  # Prefect waits for its tasks, and they for the workers
            raise

    return build_flow(job.ledger.recipe.name, job.ledger.recipe.seed, job.ledger.wanted)
