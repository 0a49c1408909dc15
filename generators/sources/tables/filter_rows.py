"""Applies a recipe's `where` to a file's table, and drops the rows that refer to those it leaves out."""

from collections.abc import Callable, Collection, Iterable, Sequence

import duckdb
import polars as pl

from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.generators.sources.raw_table import counted
from taskmill.generators.sources.tables.infer_keys import Frames, has_parent
from taskmill.schemas.database import ForeignKey
from taskmill.schemas.errors import InputError


def rows_meeting(source: str, table: str, frames: Frames, condition: str) -> pl.DataFrame:
    """A table's rows that meet a condition in DuckDB's SQL, which may look at the other tables."""
    with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as connection:
        for name, frame in frames.items():
            connection.register(name, frame.to_arrow())
        query = f"SELECT coalesce(CAST({condition} AS BOOLEAN), false) FROM {quote_identifier(table)}"
        try:
            return frames[table].filter(pl.Series([row[0] for row in connection.execute(query).fetchall()]))
        except (duckdb.Error, pl.exceptions.ShapeError) as error:
            # A failed conversion quotes a row's value, which may be personal.
            is_value = isinstance(error, duckdb.DataError | duckdb.InvalidInputException)
            cause = "a value has another type" if is_value else str(error).partition("\n")[0]
            columns = ", ".join(frames[table].columns[:30])
            raise InputError(
                f"`where` of {source}: the condition on {table} fails ({cause}). "
                f"Write it in DuckDB's SQL, on columns that are not excluded: {columns}."
            ) from None


def drop_orphans(
    frames: Frames,
    links: Sequence[ForeignKey],
    filtered: Iterable[str],
    had_parent: Callable[[ForeignKey, pl.DataFrame], pl.Series],
    notes: list[str],
) -> None:
    """Drops from `frames` the rows whose parent has gone from a `filtered` table, then theirs, and so on.

    A table's links to itself are not followed: those who reported to a deleted manager are not deleted.
    """
    waiting = list(filtered)
    while waiting:
        parent = waiting.pop(0)
        for link in (link for link in links if link.parent == parent != link.table):
            kept = has_parent(frames, link) | ~had_parent(link, frames[link.table])
            if lost := int((~kept).sum()):
                frames[link.table] = frames[link.table].filter(kept)
                notes.append(
                    f"{link.table}: left out {counted(lost, 'row')} whose row of {parent} was left out."
                )
                waiting.append(link.table)


def referring(tables: Iterable[str], links: Sequence[ForeignKey]) -> set[str]:
    """These tables, and all from which a path of links leads to one of them."""
    found = set(tables)
    while more := {link.table for link in links if link.parent in found} - found:
        found |= more
    return found


def out_of_reach(
    filtered: Collection[str], links: Sequence[ForeignKey], others: Sequence[ForeignKey]
) -> dict[str, str]:
    """Each table with no `where` that only `others` tie to a `filtered` one, and that table."""
    return {
        table: parent
        for parent in filtered
        for table in sorted(referring([parent], [*links, *others]) - referring([parent], links))
        if table not in filtered
    }
