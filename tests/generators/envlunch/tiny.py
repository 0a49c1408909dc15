"""Small databases with copies written out, so that a test can state exactly what a copy changes."""

import pyarrow as pa

from taskmill.generators.envlunch import dialects
from taskmill.generators.envlunch.candidate import EnvLunchCandidate
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.operators import Aggregate, Filter, Projection
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import InList
from taskmill.schemas.database import ARROW_TYPES, Column, Database, ForeignKey, Role, Table

COLUMNS = {
    "items": [
        Column("id", "integer", Role.KEY),
        Column("name", "text", Role.LABEL),
        Column("colour", "text", Role.CATEGORY),
        Column("price", "real", Role.MEASURE, additive=True),
        Column("weight", "integer", Role.MEASURE, additive=True),
        Column("shop_id", "integer", Role.KEY),
    ],
    "shops": [Column("id", "integer", Role.KEY), Column("town", "text", Role.LABEL)],
}
ITEMS = [
    (1, "anvil", "red", 12.25, 31, 1),
    (2, "broom", "blue", 47.5, 12, 2),
    (3, "chisel", "red", 81.75, 55, 3),
    (4, "drill", "green", 23.5, 78, 1),
    (5, "easel", "blue", 95.25, 40, 2),
    (6, "funnel", "red", 36.75, 19, 2),
    (7, "gimlet", "green", 64.5, 23, 3),
    (8, "hammer", "blue", 8.25, 66, 1),
    (9, "ingot", "red", 72.25, 47, 1),
    (10, "jigsaw", "green", 15.5, 35, 3),
]
SHOPS = [(1, "Leeds"), (2, "Hull"), (3, "York")]


def _data(name, rows):
    schema = pa.schema([(column.name, ARROW_TYPES[column.type]) for column in COLUMNS[name]])
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


class Tiny:
    """Fields are attributes: `tiny.price`. The one copy is the visible data with rows added or dropped."""

    def __init__(self, add=(), drop=(), items=ITEMS, shops=SHOPS, add_shops=()):
        visible = {"items": items, "shops": shops}
        copy = {"items": [*(row for row in items if row[0] not in drop), *add], "shops": [*shops, *add_shops]}
        tables = [
            Table(name, tuple(COLUMNS[name]), _data(name, rows), ("id",)) for name, rows in visible.items()
        ]
        database = Database(tuple(tables), (ForeignKey("items", ("shop_id",), "shops", ("id",)),))
        self.db = EncodedDatabase(
            database, {"copy": {name: _data(name, rows) for name, rows in copy.items()}}
        )
        vars(self).update(self.db.fields["items"])
        self.shop, self.town = self.db.fields["shops"].values()

    def coloured(self, colour):
        return Filter(InList(self.colour, (self.db.codec.codes[colour],)))

    def candidate(self, *steps, show=None, table="items", dialect=dialects.SQL, level=2, hide=False):
        plan = QueryPlan(self.db, table).then(*steps)
        plan = plan.then(Projection(tuple(show or plan.frame().fields)))
        return EnvLunchCandidate(dialect, "tiny", level, plan, hide)


def one_copy(tables, copy=None, keys=()):
    """An encoded database of `{table: {Column: values}}`. `copy` holds the tables that its copy changes."""

    def arrow(columns):
        return pa.table({c.name: pa.array(values, ARROW_TYPES[c.type]) for c, values in columns.items()})

    listed = [
        Table(name, tuple(columns), arrow(columns), tuple(c.name for c in columns if c.name == "id"))
        for name, columns in tables.items()
    ]
    changed = {name: arrow(columns) for name, columns in (tables | (copy or {})).items()}
    return EncodedDatabase(Database(tuple(listed), tuple(keys)), {"copy": changed})


def computed(name, type="real"):
    return Field(name, type, Role.MEASURE)


def total(function, field=None, type="real"):
    out = Field(f"{function}_of", type, Role.MEASURE, inputs=(field,) if field else ())
    return Aggregate(out, function, field)
