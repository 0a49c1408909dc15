"""The deployment, from its schedule to the Hub. It takes minutes, so it runs only when asked for."""

import json
import socket
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

import httpx
import psutil

from taskmill import load
from taskmill.corpora.history.tags import tags_of
from taskmill.schemas.family_registry import installed_families
from tests.command import environment
from tests.flows.conftest import slow
from tests.hub_server import Hub

SCRIPT = Path(__file__).parents[2] / "scripts" / "nightly.py"


def test_a_port_in_use_is_refused(tmp_path):
    (tmp_path / "recipe.yaml").write_text("name: nights")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, SCRIPT, "recipe.yaml", "out", f"--port={taken.getsockname()[1]}"]
        run = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert run.returncode == 1 and "cannot be used" in run.stderr


@slow
def test_the_schedule_builds_every_family_and_pushes(tmp_path):
    recipe = {
        "name": "Nights",
        "tasks": dict.fromkeys(installed_families(), 2),
        "publish": {"repo": "org/nights"},
    }
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, SCRIPT, "recipe.yaml", "out", f"--port={port}", "--cron=* * * * *"]
    with (
        Hub() as hub,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False, timeout=60) as api,
    ):

        def found(what):
            return api.post(f"/{what}/filter").json()

        env = environment(hub.environment(tmp_path / "hf") | {"PREFECT_HOME": str(tmp_path / "prefect")})
        with psutil.Popen(command, cwd=tmp_path, env=env) as script:
            try:
                ended = []
                while not ended:
                    time.sleep(3)
                    assert script.poll() is None
                    try:
                        runs = found("flow_runs")
                    except httpx.ConnectError:
                        continue
                    ended = [run for run in runs if run["state_type"] in ("COMPLETED", "FAILED", "CRASHED")]
                assert (ended[0]["state_type"], ended[0]["auto_scheduled"]) == ("COMPLETED", True)
                assert {each["key"] for each in found("artifacts")} >= {"nights-funnel", "nights-card"}
                assert {run["name"].split()[0] for run in found("task_runs")} == set(installed_families())
                assert [len(each["schedules"]) for each in found("deployments")] == [1]
                family = script.children()
            finally:
                script.terminate()
        assert not any(child.is_running() for child in family)
        tag, version = min(tags_of(tmp_path / "out").items())
        assert date.fromisoformat(tag) and {tag, version} <= hub.repos["org/nights"].tags.keys()
    assert {task.family for task in load(tmp_path / "out" / version).tasks()} == set(installed_families())
