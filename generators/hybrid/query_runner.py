"""Runs queries on one database, and checks that a text-to-SQL question has one well-defined result."""

import sqlite3
import weakref
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby

from sqlglot import exp

from taskmill.engines.compare.tables import overlap
from taskmill.engines.results.cell_values import to_cell
from taskmill.engines.results.records import Cell, Failure, Result, Row
from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.engines.sql.run_query import run_query
from taskmill.engines.sql.sqlite_guard import ReadOnlySqlite, RefusedQuery
from taskmill.families.hybrid import MAX_ANSWER_ROWS, gives
from taskmill.generators.common.hidden_database_copies import make_copies
from taskmill.generators.hybrid.bare_columns import (
    grouped_by_bare_columns,
    with_rows_of_extremes,
    with_tied_rows,
)
from taskmill.generators.hybrid.check_query import mistake
from taskmill.generators.hybrid.check_question_wording import asks_for_order, disagreement, has_two_readings
from taskmill.generators.hybrid.other_readings import silent_choices, with_case_mattering
from taskmill.generators.hybrid.seed_text import to_sql
from taskmill.generators.hybrid.sqlite_to_duckdb import for_duckdb, parse, stored_column
from taskmill.schemas.database import Database, pack_tables
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SqlQuestion
from taskmill.schemas.task import Asset, Json

MAX_SQLITE_STEPS = 20_000_000
THINNED_COPIES = 2


@dataclass(frozen=True)
class ValidatedQuestion:
    """A text-to-SQL question whose query gives one well-defined result: the one that SQLite gives."""

    runner: "QueryRunner"
    original: SqlQuestion
    tree: exp.Query  # for the runner's dialect
    ordered: bool  # the question asks for an order
    rows: list[Row]


