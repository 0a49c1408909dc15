"""Decides how a SQLite file is compared, and words its new tables."""

from collections.abc import Iterator
from typing import Any

from taskmill.engines.compare.sqlite_contents import Database, Link, Table
from taskmill.generators.vera.recorded.file_examples import MAX_EXAMPLES, examples_of
from taskmill.generators.vera.wording import quoted
from taskmill.schemas.rejection import Reject


def database_form(path: str, before: Database | None, after: Database) -> tuple[tuple[Link, ...], str]:
    """The ids that may be numbered in any way, and what the prompt says of the file after its name."""
    old = before.tables if before else {}
    new = {
        name: table
        for name, table in after.tables.items()
        if name not in old or old[name].columns != table.columns
    }
    known = [set(values) for table in old.values() for _, values in _columns(table)]
    links, parts = _free_ids(path, after, new, known), []
    for name, table in new.items():
        parts.append(f"has a table `{name}` with the columns {quoted(table.columns)}{_examples(table)}")
    if ids := [f"{name}.{column}" for name, column, target in links if not target]:
        parts.append(f"may number {quoted(ids)} in any way")
    objects = after.objects - before.objects if before else after.objects
    parts += [
        f"gains {count} {kind} on `{name}`" for (kind, name), count in objects.items() if kind != "table"
    ]
    return links, "; it ".join(parts)


def _free_ids(
    path: str, database: Database, new: dict[str, Table], known: list[set[Any]]
) -> tuple[Link, ...]:
    """The columns that count a new table's rows, and the foreign keys to them.

    Raises `Reject` if some other column may hold those numbers.
    """
    declared = {(name, column) for name, column, _ in database.foreign_keys}
    counting = [
        (name, title)
        for name, table in new.items()
        for title, values in _columns(table)
        if len(values) > 1 and set(values) == set(range(1, len(values) + 1)) and set(values) not in known
        if (name, title) not in declared
    ]
    ids = dict(reversed(counting))  # a table's first
    undeclared = [
        (name, title)
        for name, table in database.tables.items()
        for title, values in _columns(table)
        if title.endswith("id") and all(isinstance(value, int | None) for value in values)
    ]
    for name, title in [*counting, *undeclared] if ids else ():
        if ids.get(name) != title and (name, title) not in declared:
            raise Reject(
                "ids are the agent's own", f"{path} declares no foreign key on {name}.{title}; give `check`"
            )
    references = (link for link in database.foreign_keys if link[2] in ids)
    return (*((name, title, "") for name, title in sorted(ids.items())), *references)


def _examples(table: Table) -> str:
    """Rows that show how each column spells what is missing, and the values of a column that has few."""
    rows = examples_of(
        list(table.rows), lambda row: {(n, type(cell), cell == "") for n, cell in enumerate(row)}
    )
    shown = [f"{row!r:.300}" for row in rows[: min(MAX_EXAMPLES, len(table.rows) // 2)]]
    few = [
        f", and only {quoted(sorted(words))} under `{title}`"
        for title, values in _columns(table)
        if all(isinstance(value, str) for value in values)
        and len(words := set(values)) <= min(MAX_EXAMPLES, len(values) // 3)
    ]
    return f", and rows such as {', '.join(shown)}" * bool(shown) + "".join(few)


def _columns(table: Table) -> Iterator[tuple[str, tuple[Any, ...]]]:
    return zip(table.columns, zip(*table.rows, strict=True), strict=False)
