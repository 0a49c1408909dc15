"""Tools that more than one family can offer."""

from taskmill.engines.display import show_outcome
from taskmill.engines.sql import run_query
from taskmill.episodes.family import tool
from taskmill.schemas.task import Asset

MAX_SHOWN_ROWS = 50

RUN_SQL = tool(
    "run_sql", f"Run a query and see its first {MAX_SHOWN_ROWS} rows.", query="One SELECT, DuckDB dialect."
)


def run_sql(tables: Asset, query: str) -> str:
    return show_outcome(run_query(tables, query, max_rows=MAX_SHOWN_ROWS))
