"""Opens a dataset in a SQLite that can only read it. SQLite's own authorizer decides what a query may do."""

import re
import sqlite3
from contextlib import closing

from taskmill.engines.sql.read_only_guard import NOT_TEXT, ONE_SELECT, is_text
from taskmill.engines.sql.sqlite_tables import load_tables

OLDEST_SQLITE = (3, 35)  # it brought the math functions, and computes a CTE once

_PRAGMAS = frozenset(
    {"table_info", "table_xinfo", "table_list", "foreign_key_list", "index_list", "index_info"}
    | {"function_list"}
)
# Any other virtual table is refused: `sqlite_stmt`, for one, lists other episodes' queries.
_TABLE_FUNCTIONS = frozenset({"json_each", "json_tree", "jsonb_each", "jsonb_tree"})
_TABLE_FUNCTIONS |= {f"pragma_{name}" for name in _PRAGMAS}
# These load code, take or show addresses in memory, write a log, or run statements of their own.
_FUNCTIONS = frozenset({"load_extension", "fts3_tokenizer", "fts5", "sqlite_log", "rtreecheck"})
# The authorizer is not asked about EXPLAIN, VACUUM or REINDEX.
_READING = re.compile(r"(?:\s|--[^\n]*+|/\*.*?\*/)*+(?:select|with|values|pragma)\b", re.I | re.S)


class RefusedQuery(Exception):
    """A query does more than read its dataset. The message is for the agent to read."""


def sqlite_problem() -> str | None:
    """Why this Python's SQLite would fail queries that are right on other machines, if it would."""
    with closing(sqlite3.connect(":memory:")) as connection:
        options = {option for (option,) in connection.execute("PRAGMA compile_options")}
    if sqlite3.sqlite_version_info >= OLDEST_SQLITE and "ENABLE_MATH_FUNCTIONS" in options:
        return None
    return (
        f"Tasks in SQLite's dialect need SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, with its math "
        f"functions. This Python's is {sqlite3.sqlite_version}. Use a Python from uv or conda-forge."
    )


class ReadOnlySqlite:
    """An in-memory database of the tables packed in `data`, with no way to another database or a file."""

    def __init__(self, data: bytes) -> None:
        self.connection = connection = sqlite3.connect(
            ":memory:", check_same_thread=False, cached_statements=0
        )
        self.columns = load_tables(connection, data)
        connection.text_factory = lambda text: text.decode(errors="replace")
        connection.executescript("PRAGMA temp_store = MEMORY; PRAGMA query_only = ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        own = {name.lower() for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        modules = {name for (name,) in connection.execute("PRAGMA module_list")}
        modules |= {f"pragma_{name}" for (name,) in connection.execute("PRAGMA pragma_list")}
        self._closed_tables = modules - _TABLE_FUNCTIONS - own
        for name in sorted(modules & _TABLE_FUNCTIONS):  # the first use of each counts as a change of schema
            connection.execute(f"SELECT * FROM {name} LIMIT 0").close()
        self._refusal: str | None = None
        connection.set_authorizer(self._authorize)

    def execute(self, query: str) -> sqlite3.Cursor:
        """Starts one SELECT, or one PRAGMA that describes the tables. Raises `RefusedQuery` for all else."""
        if not is_text(query):
            raise RefusedQuery(NOT_TEXT)
        self._refusal = None
        try:
            if _READING.match(query):
                return self.connection.execute(query)
        except sqlite3.Error as error:
            if not self._refusal and "one statement" not in str(error):
                raise
        raise RefusedQuery(self._refusal or ONE_SELECT)

    def close(self) -> None:
        self.connection.close()

    def _authorize(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if refusal := self._why_forbidden(action, (first or "").lower(), (second or "").lower()):
            self._refusal = refusal
        return sqlite3.SQLITE_DENY if refusal else sqlite3.SQLITE_OK

    def _why_forbidden(self, action: int, first: str, second: str) -> str | None:
        match action:
            case sqlite3.SQLITE_READ if first in self._closed_tables:
                return f"The table function {first} is not available. Query the database's own tables."
            case sqlite3.SQLITE_FUNCTION if second in _FUNCTIONS:
                return f"The function {second} is not available."
            case sqlite3.SQLITE_PRAGMA if first not in _PRAGMAS:
                return f"PRAGMA {first} is not available. PRAGMA table_info(name) lists a table's columns."
            case sqlite3.SQLITE_READ | sqlite3.SQLITE_FUNCTION | sqlite3.SQLITE_PRAGMA:
                return None
        return None if action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE) else ONE_SELECT
