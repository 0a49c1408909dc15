"""The Prefect server that a build reports to: the one that PREFECT_API_URL names, or a temporary one."""

import os
import secrets
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from taskmill.corpora.temporary_folder import temporary_folder
from taskmill.flows.prefect_subprocess import prefect_command
from taskmill.schemas.errors import TaskmillError
from taskmill.telemetry import switch_off

LOOPBACK = "127.0.0.1"

_LOG_LEVELS = (
    "PREFECT_LOGGING_LEVEL",
    "PREFECT_LOGGING_INTERNAL_LEVEL",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL",  # Prefect would print other libraries' logs too
)


@contextmanager
def prefect_server(home: Path) -> Iterator[Callable[[], None]]:
    """Points this process's environment at a server, and gives a function that waits until it answers.

    Enter it before importing Prefect. `home` is a new folder for Prefect's files.
    """
    switch_off()
    home.mkdir()
    if "PREFECT_LOGGING_LEVEL" not in os.environ:
        os.environ.update(dict.fromkeys(_LOG_LEVELS, "CRITICAL"))
    if os.environ.get("PREFECT_API_URL"):
        os.environ.setdefault("PREFECT_HOME", str(home))
        yield _require_answer
        return
    port, log, database = reserve_port(), home / "server.log", home / "prefect.db"
    # Migrating a new database doubles the server's start, so an empty one is cached, where that is possible.
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    empty_database = Path(user_cache, "taskmill", f"prefect-{version('prefect')}.db")
    cached = _copy_database(empty_database, database)
    os.environ.update(
        PREFECT_API_AUTH_STRING=secrets.token_hex(16),  # loopback is shared with the machine's other users
        PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{database}",
        PREFECT_API_BLOCKS_REGISTER_ON_START="false",
        PREFECT_LOGGING_TO_API_ENABLED="false",
    )

    def wait() -> None:
        if not wait_until_listening(server, port):
            lines = reversed(log.read_text(errors="replace").splitlines())
            cause = next((line for line in lines if "Error" in line or "in use" in line), "it was killed")
            raise TaskmillError(
                f"Prefect's temporary server did not start: {cause}\nSet PREFECT_API_URL to use another."
            )
        if not cached:
            _copy_database(database, empty_database)

    # Nobody can look at this server, so it goes without the UI and the services that record history.
    start = [*use_local_server(home, port), "--no-ui", "--no-services"]
    with log.open("wb") as output, prefect_command(*start, stdout=output, stderr=output, cwd=home) as server:
        yield wait


def use_local_server(home: Path, port: int) -> list[str]:
    """Sets the environment for a server on loopback, and gives the `prefect` arguments that start it."""
    os.environ["PREFECT_HOME"] = str(home)
    os.environ["PREFECT_API_URL"] = f"http://{LOOPBACK}:{port}/api"
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    os.environ["no_proxy"] = f"{LOOPBACK},{unproxied}".rstrip(",")
    if password := os.environ.get("PREFECT_API_AUTH_STRING"):
        os.environ["PREFECT_SERVER_API_AUTH_STRING"] = password
    return ["server", "start", f"--host={LOOPBACK}", f"--port={port}"]


def reserve_port() -> int:
    """A free port on loopback. It is left in TIME_WAIT, so for a minute the system hands it to no other."""
    with socket.create_server((LOOPBACK, 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]


def wait_until_listening(server: subprocess.Popen[bytes], port: int) -> bool:
    """False if the server's process ends first."""
    while server.poll() is None:
        with suppress(OSError), socket.create_connection((LOOPBACK, port)):
            return True
        time.sleep(0.05)
    return False


def _copy_database(source: Path, target: Path) -> bool:
    """Copies a SQLite database atomically. False if it is missing or damaged, or cannot be written."""
    try:
        with closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=rw", uri=True)) as connection:
            target.parent.mkdir(parents=True, exist_ok=True)
            with temporary_folder(target.parent) as folder:
                connection.execute("VACUUM INTO ?", [f"{folder}/copy"])
                (folder / "copy").replace(target)
    except (OSError, sqlite3.Error):
        return False
    return True


def _require_answer() -> None:
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except Exception as error:  # a bad address, a refused connection and a refused key share no class
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise TaskmillError(
            f"PREFECT_API_URL: no Prefect server answers there ({cause}).\n"
            "Start it, or unset the variable to use a temporary one."
        ) from None
