"""Long jobs on data: a month-end close in which each part works on the last one's output."""

import random

from taskmill.generators.vera.built_in.data_jobs.assemble import assemble_job
from taskmill.generators.vera.built_in.data_jobs.charging import CHARGING
from taskmill.generators.vera.built_in.data_jobs.freight import FREIGHT
from taskmill.generators.vera.built_in.data_jobs.interpreting import INTERPRETING
from taskmill.generators.vera.built_in.data_jobs.month_end import SIZES, draw_month_end
from taskmill.generators.vera.job import Job

DOMAINS = {"freight-billing": FREIGHT, "fleet-charging": CHARGING, "interpreter-pay": INTERPRETING}
DATA_JOBS = tuple(DOMAINS)
DATA_LEVELS = range(min(SIZES), max(SIZES) + 1)


def data_job(name: str, level: int, rng: random.Random) -> Job:
    """A job of one of `DATA_JOBS`, at one of `DATA_LEVELS`. Raises `Reject` if the draw gives none."""
    return assemble_job(draw_month_end(DOMAINS[name], level, rng), rng)
