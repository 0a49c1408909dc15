"""What differs between pandas and each of the SQL dialects."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

from taskmill.engines.results.records import Row
from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.episodes.tool_schemas import call
from taskmill.families.envlunch import PANDAS_TOOLS, sql_tools
from taskmill.generators.common.literals import (
    PANDAS_SPELLING,
    SQL_SPELLING,
    Spelling,
    python_rows,
    sql_name,
    sql_rows,
)
from taskmill.generators.common.sql_hints import (
    engine_facts,
    list_tables_sql,
    quoting_hint,
)
from taskmill.generators.envlunch import to_pandas, to_sql
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.schemas.task import Call, Json


@dataclass(frozen=True)
class Dialect:
    """One family's sources, limits and tools, and how it writes a plan as code."""

    family: str
    source_kinds: tuple[str, str]  # the kind that it prefers, and the one that it falls back on
    thinned_copies: int
    max_turns: int  # or twice the reference's calls, if that is more
    tools: list[Json]
    write: Callable[[QueryPlan], str]
    skeleton: Callable[[QueryPlan], str]  # a hash of the code without its names and literals
    echo: Callable[[Sequence[Row]], str]  # code that returns these rows as constants
    spelling: Spelling
    instructions: str  # the start of the system prompt
    finding_tables: Callable[[Collection[str]], str]  # said in place of a hidden schema, of these tables
    list_tables: Callable[[Collection[str]], Call]
    look_at: Callable[[str], Call]  # shows a table's columns and first rows
    run: Callable[[str], Call]  # shows the result of a program that `write` wrote
    sql: SqlDialect = DUCKDB  # for pandas too, whose cells and limits are the same

    @property
    def pandas(self) -> bool:
        return self.tools is PANDAS_TOOLS


def _sql(query: str) -> Call:
    return call("run_sql", query=query)


def _python(code: str) -> Call:
    return call("run_python", code=code)


def _look_at_sql(table: str) -> Call:
    return _sql(f"SELECT * FROM {sql_name(table)} LIMIT 3")


def _look_at_pandas(table: str) -> Call:
    return _python(f"print({table}.head(3).to_csv(index=False))")


def _run_pandas(program: str) -> Call:
    """Printing a frame itself would leave out the middle of a wide one."""
    is_frame = re.fullmatch(r"result = (df|df\[\[.*\]\]|pd\.DataFrame.*)", program.rpartition("\n")[2])
    return _python(f"{program}\nprint({'result.to_string(index=False)' if is_frame else 'result'})")


def _in_sql(sql: SqlDialect, catalogue: str) -> Dialect:
    return Dialect(
        family="envlunch_sql",
        source_kinds=("database", "table"),
        thinned_copies=2,
        max_turns=16,
        tools=sql_tools(sql),
        write=partial(to_sql.to_sql, dialect=sql),
        skeleton=to_sql.skeleton,
        echo=partial(sql_rows, dialect=sql),
        spelling=SQL_SPELLING,
        instructions=(
            f"Someone ran a query on a {sql.engine} database and kept only its result. Explore the "
            "database with `run_sql`, work out what the query did, and `submit` one SELECT that does the "
            f"same.{engine_facts(sql)}"
        ),
        finding_tables=lambda tables: (
            f"The tables are not listed here: `{catalogue}` has them.{quoting_hint(tables)}"
        ),
        list_tables=lambda tables: _sql(list_tables_sql(sql, tables)),
        look_at=_look_at_sql,
        run=_sql,
        sql=sql,
    )


SQL = _in_sql(DUCKDB, "information_schema")
IN_SQLITE = _in_sql(SQLITE, "sqlite_master")
PANDAS = Dialect(
    family="envlunch_pandas",
    source_kinds=("table", "database"),
    thinned_copies=3,
    max_turns=48,
    tools=PANDAS_TOOLS,
    write=to_pandas.to_pandas,
    skeleton=to_pandas.skeleton,
    echo=python_rows,
    spelling=PANDAS_SPELLING,
    instructions=(
        "Someone ran pandas code on some data and kept only its result. Explore the data with `run_python`,"
        " work out what the code did, and `submit` code that does the same. Each table is loaded as a "
        "DataFrame of its name, and `pd` and `np` are imported. Your answer runs in a fresh interpreter, "
        "and must set `result` to a DataFrame, a Series, a dict or a single value."
    ),
    finding_tables=lambda _: "The tables are not listed here: they are the DataFrames in `globals()`.",
    list_tables=lambda _: _python(
        "print({name: len(value) for name, value in globals().items() if isinstance(value, pd.DataFrame)})"
    ),
    look_at=_look_at_pandas,
    run=_run_pandas,
)
