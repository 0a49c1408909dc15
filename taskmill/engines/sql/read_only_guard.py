"""Decides from DuckDB's own parse tree whether a query only reads its dataset.

A locked configuration is not enough: a SELECT can still insert from a CTE, seed the random numbers, or call a
table function that switches on logging for later queries.
"""

import json
from typing import Any

import duckdb

ONE_SELECT = "Only one SELECT statement can be run. The database is read-only."
NOT_TEXT = "The query holds a character that is not text."

_TABLE_FUNCTIONS = frozenset(
    {"range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"}
    | {"histogram", "histogram_values", "summary", "pragma_table_info", "pragma_show"}
    | {"duckdb_tables", "duckdb_columns", "duckdb_constraints", "duckdb_views", "duckdb_indexes"}
    | {"duckdb_schemas", "duckdb_types", "duckdb_functions", "duckdb_keywords"}
)
# These change the connection, or count the queries and connections that came before.
_STATEFUL_FUNCTIONS = frozenset(
    {"setseed", "write_log", "current_connection_id", "current_query_id", "current_transaction_id"}
    | {"txid_current"}
)
_SLEEPING_FUNCTIONS = frozenset({"sleep_ms", "pg_sleep"})  # a query is limited by its CPU time alone
_READING_NODES = frozenset({"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"})


def is_text(query: str) -> bool:
    return "\0" not in query and query == query.encode(errors="replace").decode()


def why_forbidden(connection: duckdb.DuckDBPyConnection, query: str) -> str | None:
    """The message that refuses a query, or None if it is one read-only SELECT. Nothing is bound or run."""
    if not is_text(query):
        return NOT_TEXT
    serialize = "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)"
    [(text,)] = connection.execute(serialize, [query]).fetchall()
    nodes: list[dict[str, Any]] = []

    def collect(node: dict[str, Any]) -> dict[str, Any]:
        nodes.append(node)
        return node

    try:
        tree = json.loads(text, object_hook=collect)
    except RecursionError:
        return "The query is nested too deeply."
    if tree["error"] and tree["error_type"] != "not implemented":
        return f"Parser Error: {tree['error_message']}"
    if tree["error"] or len(tree.get("statements", ())) != 1:
        return ONE_SELECT + (" A PIVOT must list its values with IN." if "pivot" in query.lower() else "")
    return next(filter(None, map(_why_node_forbidden, nodes)), None)


def _why_node_forbidden(node: dict[str, Any]) -> str | None:
    match node:
        case {"type": "TABLE_FUNCTION", "function": function}:
            name = function.get("function_name", "")
            if name.lower() not in _TABLE_FUNCTIONS:
                return f"The table function {name} is not available. Query the database's own tables."
        case {"function_name": str(name)} if name.lower() in _STATEFUL_FUNCTIONS | _SLEEPING_FUNCTIONS:
            return f"The function {name} is not available."
        case {"type": str(node_type)} if node_type.endswith("_NODE") and node_type not in _READING_NODES:
            return ONE_SELECT
    return None
