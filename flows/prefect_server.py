"""The Prefect server that a build reports to: the one that PREFECT_API_URL names, or a temporary one."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from taskmill.schemas.errors import TaskmillError
from taskmill.telemetry import switch_off

DRAIN_SECONDS = 20

_LOG_LEVELS = (
    "PREFECT_LOGGING_LEVEL",
    "PREFECT_LOGGING_INTERNAL_LEVEL",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL",  # Prefect would print other libraries' logs too
)
_TEMPORARY = {
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_API_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_LOGGING_TO_API_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_UI_ENABLED": "false",
}


@contextmanager
def prefect_server(home: Path) -> Iterator[Callable[[], None]]:
    """Returns at once, with a function that waits for the server. Enter it before importing Prefect."""
    switch_off()
    home.mkdir()
    quiet = {} if "PREFECT_LOGGING_LEVEL" in os.environ else dict.fromkeys(_LOG_LEVELS, "CRITICAL")
    if os.environ.get("PREFECT_API_URL"):
        with _environment(quiet | {"PREFECT_HOME": os.environ.get("PREFECT_HOME", str(home))}):
            yield _require_answer
    else:
        with _environment(quiet), _temporary_server(home) as wait:
            yield wait


def flush_reports() -> None:
    """Prefect sends task runs in the background, and must be done before the server goes."""
    from prefect.events.worker import EventsWorker

    EventsWorker.drain_all(timeout=DRAIN_SECONDS)


@contextmanager
def _temporary_server(home: Path) -> Iterator[Callable[[], None]]:
    """Starts a server on loopback, and points this process's environment at it."""
    log = home / "server.log"
    # The port is ours from the start, so no other process can take it while the server loads.
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        _environment(_settings(home, listener.getsockname()[1])),
        log.open("wb") as errors,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "taskmill.flows.prefect_server_main", str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[listener.fileno()],
            cwd=home,
            start_new_session=True,
        ) as server,
    ):
        listener.close()

        def wait() -> None:
            assert server.stdout
            if not server.stdout.readline():
                lines = log.read_text(errors="replace").splitlines()
                cause = next((line for line in reversed(lines) if "Error" in line), "it was killed")
                raise TaskmillError(
                    f"Prefect's temporary server did not start: {cause}\nSet PREFECT_API_URL to use another."
                )

        try:
            yield wait
        finally:
            server.kill()


def _settings(home: Path, port: int) -> dict[str, str]:
    password = secrets.token_hex(16)  # loopback is shared with the machine's other users
    return _TEMPORARY | {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{home / 'prefect.db'}",
        "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}".rstrip(","),
    }


def _require_answer() -> None:
    from prefect.client.orchestration import get_client

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except Exception as error:  # a bad address, a refused connection and a refused key share no class
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise TaskmillError(
            f"PREFECT_API_URL: no Prefect server answers there ({cause}).\n"
            "Start it, or unset the variable to use a temporary one."
        ) from None


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)
