"""One database, ready to try queries on: in DuckDB, in SQLite, and as hidden copies."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby

import sqlglot
from sqlglot import exp

from taskmill.engines.compare.tables import overlap
from taskmill.engines.results.cell_values import to_cell
from taskmill.engines.results.records import Cell, Failure, Result, Row
from taskmill.engines.sql.run_query import run_query
from taskmill.families.hybrid import MAX_ANSWER_ROWS
from taskmill.generators.common.hidden_copies import make_copies
from taskmill.generators.hybrid.question_checks import asks_for_order, disagreement
from taskmill.generators.hybrid.sqlite_to_duckdb import for_duckdb, parse, to_sql
from taskmill.schemas.database import Database, pack_tables
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SqlSeed
from taskmill.schemas.task import Asset, Json

MAX_SQLITE_STEPS = 20_000_000
THINNED_COPIES = 2

_AFFINITIES = {"integer": "INTEGER", "boolean": "INTEGER", "real": "REAL"}


@dataclass(frozen=True)
class Gold:
    """A seed whose SQL gives one well-defined result, the same in both engines."""

    bench: "Bench"
    seed: SqlSeed
    tree: exp.Query  # for DuckDB
    ordered: bool  # the question asks for an order
    rows: list[Row]


class Bench:
    def __init__(self, database: Database, *seed: object) -> None:
        self.database = database
        self.seed = seed

    @cached_property
    def data(self) -> Asset:
        return pack_tables({table.name: table.data for table in self.database.tables})

    @cached_property
    def copies(self) -> list[Asset]:
        """Thinned ones first: they hold no row that an agent has not been able to see."""
        return list(map(pack_tables, make_copies(self.database, THINNED_COPIES, *self.seed).values()))

    def vet(self, seed: SqlSeed) -> Gold:
        original = parse(seed.query, self.database)
        in_sqlite = self._in_sqlite(original)
        tree = for_duckdb(original)
        ordered = bool(tree.args.get("order") and asks_for_order(seed.question))
        rows = self.expected(tree, self.data, ordered)["rows"]
        if overlap(in_sqlite, rows) < 1:
            raise Reject("SQLite and DuckDB differ", gate="seed")
        if deed := disagreement(seed.question, tree):
            raise Reject("SQL does not match the question", deed, gate="seed")
        return Gold(self, seed, tree, ordered, rows)

    def run(self, tree: exp.Query, dataset: Asset) -> Result | Failure:
        return run_query(dataset, to_sql(tree), max_rows=MAX_ANSWER_ROWS)

    def expected(self, tree: exp.Query, dataset: Asset, ordered: bool) -> Json:
        """What the grader compares with. Raises Reject unless the query has one telling result."""
        rows = self._rows(tree, dataset)
        if all(cell in (None, 0) for row in rows for cell in row):
            raise Reject("empty result", gate="seed")
        for limit in tree.find_all(exp.Limit):
            self._require_clean_cut(limit, dataset)
        if not ordered or len(rows) == 1:
            return {"rows": sorted(rows, key=repr)}
        keyed = self._rows(_with_keys(tree), dataset)
        width = len(rows[0])
        if len(keyed) != len(rows) or any(None in row[width:] for row in keyed):
            raise Reject("order is not well defined", gate="seed")
        runs = [
            sorted((row[:width] for row in run), key=repr) for _, run in groupby(keyed, lambda r: r[width:])
        ]
        return {"rows": [row for run in runs for row in run], "ties": list(map(len, runs))}

    def _rows(self, tree: exp.Query, dataset: Asset) -> list[Row]:
        result = self.run(tree, dataset)
        if isinstance(result, Failure):
            raise Reject("SQL fails in DuckDB", result.message.partition("\n")[0], gate="seed")
        if result.cut:
            raise Reject("too many rows", gate="seed")
        return [list(map(_settled, row)) for row in result.rows]

    def _require_clean_cut(self, limit: exp.Limit, dataset: Asset) -> None:
        query = limit.parent
        if not isinstance(query, exp.Query) or not limit.expression.is_int or query.args.get("offset"):
            raise Reject("order is not well defined", gate="seed")
        kept, order = int(limit.expression.name), query.args.get("order")
        width = len(order.expressions) if order else 0
        keys = [row[len(row) - width :] for row in self._rows(_with_keys(query).limit(kept + 1), dataset)]
        if len(keys) > kept and keys[kept] == keys[kept - 1]:
            raise Reject("cuts a tie", gate="seed")

    def _in_sqlite(self, tree: exp.Query) -> list[Row]:
        """On our own reading of the tables, so that cleaning them is not held against a seed."""
        thousands = count()
        self._sqlite.set_progress_handler(lambda: next(thousands) > MAX_SQLITE_STEPS / 1_000, 1_000)
        try:
            query = tree.sql("sqlite", unsupported_level=sqlglot.ErrorLevel.IGNORE)
            with closing(self._sqlite.execute(query)) as cursor:
                return [list(map(to_cell, row)) for row in cursor.fetchmany(MAX_ANSWER_ROWS + 1)]
        except sqlite3.Error as fault:
            reason = "SQL is too costly" if str(fault) == "interrupted" else "SQL fails in SQLite"
            raise Reject(reason, str(fault), gate="seed") from None

    @cached_property
    def _sqlite(self) -> sqlite3.Connection:
        connection = sqlite3.connect(":memory:", factory=_Connection, check_same_thread=False)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1 << 24)
        for table in self.database.tables:
            columns = ", ".join(f"{quoted(c.name)} {_AFFINITIES.get(c.type, 'TEXT')}" for c in table.columns)
            cells = [
                list(map(to_cell, values)) if column.type in ("date", "timestamp") else values
                for column, values in zip(table.columns, table.data.to_pydict().values(), strict=True)
            ]
            connection.execute(f"CREATE TABLE {quoted(table.name)} ({columns})")
            insert = f"INSERT INTO {quoted(table.name)} VALUES ({', '.join('?' * len(cells))})"
            connection.executemany(insert, zip(*cells, strict=True))
        connection.execute("PRAGMA query_only = true")
        return connection


class _Connection(sqlite3.Connection):
    def __del__(self) -> None:
        """A bench lives as long as its shard, which has no hook for closing it."""
        self.close()


def quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql()


def _settled(cell: Cell) -> Cell:
    """Twelve digits are far inside the grader's tolerance, and hide the noise of adding floats."""
    return float(f"{cell:.12g}") if isinstance(cell, float) else cell


def _with_keys(query: exp.Query) -> exp.Select:
    """The query with its sort keys as further columns."""
    if not isinstance(query, exp.Select):
        raise Reject("order is not well defined", gate="seed")
    named = {each.alias.lower(): each for each in query.expressions if each.alias}
    named |= {str(place): each for place, each in enumerate(query.expressions, 1)}
    keys = [key.this for key in query.args["order"].expressions] if query.args.get("order") else []
    return query.select(*(named.get(key.sql().lower(), key).unalias().copy() for key in keys))