class QueryRunner:
    """One database, whose queries run in one dialect. `seed` fixes its copies and shuffles."""

    def __init__(self, database: Database, *seed: object, dialect: SqlDialect = DUCKDB) -> None:
        self.database, self.seed, self.dialect = database, seed, dialect

    @cached_property
    def data(self) -> Asset:
        return pack_tables({table.name: table.data for table in self.database.tables})

    @cached_property
    def hidden_copies(self) -> list[Asset]:
        """Altered copies of the data. Thinned ones come first: they hold no row that an agent cannot see."""
        return list(map(pack_tables, make_copies(self.database, THINNED_COPIES, *self.seed).values()))

    def validate(self, original: SqlQuestion) -> ValidatedQuestion:
        """Raises `Reject` unless the query gives SQLite's rows in this dialect too, and fits its question."""
        as_written = parse(original.query, self.database)
        in_sqlite = self._run_in_sqlite(as_written)
        tree = as_written if self.dialect is SQLITE else self._translated(as_written, in_sqlite)
        ordered = bool(tree.args.get("order") and asks_for_order(original.question))
        rows = self.expected(tree, ordered)["rows"]
        if not _same(in_sqlite, rows):
            raise Reject("SQLite and DuckDB differ")
        if unasked := disagreement(original.question, tree) or mistake(
            original.question, as_written, self.database
        ):
            raise Reject("SQL does not match the question", unasked)
        if has_two_readings(original.question):
            raise Reject("question has two readings", "than any")
        if self._turns_on_case(tree, rows):
            raise Reject("question has two readings", "with or without regard to case")
        if self._fewest_may_be_none(tree):
            raise Reject("question has two readings", "with or without those that have none")
        return ValidatedQuestion(self, original, tree, ordered, rows)

    def sql(self, tree: exp.Query) -> str:
        return to_sql(tree, self.dialect)

    def gives(self, expected: Json, tree: exp.Query, copy: Asset | None = None) -> bool:
        """Whether the grader would take the query's result for the expected one."""
        return gives(expected, self.run(tree, copy), self.dialect)

    def run(self, tree: exp.Query, copy: Asset | None = None) -> Result | Failure:
        """Runs the query on a hidden copy or else on the data."""
        return run_query(copy or self.data, self.sql(tree), max_rows=MAX_ANSWER_ROWS, dialect=self.dialect)

    def expected(self, tree: exp.Query, ordered: bool = False, copy: Asset | None = None) -> Json:
        """The result as the grader stores it: `rows`, and if their order counts, the lengths of the `ties`.

        Raises `Reject` if the query fails, or its result is empty, too long or not well defined.
        """
        rows = self._rows(tree, copy)
        if _is_empty(rows):
            raise Reject("empty result")
        self._require_one_result(tree, rows, copy)
        if not ordered or len(rows) == 1:
            return {"rows": sorted(rows, key=repr)}
        keyed, width = self._rows(_with_sort_keys(tree), copy), len(rows[0])
        if len(keyed) != len(rows) or any(None in row[width:] for row in keyed):
            raise Reject("order is not well defined")
        by_key = groupby(keyed, lambda row: row[width:])
        ties = [sorted((row[:width] for row in tied), key=repr) for _, tied in by_key]
        return {"rows": [row for tied in ties for row in tied], "ties": list(map(len, ties))}

    def _translated(self, as_written: exp.Query, in_sqlite: list[Row]) -> exp.Query:
        """The query for DuckDB, with its bare columns read in the way that gives SQLite's rows."""
        tree = for_duckdb(as_written, self.database)
        grouped, by_extreme = grouped_by_bare_columns(tree), with_rows_of_extremes(tree)
        return grouped if by_extreme == grouped or self._agrees(grouped, in_sqlite, None) else by_extreme

    def _require_one_result(self, tree: exp.Query, rows: list[Row], copy: Asset | None) -> None:
        """Raises `Reject` if the rows rest on a choice that the engine makes, and that no question states."""
        if self.dialect is SQLITE:
            for reject, other in silent_choices(tree):
                if not (other and self._agrees(other, rows, copy)):
                    raise reject
            if (grouped := grouped_by_bare_columns(tree)) != tree:
                tree = grouped if self._agrees(grouped, rows, copy) else with_rows_of_extremes(tree)
                if not self._agrees(tree, rows, copy):
                    raise Reject("a bare column has several values")
        if tree.find(exp.RowNumber) and not self._agrees(with_tied_rows(tree), rows, copy):
            raise Reject("cuts a tie")
        for limit in with_tied_rows(tree).find_all(exp.Limit):
            self._reject_if_tie_is_cut(limit, copy)

    def _agrees(self, tree: exp.Query, rows: list[Row], copy: Asset | None) -> bool:
        result = self.run(tree, copy)
        return isinstance(result, Result) and not result.cut and _same(result.rows, rows)

    def _turns_on_case(self, tree: exp.Query, rows: list[Row]) -> bool:
        """Whether a pattern's case changes the rows. No rows at all would send an agent back to try again."""
        if not (exact := with_case_mattering(tree, self.dialect)):
            return False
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
            raise Reject(f"SQL fails in {self.dialect.engine}", result.message.partition("\n")[0])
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
        """Runs in this process, where steps can be counted, so that the cost is the same on any machine."""
        thousands, dataset = count(), self._sqlite
        dataset.connection.set_progress_handler(lambda: next(thousands) > MAX_SQLITE_STEPS / 1_000, 1_000)
        try:
            with closing(dataset.execute(to_sql(tree, SQLITE))) as cursor:
                return [list(map(to_cell, row)) for row in cursor.fetchmany(MAX_ANSWER_ROWS + 1)]
        except (sqlite3.Error, RefusedQuery) as fault:
            reason = "SQL is too costly" if str(fault) == "interrupted" else "SQL fails in SQLite"
            raise Reject(reason, str(fault)) from None

    @cached_property
    def _sqlite(self) -> ReadOnlySqlite:
        """Holds our own reading of the tables, so that cleaning them is not held against a question."""
        dataset = ReadOnlySqlite(self.data.data)
        weakref.finalize(self, dataset.close)  # a shard has no hook for closing its runner
        dataset.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1 << 24)
        return dataset


def _same(ours: Sequence[Row], theirs: Sequence[Row]) -> bool:
    return overlap(SQLITE.comparable(ours), SQLITE.comparable(theirs)) == 1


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
