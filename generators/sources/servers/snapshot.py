"""Opens one read-only snapshot of a server, and says in plain words what went wrong with it."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, OperationalError, SQLAlchemyError

from taskmill.generators.sources.raw_table import UnreadableTable
from taskmill.generators.sources.servers.address import secrets_of
from taskmill.schemas.errors import InputError, TaskmillError

CONNECT_SECONDS = 10
LOCK_SECONDS = 60
SILENCE_SECONDS = 1_800  # MySQL's driver cannot tell a long query from a host that has gone

_MYSQL = (
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    f"SET time_zone = '+00:00', lock_wait_timeout = {LOCK_SECONDS}, net_write_timeout = 600",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
)
_BEGINNINGS = {
    "postgresql": (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "SET LOCAL TIME ZONE 'UTC'",
        "SET LOCAL DateStyle = 'ISO'",
        f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'",
        "SET LOCAL cursor_tuple_fraction = 1",  # every cursor is read to its end
    ),
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "sqlite": ("BEGIN",),
}
_LIBPQ = {
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "application_name": "taskmill",
}
_OPTIONS: dict[str, dict[str, object]] = {
    "psycopg": _LIBPQ,
    "psycopg2": _LIBPQ,
    "pymysql": {"connect_timeout": CONNECT_SECONDS, "read_timeout": SILENCE_SECONDS},
}
_EXTRAS = {"psycopg": "postgres", "pymysql": "mysql"}
# Postgres's SQLSTATEs, and MySQL's numbers.
_REFUSED_LOGIN = {1045, 1130, 1698}
_NO_DATABASE = {1044, 1049}
_NO_RIGHTS = {"42501", 1044, 1142, 1143, 1227}


class ServerError(TaskmillError):
    """A server could not be read. It fails the build, as going on without it would release less."""


@dataclass(frozen=True)
class Snapshot:
    """An open transaction on a source's server."""

    source: str
    url: URL
    connection: Connection

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.connection.exec_driver_sql(query)]

    @contextmanager
    def reading(self, table: str = "", fix: str = "") -> Iterator[None]:
        """Turns a failure within into a `ServerError`. `fix` is the advice if the server refuses a query."""
        try:
            yield
        except (SQLAlchemyError, self.connection.dialect.loaded_dbapi.Error) as error:
            what = table or "its list of tables"
            if isinstance(error, DBAPIError) and error.connection_invalidated:
                cause, fix = (
                    f"the connection was lost while {what} was read",
                    "Build again once the server is back.",
                )
            elif _code(error) in _NO_RIGHTS and table:
                raise UnreadableTable(
                    f"{self.source}: the login has no right to read {table} ({_said(error, self.url)}). "
                    f'Grant it SELECT, or leave the table out: exclude: {{columns: ["{table}.*"]}}',
                    f"{glob.escape(table)}.*",
                ) from None
            else:
                cause = f"{what} could not be read"
            raise ServerError(f"{self.source}: {cause} ({_said(error, self.url)}). {fix}".strip()) from None


@contextmanager
def open_snapshot(source: str, url: URL) -> Iterator[Snapshot]:
    """A transaction that is never committed. Postgres, MySQL, MariaDB and SQLite also hold it to reading."""
    try:
        connection = _engine(source, url).connect()
    except InputError:
        raise
    except Exception as error:  # drivers refuse an option with any kind of error
        raise ServerError(f"{source}: {_why_not_connected(error, url)}") from None
    try:
        snapshot = Snapshot(source, url, connection)
        with snapshot.reading():
            for statement in _BEGINNINGS.get(connection.dialect.name, ()):
                connection.exec_driver_sql(statement)
        yield snapshot
    finally:
        connection.invalidate()  # closes it without a rollback, which would first read all rows left unread
        connection.close()


def _engine(source: str, url: URL) -> Engine:
    try:
        defaults = _OPTIONS.get(url.get_driver_name(), {})
        options = {key: value for key, value in defaults.items() if key not in url.query}
        if url.get_driver_name() == "pymysql" and url.password:  # which it would send as Latin-1
            options["password"] = url.password.encode()
        return create_engine(url, poolclass=NullPool, connect_args=options, hide_parameters=True)
    except NoSuchModuleError:
        raise InputError(
            f"{source}: SQLAlchemy knows no {url.drivername!r}. Correct the start of its `url`, "
            "or install the package that adds that dialect."
        ) from None
    except ImportError as error:
        extra = _EXTRAS.get(url.get_driver_name())
        fix = f"Run `pip install '.[{extra}]'` in a clone of taskmill." if extra else "Install it."
        raise InputError(f"{source}: the driver {error.name} is not installed. {fix}") from None


def _why_not_connected(error: Exception, url: URL) -> str:
    said = _said(error, url)
    # While it connects, Postgres's library gives no code.
    if _code(error) in _REFUSED_LOGIN or any(
        sign in said for sign in ("authentication", "no password", 'role "')
    ):
        return f"the server refused the login ({said}). Check the user and the password in its `url`."
    if _code(error) in _NO_DATABASE:
        return (
            f"the login sees no such database ({said}). Check its name in the `url`, and the login's rights."
        )
    if url.query and not isinstance(error, OperationalError):
        options = ", ".join(url.query)
        return f"the driver refuses an option of its `url` ({said}). Correct or remove one of: {options}."
    fix = "Check that it is up, and the host, port and database in its `url`."
    return f"cannot connect to the server ({said}). {fix}"


def _code(error: Exception) -> object:
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "sqlstate", None)
        if not isinstance(next(iter(cause.args), None), int)
        else cause.args[0]
    )


def _said(error: Exception, url: URL) -> str:
    """The first line of the driver's own message, without the password."""
    cause = getattr(error, "orig", None) or error
    text = str(cause.args[-1] if cause.args else type(cause).__name__)
    for secret in secrets_of(url):
        text = text.replace(secret, "***")
    return " ".join(text.strip().partition("\n")[0].split())[:300]
