"""The build as Prefect sees it: a flow, with a task run for each shard."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from taskmill.flows.build_run import BuildRun, Built
from taskmill.flows.prefect_artifacts import publish_artifacts
from taskmill.generators.base import Shard
from taskmill.schemas.errors import InputError

RunShards = Callable[[Sequence[Shard]], None]  # returns once they are all in the spool


@task(name="shard", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def shard_task(job: BuildRun, name: str) -> None:
    job.wait_for(name)


def run_flow(job: BuildRun) -> Built:
    # The job reaches the flow by closure and the tasks in quotes, or Prefect would walk every table in it.
    @flow(name="build", persist_result=False)
    def build_flow(recipe: str, seed: int, wanted: dict[str, int]) -> Built:
        return run_job(job)

    return build_flow(job.selector.recipe.name, job.selector.recipe.seed, job.selector.wanted)


def run_job(job: BuildRun) -> Built:
    """The body of the flow, whether a command or a schedule started it."""
    with _runner(job) as run_shards:
        while job.selector.round:
            run_shards(job.start_round())
            job.settle_round()
    released = job.release()
    publish_artifacts(released)
    return job.finish(released)


@contextmanager
def _runner(job: BuildRun) -> Iterator[RunShards]:
    if cluster := job.request.recipe.cluster:
        if not find_spec("prefect_dask"):
            raise InputError(
                "cluster: prefect-dask is not installed. Install taskmill with its `dask` extra."
            )
        from taskmill.flows.dask_runner import cluster_runner

        with cluster_runner(job, cluster.scheduler) as run_shards:
            yield run_shards
        return
    with ThreadPoolTaskRunner[None](job.workers.count) as threads:
        try:
            yield partial(_run_here, job, threads)
        except BaseException:
            job.workers.kill()  # Prefect waits for its tasks, and they for the workers
            raise


def _run_here(job: BuildRun, threads: ThreadPoolTaskRunner[None], shards: Sequence[Shard]) -> None:
    runs = [threads.submit(shard_task, {"job": quote(job), "name": shard.name}) for shard in shards]
    for shard, run in zip(shards, runs, strict=True):
        run.result()
        job.note_finished(shard)
