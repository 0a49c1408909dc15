"""For `taskmill attribute`: counts a model's failures by cause, and judges changes by VERA's rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, stdev
from typing import Literal

from taskmill.schemas.errors import InputError
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.rollout import Rollout
from taskmill.schemas.rubric import KINDS, STAGES
from taskmill.schemas.task import Json
from taskmill.trainers.rollouts.reader import Rollouts
from taskmill.trainers.signals.pass_rates import cut_off_by_reason

MAX_LOSS = 0.2  # of the development score, for a model
MIN_GAIN = 5  # points of 100, for an edit to the harness
MAX_EDITS = 3  # kept in one round

# What a change was made to: the model, or the harness around it.
Side = Literal["model", "harness"]
_GRADING = ("reward", "judge", "judge_sampling")
_SIDE_OF_SETTING: dict[str, Side] = {"model": "model"}
_SIDE_OF_SETTING |= dict.fromkeys(("protocol", "max_turns", "sampling", "system"), "harness")


@dataclass(frozen=True)
class PairedScores:
    """Two runs on the tasks that both finished. Scores are mean rewards over tasks, in points of 100."""

    tasks: int
    before: float
    after: float
    standard_error: float | None  # of the gain


def failures(rollouts: Rollouts) -> Json:
    """Failure rates and causes, by family and by VERA's stage. Errors are counted, but are in no rate."""
    families: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    stages: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    errors = 0
    for rollout in rollouts:
        if rollout.status == "error":
            errors += 1
            continue
        families[rollout.family][_cause(rollout)] += 1
        if _has_rubric(rollout):
            stages[rollout.kind][_cause(rollout)] += 1
    by_stage = {stage: _failure_summary(stages[stage]) for stage in KINDS if stage in stages}
    failing = [stage for stage in STAGES if stage in by_stage and by_stage[stage]["failed"]]
    return {
        "errors": errors,
        "cut_off_by_reason": cut_off_by_reason(rollouts),
        # Of equals the earliest, since later stages build on it.
        "worst_stage": max(failing, key=lambda stage: by_stage[stage]["failure_rate"], default=None),
        "stages": by_stage,
        "families": {family: _failure_summary(families[family]) for family in sorted(families)},
    }


def verdicts(baseline: Rollouts, trials: Sequence[Rollouts], declared: Side | None = None) -> Iterator[Json]:
    """Says in turn whether to keep each change of one round. Each of `trials` was played after one change.

    A new model is compared with the baseline, so that losses cannot add up, and an edit to the harness with
    the last edit kept. `declared` names a change that the stored settings cannot show.
    """
    incumbent, edits = baseline, 0
    round_side: Side | None = None
    for trial in trials:
        sides = _changed_sides(incumbent, trial, declared)
        scores = paired(incumbent, trial)
        if len(sides) == 1:
            round_side = round_side or sides[0]
        if sides != [round_side]:
            accepted, reason = False, "the model and the harness both changed in this round"
        else:
            accepted, reason = rule(sides[0], scores.before, scores.after, edits)
        names = {"run": str(trial.folder), "against": str(incumbent.folder), "changed": sides}
        before, after = (sum(cut_off_by_reason(run).values()) for run in (incumbent, trial))
        cut_off = {"cut_off_before": before, "cut_off_after": after}
        yield names | vars(scores) | cut_off | {"accepted": accepted, "reason": reason}
        if accepted and round_side == "harness":
            incumbent, edits = trial, edits + 1


def rule(side: Side, before: float, after: float, edits: int) -> tuple[bool, str]:
    """Whether to keep a change, and why. `edits` is how many the round has kept already."""
    gain = round(after - before, 9)  # so that a score right on a limit is within it
    if side == "model":
        loss = round(-gain / before, 9) if gain < 0 else 0
        return loss <= MAX_LOSS, f"it loses {loss:.1%} of its score, and may lose {MAX_LOSS:.0%}"
    if edits >= MAX_EDITS:
        return False, f"the round has kept {MAX_EDITS} edits already"
    return gain >= MIN_GAIN, f"it gains {gain:.1f} points, and must gain {MIN_GAIN}"


def paired(first: Rollouts, second: Rollouts) -> PairedScores:
    """Compares two runs on the tasks that both finished. Raises InputError if there are none."""
    before, after = _points_by_task(first), _points_by_task(second)
    if not (shared := sorted(before.keys() & after.keys())):
        raise InputError(
            f"{second.folder}: it shares no finished task with {first.folder}. Play the same tasks in both."
        )
    gains = [after[task] - before[task] for task in shared]
    error = stdev(gains) / sqrt(len(gains)) if len(gains) > 1 else None
    return PairedScores(len(shared), fmean(before[t] for t in shared), fmean(after[t] for t in shared), error)


def _points_by_task(rollouts: Rollouts) -> dict[str, float]:
    rewards = defaultdict(list)
    for row in rollouts.rows(["reward"]):
        if row["status"] != "error":
            rewards[row["task_id"]].append(row["reward"])
    return {task: 100 * fmean(each) for task, each in rewards.items()}


def _changed_sides(incumbent: Rollouts, trial: Rollouts, declared: Side | None) -> list[Side]:
    differences = incumbent.settings.differences(trial.settings)
    for name in differences.keys() & _GRADING:
        raise InputError(
            f"{trial.folder}: its {name} is not that of {incumbent.folder}, so the scores do not compare. "
            "Grade both alike."
        )
    sides = {_SIDE_OF_SETTING[name] for name in differences if name in _SIDE_OF_SETTING}
    if declared:
        sides.add(declared)
    if not sides:
        raise InputError(
            f"{trial.folder}: its model and settings are those of {incumbent.folder}. "
            "Say what changed, with --changed model or --changed harness."
        )
    return sorted(sides)


def _cause(rollout: Rollout) -> str | None:
    """Why an episode failed, in a few words. None for a success."""
    if rollout.success:
        return None
    if reason := rollout.parts.get("reason"):
        return str(reason)
    missed = sorted(item for item, met in rollout.parts.items() if met is False)
    return f"missed {', '.join(missed)}" if missed and _has_rubric(rollout) else "wrong result"


def _has_rubric(rollout: Rollout) -> bool:
    family = installed_families().get(rollout.family)
    return bool(family and family.graded_by_rubric)


def _failure_summary(causes: Counter[str | None]) -> Json:
    failed = causes.total() - causes[None]
    named = sorted((-count, cause) for cause, count in causes.items() if cause)
    return {
        "episodes": causes.total(),
        "failed": failed,
        "failure_rate": failed / causes.total(),
        "causes": {cause: -count for count, cause in named},
    }
