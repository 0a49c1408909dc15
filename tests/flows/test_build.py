"""Whole builds, through the command line and a real Prefect server."""

import json
import os
import shutil
import signal
import subprocess
from base64 import b64encode

import httpx
import psutil
import pytest

from taskmill import load
from tests.command import COMMAND, environment, error_of, taskmill
from tests.hub_server import Hub


def test_a_build_prints_its_funnel_and_leaves_nothing_behind(built):
    stdout, stderr = ((built / name).read_text() for name in ("stdout", "stderr"))
    corpus = load(built / "out")
    assert corpus.version in stdout.splitlines()[-1]
    assert all(gate in stdout for family in corpus.manifest.families.values() for gate in family.gates)
    stages = {"Reading", "Making", "Writing", "Verifying", "Validating"}
    assert {line.split()[0] for line in stderr.splitlines()} == stages  # and no library's logs
    assert not (built / "home" / ".prefect").exists()
    assert not list((built / "tmp").glob("taskmill-*"))


def test_workers_hash_seed_time_zone_and_locale_change_nothing(built, server, tmp_path):
    """The recipe also publishes, which is no part of a digest."""
    out = shutil.copytree(built / "out", tmp_path / "out")
    recipe = json.loads((built / "recipe.yaml").read_text()) | {"publish": {"repo": "org/small"}}
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    elsewhere = {"PYTHONHASHSEED": "2", "TZ": "Pacific/Kiritimati", "LC_ALL": "C", "PYTHONUTF8": "0"}
    with Hub() as hub:
        env = server | elsewhere | hub.environment(tmp_path / "hf")
        run = taskmill("build", tmp_path / "recipe.yaml", "--out", out, "--workers", 3, "--json", env=env)
        assert "manifest.json" in hub.repos["org/small"].files
    report = json.loads(run.stdout)
    assert (report["digest"], report["new"]) == (load(built / "out").manifest.digest, False)

    password = {"Authorization": b"Basic " + b64encode(server["PREFECT_API_AUTH_STRING"].encode())}
    with httpx.Client(base_url=server["PREFECT_API_URL"], trust_env=False) as api:
        assert api.post("/flow_runs/filter").status_code == 401
        runs = api.post("/flow_runs/filter", headers=password).json()
        assert "COMPLETED" in {run["state_type"] for run in runs if run["parameters"]["recipe"] == "small"}
        assert any(
            "envlunch_sql" in run["name"] for run in api.post("/task_runs/filter", headers=password).json()
        )


def test_neighbouring_seeds_share_few_tasks(built, server, tmp_path):
    taskmill("build", built / "recipe.yaml", "--out", tmp_path, "--seed", 8, env=server)
    ours, theirs = ({str(task.reference) for task in load(out).tasks()} for out in (tmp_path, built / "out"))
    assert len(ours & theirs) < 0.1 * len(ours)


def test_no_task_at_all_is_a_failure(server, tmp_path):
    (tmp_path / "flat.csv").write_text("a,b\n1,x\n1,x\n1,x\n")
    message = error_of("build", "flat.csv", "--out", "out", "--workers", 1, cwd=tmp_path, env=server, code=1)
    assert "No task was accepted" in message
    assert not (tmp_path / "out" / "LATEST").exists()


def _interrupt(build):
    os.killpg(build.pid, signal.SIGINT)  # as a terminal does


def _kill_a_worker(build):
    next(child for child in build.children() if "--multiprocessing-fork" in child.cmdline()).kill()


@pytest.mark.parametrize(
    ("mishap", "named", "code", "message"),
    [
        (_interrupt, True, 130, "Interrupted"),
        (_kill_a_worker, True, 1, "A worker process died"),
        (psutil.Process.kill, False, -signal.SIGKILL, ""),
    ],
)
def test_a_mishap_leaves_no_process_and_no_version(server, tmp_path, mishap, named, code, message):
    (tmp_path / "recipe.yaml").write_text("tasks: {envlunch_sql: 5000}")
    with psutil.Popen(
        [*COMMAND, "build", "recipe.yaml", "--out", "out", "--workers", "1"],
        cwd=tmp_path,
        env=environment({"TMPDIR": str(tmp_path)} | (server if named else {})),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as build:
        try:
            # The second report comes from inside the flow.
            for _ in range(2 if named else 1):
                next(line for line in build.stderr if line.startswith("Making"))
            family = build.children(recursive=True)
            mishap(build)
            stderr = build.communicate(timeout=120)[1]
        finally:
            if build.poll() is None:
                build.kill()
    assert build.returncode == code and message in stderr and "Traceback" not in stderr
    assert [child for child in psutil.wait_procs(family, timeout=10)[1] if child.status() != "zombie"] == []
    assert not list((tmp_path / "out").glob("[Lv]*"))
