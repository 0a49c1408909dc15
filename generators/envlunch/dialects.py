"""What differs between the SQL and the pandas family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from taskmill.engines.results.records import Row
from taskmill.families.envlunch import PANDAS_TOOLS, SQL_TOOLS
from taskmill.generators.envlunch import to_pandas, to_sql
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.step_samplers import PANDAS_SAMPLERS, SQL_SAMPLERS
from taskmill.generators.envlunch.walk_state import StepSampler
from taskmill.schemas.task import Json


@dataclass(frozen=True)
class Dialect:
    """One family's sources, limits, steps and tools, and how it writes a plan as code."""

    family: str
    source_kinds: tuple[str, str]  # the kind that it prefers, and the one that it falls back on
    thinned_copies: int
    max_turns: int
    samplers: Mapping[StepSampler, float]  # with their weights
    tools: list[Json]
    write: Callable[[QueryPlan], str]
    skeleton: Callable[[QueryPlan], str]  # a hash of the code without its names and literals
    echo: Callable[[Sequence[Row]], str]  # code that returns these rows as constants
    column_name: Callable[[str], str]  # as code must spell it
    instructions: str  # the start of the system prompt

    @property
    def pandas(self) -> bool:
        return self.samplers is PANDAS_SAMPLERS


SQL = Dialect(
    family="envlunch_sql",
    source_kinds=("database", "table"),
    thinned_copies=2,
    max_turns=16,
    samplers=SQL_SAMPLERS,
    tools=SQL_TOOLS,
    write=to_sql.to_sql,
    skeleton=to_sql.skeleton,
    echo=to_sql.echo,
    column_name=to_sql.quoted,
    instructions=(
        "Someone ran a query on a DuckDB database and kept only its result. Explore the database with "
        "`run_sql`, work out what the query did, and `submit` one SELECT that does the same."
    ),
)
PANDAS = Dialect(
    family="envlunch_pandas",
    source_kinds=("table", "database"),
    thinned_copies=3,
    max_turns=48,
    samplers=PANDAS_SAMPLERS,
    tools=PANDAS_TOOLS,
    write=to_pandas.to_pandas,
    skeleton=to_pandas.skeleton,
    echo=to_pandas.echo,
    column_name=to_pandas.literal,
    instructions=(
        "Someone ran pandas code on some data and kept only its result. Explore the data with `run_python`,"
        " work out what the code did, and `submit` code that does the same. Each table is loaded as a "
        "DataFrame of its name, and `pd` and `np` are imported. Your answer runs in a fresh interpreter, "
        "and must set `result` to a DataFrame, a Series, a dict or a single value."
    ),
)
