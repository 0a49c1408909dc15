"""Builds that meet faults, are killed or held, or run on a cluster. Most run the flow in this process."""

import errno
import json
import os
import pickle
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from multiprocessing import active_children

import pytest
from filelock import FileLock

from taskmill import load
from taskmill.corpora.atomic_io import translate_write_errors
from taskmill.corpora.history.tags import tags_of
from taskmill.corpora.release.commit_version import build_lock
from taskmill.corpora.verify import check_files
from taskmill.flows.build_request import BuildRequest
from taskmill.flows.process_pool import Workers, start_validator
from taskmill.generators.builder.checkpoints import ShardCheckpoints, code_fingerprint
from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.builder.task_selection import TaskSelector
from taskmill.generators.sources import read_sources
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import CRASH, Rejection
from taskmill.telemetry import QUIET
from tests.command import COMMAND, environment, error_of, taskmill
from tests.flows.conftest import wait_until

KILLS = int(os.environ.get("TASKMILL_TEST_KILLS", "3"))
SHOPS = ("east", "north", "south", "west")
RECIPE = {"name": "shops", "sources": {"databases": ["shops"]}, "tasks": {"envlunch_sql": 12}}


# Each takes seconds to start.
shared_validator = cache(start_validator)
idle_workers: list[Workers] = []


