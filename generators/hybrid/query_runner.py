"""Runs queries on one database, and checks that a text-to-SQL question has one well-defined result."""

import sqlite3
import weakref
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby

import sqlglot
from sqlglot import exp

from taskmill.engines.compare.tables import overlap
from taskmill.engines.results.cell_values import to_cell
from taskmill.engines.results.records import Cell, Failure, Result, Row
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.engines.sql.run_query import run_query
from taskmill.families.hybrid import MAX_ANSWER_ROWS
from taskmill.generators.common.hidden_database_copies import make_copies
from taskmill.generators.hybrid.check_query import mistake
from taskmill.generators.hybrid.check_question_wording import asks_for_order, disagreement, has_two_readings
from taskmill.generators.hybrid.sqlite_to_duckdb import for_duckdb, parse, stored_column, to_sql
from taskmill.schemas.database import Database, pack_tables
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SqlQuestion
from taskmill.schemas.task import Asset, Json

MAX_SQLITE_STEPS = 20_000_000
THINNED_COPIES = 2

_AFFINITIES = {"integer": "INTEGER", "boolean": "INTEGER", "real": "REAL"}


@dataclass(frozen=True)
class ValidatedQuestion:
    """A text-to-SQL question whose query gives one well-defined result, the same in SQLite and DuckDB."""

    runner: "QueryRunner"
    original: SqlQuestion
    tree: exp.Query  # for DuckDB
    ordered: bool  # the question asks for an order
    rows: list[Row]


