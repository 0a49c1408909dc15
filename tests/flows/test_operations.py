"""Builds that are killed, held, or spread over a cluster. Those that need no Prefect call the job itself."""

import json
import os
import pickle
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import pytest

from taskmill import load
from taskmill.corpora.history.tags import tags_of
from taskmill.corpora.verify import check_files
from taskmill.flows.build_request import BuildRequest
from taskmill.flows.build_run import open_build_run
from taskmill.flows.process_pool import Workers
from taskmill.generators.builder.checkpoints import code_fingerprint
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.recipe import Recipe
from tests.command import COMMAND, environment, error_of, taskmill
from tests.flows.conftest import slow

KILLS = int(os.environ.get("TASKMILL_TEST_KILLS", "3"))
SHOPS = ("east", "north", "south", "west")
RECIPE = {"name": "shops", "sources": {"databases": ["shops"]}, "tasks": {"envlunch_sql": 12}}


@pytest.fixture(scope="module")
def workers():
    with Workers(1) as pool:
        yield pool


@pytest.fixture(scope="module")
def first_night(tmp_path_factory, workers):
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
    build(order_in(folder), workers)
    return folder


@pytest.fixture
def folder(first_night, tmp_path):
    return shutil.copytree(first_night, tmp_path / "folder")


def order_in(folder, **fields):
    return BuildRequest(Recipe.model_validate(RECIPE), folder, folder / "out", extend=True, **fields)


def quietly(*_):
    pass


def build(request, workers):
    with open_build_run(request, workers, quietly) as job:
        while job.selector.round:
            for shard in job.start_round():
                job.wait_for(shard.name)
            job.settle_round()
        released = job.release()
    return job.finish(released)


def finished_shards(out):
    """A shard that is made again is a new file."""
    return {file.name: file.stat().st_mtime_ns for file in out.glob(".spool/shards/[!.]*")}


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, "it ended too soon"
        time.sleep(0.01)


def test_an_emptied_database_holds_the_release_until_it_is_accepted(folder, workers):
    out, request = folder / "out", order_in(folder, tag="tonight")
    first = load(out).version
    with closing(sqlite3.connect(folder / "shops" / "south.db")) as database, database:
        database.execute("delete from south_sales")
    with pytest.raises(
        TaskmillError, match=r"is held.* south stopped at the gate `source`: south\.db"
    ) as error:
        build(request, workers)
    held = load(out / str(error.value).split()[0])
    assert (load(out).version, tags_of(out)) == (first, {})
    assert [(hold.environment, hold.gate) for hold in held.manifest.holds] == [("south", "source")]

    accepted = build(replace(request, accept=True), workers)
    assert accepted.shards_made == 0 and not load(out).manifest.holds
    assert load(out).version == tags_of(out)["tonight"] == held.version
    assert not (out / ".spool").exists()


def test_a_second_build_in_one_folder_is_refused(folder, workers):
    with open_build_run(order_in(folder), workers, quietly) as job:
        for shard in job.start_round():
            job.wait_for(shard.name)
        kept = finished_shards(folder / "out")
        with pytest.raises(TaskmillError, match="another build is running"):
            build(order_in(folder), workers)
        assert kept and finished_shards(folder / "out") == kept


def test_a_bad_tag_is_refused_before_any_work(tmp_path, workers):
    with pytest.raises(InputError, match="cannot be a tag"):
        build(order_in(tmp_path, tag="../up"), workers)
    assert "needs --extend" in error_of("build", "--out", tmp_path, "--accept", code=2)
    assert not list(tmp_path.iterdir())


def test_a_killed_build_resumes_to_the_same_digest(folder, first_night, workers, server, tmp_path):
    unbroken = build(order_in(shutil.copytree(first_night, tmp_path / "unbroken")), workers)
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
    assert report["version"] == unbroken.released.version != first
    assert report["shards"] == {"made": 0, "resumed": unbroken.shards_made}


def test_a_clusters_worker_needs_only_the_shard_and_the_same_code(folder, workers):
    from taskmill.flows.dask_runner import shard_task

    with open_build_run(order_in(folder), workers, quietly) as job:
        for shard in job.start_round():
            job.wait_for(shard.name)
    shutil.rmtree(folder / "shops")
    result = shard_task.fn(pickle.dumps(shard), shard.name, code_fingerprint())
    assert (
        result.assets
        and result.accepted[0].task.id == job.selector.checkpoints.result(shard).accepted[0].task.id
    )
    with pytest.raises(TaskmillError, match="other code"):
        shard_task.fn(pickle.dumps(shard), shard.name, "an older taskmill")


@contextmanager
def dask(*arguments, cwd):
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *arguments, *options, "--scheduler-file", "scheduler.json"]
    with subprocess.Popen(command, cwd=cwd, env=environment({"TMPDIR": str(cwd)})) as process:
        try:
            yield process
        finally:
            process.kill()


@slow
def test_a_cluster_that_loses_a_worker_gives_the_local_digest(folder, server, tmp_path):
    from distributed import Client

    card = tmp_path / "scheduler.json"
    with ExitStack() as running:
        scheduler = running.enter_context(dask("scheduler", "--port", "0", cwd=tmp_path))
        options = ["--no-nanny", "--nthreads", "1", "--name"]
        crew = {name: running.enter_context(dask("worker", *options, name, cwd=tmp_path)) for name in "ab"}
        wait_until(lambda: card.exists() and card.read_text().endswith("}"), scheduler)
        address = json.loads(card.read_text())["address"]
        client = running.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        (folder / "recipe.yaml").write_text(json.dumps(RECIPE | {"cluster": {"scheduler": address}}))

        command = [*COMMAND, "build", "recipe.yaml", "--out", "far", "--workers", "1"]
        run = running.enter_context(subprocess.Popen(command, cwd=folder, env=environment(server)))
        running.callback(run.kill)
        wait_until(lambda: any(client.processing().values()), run)
        shutil.rmtree(folder / "shops")  # the workers never read it
        busy = max(client.processing().items(), key=lambda pair: len(pair[1]))[0]
        crew[client.scheduler_info(2)["workers"][busy]["name"]].kill()
        assert run.wait(timeout=600) == 0
    far = load(folder / "far").manifest
    assert far.digest == load(folder / "out").manifest.digest and "cluster" not in far.recipe
