"""Runs shards on a Dask cluster. Each takes its source along and brings its tasks back: no disk is shared."""

import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import distributed
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect_dask import DaskTaskRunner
from prefect_dask.task_runners import PrefectDaskFuture

from taskmill.flows.build_run import BuildRun
from taskmill.generators.base import Shard
from taskmill.generators.builder.checkpoints import code_fingerprint
from taskmill.generators.builder.run_shard import ShardResult, run_shard
from taskmill.schemas.errors import TaskmillError

AHEAD = 4  # shards sent for each thread of the cluster; more would only fill the scheduler's memory
PATIENCE_SECONDS = 300  # for a cluster with no workers
LOOK_SECONDS = 10  # between looks at whether it has any

_ONE_AT_A_TIME = threading.Lock()  # the shards of one process share their catalogues


@task(name="shard", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def shard_task(shard: bytes, name: str, code: str) -> ShardResult:
    """The shard comes pickled, or Prefect and Dask would each walk every table in it."""
    return _run_there(shard, code)  # apart, since the task is sent by value and a lock cannot be


def _run_there(shard: bytes, code: str) -> ShardResult:
    work = pickle.loads(shard)
    if code_fingerprint(work.family) != code:
        raise TaskmillError(
            "cluster: a worker runs other code than this build, so its tasks could differ.\n"
            "Install the same taskmill, Python and libraries on every worker, and restart it."
        )
    with _ONE_AT_A_TIME:
        return run_shard(work)


@contextmanager
def cluster_runner(job: BuildRun, address: str) -> Iterator[Callable[[Sequence[Shard]], None]]:
    warnings.filterwarnings("ignore", "Sending large graph")  # a shard is as large as its source
    try:
        with DaskTaskRunner(address=address) as runner:
            yield partial(_run_shards, job, runner)
    except distributed.KilledWorker:
        raise _failed(address, "a shard killed several workers, most likely for lack of memory") from None
    except distributed.exceptions.WorkerStartTimeoutError:
        raise _failed(address, f"it has had no workers for {PATIENCE_SECONDS} seconds") from None
    except (OSError, distributed.CancelledError):
        raise _failed(address, "no Dask scheduler answers there") from None


def _run_shards(job: BuildRun, runner: DaskTaskRunner, shards: Sequence[Shard]) -> None:
    waiting = deque(shards)
    sent: dict[distributed.Future, tuple[Shard, PrefectDaskFuture[ShardResult]]] = {}
    while waiting or sent:
        runner.client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        room = AHEAD * sum(runner.client.nthreads().values())
        while waiting and len(sent) < room:
            shard = waiting.popleft()
            parameters = {
                "shard": pickle.dumps(shard),
                "name": shard.name,
                "code": code_fingerprint(shard.family),
            }
            run = runner.submit(shard_task, parameters)
            sent[run.wrapped_future] = shard, run
        with runner.client.as_current(), suppress(TimeoutError):
            distributed.wait(list(sent), LOOK_SECONDS, "FIRST_COMPLETED")
        for future in [future for future in sent if future.done()]:
            shard, run = sent.pop(future)
            job.selector.checkpoints.keep(shard, run.result())
            job.note_finished(shard)


def _failed(address: str, cause: str) -> TaskmillError:
    return TaskmillError(
        f"cluster.scheduler {address}: {cause}.\nMend that, or remove `cluster`. Finished shards are kept."
    )
