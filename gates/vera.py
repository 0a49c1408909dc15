"""VERA's gates. The first five judge the run, and the rest one task that is cut from it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskmill.engines.sandbox.availability import choose_backend
from taskmill.episodes.replay_checks import reference_score
from taskmill.families.vera import IDLE_CHEATS
from taskmill.gates import shared
from taskmill.gates.base import Candidate, gate
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

if TYPE_CHECKING:
    from taskmill.generators.vera.candidate import VeraCandidate


@gate("readable")
def readable(candidate: VeraCandidate) -> Json:
    """Rejects a log that is not a task followed by calls that bash can replay."""
    if reject := candidate.study.unreadable:
        raise reject
    return {"steps": len(candidate.study.run.steps)}


@gate("finished")
def finished(candidate: VeraCandidate) -> Json:
    """Rejects a run that did not end, or that its log or its agent calls a failure."""
    if reject := candidate.study.unfinished:
        raise reject
    return {"recorded_as_success": candidate.study.run.succeeded}


@gate("isolated")
def isolated(candidate: VeraCandidate) -> Json:
    """Rejects imported commands on a machine that has no sandbox to run them in."""
    imported = candidate.study.run.imported
    try:
        choose_backend(trusted=not imported)
    except TaskmillError as refusal:
        raise Reject("no sandbox on this machine", str(refusal)) from None
    return {"imported": imported}


@gate("reproducible")
def reproducible(candidate: VeraCandidate) -> Json:
    """Rejects a run whose two replays differ from each other, or from the record."""
    if reject := candidate.study.unsteady or candidate.study.unfaithful:
        raise reject
    return {"replays": 2}


@gate("outcome")
def outcome(candidate: VeraCandidate) -> Json:
    """Rejects a run that fails its check, or whose result another right way would not share."""
    if reject := candidate.study.ungradable:
        raise reject
    return {"outcome": "confirmed" if candidate.study.confirmed else "recorded"}


@gate("staged")
def staged(candidate: VeraCandidate) -> Json:
    """Rejects a stage that the run lacks, or that has no outcome to state and check."""
    kind = candidate.kind
    if not candidate.happened:
        raise Reject(f"run has no {kind} stage")
    if not candidate.items:
        raise Reject(f"{kind} stage has nothing to grade")
    return {
        "first_step": candidate.steps.start + 1,
        "steps": len(candidate.steps),
        "items": len(candidate.items),
    }


@gate("leak")
def leak(candidate: VeraCandidate) -> Json:
    """Rejects a stage whose result the earlier ones give away, or put out of reach."""
    if reject := candidate.giveaway:
        raise reject
    return {}


@gate("falsifiable")
def falsifiable(candidate: VeraCandidate) -> Json:
    """Rejects a rubric with an item that neither idle nor destructive work fails."""
    tried = dict(candidate.failable())
    if always := [id for id, fails in tried.items() if not fails]:
        raise Reject("item cannot fail", always[0])
    return {"items": len(tried)}


@gate("restart")
def restart(candidate: VeraCandidate) -> Json:
    """Rejects a stage whose workspace is not all that the rest of the run needs."""
    if failed := candidate.restarted():
        raise Reject("restart ends elsewhere", ", ".join(failed))
    return {"from_step": candidate.steps.start + 1}


@gate("reference", replays=True)
def reference(candidate: Candidate) -> Json:
    """Rejects a task unless the recorded steps score 1 through the public grader, shaped too."""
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