@pytest.fixture(scope="module", autouse=True)
def use_server(server, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.setenv("no_proxy", server["no_proxy"])
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        settings = {key: server[key.name] for key in (PREFECT_API_URL, PREFECT_API_AUTH_STRING)}
        with temporary_settings(settings), shared_validator():
            yield
    shared_validator.cache_clear()
    end_idle_workers()


def end_idle_workers():
    while idle_workers:
        with idle_workers.pop():
            pass


@pytest.fixture(scope="module")
def first_night(tmp_path_factory, use_server):
    folder = tmp_path_factory.mktemp("night")
    (folder / "shops").mkdir()
    for name in SHOPS:
        rng = random.Random(name)
        towns, goods = ("Oslo", "Lima", "Pune", "Graz"), ("tea", "rice", "soap", "salt", "oil")
        rows = [
            (n, rng.choice(towns), rng.choice(goods), rng.randrange(900), rng.randrange(30))
            for n in range(50)
        ]
        with closing(sqlite3.connect(folder / "shops" / f"{name}.db")) as database, database:
            database.execute(
                f"create table {name}_sales (id integer primary key, town, product, amount, units)"
            )
            database.executemany(f"insert into {name}_sales values (?, ?, ?, ?, ?)", rows)
    (folder / "recipe.yaml").write_text(json.dumps(RECIPE))
    build(request_in(folder))
    return folder


@pytest.fixture
def folder(first_night, tmp_path):
    return shutil.copytree(first_night, tmp_path / "folder")


def request_in(folder, **fields):
    return BuildRequest(Recipe.model_validate(RECIPE), folder, folder / "out", extend=True, **fields)


def build(request, progress=lambda *_: None):
    from taskmill.flows.prefect_flow import run_flow

    request.check()
    with ExitStack() as on_failure:
        workers = on_failure.enter_context(idle_workers.pop() if idle_workers else Workers(1))
        result = run_flow(request, workers, shared_validator(), progress)
        on_failure.pop_all()
    idle_workers.append(workers)
    return result


def finished_shards(out):
    """A shard that is made again is a new file."""
    return {file.name: file.stat().st_mtime_ns for file in out.glob(".spool/shards/[!.]*")}


@pytest.fixture(scope="module")
def second_night(first_night, tmp_path_factory):
    """What extending the first night gives when nothing goes wrong."""
    return build(request_in(shutil.copytree(first_night, tmp_path_factory.mktemp("unbroken") / "folder")))


def attempts(api, name):
    """How often the last flow run's task of this name ran."""
    run = api.last_run()

    def ended():
        tasks = [task for task in api.tasks_of(run) if task["name"].startswith(name)]
        return [task["run_count"] for task in tasks if task["state_type"] in ("COMPLETED", "FAILED")]

    return wait_until(ended, seconds=60)[0]


@dataclass(frozen=True)
class FaultyCheckpoints(ShardCheckpoints):
    """In the worker's process, west's first shard meets a fault on its first attempts."""

    fault: str | int = ""
    times: int = 1

    def run(self, shard):
        log = self.folder.with_name("attempts")
        if shard.environment.name != "west" or (log.exists() and len(log.read_text()) >= self.times):
            return super().run(shard)
        with log.open("a") as file:
            file.write("x")
        if self.fault == "death":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "engine":
            result = run_shard(shard)
            crash = Rejection(shard.family, "west", CRASH, "EngineError in executes", "", shard.number, 999)
            return self.keep(shard, replace(result, rejections=(*result.rejections, crash)))
        with translate_write_errors(self.folder):
            raise OSError(self.fault, os.strerror(self.fault))


@pytest.fixture
def inject(monkeypatch):
    def install(fault, times):
        monkeypatch.setattr(
            "taskmill.flows.prefect_flow.open_checkpoints",
            lambda out, recipe: FaultyCheckpoints(out / ".spool", "", fault, times),
        )

    return install


@pytest.mark.parametrize(("fault", "times"), [("death", 1), (errno.EIO, 1), ("engine", 1), ("engine", 3)])
def test_a_shard_that_meets_a_passing_fault_is_made_again(folder, second_night, inject, fault, times):
    inject(fault, times)
    assert build(request_in(folder)).released.version == second_night.released.version
    assert len((folder / "out" / "attempts").read_text()) == times
    crashes = load(folder / "out").rejections()["gate"].to_pylist().count(CRASH)
    assert crashes == (times == 3)  # the last attempt's is kept, and counted


@pytest.mark.parametrize(
    ("fault", "tries", "message"), [("death", 3, "A worker process died"), (errno.ENOSPC, 1, "No space left")]
)
def test_a_fault_that_lasts_fails_the_build(folder, inject, fault, tries, message):
    first = load(folder / "out").version
    inject(fault, 99)
    with pytest.raises(TaskmillError, match=message):
        build(request_in(folder))
    assert len((folder / "out" / "attempts").read_text()) == tries
    assert load(folder / "out").version == first


def test_verification_is_run_again_if_a_worker_dies(folder, second_night, api):
    end_idle_workers()
    others, killed = set(active_children()), []

    def kill_the_worker_once(stage, *_):
        if stage == "Verifying" and not killed:
            killed.extend(set(active_children()) - others)
            killed[0].kill()

    assert build(request_in(folder), kill_the_worker_once).released.version == second_night.released.version
    assert (attempts(api, "verify"), attempts(api, "release")) == (2, 1)


def test_validation_goes_on_in_a_new_process_if_its_own_has_died(folder, second_night):
    validator = shared_validator()
    with pytest.raises(TaskmillError, match="A worker process died"):
        validator.result(validator.submit(os._exit, 1))
    released = build(request_in(folder)).released
    assert (
        load(released.folder).manifest.expectations
        == load(second_night.released.folder).manifest.expectations
    )


def test_a_failed_check_is_not_retried(folder, api):
    def fail_at_the_end_of_verification(stage, *_):
        if stage == "Validating":
            raise TaskmillError("a reference fails")

    with pytest.raises(TaskmillError, match="a reference fails"):
        build(request_in(folder), fail_at_the_end_of_verification)
    assert (attempts(api, "verify"), attempts(api, "release")) == (1, 1)


def test_bad_input_is_not_retried(tmp_path, api):
    with pytest.raises(InputError, match="shops does not exist"):
        build(request_in(tmp_path))
    assert attempts(api, "read sources") == 1


def test_a_nightly_run_is_cancelled_while_another_is_at_work(folder):
    from taskmill.flows.nightly import nightly

    with FileLock(folder / "out" / ".nightly.lock"):
        state = nightly(str(folder / "recipe.yaml"), str(folder / "out"), return_state=True)
    assert state.is_cancelled() and tags_of(folder / "out") == {}


def test_an_emptied_database_holds_the_release_until_it_is_accepted(folder):
    out, request = folder / "out", request_in(folder, tag="tonight")
    first = load(out).version
    with closing(sqlite3.connect(folder / "shops" / "south.db")) as database, database:
        database.execute("delete from south_sales")
    with pytest.raises(
        TaskmillError, match=r"is held.* south stopped at the gate `source`: south\.db"
    ) as error:
        build(request)
    held = load(out / str(error.value).split()[0])
    assert (load(out).version, tags_of(out)) == (first, {})
    assert [(hold.environment, hold.gate) for hold in held.manifest.holds] == [("south", "source")]

    accepted = build(replace(request, accept=True))
    assert accepted.shards_made == 0 and not load(out).manifest.holds
    assert load(out).version == tags_of(out)["tonight"] == held.version
    assert not (out / ".spool").exists()


def test_a_second_build_in_one_folder_is_refused(folder):
    with build_lock(folder / "out"), pytest.raises(TaskmillError, match="another build is running"):
        build(request_in(folder))
    assert not (folder / "out" / ".spool").exists()


def test_a_bad_tag_is_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match="cannot be a tag"):
        build(request_in(tmp_path, tag="../up"))
    assert "needs --extend" in error_of("build", "--out", tmp_path, "--accept", code=2)
    assert not list(tmp_path.iterdir())


