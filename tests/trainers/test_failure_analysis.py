import json

import pytest

from taskmill.schemas.errors import InputError
from taskmill.trainers.failure_analysis import failures, paired, rule, verdicts
from tests.command import taskmill
from tests.trainers.policies import episodes, stored


def scoring(folder, points, **settings):
    """One task with twenty episodes, so that each is worth five points."""
    return stored(folder, episodes("a", ("1" * (points // 5)).ljust(20, "0")), **settings)


@pytest.mark.parametrize(
    ("side", "before", "after", "edits", "accepted"),
    [
        ("model", 50, 40, 0, True),
        ("model", 50, 39.9, 0, False),
        ("model", 100 / 3, 80 / 3, 0, True),
        ("model", 10, 7, 0, False),  # only 3 points, but 30% of the score
        ("model", 0, 0, 0, True),
        ("harness", 50, 55, 0, True),
        ("harness", 100 * 0.55, 100 * 0.6, 0, True),
        ("harness", 10, 14.9, 0, False),  # 49% of the score, but under 5 points
        ("harness", 50, 90, 2, True),
        ("harness", 50, 90, 3, False),
    ],
)
def test_rule(side, before, after, edits, accepted):
    assert rule(side, before, after, edits)[0] is accepted


@pytest.mark.parametrize(
    ("candidates", "kept"),
    [
        ([(55, {"system": "a"}), (55, {"system": "b"}), (60, {"max_turns": 9})], [True, False, True]),
        ([(50 + 10 * n, {"system": str(n)}) for n in (1, 2, 3, 4)], [True, True, True, False]),
        ([(40, {"model": "b"}), (35, {"model": "c"})], [True, False]),  # 35 is within 20% of 40, not of 50
        ([(90, {"model": "b", "protocol": "text"}), (60, {"protocol": "text"})], [False, True]),
        ([(60, {"model": "b"}), (90, {"system": "a"})], [True, False]),
    ],
    ids=["each edit gains", "three edits", "losses do not add up", "both at once", "one side a round"],
)
def test_a_round(tmp_path, candidates, kept):
    runs = [scoring(tmp_path / str(n), points, **own) for n, (points, own) in enumerate(candidates)]
    assert [verdict["accepted"] for verdict in verdicts(scoring(tmp_path / "base", 50), runs)] == kept


def test_runs_are_paired_by_task_without_errors(tmp_path):
    before = stored(tmp_path / "1", episodes("a", "10") + episodes("b", "00") + episodes("c", "11"))
    after = stored(tmp_path / "2", episodes("a", "1e") + episodes("b", "00") + episodes("c", "ee"))
    assert vars(paired(before, after)) == pytest.approx(
        {"tasks": 2, "before": 25, "after": 50, "standard_error": 25}
    )


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("a", {}, "--changed"),
        ("a", {"reward": "shaped"}, "Grade both alike"),
        ("z", {"model": "b"}, "shares no"),
    ],
)
def test_runs_that_cannot_be_compared(tmp_path, task, settings, message):
    with pytest.raises(InputError, match=message):
        list(verdicts(scoring(tmp_path / "1", 50), [stored(tmp_path / "2", episodes(task, "1"), **settings)]))


def test_the_worst_stage_goes_by_rate_and_not_by_our_faults(tmp_path):
    stages = {"plan": "1eeeeee", "setup": "001", "execute": "0001111", "end_to_end": "00"}
    rollouts = [
        rollout
        for stage, outcomes in stages.items()
        for rollout in episodes(stage, outcomes, family="vera", kind=stage, parts={"a": True, "b": False})
    ]
    report = failures(stored(tmp_path, rollouts + episodes("x", "0", parts={"reason": "out of turns"})))
    assert (report["worst_stage"], report["errors"]) == ("setup", 6)
    assert report["stages"]["setup"]["causes"] == {"missed b": 2}
    assert report["families"]["shellops"]["causes"] == {"out of turns": 1}


def test_the_command_exits_with_1_when_nothing_is_kept(tmp_path):
    runs = scoring(tmp_path / "1", 50).folder, scoring(tmp_path / "2", 45).folder
    assert json.loads(taskmill("attribute", *runs, "--changed", "model", "--json").stdout)["verdicts"][0][
        "accepted"
    ]
    assert "gains -5.0 points" in taskmill("attribute", *runs, "--changed", "harness", code=1).stdout
