"""VERA's gates. The first five judge the run, and the rest one task that is cut from it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskmill.engines.sandbox.availability import require_sandbox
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
    """The log is a task, and calls that bash can replay."""
    if reject := candidate.study.unreadable:
        raise reject
    return {"steps": len(candidate.study.run.steps)}


@gate("finished")
def finished(candidate: VeraCandidate) -> Json:
    """The run came to an end, and neither its log nor its agent calls it a failure."""
    if reject := candidate.study.unfinished:
        raise reject
    return {"recorded_as_success": candidate.study.run.succeeded}


@gate("isolated")
def isolated(candidate: VeraCandidate) -> Json:
    """Commands that taskmill did not write are not run on a machine that cannot isolate them."""
    imported = candidate.study.run.imported
    try:
        require_sandbox(trusted=not imported)
    except TaskmillError as refusal:
        raise Reject("no sandbox on this machine", str(refusal)) from None
    return {"imported": imported}


@gate("reproducible")
def reproducible(candidate: VeraCandidate) -> Json:
    """Two replays agree with each other, and with the record."""
    if reject := candidate.study.unsteady or candidate.study.unfaithful:
        raise reject
    return {"replays": 2}


@gate("outcome")
def outcome(candidate: VeraCandidate) -> Json:
    """The run passes its check, and has a result that another right way would share."""
    if reject := candidate.study.ungradable:
        raise reject
    return {"outcome": "confirmed" if candidate.study.confirmed else "recorded"}


@gate("staged")
def staged(candidate: VeraCandidate) -> Json:
    """The run has this stage, and the stage has an outcome that can be stated and checked."""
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
    """What the earlier stages left does not give this one's result away, nor put it out of reach."""
    if reject := candidate.giveaway:
        raise reject
    return {}


@gate("falsifiable")
def falsifiable(candidate: VeraCandidate) -> Json:
    """Every item can be made to fail."""
    tried = dict(candidate.failable())
    if always := [id for id, fails in tried.items() if not fails]:
        raise Reject("item cannot fail", always[0])
    return {"items": len(tried)}


@gate("restart")
def restart(candidate: VeraCandidate) -> Json:
    """The stage's workspace is all that the rest of the run needs."""
    if failed := candidate.restarted():
        raise Reject("restart ends elsewhere", ", ".join(failed))
    return {"from_step": candidate.steps.start + 1}


@gate("reference", replays=True)
def reference(candidate: Candidate) -> Json:
    """The recorded steps score 1 through the public grader, shaped too."""
    score = reference_score(candidate.task, candidate.assets, trusted=True)
    if not score.success or score.reward < 1:
        raise Reject("reference fails", str(score.parts))
    return {"calls": len(candidate.task.reference)}


@gate("cheats")
def cheats(candidate: Candidate) -> Json:
    """Every cheat fails, and those that do no work earn no shaped reward either."""
    rewards = shared.cheats(candidate)
    if paid := [name for name in IDLE_CHEATS if rewards[name]]:
        raise Reject("idleness is rewarded", paid[0])
    return rewards
