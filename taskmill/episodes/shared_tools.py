"""Tools that more than one family can offer."""

from taskmill.engines.results.format_as_text import shortened, show_outcome
from taskmill.engines.shell.session import CommandResult
from taskmill.engines.sql.dialects import DUCKDB, SqlDialect
from taskmill.engines.sql.run_query import run_query
from taskmill.episodes.episode import MAX_REPLY_CHARS
from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.task import Asset, Json

MAX_SHOWN_ROWS = 50


def one_select(dialect: SqlDialect) -> str:
    """How a tool describes an argument that is a query."""
    return f"One SELECT, {dialect.engine} dialect."


def run_sql_tool(dialect: SqlDialect) -> Json:
    return tool("run_sql", f"Run a query and see its first {MAX_SHOWN_ROWS} rows.", query=one_select(dialect))


RUN_SQL = run_sql_tool(DUCKDB)

BASH = tool(
    "bash",
    "Run a command and see what it prints. Each call is a new shell in the workspace; only files persist.",
    command="A bash command or script.",
)


def run_sql(tables: Asset, query: str, dialect: SqlDialect = DUCKDB) -> str:
    """The reply to `run_sql`: the first rows of a SELECT on packed tables, or its error."""
    return show_outcome(run_query(tables, query, max_rows=MAX_SHOWN_ROWS, dialect=dialect))


def show_command_result(ran: CommandResult) -> str:
    """The reply to `bash`: the output, without its middle if it is long, and the exit code unless it is 0."""
    status = f"[exit code {ran.exit_code}]" if ran.exit_code else ""
    return (
        shortened("\n".join(filter(None, [ran.shown.rstrip("\n"), status])), MAX_REPLY_CHARS) or "[no output]"
    )
