"""The sampled plans, the tiers and the grader."""

import random
from contextlib import suppress

import pytest

from taskmill.episodes.episode import replay
from taskmill.episodes.tool_schemas import bash
from taskmill.families.shellops import answer_matches
from taskmill.gates import shellops
from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.rejections import AmbiguousRequest, NothingFits
from taskmill.generators.shellops.sample_plan import KINDS, sample_plan
from taskmill.generators.shellops.synthetic.project_types import PROJECT_TYPES
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import submit
from taskmill.schemas.workspace import Workspace
from tests.generators.shellops.making import make
from tests.generators.shellops.tiny_project import setting
from tests.verdicts import verdict

SET_IN_PYTHON = """python3 -c "
import json
app = json.load(open('apps/a.json'))
json.dump(dict(sorted({**app, 'replicas': 9}.items())), open('apps/a.json', 'w'))" """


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


@pytest.mark.parametrize("project_type", PROJECT_TYPES)
@pytest.mark.parametrize("pro", [False, True])
def test_bash_and_python_agree_on_whatever_is_sampled(project_type, pro):
    """A gate that drops disagreements would hide a piece that is always wrong."""
    rng, checked = random.Random(f"{project_type} {pro}"), 0
    for _ in range(50):
        project = PROJECT_TYPES[project_type].project(rng, pro)
        for kind in KINDS:
            with suppress(NothingFits, AmbiguousRequest):
                candidate = ShellOpsCandidate(
                    project_type, kind, "standard", sample_plan(project, kind, rng, pro=pro)
                )
                if len(candidate.plan.answers) == 1:
                    found = verdict(shellops.steady, candidate)  # the same check, in harder surroundings
                    assert not isinstance(found, Reject), (found, candidate.request)
                    assert "{" not in candidate.request
                    checked += 1
        if checked >= 12:
            break
    assert checked >= 12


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
