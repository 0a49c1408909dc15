"""What differs between the SQL and the pandas family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from taskmill.engines.results.records import Row
from taskmill.families.envlunch import PANDAS_TOOLS, SQL_TOOLS
from taskmill.generators.envlunch import to_pandas, to_sql
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.step_samplers import PANDAS_MOVES, SQL_MOVES
from taskmill.generators.envlunch.walk_state import Move
from taskmill.schemas.task import Json


@dataclass(frozen=True)
class Dialect:
    family: str
    source_kinds: tuple[str, str]  # the kind that it prefers, and the one that it makes do with
    thinned_copies: int
    max_turns: int
    moves: Mapping[Move, float]
    tools: list[Json]
    write: Callable[[Chain], str]
    skeleton: Callable[[Chain], str]
    echo: Callable[[Sequence[Row]], str]
    column_name: Callable[[str], str]
    brief: str

    @property
    def pandas(self) -> bool:
        return self.moves is PANDAS_MOVES


SQL = Dialect(
    family="envlunch_sql",
    source_kinds=("database", "table"),
    thinned_copies=2,
    max_turns=16,
    moves=SQL_MOVES,
    tools=SQL_TOOLS,
    write=to_sql.to_sql,
    skeleton=to_sql.skeleton,
    echo=to_sql.echo,
    column_name=to_sql.quoted,
    brief=(
        "Someone ran a query on a DuckDB database and kept only its result. Explore the database with "
        "`run_sql`, work out what the query did, and `submit` one SELECT that does the same."
    ),
)
PANDAS = Dialect(
    family="envlunch_pandas",
    source_kinds=("table", "database"),
    thinned_copies=3,
    max_turns=48,
    moves=PANDAS_MOVES,
    tools=PANDAS_TOOLS,
    write=to_pandas.to_pandas,
    skeleton=to_pandas.skeleton,
    echo=to_pandas.echo,
    column_name=to_pandas.literal,
    brief=(
        "Someone ran pandas code on some data and kept only its result. Explore the data with `run_python`,"
        " work out what the code did, and `submit` code that does the same. Each table is loaded as a "
        "DataFrame of its name, and `pd` and `np` are imported. Your answer runs in a fresh interpreter, "
        "and must set `result` to a DataFrame, a Series, a dict or a single value."
    ),
)
