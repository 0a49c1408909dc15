"""Finds the tables that only repeat some rows and columns of another, as a view of live orders does."""

import polars as pl

from taskmill.schemas.database import Database, ForeignKey


def repeating_keys(database: Database) -> list[ForeignKey]:
    """For each such table, the foreign key to the one that it repeats. No key refers to the table itself."""
    tables, parents = (
        {table.name: table for table in database.tables},
        {key.parent for key in database.foreign_keys},
    )
    found: dict[str, ForeignKey] = {}
    for key in database.foreign_keys:
        view, base = tables[key.table], tables[key.parent]
        same_key = key.columns == key.parent_columns == view.primary_key
        if same_key and view.name not in parents and set(key.columns) < set(view.data.column_names):
            ours, theirs = pl.DataFrame(view.data), pl.DataFrame(base.data)
            if (
                set(ours.schema.items()) <= set(theirs.schema.items())
                and ours.join(theirs, on=ours.columns, how="anti", nulls_equal=True).is_empty()
            ):
                found.setdefault(view.name, key)
    return list(found.values())