class QueryRunner:
    """One database, loaded into DuckDB and SQLite on first use. `seed` fixes its copies and shuffles."""

    def __init__(self, database: Database, *seed: object) -> None:
        self.database, self.seed = database, seed

    @cached_property
    def data(self) -> Asset:
        return pack_tables({table.name: table.data for table in self.database.tables})

    @cached_property
    def hidden_copies(self) -> list[Asset]:
        """Altered copies of the data. Thinned ones come first: they hold no row that an agent cannot see."""
        return list(map(pack_tables, make_copies(self.database, THINNED_COPIES, *self.seed).values()))

    def validate(self, original: SqlQuestion) -> ValidatedQuestion:
        """Raises `Reject` unless the query gives the same rows in both engines, and fits its question."""
        as_written = parse(original.query, self.database)
        in_sqlite = self._run_in_sqlite(as_written)
        tree = for_duckdb(as_written, self.database)
        ordered = bool(tree.args.get("order") and asks_for_order(original.question))
        rows = self.expected(tree, ordered)["rows"]
        if overlap(in_sqlite, rows) < 1:
            raise Reject("SQLite and DuckDB differ")
        if unasked := disagreement(original.question, tree) or mistake(
            original.question, tree, self.database
        ):
            raise Reject("SQL does not match the question", unasked)
        if has_two_readings(original.question):
            raise Reject("question has two readings", "than any")
        if tree.find(exp.ILike) and self._turns_on_case(tree, rows):
            raise Reject("question has two readings", "with or without regard to case")
        if self._fewest_may_be_none(tree):
            raise Reject("question has two readings", "with or without those that have none")
        return ValidatedQuestion(self, original, tree, ordered, rows)

    def run(self, tree: exp.Query, copy: Asset | None = None) -> Result | Failure:
        """Runs the query in DuckDB, on a hidden copy or else on the data."""
        return run_query(copy or self.data, to_sql(tree), max_rows=MAX_ANSWER_ROWS)

    def expected(self, tree: exp.Query, ordered: bool = False, copy: Asset | None = None) -> Json:
        """The result as the grader stores it: `rows`, and if their order counts, the lengths of the `ties`.

        Raises `Reject` if the query fails, or its result is empty, too long or not well defined.
        """
        rows = self._rows(tree, copy)
        if _is_empty(rows):
            raise Reject("empty result")
        for limit in tree.find_all(exp.Limit):
            self._reject_if_tie_is_cut(limit, copy)
        if not ordered or len(rows) == 1:
            return {"rows": sorted(rows, key=repr)}
        keyed, width = self._rows(_with_sort_keys(tree), copy), len(rows[0])
        if len(keyed) != len(rows) or any(None in row[width:] for row in keyed):
            raise Reject("order is not well defined")
        by_key = groupby(keyed, lambda row: row[width:])
        ties = [sorted((row[:width] for row in tied), key=repr) for _, tied in by_key]
        return {"rows": [row for tied in ties for row in tied], "ties": list(map(len, ties))}

    def _turns_on_case(self, tree: exp.Query, rows: list[Row]) -> bool:
        """Whether LIKE gives other rows than ILIKE. No rows at all would send an agent back to try again."""
        exact = tree.copy()
        for like in list(exact.find_all(exp.ILike)):
            like.replace(exp.Like(**like.args))
        other = self._rows(exact, None)
        return not _is_empty(other) and overlap(other, rows) < 1

    def _fewest_may_be_none(self, tree: exp.Query) -> bool:
        """Whether it picks the group with the fewest joined rows, while an inner join has dropped some."""
        order, joins = tree.args.get("order"), tree.args.get("joins")
        if not (order and joins and tree.args.get("limit")) or any(join.side for join in joins):
            return False
        key, shown = order.expressions[0], tree.selects[0].unalias()
        by_fewest = isinstance(
            _with_sort_keys(tree).selects[len(tree.selects)], exp.Count
        ) and not key.args.get("desc")
        stored = stored_column(shown, self.database) if isinstance(shown, exp.Column) else None
        if not by_fewest or not stored:
            return False
        groups = self.run(tree.limit(MAX_ANSWER_ROWS))
        values = stored[0].data[stored[1].name].drop_null().unique()
        return isinstance(groups, Failure) or len({row[0] for row in groups.rows}) < len(values)

    def _rows(self, tree: exp.Query, copy: Asset | None) -> list[Row]:
        result = self.run(tree, copy)
        if isinstance(result, Failure):
            raise Reject("SQL fails in DuckDB", result.message.partition("\n")[0])
        if result.cut:
            raise Reject("too many rows")
        return [list(map(_rounded, row)) for row in result.rows]

    def _reject_if_tie_is_cut(self, limit: exp.Limit, copy: Asset | None) -> None:
        query = limit.parent
        if not isinstance(query, exp.Query) or not limit.expression.is_int or query.args.get("offset"):
            raise Reject("order is not well defined")
        kept, order = int(limit.expression.name), query.args.get("order")
        width = len(order.expressions) if order else 0
        keys = [row[len(row) - width :] for row in self._rows(_with_sort_keys(query).limit(kept + 1), copy)]
        if len(keys) > kept and keys[kept] == keys[kept - 1]:
            raise Reject("cuts a tie")

    def _run_in_sqlite(self, tree: exp.Query) -> list[Row]:
        thousands = count()
        self._sqlite.set_progress_handler(lambda: next(thousands) > MAX_SQLITE_STEPS / 1_000, 1_000)
        try:
            query = tree.sql("sqlite", unsupported_level=sqlglot.ErrorLevel.IGNORE)
            with closing(self._sqlite.execute(query)) as cursor:
                return [list(map(to_cell, row)) for row in cursor.fetchmany(MAX_ANSWER_ROWS + 1)]
        except sqlite3.Error as fault:
            reason = "SQL is too costly" if str(fault) == "interrupted" else "SQL fails in SQLite"
            raise Reject(reason, str(fault)) from None

    @cached_property
    def _sqlite(self) -> sqlite3.Connection:
        """Holds our own reading of the tables, so that cleaning them is not held against a question."""
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, connection.close)  # a shard has no hook for closing its runner
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1 << 24)
        for table in self.database.tables:
            columns = ", ".join(
                f"{quote_identifier(c.name)} {_AFFINITIES.get(c.type, 'TEXT')}" for c in table.columns
            )
            cells = [
                list(map(to_cell, values)) if column.type in ("date", "timestamp") else values
                for column, values in zip(table.columns, table.data.to_pydict().values(), strict=True)
            ]
            connection.execute(f"CREATE TABLE {quote_identifier(table.name)} ({columns})")
            insert = f"INSERT INTO {quote_identifier(table.name)} VALUES ({', '.join('?' * len(cells))})"
            connection.executemany(insert, zip(*cells, strict=True))
        connection.execute("PRAGMA query_only = true")
        return connection


def _is_empty(rows: list[Row]) -> bool:
    return all(cell in (None, 0) for row in rows for cell in row)


def _rounded(cell: Cell) -> Cell:
    """A float to twelve digits, which are far inside the grader's tolerance and hide the noise of sums."""
    return float(f"{cell:.12g}") if isinstance(cell, float) else cell


def _with_sort_keys(query: exp.Query) -> exp.Select:
    """The query with its sort keys as further columns."""
    if not isinstance(query, exp.Select):
        raise Reject("order is not well defined")
    named = {each.alias.lower(): each for each in query.expressions if each.alias}
    named |= {str(place): each for place, each in enumerate(query.expressions, 1)}
    keys = [key.this for key in query.args["order"].expressions] if query.args.get("order") else []
    return query.select(*(named.get(key.sql().lower(), key).unalias().copy() for key in keys))
