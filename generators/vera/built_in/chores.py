"""Short jobs: a ShellOps edit of levels 1 to 4, carried out through all five stages."""

import random

from taskmill.generators.base import Propose
from taskmill.generators.shellops import scripted_edit
from taskmill.generators.vera.job import Bounds, Job
from taskmill.generators.vera.replay import play
from taskmill.generators.vera.shell_tasks import environment_for, job_of_task


def chore_job(propose: Propose, level: int, rng: random.Random) -> Job:
    task, steps = scripted_edit(propose, level, rng)
    replay = play(environment_for(task, trusted=True), steps, task.start)
    return job_of_task(task, replay, trusted=True, bounds=Bounds(1, 2, 3, 4))
