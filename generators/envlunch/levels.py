"""What each of the levels 1 to 4 asks of a query plan, and what its prompt gives away."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Level:
    depths: tuple[int, ...]  # a plan's steps are drawn from these; a set operation counts as 3
    least_rows: int  # in the first table
    hiding_chance: float  # of the headers, where the result can be traced without them
    names_columns: bool  # a note names the unshown columns that chose the rows


LEVELS = {
    1: Level((1,), 3, 0.34, names_columns=False),
    2: Level((2,), 4, 0.34, names_columns=True),
    3: Level((3, 3, 4), 12, 0, names_columns=True),
    4: Level((5, 5, 5, 6), 30, 0, names_columns=True),
}
