"""Real Postgres and MariaDB servers on loopback, and a relay that cuts a connection to one."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import psycopg
import pymysql
import pytest

PASSWORD = "tr0ub4dor&horse@staple"  # of the login `reader`; as people paste it, with no escapes
NOBODY = 65534
_FOLDERS = [
    Path(sys.prefix, "servers/bin"),
    "/usr/sbin",
    "/usr/libexec",
    *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
]


@dataclass
class Server:
    scheme: str
    port: int
    numbers: count = field(default_factory=count)

    def run(self, script, database=None):
        """Runs statements as the superuser, and gives the last one's rows."""
        if self.scheme == "postgresql":
            options = {"user": "postgres", "password": PASSWORD, "dbname": database or "postgres"}
            connection = psycopg.connect(host="127.0.0.1", port=self.port, autocommit=True, **options)
        else:
            options = {"user": "boss", "password": PASSWORD, "database": database}
            connection = pymysql.connect(host="127.0.0.1", port=self.port, autocommit=True, **options)
        with connection, connection.cursor() as cursor:
            for statement in filter(str.strip, script.split(";")):
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []

    def database(self, script):
        """The name of a new database, made by a script, whose tables `reader` may read."""
        name = f"shop{next(self.numbers)}"
        self.run(f"CREATE DATABASE {name}")
        self.run(script, name)
        if self.scheme != "postgresql":
            self.run(f"GRANT SELECT, SHOW VIEW ON {name}.* TO reader")
        return name

    def url(self, database, user="reader", password=PASSWORD, port=None):
        return f"{self.scheme}://{user}:{password}@127.0.0.1:{port or self.port}/{database}"


def program(name):
    path = os.pathsep.join([os.environ["PATH"], *map(str, _FOLDERS)])
    if found := shutil.which(name, path=path):
        return Path(found).resolve()
    if "TASKMILL_TEST_NO_SERVERS" in os.environ:
        pytest.skip(f"{name} is not installed")
    pytest.fail(f"{name} is missing. `make test` installs it. To go without, set TASKMILL_TEST_NO_SERVERS=1.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def postgres():
    initdb, server = program("initdb"), Server("postgresql", free_port())
    with _own_folder() as (folder, user):
        (folder / "password").write_text(PASSWORD)
        options = [
            "-U",
            "postgres",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        _prepare([initdb, *options, "data"], folder, user)
        command = [
            initdb.with_name("postgres"),
            "-D",
            "data",
            "-F",
            "-h",
            "127.0.0.1",
            "-p",
            str(server.port),
            "-k",
            "",
        ]
        with _running([*command, "-c", "timezone=Asia/Tokyo"], folder, user, server, signal.SIGQUIT):
            server.run(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
            yield server


@contextmanager
def mariadb():
    install, daemon, server = program("mariadb-install-db"), program("mariadbd"), Server("mysql", free_port())
    with _own_folder() as (folder, user):
        options = [
            "--no-defaults",
            f"--datadir={folder / 'data'}",
            "--innodb-log-file-size=8M",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        _prepare([install, *options, "--skip-test-db", "--force"], folder, user)  # --force looks up no host
        (folder / "logins.sql").write_text(
            f"CREATE USER boss IDENTIFIED BY '{PASSWORD}', reader IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO boss WITH GRANT OPTION;\n"
        )
        options += [
            f"--port={server.port}",
            "--bind-address=127.0.0.1",
            f"--socket={folder / 'socket'}",
            "--skip-name-resolve",
        ]
        options += [
            f"--init-file={folder / 'logins.sql'}",
            "--default-time-zone=+09:00",
            "--character-set-server=utf8mb4",
        ]
        with _running([daemon, *options], folder, user, server, signal.SIGKILL):
            yield server


@contextmanager
def _own_folder():
    """A folder, and the user to run a server as: neither runs as root."""
    user = NOBODY if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if user:
            os.chown(folder, user, user)
        yield Path(folder), user


def _prepare(command, folder, user):
    done = subprocess.run(command, cwd=folder, user=user, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def _running(command, folder, user, server, stop):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, user=user, stdout=log, stderr=log)
    try:
        while True:
            assert process.poll() is None, (folder / "log").read_text()
            with suppress(psycopg.OperationalError, pymysql.OperationalError):
                server.run("SELECT 1")
                break
            time.sleep(0.1)
        yield
    finally:
        process.send_signal(stop)
        process.wait()


@contextmanager
def cut_after(server, limit):
    """A port that leads to the server, until the server has sent so many bytes through it."""

    def relay(source, target, left):
        with suppress(OSError):
            while left > 0 and (data := source.recv(4096)):
                target.sendall(data)
                left -= len(data)
            target.shutdown(socket.SHUT_RDWR)

    def accept():
        client = listener.accept()[0]
        with client, socket.create_connection(("127.0.0.1", server.port)) as upstream:
            threading.Thread(target=relay, args=(client, upstream, 1 << 40), daemon=True).start()
            relay(upstream, client, limit)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
