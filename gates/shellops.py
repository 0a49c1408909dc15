"""The gates of ShellOps."""

import re
from collections.abc import Sequence
from typing import Protocol

from taskmill.engines.shell.cached_session import Shell, open_shell
from taskmill.engines.shell.session import ShellSession
from taskmill.families.shellops import GUESSES, answer_matches, tree_faults
from taskmill.gates.base import Reject, Verdict
from taskmill.schemas.task import Json
from taskmill.schemas.workspace import Workspace

MIN_RIVALS = 4  # values that an answer in words could have had, itself included


class ShellOpsCandidate(Protocol):
    @property
    def before(self) -> Workspace: ...

    @property
    def expected(self) -> Workspace:
        """The tree by the Python oracle."""

    @property
    def answers(self) -> Sequence[str]:
        """By the Python oracle. More than one is a tie."""

    @property
    def rivals(self) -> Sequence[str]:
        """Every value of the field that the answer is taken from. Empty if it is worked out."""

    @property
    def demands(self) -> Json:
        """The part of the spec that the grader reads."""

    @property
    def exploration(self) -> str:
        """The bash that looks at the files first."""

    @property
    def commands(self) -> Sequence[str]:
        """The bash that solves it. If there is a question, the first prints the answer."""

    @property
    def edits(self) -> bool: ...

    @property
    def request(self) -> str: ...

    @property
    def view(self) -> str:
        """What the prompt shows of the tree."""


def no_tie(candidate: ShellOpsCandidate) -> Verdict:
    if len(candidate.answers) != 1:
        return Reject("tie" if candidate.answers else "no answer", ", ".join(sorted(candidate.answers)))
    return {"answers": 1}


def not_trivial(candidate: ShellOpsCandidate) -> Verdict:
    """Doing nothing fails, and so do common guesses and a pick from a short list."""
    faults = tree_faults(candidate.demands, candidate.before, candidate.expected, candidate.before)
    if candidate.edits and not faults:
        return Reject("nothing to do")
    if (answer := candidate.demands["answer"]) is not None:
        if any(answer_matches(guess, answer) for guess in ("", *GUESSES)):
            return Reject("common guess", answer["value"])
        if 0 < len(candidate.rivals) < MIN_RIVALS:
            return Reject("few possible answers", ", ".join(candidate.rivals))
    return {"changed": len(faults), "rivals": len(candidate.rivals)}


def leak(candidate: ShellOpsCandidate) -> Verdict:
    """The request does not hold the answer. The view may, but only as one name among its rivals."""
    if (answer := candidate.demands["answer"]) is None:
        return {"in_view": False}
    if _holds(candidate.request, answer["value"]):
        return Reject("answer in the request", answer["value"])
    # The view is a tree, so it shows a path's last part.
    shown = [rival for rival in candidate.rivals if _holds(candidate.view, rival.rpartition("/")[2])]
    in_view = _holds(candidate.view, answer["value"].rpartition("/")[2])
    if in_view and len(shown) < MIN_RIVALS:
        return Reject("answer in the first view", answer["value"])
    return {"in_view": in_view}


def oracles_agree(candidate: ShellOpsCandidate) -> Verdict:
    """Bash gives what Python gave."""
    with open_shell(candidate.before, trusted=True) as shell:
        shell.run(candidate.exploration)  # as the reference does, which then need not be run again
        return _bash_agrees(candidate, shell, "bash and Python differ")


def steady(candidate: ShellOpsCandidate) -> Verdict:
    """It still does under another order of files, other file times, another time zone and another locale."""
    with ShellSession(candidate.before, trusted=True, shifted=True) as shell:
        return _bash_agrees(candidate, shell, "depends on its surroundings")


def _bash_agrees(candidate: ShellOpsCandidate, shell: Shell, reason: str) -> Verdict:
    runs = [shell.run(command) for command in candidate.commands]
    faults = tree_faults(candidate.demands, candidate.before, candidate.expected, shell.snapshot())
    answer = candidate.demands["answer"]
    if answer is not None and runs[0].output.strip() != answer["value"]:
        return Reject(reason, f"{runs[0].output.strip()[:100]!r}, not {answer['value']!r}")
    if faults:
        return Reject(reason, f"{faults[0].fault}: {faults[0].path}")
    if failed := next((ran for ran in runs if ran.exit_code), None):
        return Reject("bash fails", failed.output[:200])
    return {"commands": len(runs)}


def _holds(text: str, value: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.IGNORECASE))
