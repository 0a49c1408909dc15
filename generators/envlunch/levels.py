"""What each of the levels 1 to 4 asks of a query plan, and what its prompt gives away."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Level:
    depths: tuple[int, ...]  # a plan's steps are drawn from these; a set operation counts as 3
    least_rows: int  # in the first table
    hiding_chance: float  # of the headers, where the result can be traced without them
    shows_schema: bool
    names_columns: bool  # a note names the unshown columns that chose the rows
    hides_choice: bool  # some value or period that chose the rows can be found only in the data


LEVELS = {
    1: Level((1,), 3, 0.34, shows_schema=True, names_columns=False, hides_choice=False),
    2: Level((2, 2, 3), 4, 0.34, shows_schema=True, names_columns=True, hides_choice=False),
    3: Level((3,), 20, 1, shows_schema=False, names_columns=True, hides_choice=True),
    4: Level((4, 4, 4, 5, 5, 6), 30, 1, shows_schema=False, names_columns=True, hides_choice=True),
}
