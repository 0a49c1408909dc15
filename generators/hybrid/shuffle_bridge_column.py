"""Permutes a column's values, so that knowing the world or the source question does not give the bridge.

Values swap places in every table at once, so joins, groups and counts stay as they were.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import pyarrow as pa
from sqlglot import exp

from taskmill.engines.compare.tables import overlap
from taskmill.generators.hybrid.bridge_values import BridgeColumn, is_quotable
from taskmill.generators.hybrid.query_runner import QueryRunner, ValidatedQuestion
from taskmill.schemas.database import Table
from taskmill.schemas.hashing import stream
from taskmill.schemas.rejection import Reject


def shuffle_column(
    sql: ValidatedQuestion, column: BridgeColumn, find: Callable[[ValidatedQuestion], list[BridgeColumn]]
) -> tuple[ValidatedQuestion, BridgeColumn]:
    """The question on the shuffled database, and the column as `find` finds it there.

    The query's own constants stay in place. A column is always shuffled alike, so that tasks share the asset.
    """
    constants = {literal.name for literal in sql.tree.find_all(exp.Literal)}
    values = [value for value in column.all_values() if is_quotable(value) and value not in constants]
    swaps = dict(zip(values, stream(*sql.runner.seed, *column.path).sample(values, len(values)), strict=True))
    database = sql.runner.database
    tables = tuple(_swapped(table, swaps) for table in database.tables)
    runner = QueryRunner(replace(database, tables=tables), dialect=sql.runner.dialect)
    shuffled = replace(sql, runner=runner, rows=runner.expected(sql.tree, sql.ordered)["rows"])
    foreseen = [[swaps.get(c, c) if isinstance(c, str) else c for c in row] for row in sql.rows]
    if overlap(foreseen, shuffled.rows) < 1:
        raise Reject("result turns on the bridge's spelling", gate="membership")
    if same := next((each for each in find(shuffled) if each.path == column.path), None):
        return shuffled, same
    raise Reject("question names the bridge", gate="membership")


def _swapped(table: Table, swaps: Mapping[str, str]) -> Table:
    data = table.data
    for place, column in enumerate(table.columns):
        if column.type == "text":
            cells = [swaps.get(cell, cell) for cell in data[place].to_pylist()]
            data = data.set_column(place, column.name, pa.array(cells, pa.string()))
    return replace(table, data=data)
