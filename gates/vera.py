"""VERA's gates. The first six judge a run, and the rest one task that is cut from it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskmill.episodes.replay_checks import reference_score
from taskmill.families.vera import IDLE_CHEATS
from taskmill.gates import shared
from taskmill.gates.base import Candidate, Gate, gate
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

if TYPE_CHECKING:
    from taskmill.generators.vera.candidate import VeraCandidate


def _on_the_run(name: str) -> Gate:
    """A gate whose finding all the tasks of a run share. generators/vera/recorded/study.py has each one."""
    return Gate(name, lambda candidate: candidate.source.findings(name))


readable, finished, isolated, reproducible, outcome, tried = map(
    _on_the_run, ("readable", "finished", "isolated", "reproducible", "outcome", "tried")
)


@gate("staged")
def staged(candidate: VeraCandidate) -> Json:
    """Rejects a stage that the job lacks, that asks nothing of its own, or whose work is done already."""
    stage = candidate.stage
    if candidate.met_by_idleness():
        raise Reject("nothing is left to do")
    return {"first_step": stage.steps.start + 1, "steps": len(stage.steps), "items": len(stage.items)}


@gate("reference", replays=True)
def reference(candidate: Candidate) -> Json:
    """Rejects a task unless its steps, from its own start, earn 1 shaped from the public grader."""
    score = reference_score(candidate.task, candidate.assets, trusted=True)
    if not score.success or score.reward < 1:
        raise Reject("reference fails", str(score.parts))
    return {"calls": len(candidate.task.reference)}


@gate("cheats")
def cheats(candidate: Candidate) -> Json:
    """Rejects a task that a cheat passes, or that pays any shaped reward for no work."""
    rewards = shared.cheats(candidate)
    if paid := [name for name in IDLE_CHEATS if rewards[name]]:
        raise Reject("idleness is rewarded", paid[0])
    return rewards
