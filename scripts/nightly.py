"""Starts a Prefect server and a worker on loopback, deploys prefect.yaml, and stays until it is stopped."""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.recipe_yaml import load_recipe
from taskmill.telemetry import switch_off

if TYPE_CHECKING:  # Prefect reads its settings on import, so that waits until they are made
    from prefect.client.schemas.schedules import CronSchedule

ROOT = Path(__file__).resolve().parent.parent
PREFECT = (sys.executable, "-m", "prefect")
POOL = "taskmill"  # as in prefect.yaml
START_SECONDS = 600
STOP_SECONDS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cron", help="in place of the schedule in prefect.yaml")
    parser.add_argument("--port", type=int, default=4200)
    given = parser.parse_args()
    _check(given.recipe, given.port)
    address = f"http://127.0.0.1:{given.port}"
    _point_at(address)
    schedule = _schedule(given.cron) if given.cron else None

    with ExitStack() as running:
        server = running.enter_context(_start("server", "start", "--host=127.0.0.1", f"--port={given.port}"))
        _wait_for("/health", server)
        # The worker makes the pool, since `prefect work-pool create` would have the server call GitHub.
        worker = running.enter_context(
            _start("worker", "start", f"--pool={POOL}", "--type=process", "--install-policy=never")
        )
        _wait_for(f"/work_pools/{POOL}", worker)
        _deploy(given.recipe, given.out)
        if schedule:
            _reschedule(schedule)
        print(f"\nDeployed. Watch it at {address}; Ctrl-C stops the server and the worker.", flush=True)
        while server.poll() is None and worker.poll() is None:
            time.sleep(1)
        raise TaskmillError("Prefect's server or worker has ended. Its own message is above.")


def _check(recipe: Path, port: int) -> None:
    """Better now than at three in the morning."""
    if load_recipe(recipe).publish:
        from taskmill.corpora.hub.push_pull import require_token

        require_token()
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        raise TaskmillError(f"Port {port} cannot be used ({error}). Give another, as in PORT=4201.") from None


def _point_at(address: str) -> None:
    os.environ["PREFECT_API_URL"] = f"{address}/api"
    os.environ["PREFECT_HOME"] = str(Path(os.environ.get("PREFECT_HOME", ROOT / ".prefect")).resolve())
    os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"
    if password := os.environ.get("PREFECT_API_AUTH_STRING"):
        os.environ["PREFECT_SERVER_API_AUTH_STRING"] = password


@contextmanager
def _start(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen([*PREFECT, *arguments], stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOP_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _wait_for(path: str, process: subprocess.Popen[bytes]) -> None:
    import httpx
    from prefect.client.orchestration import get_client

    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
            client.request("GET", path).raise_for_status()
            return
        time.sleep(1)
    raise TaskmillError("Prefect did not start. Its own message is above.")


def _deploy(recipe: Path, out: Path) -> None:
    parameters = json.dumps(
        {"recipe": str(recipe.expanduser().absolute()), "out": str(out.expanduser().absolute())}
    )
    command = [*PREFECT, "deploy", "--no-prompt", "--name=nightly", f"--params={parameters}"]
    if subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL).returncode:
        raise TaskmillError("prefect.yaml could not be deployed. Prefect's own message is above.")


def _schedule(cron: str) -> "CronSchedule":
    from prefect.client.schemas.schedules import CronSchedule

    try:
        return CronSchedule(cron=cron, timezone="UTC")
    except ValueError:
        raise TaskmillError(
            f"{cron!r} is not a cron schedule. Give five fields, as in '0 3 * * *'."
        ) from None


def _reschedule(schedule: "CronSchedule") -> None:
    """`prefect deploy --cron` would add to the file's schedule, not replace it."""
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        deployment = client.read_deployment_by_name("build/nightly")
        client.update_deployment_schedule(deployment.id, deployment.schedules[0].id, schedule=schedule)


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
