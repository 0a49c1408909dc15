"""Finds a run's stages: the files that it had to discover, what it prepared, and faults for a review."""

import random
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.checks import passes
from taskmill.episodes.rubrics.setting import Setting
from taskmill.generators.common.markdown import fenced
from taskmill.generators.vera.job import Bounds, Fault, Job, Review, first_failed, item
from taskmill.generators.vera.mutants import mutants
from taskmill.generators.vera.replay import Replay
from taskmill.generators.vera.wording import quoted
from taskmill.schemas.rubric import Case, Executed, File, Item, Names
from taskmill.schemas.workspace import Entry, Workspace

BEFORE = ".before"  # in a `submit` task, the folder with what the job's files were

_MAX_HANDOVER_CHARS, _MAX_SUSPECTS, _MAX_FAULTS_TRIED, _LEAST_RIVALS = 3_000, 40, 12, 2
_PLAN = (
    "Your answer lists the existing files that the job will change, move or remove, one path a line. "
    "It names no other file."
)


def bounds_of(replay: Replay, deliverables: Collection[str]) -> Bounds:
    """Execution lasts from the first change of a deliverable to the last. Setup changes files before it."""
    count = len(replay.steps)
    if not (changing := replay.changing(deliverables)):
        return Bounds(0, 0, 0, count)
    preparing = [place for place in range(changing[0]) if replay.changes(place)] or [changing[0]]
    return Bounds(preparing[0], min(preparing[-1] + 1, changing[0]), changing[0], changing[-1] + 1)


def plan_item(start: Workspace, changed: Sequence[str]) -> Item | None:
    """None unless these files lie among others like them, which the job leaves alone."""
    suffixes = tuple({path[path.rfind(".") :] if "." in path else "" for path in changed})
    rivals = [path for path in start.files if path.endswith(suffixes) and path not in changed]
    if not changed or len(changed) > _MAX_SUSPECTS or len(rivals) < _LEAST_RIVALS:
        return None
    return item("files", _PLAN, Names(paths=tuple(changed)), stage="plan")


def with_reviews(job: Job, files: Mapping[str, File], suspects: Sequence[str]) -> Job:
    """The job with its stages `setup`, `verify` and `submit`, where its run has them.

    `files` are its deliverables if all are compared, and `suspects` those in which a fault may be made.
    """
    replay, bounds = job.replay, job.bounds
    prepared, setup = _handover(job, files)
    setting = replace(job.setting, start=replay.states[bounds.setup])
    done = replay.states[bounds.submit]
    originals = {
        f"{BEFORE}/{path}": replay.start[path] for path in job.deliverables if path in replay.start.files
    }
    of_files = [each for each in job.requirements if each.stage == "execute"]
    return replace(
        job,
        setup=setup,
        setup_review=_review(setup, setting, replay.states[bounds.verify], prepared, {}),
        result_review=_review(of_files, job.setting, done, suspects, originals),
    )


def _handover(job: Job, files: Mapping[str, File]) -> tuple[list[str], list[Item]]:
    """The prepared files, which are right if the next stage's commands then get the job done."""
    replay, bounds = job.replay, job.bounds
    before, after = replay.states[bounds.setup], replay.states[bounds.verify]
    made = [path for path in after.files if path not in before and path not in job.deliverables]
    commands = [replay.steps[place].command for place in replay.changing(job.deliverables)]
    if not made or not files or len(made) > _MAX_SUSPECTS or sum(map(len, commands)) > _MAX_HANDOVER_CHARS:
        return [], []
    script = "\n".join(f"bash -c {shlex.quote(command)}" for command in commands)
    # The commands may use the prepared files up, and those are no part of the result.
    case = Case(script=f"{script}\ntrue", writes=dict(files), free=tuple(made))
    check = Executed(cases=(case,))
    setting = replace(job.setting, start=before)
    needed = [path for path in made if not passes(check, setting, Attempt(after.changed({path: None})))]
    if not needed or not passes(check, setting, Attempt(after)):
        return [], []
    demand = (
        f"Make {quoted(needed)}, such that the next stage's commands get the job's files right. "
        f"They will be run as they stand, on a copy of the workspace:\n{fenced(chr(10).join(commands))}"
    )
    return needed, [item("handover", demand, check, stage="setup")]


def _review(
    items: Sequence[Item],
    setting: Setting,
    sound: Workspace,
    paths: Sequence[str],
    beside: Mapping[str, Entry | None],
) -> Review | None:
    if not 2 <= len(paths) <= _MAX_SUSPECTS or BEFORE in sound:
        return None
    suspects = f"It is one of {quoted(paths, 'or')}."
    if beside:
        suspects += f" The folder {BEFORE} has the files as they were before the job."
    return Review(suspects, partial(_faults, items, setting, sound, paths), beside)


def _faults(
    items: Iterable[Item], setting: Setting, sound: Workspace, paths: Sequence[str], rng: random.Random
) -> Iterator[Fault]:
    for path in rng.sample(paths, len(paths)):
        for mutant in islice(mutants(path, setting.start.get(path), sound[path], rng), _MAX_FAULTS_TRIED):
            tree = sound.changed({path: mutant.entry})
            if first_failed(items, setting, Attempt(tree)):
                yield Fault(path, tree)
