"""A corpus and rollouts of a family whose package is not installed can be read, but not played."""

import json
from dataclasses import replace

import pytest

from taskmill import TaskmillError, load
from taskmill.corpora.read.sql_query import query
from taskmill.schemas.task import task_id
from taskmill.trainers.failure_analysis import failures
from taskmill.trainers.rollouts.reader import Rollouts
from tests.chat_server import ChatServer
from tests.command import error_of, taskmill
from tests.corpora import drafts
from tests.hub_server import Hub
from tests.trainers.policies import Policy, episodes, stored

FAMILY = "absent"
MESSAGE = f"No family '{FAMILY}' is installed. Install its package"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    tasks = [drafts.task("shop", number, FAMILY) for number in range(4)]
    # Keys that built-in families use for something else.
    specs = [{"version": 1, "max_turns": 3, "rubric": "be brief", "operators": number} for number in range(4)]
    tasks = [replace(task, spec=spec) for task, spec in zip(tasks, specs, strict=True)]
    tasks = [replace(t, id=task_id(FAMILY, t.prompt, t.tools, t.spec, t.assets)) for t in tasks]
    fields = {"tasks": tasks, "rejections": [], "wanted": {FAMILY: 4}, "gates": {FAMILY: drafts.GATES}}
    folder = drafts.released(tmp_path_factory.mktemp("out"), names=["shop"], **fields).folder
    drafts.edit_manifest(folder, lambda manifest: manifest["recipe"].update(tasks={FAMILY: {"count": 4}}))
    return folder.parent


@pytest.fixture
def task(out):
    return load(out).tasks(FAMILY)[0]


@pytest.fixture
def rollouts(task, tmp_path):
    return stored(tmp_path / "runs", episodes(task.id, "10", family=FAMILY))


def test_it_can_be_read(out, task, rollouts, tmp_path):
    counts = json.loads(taskmill("stats", out, "--rollouts", rollouts.folder, "--json").stdout)
    assert counts["families"][FAMILY]["accepted"] == 4
    assert counts["rollouts"]["families"][FAMILY]["pass_rate"] == 0.5
    assert "[reference]" in taskmill("show", out, task.id).stdout
    assert load(out).version in taskmill("versions", out).stdout
    assert query(load(out), "SELECT DISTINCT family FROM tasks")[1] == [[FAMILY]]
    assert failures(rollouts)["families"][FAMILY]["failed"] == 1
    taskmill("report", out, "--rollouts", rollouts.folder, "--out", tmp_path / "report.html")
    assert FAMILY in (tmp_path / "report.html").read_text()


def test_it_can_be_pushed(out, tmp_path):
    with Hub() as hub:
        pushed = taskmill("push", out, "org/name", env=hub.environment(tmp_path))
    assert f"Pushed hf://datasets/org/name@{load(out).version}" in pushed.stdout


def test_playing_names_the_family(out, task, tmp_path):
    with pytest.raises(TaskmillError, match=MESSAGE):
        load(out).episode(task)
    with ChatServer(Policy([task])) as server:
        options = ("--base-url", server.url, "--model", "m", "--out", tmp_path / "runs")
        assert MESSAGE in error_of("rollout", out, *options, code=1)
    assert not list(Rollouts(tmp_path / "runs"))
    assert MESSAGE in error_of("verify", out, "--workers", 1, code=1)


def test_curating_names_the_family(out, rollouts, tmp_path):
    options = ("--rollouts", rollouts.folder, "--out", tmp_path / "curated")
    assert MESSAGE in error_of("curate", out, *options, code=1)
