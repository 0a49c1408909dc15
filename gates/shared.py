"""Gates that serve every family."""

from collections.abc import Iterable
from typing import Protocol

from taskmill.episodes.replay_checks import cheat_scores, reference_score
from taskmill.gates.base import Candidate, gate
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json


class Stepwise(Protocol):
    def omissions(self) -> Iterable[tuple[str, bool]]:
        """Each step's name, and whether the result is the same without it."""


@gate("load_bearing")
def load_bearing(candidate: Stepwise) -> Json:
    """Rejects a candidate with a step that changes nothing visible, since no agent could find that step."""
    steps = 0
    for step, same_without in candidate.omissions():
        if same_without:
            raise Reject("idle step", f"the result is the same without {step}")
        steps += 1
    return {"steps": steps}


@gate("reference", replays=True)
def reference(candidate: Candidate) -> Json:
    """Rejects a candidate whose reference fails through the public grader."""
    score = reference_score(candidate.task, candidate.assets, trusted=True)
    if not score.success:
        raise Reject("reference fails", str(score.parts))
    return {"calls": len(candidate.task.reference)}


@gate("cheats")
def cheats(candidate: Candidate) -> Json:
    """Rejects a candidate that one of its cheats passes. The evidence is each one's shaped reward."""
    scores = cheat_scores(candidate.task, candidate.assets, trusted=True)
    for name, score in scores.items():
        if score.success:
            raise Reject("cheat succeeds", name)
    return {name: round(score.reward, 4) for name, score in scores.items()}
