"""VERA's gates. The first five judge the run, and the rest one sandbox that is cut from it."""

from collections.abc import Iterable
from typing import Protocol

from taskmill.engines.sandbox.availability import require_sandbox
from taskmill.episodes.replay_checks import reference_score
from taskmill.families.vera import IDLE_CHEATS
from taskmill.gates import shared
from taskmill.gates.base import Candidate, Reject, Verdict
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.rubric import Item
from taskmill.schemas.trajectory import Trajectory, Unfit


class Study(Protocol):
    """One run. Each finding is what makes it unfit, or None."""

    @property
    def run(self) -> Trajectory: ...
    @property
    def unreadable(self) -> Unfit | None: ...
    @property
    def unfinished(self) -> Unfit | None: ...
    @property
    def unsteady(self) -> Unfit | None: ...
    @property
    def unfaithful(self) -> Unfit | None: ...
    @property
    def ungradable(self) -> Unfit | None: ...
    @property
    def confirmed(self) -> bool: ...


class Sandbox(Candidate, Protocol):
    @property
    def study(self) -> Study: ...
    @property
    def steps(self) -> range: ...
    @property
    def items(self) -> list[Item]: ...
    @property
    def happened(self) -> bool:
        """Whether the run went through this stage."""

    @property
    def giveaway(self) -> Unfit | None: ...

    def failable(self) -> Iterable[tuple[str, bool]]:
        """Each item's id, and whether idle or destructive work fails it."""

    def restarted(self) -> list[str]:
        """The items of the whole job that fail when the run is played on from this stage, in a new shell."""


def readable(sandbox: Sandbox) -> Verdict:
    """The log is a task, and calls that bash can replay."""
    if unfit := sandbox.study.unreadable:
        return Reject(*unfit.args)
    return {"steps": len(sandbox.study.run.steps)}


def finished(sandbox: Sandbox) -> Verdict:
    """The run came to an end, and neither its log nor its agent calls it a failure."""
    if unfit := sandbox.study.unfinished:
        return Reject(*unfit.args)
    return {"recorded_as_success": sandbox.study.run.succeeded}


def isolated(sandbox: Sandbox) -> Verdict:
    """Commands that taskmill did not write are not run on a machine that cannot isolate them."""
    imported = sandbox.study.run.imported
    try:
        require_sandbox(trusted=not imported)
    except TaskmillError as refusal:
        return Reject("no sandbox on this machine", str(refusal))
    return {"imported": imported}


def reproducible(sandbox: Sandbox) -> Verdict:
    """Two replays agree with each other, and with the record."""
    if unfit := sandbox.study.unsteady or sandbox.study.unfaithful:
        return Reject(*unfit.args)
    return {"replays": 2}


def outcome(sandbox: Sandbox) -> Verdict:
    """The run passes its check, and has a result that another right way would share."""
    if unfit := sandbox.study.ungradable:
        return Reject(*unfit.args)
    return {"outcome": "confirmed" if sandbox.study.confirmed else "recorded"}


def staged(sandbox: Sandbox) -> Verdict:
    """The run has this stage, and the stage has an outcome that can be stated and checked."""
    kind = sandbox.describe()["kind"]
    if not sandbox.happened:
        return Reject(f"run has no {kind} stage")
    if not sandbox.items:
        return Reject(f"{kind} stage has nothing to grade")
    return {"first_step": sandbox.steps.start + 1, "steps": len(sandbox.steps), "items": len(sandbox.items)}


def leak(sandbox: Sandbox) -> Verdict:
    """What the earlier stages left does not give this one's result away, nor put it out of reach."""
    if unfit := sandbox.giveaway:
        return Reject(*unfit.args)
    return {}


def falsifiable(sandbox: Sandbox) -> Verdict:
    """Every item can be made to fail."""
    tried = dict(sandbox.failable())
    if always := [id for id, fails in tried.items() if not fails]:
        return Reject("item cannot fail", always[0])
    return {"items": len(tried)}


def restart(sandbox: Sandbox) -> Verdict:
    """The stage's workspace is all that the rest of the run needs."""
    if failed := sandbox.restarted():
        return Reject("restart ends elsewhere", ", ".join(failed))
    return {"from_step": sandbox.steps.start + 1}


def reference(sandbox: Candidate) -> Verdict:
    """The recorded steps score 1 through the public grader, shaped too."""
    score = reference_score(sandbox.task, sandbox.assets, trusted=True)
    if not score.success or score.reward < 1:
        return Reject("reference fails", str(score.parts))
    return {"calls": len(sandbox.task.reference)}


def cheats(sandbox: Candidate) -> Verdict:
    """Every cheat fails, and those that do no work earn no shaped reward either."""
    rewards = shared.cheats(sandbox)
    if not isinstance(rewards, Reject) and (paid := [name for name in IDLE_CHEATS if rewards[name]]):
        return Reject("idleness is rewarded", paid[0])
    return rewards
