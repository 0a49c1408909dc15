"""Deals a column's values out afresh, so that knowing the world or the seed does not give the bridge.

Values trade places in every table at once, so joins, groups and counts stay as they were.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import pyarrow as pa
from sqlglot import exp

from taskmill.engines.compare.tables import overlap
from taskmill.generators.hybrid.bridge_values import Spot, is_quotable
from taskmill.generators.hybrid.query_runner import Bench, Gold
from taskmill.schemas.database import Table
from taskmill.schemas.hashing import stream
from taskmill.schemas.rejection import Reject


def reshuffle(gold: Gold, spot: Spot, spots_of: Callable[[Gold], list[Spot]]) -> tuple[Gold, Spot]:
    """The seed and its spot on such a database. A column is dealt one way, so that tasks share the asset."""
    constants = {literal.name for literal in gold.tree.find_all(exp.Literal)}
    stored = spot.table.data[spot.column.name].drop_null().unique().to_pylist()
    values = sorted(value for value in stored if is_quotable(value) and value not in constants)
    dealt = stream(*gold.bench.seed, *spot.place).sample(values, len(values))
    trades = dict(zip(values, dealt, strict=True))
    database = gold.bench.database
    tables = tuple(_traded(table, trades) for table in database.tables)
    bench = Bench(replace(database, tables=tables))
    rows = bench.expected(gold.tree, bench.data, gold.ordered)["rows"]
    foreseen = [[trades.get(cell, cell) for cell in row] for row in gold.rows]
    if overlap(foreseen, rows) < 1:
        raise Reject("result turns on the bridge's spelling", gate="membership")
    gold = replace(gold, bench=bench, rows=rows)
    if moved := next((each for each in spots_of(gold) if each.place == spot.place), None):
        return gold, moved
    raise Reject("question names the bridge", gate="membership")


def _traded(table: Table, trades: Mapping[str, str]) -> Table:
    data = table.data
    for place, column in enumerate(table.columns):
        if column.type == "text":
            cells = [trades.get(cell, cell) for cell in data[place].to_pylist()]
            data = data.set_column(place, column.name, pa.array(cells, pa.string()))
    return replace(table, data=data)
