"""A recorded job's level, from the depth of its work. All the tasks of a job have its level."""

from bisect import bisect_right

from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import Trajectory

LINES_PER_STEP = 8  # so many lines of a script count as one more step
LEAST_WORK = (4, 7, 11, 16, 22, 30, 40, 55, 75)  # in steps, for the levels from 2


def level_of(run: Trajectory | Reject) -> int:
    """Known without a replay. A run that could not be read has level 1, and a gate rejects it."""
    if isinstance(run, Reject):
        return 1
    if run.source_task:
        return run.source_task.task.level
    further_lines = sum(step.command.count("\n") for step in run.steps)
    return 1 + bisect_right(LEAST_WORK, len(run.steps) + further_lines // LINES_PER_STEP)
