"""Where a task's rows come from. The build caps, reports and splits tasks by this."""

from sqlglot import exp

from taskmill.generators.hybrid.sqlite_to_duckdb import stored_column, tables_used
from taskmill.schemas.database import Database
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Json


def origin(tree: exp.Query, database: Database, bridge: tuple[str, str], search_question: str = "") -> Json:
    """`search_question` is the source question's id, where the database was invented for it.

    Otherwise queries share a selection if they pick rows by the same columns, whatever they show. Constants
    do not count, since `s2sql` draws its own.
    """
    tables = [table.name for table in tables_used(tree, database)]
    picking = {
        (stored[0].name, stored[1].name)
        for column in tree.find_all(exp.Column)
        if _picks_rows(column) and (stored := stored_column(column, database))
    }
    return {
        "tables": tables,
        "beginning": f"{', '.join(sorted(tables))}: bridge in {'.'.join(bridge)}",
        "selection": digest(search_question or [sorted(tables), sorted(picking)])[:16],
    }


def _picks_rows(column: exp.Column) -> bool:
    clause = column.find_ancestor(exp.Where, exp.Having, exp.Order, exp.Select)
    if isinstance(clause, exp.Order):
        return bool(clause.parent and clause.parent.args.get("limit"))
    return isinstance(clause, exp.Where | exp.Having)
