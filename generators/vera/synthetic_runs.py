"""Built-in runs: ShellOps' edits, carried out as a careful person would, through all five stages."""

import random
import shlex
from collections.abc import Iterator
from dataclasses import replace

from taskmill.episodes.rubrics.answer_match import gives
from taskmill.episodes.rubrics.file_match import alike
from taskmill.gates import shared, shellops
from taskmill.gates.base import Reject
from taskmill.generators.base import Propose
from taskmill.generators.shellops.bash_builder import Script
from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.file_formats.base import Unclear
from taskmill.generators.shellops.task_plan import Plan
from taskmill.generators.vera.replay import play
from taskmill.generators.vera.run_checks import Study
from taskmill.schemas.trajectory import DEFAULT_MOUNT, Step, Trajectory

_TRIES = 40  # drawing a chore is cheap, and most draws lead nowhere
_WORK_LISTS = ("worklist.tab", "matches.tab", "selected.tab", "todo.tab")
_CONVENTIONS = '"Under" a folder includes its subfolders. Commented-out settings and code are not in effect.'
_SOUND = (shellops.no_tie, shellops.not_trivial, shared.load_bearing, shellops.leak)


def workflow(name: str, chores: Propose, rng: random.Random) -> Study | Reject:
    """A run of a chore that ShellOps would release, whose rubric agrees with the chore's oracle."""
    kind = rng.choice(("edit", "mixed"))
    drawn = (chores(kind, rng, ()) for _ in range(_TRIES))
    candidate = next(
        (candidate for candidate in drawn if isinstance(candidate, ShellOpsCandidate) and _suits(candidate)),
        None,
    )
    if candidate is None:
        return Reject("no chore suits a workflow")
    steps = tuple(_steps(candidate.plan, rng.choice(_WORK_LISTS)))
    task = f"{candidate.request}\n\n{_CONVENTIONS}"
    run = Trajectory(
        task,
        steps,
        candidate.answers[0],
        True,
        workspace=candidate.before,
        answer=candidate.answers[0],
        imported=False,
    )
    results = play(run, steps, candidate.before).results
    recorded = (
        replace(step, output=ran.output, exit_code=ran.exit_code)
        for step, ran in zip(steps, results, strict=True)
    )
    study = Study(name, candidate.program, replace(run, steps=tuple(recorded)))
    return study if _agrees(study, candidate) else Reject("rubric and oracle disagree", candidate.request)


def _suits(candidate: ShellOpsCandidate) -> bool:
    """The question must still have its answer once the edit is made, as the last stage works it out."""
    plan = candidate.plan
    try:
        afterwards = replace(plan, scene=replace(plan.scene, workspace=plan.expected)).answers
    except (Unclear, KeyError):  # the edit may rename a field that the question reads
        return False
    return afterwards == plan.answers and not any(isinstance(gate(candidate), Reject) for gate in _SOUND)


def _agrees(study: Study, candidate: ShellOpsCandidate) -> bool:
    """The general rules read the request as the oracle means it."""
    job, changes = study.job, candidate.expected.changes_since(candidate.before)
    wanted = {path for path in changes if path in candidate.before.files or path in candidate.expected.files}
    unordered = {path for path, facets in job.files.items() if "any_order" in facets}
    same_files = (
        wanted == job.files.keys()
        and all(alike(path, changes[path], job.end.get(path), job.files[path]) for path in wanted)
        and unordered == {path for path in candidate.demands["forms"] if not path.endswith(".json")}
        and set(job.closed) >= set(candidate.demands["closed"])
    )
    if not candidate.plan.reduction or not job.answer:
        return same_files and not candidate.plan.reduction
    guessable = any(gives(rival, job.answer) for rival in set(candidate.rivals) - set(candidate.answers))
    return same_files and gives(job.replay.results[-1].output, job.answer) and not guessable


def _steps(plan: Plan, work_list: str) -> Iterator[Step]:
    (edit,) = plan.edits
    selecting = Script(plan.scene)
    selection = plan.query.pipeline(selecting, edit.fields)
    applying = f"cat {work_list} | {edit.stage()}"
    if "tsv " in applying or "sort" in applying:
        applying = Script(plan.scene).around(applying)
    yield Step(plan.exploration(), "See what is there, and how the files are laid out.")
    yield Step(
        selecting.around(f"{selection} | sort > {work_list}"), "Make a list of what the job applies to."
    )
    trial = (
        f'trial=$(mktemp -d) && cp -a . "$trial" && cd "$trial" || exit\n{applying}\n'
        f'wc -l {work_list}; diff -r --no-dereference -N {DEFAULT_MOUNT} . | head -n 12; rm -rf "$trial"'
    )
    yield Step(trial, "Try it on a copy, and look at the difference.")
    yield Step(applying, "Make the change.")
    yield Step(f"rm {work_list}; {_inspection(plan)}", "Tidy up, and look at the result.")
    if plan.reduction:
        yield Step(plan.commands()[0], "Work out the answer.")


def _inspection(plan: Plan) -> str:
    changes = plan.expected.changes_since(plan.scene.workspace)
    if written := [path for path, entry in changes.items() if entry and entry.kind == "file"]:
        return f"head -v -n 8 -- {shlex.join(written[:3])}"
    folders = {path.partition("/")[0] if "/" in path else "." for path in changes}
    return f"find {shlex.join(sorted(folders))} | LC_ALL=C sort | head -n 40"
