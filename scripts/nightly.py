"""Starts a Prefect server and a worker on loopback, deploys prefect.yaml, and stays until it is stopped."""

import argparse
import json
import os
import signal
import socket
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from taskmill.flows.build_request import BuildRequest
from taskmill.flows.prefect_server import LOOPBACK, use_local_server, wait_until_listening
from taskmill.flows.prefect_subprocess import prefect_command
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.recipe_yaml import load_recipe
from taskmill.telemetry import switch_off

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

ROOT = Path(__file__).resolve().parent.parent
POOL = "taskmill"  # as in prefect.yaml
STOP_SECONDS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cron", help="in place of the schedule in prefect.yaml")
    parser.add_argument("--port", type=int, default=4200)
    given = parser.parse_args()
    recipe, out = given.recipe.expanduser().absolute(), given.out.expanduser().absolute()
    BuildRequest(load_recipe(recipe), recipe.parent, out).check()  # better now than at three in the morning
    _check_port(given.port)
    start_server = use_local_server(
        Path(os.environ.get("PREFECT_HOME", ROOT / ".prefect")).resolve(), given.port
    )

    # Prefect reads its settings on import, so that waits until they are made.
    from prefect import get_client
    from prefect.client.schemas.schedules import CronSchedule

    try:
        schedule = CronSchedule(cron=given.cron, timezone="UTC") if given.cron else None
    except ValueError:
        raise TaskmillError(
            f"{given.cron!r} is not a cron schedule. Give five fields, as in '0 3 * * *'."
        ) from None
    with ExitStack() as running:
        server = running.enter_context(prefect_command(*start_server, grace=STOP_SECONDS))
        if not wait_until_listening(server, given.port):
            raise TaskmillError("Prefect did not start. Its own message is above.")
        client = running.enter_context(get_client(sync_client=True))
        _create_pool(client)
        _mark_interrupted_runs(client)
        _deploy(recipe, out)
        if schedule:  # `prefect deploy --cron` would add to the file's schedule, not replace it
            deployment = client.read_deployment_by_name("build/nightly")
            client.update_deployment_schedule(deployment.id, deployment.schedules[0].id, schedule=schedule)
        start_worker = ("worker", "start", f"--pool={POOL}", "--type=process", "--install-policy=never")
        worker = running.enter_context(prefect_command(*start_worker, grace=STOP_SECONDS))
        address = f"http://{LOOPBACK}:{given.port}"
        print(f"\nDeployed. Watch it at {address}; Ctrl-C stops the server and the worker.", flush=True)
        while server.poll() is None and worker.poll() is None:
            time.sleep(1)
        raise TaskmillError("Prefect's server or worker has ended. Its own message is above.")


def _check_port(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except (OSError, OverflowError) as error:
        raise TaskmillError(f"Port {port} cannot be used ({error}). Give another, as in PORT=4201.") from None


def _create_pool(client: "SyncPrefectClient") -> None:
    """`prefect work-pool create` would have the server call GitHub."""
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=POOL, type="process", base_job_template=template))


def _mark_interrupted_runs(client: "SyncPrefectClient") -> None:
    """Marks as crashed the runs, and their tasks, that the last stop cut short. No worker is running yet."""
    from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter, TaskRunFilter
    from prefect.states import Crashed

    unfinished = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
    ours = DeploymentFilter(name={"any_": ["nightly"]})
    message = "The nightly server was stopped during this run."
    for run in client.read_flow_runs(deployment_filter=ours, flow_run_filter=FlowRunFilter(state=unfinished)):
        client.set_flow_run_state(run.id, Crashed(message=message), force=True)
    for run in client.read_task_runs(deployment_filter=ours, task_run_filter=TaskRunFilter(state=unfinished)):
        client.set_task_run_state(run.id, Crashed(message=message), force=True)


def _deploy(recipe: Path, out: Path) -> None:
    parameters = json.dumps({"recipe": str(recipe), "out": str(out)})
    with prefect_command(
        "deploy", "--no-prompt", "--name=nightly", f"--params={parameters}", cwd=ROOT
    ) as deploy:
        if deploy.wait():
            raise TaskmillError("prefect.yaml could not be deployed. Prefect's own message is above.")


if __name__ == "__main__":
    switch_off()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        main()
    except TaskmillError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
