"""The records that the SQL and Python engines return: a table of cells, or a failure."""

from collections.abc import Sequence
from dataclasses import dataclass

# Engines return only these. A date or time is ISO text, and every kind of missing value is None.
Cell = None | bool | int | float | str
Row = Sequence[Cell]


@dataclass(frozen=True)
class Result:
    """The table that a query or a piece of code gave."""

    columns: Sequence[str]
    rows: Sequence[Row]
    cut: bool = False  # there were more rows than the caller allowed


@dataclass(frozen=True)
class Failure:
    """The agent's code failed, or passed a limit. The message is for the agent to read."""

    message: str
