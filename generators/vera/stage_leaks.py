"""What the earlier stages may show: enough to go on with, and not this stage's result."""

import re

from taskmill.engines.compare.answers import shows
from taskmill.generators.vera.replayed_run import Job
from taskmill.generators.vera.stage import Stage
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Answered

_GIVEN_AWAY = "history gives the result away"


def gives_away(job: Job, kind: str, text: str) -> bool:
    if answer := _answer(job, kind):
        return shows(text, answer.values)
    said = " ".join(text.split())
    return kind != "submit" and bool(job.new_lines) and all(line in said for line in job.new_lines)


def giveaway(stage: Stage) -> Reject | None:
    """What withholding an output cannot mend."""
    job, answer = stage.job, _answer(stage.job, stage.kind)
    if stage.kind == "submit" and not job.files:
        return Reject(_GIVEN_AWAY, "the run does nothing but find its answer")
    # A small number in a command is nearly always there for another reason.
    telling = answer and not all(re.fullmatch(r"\d\d?%?", value) for value in answer.values)
    earlier = job.replay.steps[: stage.steps.start]
    if telling and any(gives_away(job, stage.kind, step.command) for step in earlier):
        return Reject(_GIVEN_AWAY, "an earlier command holds the answer")
    if stage.kind == "execute" and _lies_ready(stage):
        return Reject(_GIVEN_AWAY, "the deliverables are already there under other names")
    if stage.kind == "submit" and answer and not _can_be_found(stage, answer):
        return Reject("answer cannot be found again", "the finished workspace no longer shows it")
    return None


def _answer(job: Job, kind: str) -> Answered | None:
    """The answer, if it is this stage's to give."""
    return job.answer if kind == "submit" or not job.files else None


def _lies_ready(stage: Stage) -> bool:
    job = stage.job
    drafts = {stage.start[path].data for path in job.scratch(stage.start)}
    drafts -= {entry.data for entry in job.start.values()}
    return bool(job.expected.files) and all(entry.data in drafts for entry in job.expected.files.values())


def _can_be_found(stage: Stage, answer: Answered) -> bool:
    """From the inputs, if all are still there, or else from the result."""
    job, files = stage.job, stage.job.expected.files
    kept = {entry.data for entry in stage.start.values()}
    if all(job.start[path].data in kept for path in job.inputs):
        return True
    printed = (action.output for action in stage.recorded.actions)
    texts = (*printed, str(len(files)), *(entry.text for entry in files.values()))
    return any(shows(text, answer.values) for text in texts)
