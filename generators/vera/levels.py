"""VERA's levels: each kind has one for a short run, and the next for a long run."""

from taskmill.episodes.rubrics.output_match import lines_of
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import END_TO_END
from taskmill.schemas.trajectory import Trajectory

LEVELS = {  # of a short run, and of a long one
    "plan": (1, 2),
    "setup": (2, 3),
    "verify": (1, 2),
    "execute": (2, 3),
    "submit": (1, 2),
    END_TO_END: (3, 4),
}
SHORT_RUN_LINES = 40  # the most that a short run's commands have in all


def is_long(run: Trajectory | Reject) -> bool:
    """Known without a replay. A run that could not be read counts as short, and a gate rejects it."""
    return isinstance(run, Trajectory) and sum(len(lines_of(s.command)) for s in run.steps) > SHORT_RUN_LINES
