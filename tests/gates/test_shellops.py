"""Each gate of ShellOps rejects a candidate made to deserve it."""

from dataclasses import replace

import pytest

from taskmill.gates import shared, shellops
from taskmill.generators.shellops import aggregations, filters
from taskmill.schemas.rejection import Reject
from tests.generators.shellops.tiny_project import CITY, ID, LIMA, OSLO, SUM, TOTAL, VIEW, question, setting
from tests.verdicts import verdict


def with_file(path, text):
    return replace(VIEW, workspace=VIEW.workspace.changed({path: text}))


class Zoned(aggregations.Total):
    def to_bash(self):
        return f'{super().to_bash()} | if [ "$(date +%z)" = +0000 ]; then cat; fi'


def test_traps_are_read_past():
    candidate = question(SUM, OSLO)
    assert candidate.plan.answers == ["71"]
    assert not any(
        isinstance(verdict(gate, candidate), Reject) for gate in (shellops.oracles_agree, shared.load_bearing)
    )


@pytest.mark.parametrize(
    ("gate", "candidate", "reason"),
    [
        (shellops.no_tie, question(aggregations.TopRecord((TOTAL, ID), highest=True), LIMA), "tie"),
        (shellops.no_tie, question(SUM, OSLO, LIMA), "no answer"),
        (shellops.not_trivial, question(aggregations.Count(()), OSLO), "common guess"),
        (
            shellops.not_trivial,
            question(aggregations.TopRecord((TOTAL, CITY), highest=True)),
            "few possible answers",
        ),
        (shellops.not_trivial, setting("2"), "nothing to do"),
        (shared.load_bearing, question(SUM, OSLO, filters.WithinLimits(TOTAL, (("<", "80"),))), "idle step"),
        (shared.load_bearing, question(SUM, LIMA), "idle step"),
        (shellops.leak, question(SUM, filters.WithinLimits(TOTAL, (("<=", "31"),))), "answer in the request"),
        (
            shellops.leak,
            question(SUM, OSLO, view=with_file("note", "It is 71.")),
            "answer in the first view",
        ),
        (
            shellops.oracles_agree,
            question(SUM, OSLO, view=with_file("in/c.csv", 'id,note,city,total\nu,"two\nlines",Oslo,8\n')),
            "bash and Python differ",
        ),
        (shellops.steady, question(Zoned((TOTAL,)), OSLO), "depends on its surroundings"),
    ],
)
def test_each_gate_rejects(gate, candidate, reason):
    assert verdict(gate, candidate).reason == reason
