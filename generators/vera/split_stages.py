"""Cuts a run into its stages, by what each step did. A stage that the run did not go through stays empty."""

import re
from itertools import pairwise

from taskmill.engines.compare.answers import shows
from taskmill.episodes.rubrics.checks import Attempt, passes
from taskmill.episodes.rubrics.output_match import names
from taskmill.generators.vera.deliverables import is_source
from taskmill.generators.vera.parse_commands import runnable_parts, runs_tests
from taskmill.generators.vera.replayed_run import Job
from taskmill.schemas.rubric import END_TO_END, STAGES, Printed


def stages(job: Job) -> dict[str, range]:
    """The steps of each kind of sandbox, by their places in the run."""
    count = len(job.replay.steps)
    execute, submit = _execution(job)
    preparing = [place for place in range(execute) if job.replay.changes(place)]
    if preparing:
        setup, verify = preparing[0], preparing[-1] + 1
    else:
        setup = verify = next((place for place in range(execute) if _is_trial(job, place)), execute)
    bounds = pairwise((0, setup, verify, execute, submit, count))
    return {
        **{stage: range(*bound) for stage, bound in zip(STAGES, bounds, strict=True)},
        END_TO_END: range(count),
    }


def _execution(job: Job) -> tuple[int, int]:
    """From the first change of a deliverable to the last. With none, the steps that print the answer."""
    places = range(len(job.replay.steps))
    if changing := [place for place in places if not job.files.keys().isdisjoint(job.replay.changes(place))]:
        return changing[0], changing[-1] + 1
    values = job.answer.values if job.answer else ()
    telling = [place for place in places if shows(job.replay.results[place].output, values)] or [places[-1]]
    first = telling[-1]
    while first - 1 in telling and first > 1:
        first -= 1
    return first, telling[-1] + 1


def _is_trial(job: Job, place: int) -> bool:
    """It runs the tests or one of the workspace's programs, or shows part of the result in advance."""
    command = job.replay.steps[place].command
    run = "\n".join(runnable_parts(command))
    programs = (path for path, entry in job.start.files.items() if is_source(path, entry))
    if runs_tests(command) or re.search(r"--dry-run\b", command):
        return True
    if run and any(names(run, path, job.run.mount, folders=False) for path in programs):
        return True
    attempt = Attempt(job.start, job.replay.actions([place]))
    return passes(Printed(lines=tuple(job.new_lines)), job.setting(job.start), attempt)