def test_a_killed_build_resumes_to_the_same_digest(folder, second_night, server, tmp_path):
    out, first = folder / "out", load(folder / "out").version
    command = ["build", "recipe.yaml", "--out", "out", "--extend", "--workers", "1", "--json"]
    env, log = server | {"TMPDIR": str(tmp_path)}, tmp_path / "log"
    moments = [
        lambda: len(finished_shards(out)) > len(kept) or "Writing" in log.read_text(),
        lambda: (out / ".staging" / "next" / "tasks").exists() and "Writing" in log.read_text(),
        lambda: "Verifying" in log.read_text(),
        lambda: "Validating" in log.read_text(),
    ]
    rng, kept = random.Random(6), {}
    for moment in sorted([0, *rng.choices(range(len(moments)), (5, 2, 1, 1), k=KILLS - 2), 1]):
        with (
            log.open("w") as errors,
            subprocess.Popen([*COMMAND, *command], cwd=folder, env=environment(env), stderr=errors) as run,
        ):
            wait_until(moments[moment], run)
            time.sleep(rng.uniform(0, 0.2))
            run.kill()
        assert load(out).version == first and not check_files(load(out))
        assert kept.items() <= finished_shards(out).items()
        kept = finished_shards(out)

    report = json.loads(taskmill(*command, cwd=folder, env=env).stdout)
    assert report["version"] == second_night.released.version != first
    assert report["shards"] == {"made": 0, "resumed": second_night.shards_made}


def test_a_clusters_worker_needs_only_the_shard_and_the_same_code(folder):
    from taskmill.flows.dask_runner import remote_shard_task

    recipe = Recipe.model_validate(RECIPE)
    shard = TaskSelector(recipe, read_sources(recipe, folder), ShardCheckpoints(folder, "")).round[0]
    sent, local = pickle.dumps(shard), run_shard(shard)
    shutil.rmtree(folder / "shops")
    result = remote_shard_task.fn(sent, shard.name, code_fingerprint())
    assert result.assets and result.accepted[0].task.id == local.accepted[0].task.id
    with pytest.raises(TaskmillError, match="other code"):
        remote_shard_task.fn(sent, shard.name, "an older taskmill")


@contextmanager
def dask(*arguments, cwd):
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *arguments, *options, "--scheduler-file", "scheduler.json"]
    with subprocess.Popen(
        command, cwd=cwd, env=environment(QUIET | {"TMPDIR": str(cwd), "PREFECT_HOME": str(cwd)})
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_cluster_that_loses_a_worker_gives_the_local_digest(folder, server, tmp_path):
    from distributed import Client

    scheduler_file = tmp_path / "scheduler.json"
    with ExitStack() as running:
        scheduler = running.enter_context(dask("scheduler", "--port", "0", cwd=tmp_path))
        options = ["--no-nanny", "--nthreads", "1", "--name"]
        workers = {name: running.enter_context(dask("worker", *options, name, cwd=tmp_path)) for name in "ab"}
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"), scheduler)
        address = json.loads(scheduler_file.read_text())["address"]
        client = running.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        (folder / "recipe.yaml").write_text(json.dumps(RECIPE | {"cluster": {"scheduler": address}}))

        command = [*COMMAND, "build", "recipe.yaml", "--out", "far", "--workers", "1"]
        run = running.enter_context(subprocess.Popen(command, cwd=folder, env=environment(server)))
        running.callback(run.kill)
        wait_until(lambda: any(client.processing().values()), run)
        shutil.rmtree(folder / "shops")  # the workers never read it
        busy = max(client.processing().items(), key=lambda pair: len(pair[1]))[0]
        workers[client.scheduler_info(2)["workers"][busy]["name"]].kill()
        assert run.wait(timeout=600) == 0
    far = load(folder / "far").manifest
    assert far.digest == load(folder / "out").manifest.digest and "cluster" not in far.recipe


def test_personal_data_holds_a_night_before_any_shard_and_old_checkpoints_go(folder):
    out = folder / "out"
    latest = (out / "LATEST").read_text()
    (out / ".spool" / "assets").mkdir(parents=True)
    (out / ".spool" / "assets" / "old").write_text("ann@example.org")
    with closing(sqlite3.connect(folder / "shops" / "east.db")) as database, database:
        database.execute("update east_sales set product = 'for ann@example.org' where id = 1")
    guarded = replace(request_in(folder), recipe=Recipe.model_validate(RECIPE | {"privacy": {}}))
    with pytest.raises(TaskmillError, match=r"east: east_sales\.product: 1 email"):
        build(guarded)
    assert (out / "LATEST").read_text() == latest
    assert [file.name for file in (out / ".spool").iterdir()] == ["settings"]
