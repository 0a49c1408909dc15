import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from taskmill.generators.common.hidden_database_copies import LEAST_KEPT_SHARE, make_copies
from taskmill.generators.sources.synthetic import built_in_worlds
from taskmill.schemas.database import Column, Database, ForeignKey, Role, Table, pack_tables


def staff():
    """Keys that point at their own table and round in a circle, with an orphan among them."""
    people = {
        "id": range(60),
        "boss": [None, *(n // 3 for n in range(59))],
        "team": [99, *[0, 1, 2] * 19, 0, 1],
    }
    people = {name: list(values) for name, values in people.items()} | {
        "pay": [1000 + n * 7 for n in range(60)]
    }
    teams = {"id": [0, 1, 2], "head": [1, 2, 3]}
    tables = [
        Table(
            name,
            tuple(Column(c, "integer", Role.MEASURE if c == "pay" else Role.KEY) for c in data),
            pa.table(data),
            ("id",),
        )
        for name, data in (("people", people), ("teams", teams))
    ]
    keys = [("people", "boss", "people"), ("people", "team", "teams"), ("teams", "head", "people")]
    return Database(
        tuple(tables), tuple(ForeignKey(child, (c,), parent, ("id",)) for child, c, parent in keys)
    )


DATABASES = {source.name: source.content for source in built_in_worlds()} | {"staff": staff()}


@pytest.fixture(scope="module", params=DATABASES)
def made(request):
    database = DATABASES[request.param]
    return database, {table.name: table.data for table in database.tables}, make_copies(database, 2, 7)


def orphans(tables, key):
    child = pl.DataFrame(tables[key.table]).select(key.columns).drop_nulls()
    parent = pl.DataFrame(tables[key.parent])
    return set(child.join(parent, left_on=key.columns, right_on=key.parent_columns, how="anti").rows())


def test_copies_keep_types_and_keys(made):
    database, visible, copies = made
    for tables in copies.values():
        for table in database.tables:
            assert tables[table.name].schema == table.data.schema
            assert not pl.DataFrame(tables[table.name]).select(table.primary_key).is_duplicated().any()
        for key in database.foreign_keys:
            assert orphans(tables, key) <= orphans(visible, key)


def test_thinning_takes_rows_without_gutting_a_table_and_rescales_measures(made):
    database, visible, copies = made
    for tables in (copies["thinned-1"], copies["thinned-2"]):
        assert sum(map(len, tables.values())) < 0.85 * sum(map(len, visible.values()))
        for table in database.tables:
            assert len(tables[table.name]) >= LEAST_KEPT_SHARE * len(table.data)
            both = pl.DataFrame(tables[table.name]).join(pl.DataFrame(table.data), on=table.primary_key)
            assert len(both) == len(tables[table.name])
            for column in (column for column in table.columns if column.name not in table.primary_key):
                new, old = both[column.name], both[f"{column.name}_right"]
                if column.role is not Role.MEASURE:
                    assert new.equals(old)
                elif old.mean() > 20:
                    assert 0.08 < abs(new.sum() / old.sum() - 1) < 0.4


def test_growing_keeps_every_row_and_adds_some_under_fresh_names(made):
    database, visible, copies = made
    grown = copies["grown"]
    assert sum(map(len, grown.values())) > 1.2 * sum(map(len, visible.values()))
    for table in database.tables:
        old, new = pl.DataFrame(table.data), pl.DataFrame(grown[table.name])
        assert set(old.rows()) <= set(new.rows())
        for column in table.columns:
            added = new[column.name].drop_nulls().n_unique() - old[column.name].drop_nulls().n_unique()
            if column.role is Role.LABEL and not old[column.name].has_nulls():
                assert added == len(new) - len(old)


def test_copies_depend_on_the_seed_alone_and_are_shuffled():
    first, again, other = (make_copies(staff(), 1, seed) for seed in (1, 1, 2))
    assert [pack_tables(copy) for copy in first.values()] == [pack_tables(copy) for copy in again.values()]
    assert pack_tables(first["grown"]) != pack_tables(other["grown"])
    assert (np.diff(first["thinned-1"]["people"]["id"].to_numpy()) < 0).any()
