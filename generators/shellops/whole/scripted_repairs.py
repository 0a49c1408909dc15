"""Turns a repair into an agent's run, for VERA: explore, keep a copy, mend some, mend all, check."""

import random
import shlex
from dataclasses import dataclass

from taskmill.gates import shellops
from taskmill.generators.base import Propose
from taskmill.generators.shellops.task_as_job import ShellTask, shell_task
from taskmill.generators.shellops.whole.candidate import RepositoryCandidate
from taskmill.generators.shellops.whole.change import spoiled
from taskmill.generators.shellops.whole.commands import undo_commands
from taskmill.schemas.trajectory import Step
from taskmill.schemas.workspace import Entry

_GATES = (
    shellops.suite_runs,
    shellops.necessary,
    shellops.held_out,
    shellops.no_shortcut,
    shellops.releasable,
)


@dataclass(frozen=True)
class ScriptedRepair:
    task: ShellTask
    stages: tuple[list[Step], ...]  # plan, setup, verify, execute and submit
    unmended: list[tuple[str, Entry]]  # for each fault that the ticket shows, its file with that fault alone


def scripted_repair(propose: Propose, level: int, rng: random.Random) -> ScriptedRepair:
    """Draws a repair whose failing tests are hidden, and scripts it. Raises `Reject` if a gate does."""
    candidate = propose(f"repair {level}", rng, ())
    assert isinstance(candidate, RepositoryCandidate)
    for gate in _GATES:
        gate(candidate)
    code, task = candidate.code, shell_task(candidate.task, candidate.assets)
    suite, tests = (
        f"{code.suite.command} 2>&1 | tail -n 4",
        sorted({code.tests[t].file for t in candidate.division.leading}),
    )
    plan = [
        Step(
            f"ls; find {shlex.join(code.suite.sources)} -type f | sort | head -n 60 | xargs wc -l",
            "See how the project is laid out.",
        ),
        Step(suite, "The suite passes, as the ticket says."),
        *(Step(f"head -n 25 {shlex.quote(path)}", "See what these tests import.") for path in tests[:3]),
    ]
    setup = [
        Step(
            f"mkdir .before && cp -r --parents {shlex.join(code.suite.sources)} .before",
            "Keep a copy, to review the changes against.",
        )
    ]
    mending = [
        [Step(view, "Read the code behind one of the failures."), Step(edit, "Mend it.")]
        for view, edit in undo_commands(code, candidate.changes)
    ]
    trial = [step for pair in mending[: len(mending) // 3] for step in pair]
    verify = [*trial, Step(suite, "The first changes break nothing.")]
    execute = [step for pair in mending[len(mending) // 3 :] for step in pair]
    review = Step(
        f'for each in {shlex.join(code.suite.sources)}; do diff -ru ".before/$each" "$each"; done'
        " | head -n 150; rm -r .before",
        "Review the changes.",
    )
    execute.append(review)
    unmended = [
        (path, entry)
        for change in candidate.changes
        if change.caught_by.intersection(candidate.division.leading)
        for path, entry in spoiled(code.base, [change]).items()
        if entry
    ]
    return ScriptedRepair(
        task, (plan, setup, verify, execute, [Step(suite, "Run the whole suite.")]), unmended
    )
