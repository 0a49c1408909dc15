"""Long jobs on a whole repository: a ShellOps repair, carried out through all five stages."""

import random
from collections.abc import Iterator
from dataclasses import replace

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.generators.base import Propose
from taskmill.generators.shellops import scripted_repair
from taskmill.generators.vera.job import Bounds, Fault, Job, Review, first_failed
from taskmill.generators.vera.replay import play
from taskmill.generators.vera.shell_tasks import environment_for, job_of_task

REPAIR_LEVELS = range(8, 11)  # from here the failing tests are hidden, so no run of the suite gives a verdict
REPAIR_KINDS = ("plan", "execute", "submit", "end_to_end")


def repair_job(propose: Propose, level: int, rng: random.Random) -> Job:
    repair = scripted_repair(propose, level, rng)
    task, steps = repair.task, [step for stage in repair.stages for step in stage]
    replay = play(environment_for(task, trusted=True), steps, task.start)
    ends = [sum(map(len, repair.stages[: count + 1])) for count in range(4)]
    job = job_of_task(task, replay, trusted=True, bounds=Bounds(*ends))

    def faults(rng: random.Random) -> Iterator[Fault]:
        for path, entry in rng.sample(repair.unmended, len(repair.unmended)):
            tree = replay.states[job.bounds.submit].changed({path: entry})
            if first_failed(job.requirements, job.setting, Attempt(tree)):
                yield Fault(path, tree)

    return replace(job, result_review=Review("It is the source file in which a fault is left.", faults))
