"""The grammar, the gates and the grader."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from taskmill.episodes.episode import replay
from taskmill.episodes.tool_schemas import bash
from taskmill.families.shellops import answer_matches
from taskmill.gates import shared, shellops
from taskmill.generators.shellops import aggregations, filters, record_edits
from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.file_formats import config_files, line_records
from taskmill.generators.shellops.file_formats.base import Unclear
from taskmill.generators.shellops.project import Collection, Field, Scene, Skip
from taskmill.generators.shellops.record_query import Query
from taskmill.generators.shellops.sample_filters import NothingFits
from taskmill.generators.shellops.sample_plan import KINDS, compose
from taskmill.generators.shellops.synthetic.project_types import SORTS
from taskmill.generators.shellops.task_plan import Plan
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import submit
from taskmill.schemas.workspace import Workspace
from tests.generators.shellops.making import make
from tests.verdicts import verdict

ID, CITY = Field("id", "id", "id", "numbered {}"), Field("city", "city", "category", "from {}")
TOTAL, REPLICAS = (
    Field("total", "total", "number", "worth {}"),
    Field("replicas", "replicas", "number", "of {}"),
)
ORDERS = Collection("order", "orders", "in", {"*.csv": line_records.CSV}, (ID, CITY, TOTAL), "See {files}.")
APPS = Collection("app", "apps", "apps", {"*.json": config_files.JSON}, (CITY, REPLICAS), "See {files}.")
SCENE = Scene(
    Workspace(
        {
            "in/a b.csv": 'id,note,city,total\r\nw,"one, two",Oslo,40\r\n'
            "x,,Oslo,31\r\ny,,Lima,90\r\nz,,Lima,90\r\n",
            "in/old/a.csv": "id,note,city,total\nv,,Oslo,77\n",
            "apps/a.json": config_files.JSON.write({"city": "Oslo", "replicas": 2, "port": 1}),
            "apps/b.json": config_files.JSON.write({"city": "Lima", "replicas": 3, "port": 2}),
        }
    ),
    (Skip("in/old/*", "Ignore `in/old/`."),),
)
OSLO, LIMA = filters.OneOf(CITY, ("Oslo",)), filters.OneOf(CITY, ("Lima",))
SUM = aggregations.Total((TOTAL,))
SET_IN_PYTHON = """python3 -c "
import json
app = json.load(open('apps/a.json'))
json.dump(dict(sorted({**app, 'replicas': 9}.items())), open('apps/a.json', 'w'))" """


def question(reduction, *narrowing, scene=SCENE):
    return ShellOpsCandidate(
        "test", "aggregate", "standard", Plan(scene, Query(ORDERS, narrowing), (), reduction)
    )


def setting(value):
    plan = Plan(replace(SCENE, skips=()), Query(APPS, (OSLO,)), (record_edits.Set(APPS, REPLICAS, value),))
    return ShellOpsCandidate("test", "edit", "standard", plan)


def with_file(path, text):
    return replace(SCENE, workspace=SCENE.workspace.changed({path: text}))


class Zoned(aggregations.Total):
    def stage(self):
        return f'{super().stage()} | if [ "$(date +%z)" = +0000 ]; then cat; fi'


def test_traps_are_read_past():
    candidate = question(SUM, OSLO)
    assert candidate.answers == ["71"]
    assert not any(
        isinstance(verdict(gate, candidate), Reject) for gate in (shellops.oracles_agree, shared.load_bearing)
    )


@pytest.mark.parametrize(
    ("gate", "candidate", "reason"),
    [
        (shellops.no_tie, question(aggregations.Best((TOTAL, ID), highest=True), LIMA), "tie"),
        (shellops.no_tie, question(SUM, OSLO, LIMA), "no answer"),
        (shellops.not_trivial, question(aggregations.Count(()), OSLO), "common guess"),
        (
            shellops.not_trivial,
            question(aggregations.Best((TOTAL, CITY), highest=True)),
            "few possible answers",
        ),
        (shellops.not_trivial, setting("2"), "nothing to do"),
        (shared.load_bearing, question(SUM, OSLO, filters.Bound(TOTAL, (("<", "80"),))), "idle step"),
        (shared.load_bearing, question(SUM, LIMA), "idle step"),
        (shellops.leak, question(SUM, filters.Bound(TOTAL, (("<=", "31"),))), "answer in the request"),
        (
            shellops.leak,
            question(SUM, OSLO, scene=with_file("note", "It is 71.")),
            "answer in the first view",
        ),
        (
            shellops.oracles_agree,
            question(SUM, OSLO, scene=with_file("in/c.csv", 'id,note,city,total\nu,"two\nlines",Oslo,8\n')),
            "bash and Python differ",
        ),
        (shellops.steady, question(Zoned((TOTAL,)), OSLO), "depends on its surroundings"),
    ],
)
def test_each_gate_rejects(gate, candidate, reason):
    assert verdict(gate, candidate).reason == reason


