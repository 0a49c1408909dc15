"""Runs a user's SELECT over a version's `tasks` and `rejections`, on a DuckDB that can reach nothing else."""

import math
from typing import Any

import duckdb

from taskmill.corpora.read.corpus import Corpus
from taskmill.engines.processes.limits import MB, Limits
from taskmill.engines.results.cell_values import to_cell
from taskmill.engines.sql.read_only_guard import why_forbidden
from taskmill.engines.sql.worker import open_locked
from taskmill.schemas.errors import InputError
from taskmill.schemas.task import TASK_SCHEMA

MAX_ROWS = 1_000_000
_LIMITS = Limits(memory=8192 * MB)


def query(corpus: Corpus, sql: str) -> tuple[list[str], list[list[Any]]]:
    """Runs one SELECT. Returns the columns' names, made distinct, and the rows as JSON values."""
    with open_locked(_LIMITS) as connection:
        if reason := why_forbidden(connection, sql):
            raise _refused(reason)
        connection.register("tasks", corpus.columns(*TASK_SCHEMA.names))
        connection.register("rejections", corpus.rejections())
        try:
            result = connection.sql(sql).select("*")
            rows = result.limit(MAX_ROWS + 1).fetchall()
        except duckdb.Error as error:
            raise _refused(str(error)) from None
        if len(rows) > MAX_ROWS:
            raise InputError(f"The query gives more than {MAX_ROWS:,} rows. Add a LIMIT, or aggregate them.")
        return result.columns, [_json_value(row) for row in rows]


def _refused(reason: str) -> InputError:
    cause = " ".join(reason.partition("\n\nLINE")[0].split())
    return InputError(
        f"{cause:.300}\nThe tables are tasks and rejections; `DESCRIBE tasks` lists its columns."
    )


def _json_value(value: object) -> Any:
    match value:
        case list() | tuple():
            return [_json_value(item) for item in value]
        case dict():
            return {str(key): _json_value(item) for key, item in value.items()}
        case float() if math.isinf(value):
            return str(value)
        case _:
            return to_cell(value)
