"""The gates of ShellOps."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from taskmill.engines.shell.cached_session import Shell, open_shell
from taskmill.engines.shell.session import ShellSession
from taskmill.families.shellops import GUESSES, answer_matches, tree_faults
from taskmill.gates.base import gate
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

if TYPE_CHECKING:
    from taskmill.generators.shellops.candidate import ShellOpsCandidate

MIN_RIVALS = 4  # values that an answer in words could have had, itself included


@gate("no_tie")
def no_tie(candidate: ShellOpsCandidate) -> Json:
    if len(candidate.answers) != 1:
        raise Reject("tie" if candidate.answers else "no answer", ", ".join(sorted(candidate.answers)))
    return {"answers": 1}


@gate("not_trivial")
def not_trivial(candidate: ShellOpsCandidate) -> Json:
    """Doing nothing fails, and so do common guesses and a pick from a short list."""
    faults = tree_faults(candidate.demands, candidate.before, candidate.expected, candidate.before)
    if candidate.edits and not faults:
        raise Reject("nothing to do")
    if (answer := candidate.demands["answer"]) is not None:
        if any(answer_matches(guess, answer) for guess in ("", *GUESSES)):
            raise Reject("common guess", answer["value"])
        if 0 < len(candidate.rivals) < MIN_RIVALS:
            raise Reject("few possible answers", ", ".join(candidate.rivals))
    return {"changed": len(faults), "rivals": len(candidate.rivals)}


@gate("leak")
def leak(candidate: ShellOpsCandidate) -> Json:
    """The request does not hold the answer. The view may, but only as one name among its rivals."""
    if (answer := candidate.demands["answer"]) is None:
        return {"in_view": False}
    if _holds(candidate.request, answer["value"]):
        raise Reject("answer in the request", answer["value"])
    # The view is a tree, so it shows a path's last part.
    shown = [rival for rival in candidate.rivals if _holds(candidate.view, rival.rpartition("/")[2])]
    in_view = _holds(candidate.view, answer["value"].rpartition("/")[2])
    if in_view and len(shown) < MIN_RIVALS:
        raise Reject("answer in the first view", answer["value"])
    return {"in_view": in_view}


@gate("oracles_agree")
def oracles_agree(candidate: ShellOpsCandidate) -> Json:
    """Bash gives what Python gave."""
    with open_shell(candidate.before, trusted=True) as shell:
        shell.run(candidate.exploration)  # as the reference does, which then need not be run again
        return _bash_agrees(candidate, shell, "bash and Python differ")


@gate("steady")
def steady(candidate: ShellOpsCandidate) -> Json:
    """It still does under another order of files, other file times, another time zone and another locale."""
    with ShellSession(candidate.before, trusted=True, shifted=True) as shell:
        return _bash_agrees(candidate, shell, "depends on its surroundings")


def _bash_agrees(candidate: ShellOpsCandidate, shell: Shell, reason: str) -> Json:
    runs = [shell.run(command) for command in candidate.commands]
    faults = tree_faults(candidate.demands, candidate.before, candidate.expected, shell.snapshot())
    answer = candidate.demands["answer"]
    if answer is not None and runs[0].output.strip() != answer["value"]:
        raise Reject(reason, f"{runs[0].output.strip()[:100]!r}, not {answer['value']!r}")
    if faults:
        raise Reject(reason, f"{faults[0].fault}: {faults[0].path}")
    if failed := next((ran for ran in runs if ran.exit_code), None):
        raise Reject("bash fails", failed.output[:200])
    return {"commands": len(runs)}


def _holds(text: str, value: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.IGNORECASE))