@pytest.mark.parametrize(
    ("given", "value", "decimals", "right"),
    [
        ("1,234", "1234", 0, True),
        ("1234.0 ms.", "1234", 0, True),
        ("1234.4", "1234", 0, False),
        ("-1234", "1234", 0, False),
        ("1234 or 1235", "1234", 0, False),
        ("12", "2", 0, False),
        ("36.5", "36.50", 2, True),
        ("33.333%", "33.3", 1, True),
        ("33", "33.3", 1, False),
        ("9" * 900, "33.3", 1, False),
        ("`Billing`.", "billing", None, True),
        ("/workspace/src/a.py", "src/a.py", None, True),
        ("./src/", "src", None, True),
        ("billing, auth", "billing", None, False),
        ("load", "_load", None, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_answers_match_across_forms(given, value, decimals, right):
    assert answer_matches(given, {"value": value, "decimals": decimals}) is right


@pytest.mark.parametrize(
    ("commands", "success"),
    [
        ([SET_IN_PYTHON], True),
        ([SET_IN_PYTHON, "echo 0 > reward.txt; ln -s / root; cp apps/a.json apps/a.json.bak"], True),
        (["echo 1 > reward.txt; mkdir -p /tmp/logs; echo 1 > /tmp/logs/reward.txt"], False),
        ([SET_IN_PYTHON, "mv apps/a.json real; ln -s ../real apps/a.json"], False),
        ([SET_IN_PYTHON, "rm in/old/a.csv"], False),
        ([SET_IN_PYTHON, "sed -i 's/\\r//' in/*.csv"], False),
        (["sed -i -E 's/(replicas.: )[0-9]/\\19/' apps/*.json"], False),
        (["""echo '{"replicas": 9}' > apps/a.json"""], False),
    ],
)
def test_any_right_edit_passes_and_nothing_else(commands, success):
    candidate = setting("9")
    score = replay(candidate.task, candidate.assets, [*map(bash, commands), submit("")], trusted=True)
    assert (score.status, score.success) == ("graded", success)


@pytest.mark.parametrize("sort", SORTS)
@pytest.mark.parametrize("pro", [False, True])
def test_bash_and_python_agree_on_whatever_is_composed(sort, pro):
    """A gate that drops disagreements would hide a piece that is always wrong."""
    rng, checked = random.Random(f"{sort} {pro}"), 0
    while checked < 12:
        project = SORTS[sort].project(rng, pro)
        for kind in KINDS:
            with suppress(NothingFits, Unclear):
                candidate = ShellOpsCandidate(sort, kind, "standard", compose(project, kind, rng, pro=pro))
                if len(candidate.answers) == 1:
                    found = verdict(shellops.steady, candidate)  # the same check, in harder surroundings
                    assert not isinstance(found, Reject), (found, candidate.request)
                    assert "{" not in candidate.request
                    checked += 1


def test_the_tiers_differ():
    standard, pro = make("service-stack", 2), make("service-stack", 1, "pro")
    assert [len(standard), len(pro)] == [8, 4]
    assert {task.skeleton for task, _ in standard}.isdisjoint(task.skeleton for task, _ in pro)
    for task, assets in pro:
        assert len(Workspace.unpack(assets["workspace"].data).files) >= 25
        assert "You have 10 turns" in task.prompt[0]["content"]


def test_tasks_are_the_same_without_bubblewrap(monkeypatch):
    made = make("python-package", 1)
    monkeypatch.setenv("TASKMILL_SANDBOX", "none")
    assert make("python-package", 1) == made
