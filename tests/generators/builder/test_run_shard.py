from collections import Counter
from dataclasses import replace

import pytest

from taskmill.gates.base import gate
from taskmill.generators.base import Shard
from taskmill.generators.builder.run_shard import CRASHES_IN_A_ROW, EXAMPLES_PER_SHARD, run_shard
from taskmill.schemas.recipe import FamilyOptions
from tests.generators.builder.toy import FAMILY, Number, Pool, install, odd, rejecting


@pytest.fixture
def shard(monkeypatch):
    def make(pool=None, **options):
        [environment] = install(monkeypatch, {"a": pool or Pool()}, **options)
        return Shard(FAMILY, environment, 0, 0, FamilyOptions(count=30), {"easy": 20, "hard": 10})

    return make


def causes(result):
    return Counter((rejection.gate, rejection.reason) for rejection in result.rejections)


def test_a_shard_meets_each_target_and_accounts_for_every_candidate(shard):
    result = run_shard(shard())
    assert Counter(made.target for made in result.accepted) == {"easy": 20, "hard": 10}
    assert all(made.task.evidence["odd"]["value"] % 2 for made in result.accepted)
    indexes = sorted(record.index for record in result.accepted + result.rejections)
    assert indexes == list(range(len(indexes)))


@pytest.mark.parametrize("change", [{"seed": 1}, {"number": 1}])
def test_neighbouring_streams_share_nothing(shard, change):
    first, again, other = (run_shard(one).accepted for one in (shard(), shard(), replace(shard(), **change)))
    assert first == again
    assert not {made.program for made in first} & {made.program for made in other}


def test_a_fully_rejected_shard_gives_up_with_its_reasons(shard):
    never = rejecting("never", "no", lambda _: True)
    result = run_shard(shard(Pool(lacks=("hard",)), gates=(never, odd)))
    assert (result.accepted, result.assets) == ((), {})
    assert causes(result) == {("never", "no"): 60, ("propose", "dead end"): 60}
    assert sum(rejection.candidate is not None for rejection in result.rejections) == EXAMPLES_PER_SHARD


def test_a_target_with_nothing_left_is_dropped_at_once(shard):
    result = run_shard(shard(Pool(size=0)))
    assert result.accepted + result.rejections == ()


class SamePrompt(Number):
    @property
    def task(self):
        return replace(super().task, prompt=[{"role": "user", "content": self.target}])


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"pool": Pool(size=2)}, "same program"), ({"candidate": SamePrompt}, "same prompt")],
)
def test_duplicates_are_dropped(shard, options, reason):
    result = run_shard(shard(**options))
    assert len(result.accepted) == 2
    assert causes(result)["duplicate", reason]


def test_a_crash_in_a_gate_is_no_rejection(shard):
    @gate("broken")
    def divides(candidate):
        return 1 / 0

    result = run_shard(shard(gates=(divides,)))
    assert causes(result) == {("crash", "ZeroDivisionError in broken"): 2 * CRASHES_IN_A_ROW}
    assert result.rejections[0].detail.startswith("test_run_shard.py:")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"difficulty": "simple"}, "'simple' is none of easy, medium"),
        ({"spec": {"version": 1}}, "spec lacks max_turns"),
        ({"family": "other"}, "the family and the environment of its shard"),
    ],
)
def test_a_malformed_task_is_a_crash_that_names_the_slip(shard, change, cause):
    class Malformed(Number):
        @property
        def task(self):
            return replace(super().task, **change)

    result = run_shard(shard(candidate=Malformed, gates=()))
    assert not result.accepted and cause in result.rejections[0].detail


def test_a_gate_needs_its_name(shard):
    with pytest.raises(TypeError, match="causes is no gate"):
        shard(gates=(causes,))
