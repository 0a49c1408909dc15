"""ShellOps' levels. A level is a number of pieces: things that a solver has to get right."""

from dataclasses import dataclass

from taskmill.generators.shellops.task_plan import TaskPlan


@dataclass(frozen=True)
class Level:
    least_pieces: int  # up to the next level's
    clauses: tuple[int, ...]  # how many to draw, so that most plans land in the level


LEVELS = {
    1: Level(0, (1, 1, 2)),
    2: Level(4, (2, 2, 3)),
    3: Level(5, (3, 3, 4)),
    4: Level(7, (4, 4, 5)),
}
LOWEST_PRO_LEVEL = 3


def level_of(plan: TaskPlan) -> int:
    return max(number for number, level in LEVELS.items() if plan.piece_count >= level.least_pieces)
