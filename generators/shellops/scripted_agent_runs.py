"""Turns a ShellOps edit into an agent's run, for VERA: explore, select, try on a copy, apply, inspect."""

import random
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from taskmill.gates import shared, shellops
from taskmill.generators.base import Propose
from taskmill.generators.shellops.bash_builder import BashScript
from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.task_as_job import ShellTask, shell_task
from taskmill.generators.shellops.task_plan import TaskPlan
from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import DEFAULT_MOUNT, Step

_TRIES = 40  # drawing a candidate is cheap, and most draws lead nowhere
_WORK_LISTS = ("worklist.tab", "matches.tab", "selected.tab", "todo.tab")
_CHEAP_GATES = (shellops.no_tie, shellops.not_trivial, shared.load_bearing, shellops.leak)


def scripted_edit(propose: Propose, level: int, rng: random.Random) -> tuple[ShellTask, list[Step]]:
    """Draws an edit from a ShellOps proposer, and scripts it. Raises `Reject` if no draw suits."""
    candidate = _draw(propose, f"{rng.choice(('edit', 'mixed'))} {level}", rng)
    steps = list(_steps(candidate.plan, rng.choice(_WORK_LISTS)))
    return shell_task(candidate.task, candidate.assets), steps


def _draw(propose: Propose, target: str, rng: random.Random) -> ShellOpsCandidate:
    for _ in range(_TRIES):
        with suppress(Reject):
            candidate = propose(target, rng, ())
            if (
                isinstance(candidate, ShellOpsCandidate)
                and len(candidate.plan.edits) == 1
                and _keeps_its_answer(candidate.plan)
            ):
                for gate in _CHEAP_GATES:
                    gate(candidate)
                return candidate
    raise Reject("no chore suits a workflow")


def _keeps_its_answer(plan: TaskPlan) -> bool:
    """Whether the answer is the same after the edit, which is when the run's last step works it out."""
    try:
        return replace(plan, view=replace(plan.view, workspace=plan.expected)).answers == plan.answers
    except KeyError:  # the edit renames a field that the question reads
        return False


def _steps(plan: TaskPlan, work_list: str) -> Iterator[Step]:
    """The run's commands, each with a comment. The selected records pass through the file `work_list`."""
    (edit,) = plan.edits
    selecting = BashScript(plan.view)
    selection = f"{plan.query.pipeline(selecting, edit.fields)} | sort > {work_list}"
    applying = f"cat {work_list} | {edit.to_bash()}"
    if "tsv " in applying or "sort" in applying:
        applying = BashScript(plan.view).render(applying)
    yield Step(plan.exploration, "See what is there, and how the files are laid out.")
    yield Step(selecting.render(selection), "Make a list of what the job applies to.")
    trial = (
        f'trial=$(mktemp -d) && cp -a . "$trial" && cd "$trial" || exit\n{applying}\n'
        f'wc -l {work_list}; diff -r --no-dereference -N {DEFAULT_MOUNT} . | head -n 12; rm -rf "$trial"'
    )
    yield Step(trial, "Try it on a copy, and look at the difference.")
    yield Step(applying, "Make the change.")
    yield Step(f"rm {work_list}; {_inspection(plan)}", "Tidy up, and look at the result.")
    if plan.aggregation:
        yield Step(plan.commands[0], "Work out the answer.")


def _inspection(plan: TaskPlan) -> str:
    """A command that shows the start of some written files, or else lists the folders that changed."""
    changes = plan.expected.changes_since(plan.view.workspace)
    if written := [path for path, entry in changes.items() if entry and entry.kind == "file"]:
        return f"head -v -n 8 -- {shlex.join(written[:3])}"
    folders = {path.partition("/")[0] if "/" in path else "." for path in changes}
    return f"find {shlex.join(sorted(folders))} | LC_ALL=C sort | head -n 40"
