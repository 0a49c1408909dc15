"""The deployment, from its schedule to the Hub: a real server, a real worker and real stops."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import psutil

from taskmill import load
from taskmill.corpora.history.tags import tags_of
from taskmill.flows.prefect_server import reserve_port
from taskmill.schemas.family_registry import installed_families
from tests.command import environment
from tests.flows.conftest import Api, wait_until
from tests.hub_server import Hub

SCRIPT = Path(__file__).parents[2] / "scripts" / "nightly.py"
NEW_YEAR, EVERY_MINUTE = "0 0 1 1 *", "* * * * *"
ENDLESS = {"tasks": {"envlunch_sql": {"count": 50_000, "levels": "1-2"}}}


def test_a_port_in_use_is_refused(tmp_path):
    (tmp_path / "recipe.yaml").write_text("name: nights")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, SCRIPT, "recipe.yaml", "out", f"--port={taken.getsockname()[1]}"]
        run = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert run.returncode == 1 and "cannot be used" in run.stderr


@contextmanager
def make_nightly(folder, recipe, cron, hub):
    """The script's process and its server's API, once it has deployed."""
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    port, log = reserve_port(), folder / "log"
    command = [sys.executable, SCRIPT, "recipe.yaml", "out", f"--port={port}", f"--cron={cron}"]
    settings = {
        "PREFECT_HOME": str(folder / "prefect"),
        "PREFECT_WORKER_QUERY_SECONDS": "2",
        "PREFECT_SERVER_UI_ENABLED": "false",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
        "TMPDIR": str(folder),
    }
    env = environment(hub.environment(folder / "hf") | settings)
    with (
        log.open("w") as output,
        psutil.Popen(command, cwd=folder, env=env, stdout=output) as script,
        Api(f"http://127.0.0.1:{port}/api") as api,
    ):
        try:
            wait_until(lambda: "Deployed." in log.read_text(), script)
            yield script, api
        finally:
            if script.poll() is None:
                stop(script, signal.SIGTERM)


def stop(script, ending):
    """None of the script's processes may outlive it."""
    processes = script.children(recursive=True)
    script.send_signal(ending)
    script.wait(120)
    assert [each for each in psutil.wait_procs(processes, timeout=60)[1] if each.status() != "zombie"] == []


def runs_that_are(api, *states):
    return api.find("flow_runs", flow_runs={"state": {"type": {"any_": states}}}, sort="START_TIME_ASC")


def leave_a_taken_slot(api, deployment):
    """As release 0.1.0 did, whose deployment had a concurrency limit."""
    limit = {"concurrency_limit": 1, "concurrency_options": {"collision_strategy": "CANCEL_NEW"}}
    api.patch(f"/deployments/{deployment['id']}", json=limit).raise_for_status()
    api.patch(
        f"/v2/concurrency_limits/deployment:{deployment['id']}", json={"active_slots": 1}
    ).raise_for_status()


def has_crashed(api, run):
    running = [task for task in api.tasks_of(run) if task["state_type"] == "RUNNING"]
    return api.get(f"/flow_runs/{run['id']}").json()["state_type"] == "CRASHED" and not running


def test_a_nightly_that_is_stopped_or_killed_during_a_run_builds_and_pushes_on_its_next_night(tmp_path):
    families, cut_short = list(installed_families()), []
    with Hub() as hub:
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with make_nightly(tmp_path, ENDLESS, NEW_YEAR, hub) as (script, api):
                assert all(has_crashed(api, run) for run in cut_short)
                [deployment] = api.find("deployments")
                start = f"/deployments/{deployment['id']}/create_flow_run"
                cut_short.append(api.post(start, json={"parameters": {"workers": 1}}).json())
                wait_until(
                    lambda: any("envlunch_sql" in run["name"] for run in api.tasks_of(cut_short[-1])), script
                )
                if ending == signal.SIGKILL:
                    leave_a_taken_slot(api, deployment)
                stop(script, ending)

        tasks = {family: {"count": 2, "levels": "1-3"} for family in families}
        recipe = {"name": "Nights", "tasks": tasks, "publish": {"repo": "org/nights"}}
        with make_nightly(tmp_path, recipe, EVERY_MINUTE, hub) as (script, api):
            assert all(has_crashed(api, run) for run in cut_short)
            [deployment] = api.find("deployments")
            assert len(deployment["schedules"]) == 1 and not deployment["global_concurrency_limit"]
            night, *_ = wait_until(lambda: runs_that_are(api, "COMPLETED", "FAILED"), script)
            assert (night["state_type"], night["auto_scheduled"]) == ("COMPLETED", True)
            assert {each["key"] for each in api.find("artifacts")} >= {"nights-funnel", "nights-card"}
            assert {run["name"].split()[0] for run in api.tasks_of(night)} >= set(families)
        tag, version = min(tags_of(tmp_path / "out").items())
        assert date.fromisoformat(tag) and {tag, version} <= hub.repos["org/nights"].tags.keys()
    assert {task.family for task in load(tmp_path / "out" / version).tasks()} == set(families)
