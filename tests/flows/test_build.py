"""Whole builds, through the command line and a real Prefect server."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from taskmill import load
from taskmill.schemas.recipe_yaml import load_recipe
from tests.command import COMMAND, environment, error_of, taskmill
from tests.flows.conftest import Api, wait_until
from tests.hub_server import Hub, Reply
from tests.stored.make import build_contents

TINY = {"name": "tiny", "tasks": {"envlunch_sql": {"count": 2, "levels": "1-2"}}}


def test_a_build_prints_its_funnel_and_leaves_nothing_behind(built):
    stdout, stderr = ((built / name).read_text() for name in ("stdout", "stderr"))
    corpus = load(built / "out")
    assert corpus.version in stdout.splitlines()[-1]
    assert all(gate in stdout for family in corpus.manifest.families.values() for gate in family.gates)
    stages = {"Starting", "Reading", "Making", "Writing", "Verifying", "Validating"}
    assert {line.split()[0] for line in stderr.splitlines()} == stages  # and no library's logs
    assert not (built / "home" / ".prefect").exists()
    assert not list((built / "tmp").glob("taskmill-*"))


def test_workers_hash_seed_time_zone_and_locale_change_nothing(built, server, tmp_path):
    out = shutil.copytree(built / "out", tmp_path / "out")  # so that it is not verified again
    elsewhere = {"PYTHONHASHSEED": "2", "TZ": "Pacific/Kiritimati", "LC_ALL": "C", "PYTHONUTF8": "0"}
    run = taskmill(
        "build", built / "recipe.yaml", "--out", out, "--workers", 3, "--json", env=server | elsewhere
    )
    report = json.loads(run.stdout)
    assert (report["digest"], report["new"]) == (load(built / "out").manifest.digest, False)


class Published(NamedTuple):
    folder: Path
    hub: Hub
    run: dict
    tasks: dict  # how often each ran, by the first word of its name


@pytest.fixture(scope="module")
def published(server, api, tmp_path_factory):
    """A small build that pushes, to a Hub that at first asks for a longer wait than its client bears."""
    folder = tmp_path_factory.mktemp("published")
    (folder / "recipe.yaml").write_text(json.dumps(TINY | {"seed": 8, "publish": {"repo": "org/tiny"}}))
    with Hub() as hub:
        faults = iter([Reply({"error": "busy"}, 429, {"Retry-After": "999"})])
        hub.fault = lambda method, path: next(faults, None)
        env = server | hub.environment(folder / "hf")
        taskmill("build", "recipe.yaml", "--out", "out", "--workers", 1, cwd=folder, env=env)
    run = api.last_run()
    wait_until(lambda: {task["state_type"] for task in api.tasks_of(run)} == {"COMPLETED"}, seconds=60)
    tasks = {re.split("[ -]", task["name"])[0]: task["run_count"] for task in api.tasks_of(run)}
    return Published(folder, hub, run, tasks)


def test_a_named_server_sees_every_step_as_a_task(published):
    assert (published.run["state_type"], published.run["parameters"]["recipe"]) == ("COMPLETED", "tiny")
    assert published.tasks.keys() == {"read", "scan", "envlunch_sql", "release", "verify", "validate", "push"}


def test_a_push_is_retried_when_the_hub_is_busy(published):
    assert published.tasks["push"] == 2
    assert load(published.folder / "out").version in published.hub.repos["org/tiny"].tags


def test_a_push_that_is_forbidden_is_not_retried_and_changes_no_version(published, server, tmp_path):
    (tmp_path / "recipe.yaml").write_text(json.dumps(TINY | {"publish": {"repo": "org/other"}}))
    with Hub() as hub:
        hub.fault = lambda method, path: 403
        env = server | hub.environment(tmp_path / "hf")
        options = ("--out", "out", "--workers", 1, "--seed", 8)  # the seed that the other's recipe has
        message = error_of("build", "recipe.yaml", *options, cwd=tmp_path, env=env, code=1)
    assert "`taskmill push` tries again" in message
    assert len(set(hub.requests)) == len(hub.requests) > 0
    assert load(tmp_path / "out").version == load(published.folder / "out").version


def test_neighbouring_seeds_share_few_tasks(built, tmp_path):
    recipe = load_recipe(built / "recipe.yaml")
    tasks = build_contents(recipe.model_copy(update={"seed": recipe.seed + 1}), tmp_path).tasks
    ours, theirs = ({str(task.reference) for task in each} for each in (tasks, load(built / "out").tasks()))
    assert len(ours & theirs) < 0.1 * len(ours)


def test_no_task_at_all_is_a_failure(server, tmp_path):
    (tmp_path / "flat.csv").write_text("a,b\n1,x\n1,x\n1,x\n")
    message = error_of("build", "flat.csv", "--out", "out", "--workers", 1, cwd=tmp_path, env=server, code=1)
    assert "No task was accepted" in message
    assert not (tmp_path / "out" / "LATEST").exists()


@contextmanager
def long_build(folder, env):
    """A build that has begun to make tasks. When it ends, it must leave no process and no version."""
    (folder / "recipe.yaml").write_text("tasks: {envlunch_sql: {count: 5000, levels: 1}}")
    with psutil.Popen(
        [*COMMAND, "build", "recipe.yaml", "--out", "out", "--workers", "1"],
        cwd=folder,
        env=environment({"TMPDIR": str(folder)} | env),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as build:
        try:
            next(line for line in build.stderr if line.startswith("Making"))
            processes = build.children(recursive=True)
            yield build
        finally:
            if build.poll() is None:
                build.kill()
    assert [each for each in psutil.wait_procs(processes, timeout=10)[1] if each.status() != "zombie"] == []
    assert not list((folder / "out").glob("[Lv]*"))


@pytest.mark.parametrize(("ending", "named"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_an_interrupted_build_leaves_nothing_behind(server, tmp_path, ending, named):
    with long_build(tmp_path, server if named else {}) as build:
        wait_until(lambda: list(tmp_path.glob("out/.spool/shards/*")), build)
        os.killpg(build.pid, ending)  # as a terminal does
        stderr = build.communicate(timeout=120)[1]
    assert build.returncode == 130 and "Interrupted" in stderr and "Traceback" not in stderr
    assert not list(tmp_path.glob("taskmill-*"))


def test_a_temporary_server_replaces_a_damaged_cache_is_private_and_ends_with_a_killed_build(tmp_path):
    cached = tmp_path / "taskmill" / f"prefect-{version('prefect')}.db"
    cached.parent.mkdir()
    cached.write_bytes(b"cut short")
    with long_build(tmp_path, {"XDG_CACHE_HOME": str(tmp_path)}) as build:
        with closing(sqlite3.connect(cached)) as database:
            assert database.execute("select count(*) from flow_run").fetchone() == (0,)
        [server] = [child for child in build.children() if "server" in child.cmdline()]
        [address] = [each.laddr for each in server.net_connections() if each.status == "LISTEN"]
        assert address.ip == "127.0.0.1"
        assert server.environ()["PREFECT_SERVER_ANALYTICS_ENABLED"] == "false"
        with Api(f"http://127.0.0.1:{address.port}/api") as stranger:
            assert stranger.post("/flow_runs/filter").status_code == 401
        assert list(tmp_path.glob("taskmill-*"))
        build.kill()
    assert not list(tmp_path.glob("taskmill-*"))
