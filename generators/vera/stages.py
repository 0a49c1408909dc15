"""Cuts a job at its stages. Each asks for something that the others do not."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from taskmill.episodes.rubrics.setting import Setting
from taskmill.generators.vera.history import history
from taskmill.generators.vera.job import Job, Review, item
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import END_TO_END, Answered, Equals, Intact, Item, Names, SameTree, Verdict
from taskmill.schemas.workspace import Workspace

_TELLING_CHARS = 8  # a shorter line of a result might be printed by chance
_MAX_WITHHELD = 2_000
_ONLY_THE_ANSWER = "Only your answer counts, so try whatever you like."
_WHERE = "After `broken`, it gives the path of the file with the mistake, and of no other."
_VERDICT = (
    "Your answer's first word is `sound` or `broken`, and is right. About half of such results have one "
    "mistake, and the others have none."
)


@dataclass(frozen=True)
class Stage:
    part: str  # what the agent is told to do
    setting: Setting
    items: Sequence[Item]
    steps: range  # of the job's replay, which are the reference
    answer: str = ""
    history: str = ""
    context: Sequence[Item] = ()  # the job's requirements, where they are not the stage's own


def cut_stage(job: Job, kind: str, rng: random.Random) -> Stage:
    """Raises `Reject` if the job has no such stage, or the stage has nothing of its own to ask."""
    return _STAGES[kind](job, rng)


def _plan(job: Job, rng: random.Random) -> Stage:
    if not job.plan:
        raise Reject("no files to discover")
    assert isinstance(job.plan.check, Names)
    part = f"Your stage is the plan: find out which files the job concerns. {_ONLY_THE_ANSWER}"
    return Stage(part, job.setting, [job.plan], range(job.bounds.setup), "\n".join(job.plan.check.paths))


def _setup(job: Job, rng: random.Random) -> Stage:
    if not job.setup:
        raise Reject("nothing is prepared")
    first, after = job.bounds.setup, job.bounds.verify
    start = job.replay.states[first]
    absent = tuple(
        path for path in job.deliverables if path not in start and path not in job.replay.states[after]
    )
    undone = item(
        "intact",
        "The files that are there stay as they are, and the job is left undone.",
        Intact(absent=absent),
        stage="setup",
        weight=0,
    )
    part = "Your stage is the setup: prepare what the later stages need. Try things on a copy under /tmp."
    setting, told = replace(job.setting, start=start), history(job.replay, range(first), _results(job, start))
    return Stage(part, setting, [*job.setup, undone], range(first, after), "", told, job.requirements)


def _verify(job: Job, rng: random.Random) -> Stage:
    if not job.setup_review:
        raise Reject("nothing prepared can be reviewed")
    demands = "".join(f"\n- {each.demand}" for each in job.setup)
    part = f"Your stage is to verify a colleague's setup. They were asked for this:{demands}"
    return _review(job, "verify", part, job.setup_review, range(job.bounds.verify, job.bounds.execute), rng)


def _execute(job: Job, rng: random.Random) -> Stage:
    first = job.bounds.execute
    start = job.replay.states[first]
    if start == job.replay.start and not job.restarted:
        raise Reject("it would repeat end_to_end", "no earlier step changes a file")
    spare = tuple(path for path in start.changes_since(job.replay.start) if path not in job.deliverables)
    items = [_sparing(each, spare) for each in job.requirements]
    steps = range(first, len(job.replay.steps))
    coming = [
        job.replay.steps[place].command for place in job.replay.changing(job.deliverables) if place in steps
    ]
    told = history(job.replay, range(first), [*_results(job, start), *coming])
    part = "Your stage is to execute: take the work up from here, and finish the job by any route."
    return Stage(part, replace(job.setting, start=start), items, steps, job.reply, told)


def _submit(job: Job, rng: random.Random) -> Stage:
    if not job.result_review:
        raise Reject("the result cannot be reviewed", "a fault needs two files or more to lie in")
    part = (
        "Your stage is to submit: a colleague says that the job is done. Check that, before it is handed in."
    )
    return _review(
        job, "submit", part, job.result_review, range(job.bounds.submit, len(job.replay.steps)), rng
    )


def _end_to_end(job: Job, rng: random.Random) -> Stage:
    return Stage(
        "Do the whole job, by any route.",
        job.setting,
        job.requirements,
        range(len(job.replay.steps)),
        job.reply,
    )


def _review(job: Job, kind: str, part: str, review: Review, steps: range, rng: random.Random) -> Stage:
    """A sound result is used only if a broken one could have been, so that nothing else tells them apart."""
    sound = rng.random() < 0.5
    if (fault := next(iter(review.faults(rng)), None)) is None:
        raise Reject("no fault can be made")
    start = (job.replay.states[steps.start] if sound else fault.tree).changed(review.beside)
    where = f"{_WHERE} {review.suspects}"
    items = [
        item("verdict", _VERDICT, Verdict(sound=sound), stage=kind),
        item("where", where, Names(paths=() if sound else (fault.path,)), stage=kind),
    ]
    context = [each for each in job.requirements if each.stage == "execute"]
    answer = "sound" if sound else f"broken {fault.path}"
    return Stage(
        f"{part}\n{_ONLY_THE_ANSWER}", replace(job.setting, start=start), items, steps, answer, "", context
    )


def _sparing(each: Item, paths: tuple[str, ...]) -> Item:
    """The item, with no claim on what the earlier stages left."""
    if not isinstance(each.check, Intact | SameTree):
        return each
    return each.model_copy(
        update={"check": each.check.model_copy(update={"spare": (*each.check.spare, *paths)})}
    )


def _results(job: Job, start: Workspace) -> list[str]:
    """The answer, and the lines that the job has yet to write."""
    answers: list[str] = []
    for check in (each.check for each in job.requirements):
        answers += (
            check.values
            if isinstance(check, Answered)
            else [check.value]
            if isinstance(check, Equals)
            else []
        )
    lines = [
        line.strip()
        for path in job.deliverables
        if (entry := job.replay.end.files.get(path))
        for line in sorted(
            set(entry.text.splitlines()) - set(start[path].text.splitlines() if path in start else ())
        )
    ]
    return [*answers, *[line for line in lines if len(line) >= _TELLING_CHARS][:_MAX_WITHHELD]]


_STAGES: dict[str, Callable[[Job, random.Random], Stage]] = {
    "plan": _plan,
    "setup": _setup,
    "verify": _verify,
    "execute": _execute,
    "submit": _submit,
    END_TO_END: _end_to_end,
}
