"""A task's visible data as a SQLite file, for use outside taskmill."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing

from taskmill.engines.sql.dialects import SQLITE, SqlDialect
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.engines.sql.sqlite_tables import load_tables
from taskmill.episodes.pipelines import Pipeline, ViewSession
from taskmill.schemas.errors import InputError
from taskmill.schemas.task import Asset, Task


def sqlite_file(task: Task, assets: Mapping[str, Asset]) -> bytes:
    """The file's bytes: the tables that `run_sql` reads, and a pipeline's views as they are at the start."""
    if SqlDialect.of(task.spec) is not SQLITE:
        raise InputError(
            f"{task.id} is not in SQLite's dialect. Build with `dialect: sqlite` for such tasks."
        )
    views = ViewSession(Pipeline.of(task.spec), SQLITE).views if "pipeline" in task.spec else {}
    with closing(sqlite3.connect(":memory:")) as connection:
        load_tables(connection, assets["data"].data)
        for name, select in views.items():
            connection.execute(f"CREATE VIEW {quote_identifier(name)} AS\n{select}")
        return connection.serialize()
