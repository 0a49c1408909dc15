import hashlib
import json
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from taskmill import InputError, TaskmillError, load
from taskmill.corpora.release import write_parquet
from taskmill.corpora.release.provenance import without_paths
from taskmill.corpora.release.release_version import release
from taskmill.corpora.verify import check_files
from taskmill.schemas.rejection import CRASH
from taskmill.schemas.source import SkippedSource
from taskmill.schemas.task import TASK_SCHEMA, Asset, submit
from tests.corpora.drafts import (
    PANDAS,
    SHARD,
    SQL,
    assets,
    draft,
    flip_a_byte,
    recipe,
    rejection,
    released,
    sources,
    task,
)


def visible(out):
    return sorted(path.name for path in out.iterdir() if path.name != ".release.lock")


def test_the_manifest_lists_every_file_with_its_checksum(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*.*") if p.name != "manifest.json"}
    assert {path: entry["sha256"] for path, entry in manifest["files"].items()} == {
        path: hashlib.sha256(file.read_bytes()).hexdigest() for path, file in files.items()
    }
    assert folder.name == manifest["version"] == f"v{manifest['digest'][:12]}"
    assert visible(folder) == ["README.md", "assets", "manifest.json", "rejections", "tasks"]
    assert all(pq.read_schema(file) == TASK_SCHEMA for file in folder.glob("tasks/*/*"))
    assert {expectation["success"] for expectation in manifest["expectations"]} == {True}


def test_an_asset_is_stored_once(folder):
    hashes = pq.read_table(folder / "assets")["sha256"].to_pylist()
    assert len(hashes) == len(set(hashes)) == 7


def test_the_digest_ignores_order_files_and_rejections(original, tmp_path, monkeypatch):
    monkeypatch.setattr(write_parquet, "TASKS_PER_FILE", 3)
    monkeypatch.setattr(write_parquet, "PACK_BYTES", 1)
    again = released(tmp_path, tasks=draft().tasks[::-1], rejections=[])
    assert again.version == load(original).version
    assert len(load(tmp_path).manifest.shards(SQL, "train")) == 6
    assert check_files(load(tmp_path)) == []
    assert len(load(tmp_path).rejections()) == 0


def test_the_digest_covers_more_than_ids(original, tmp_path):
    first, *rest = draft().tasks
    changed = released(tmp_path, tasks=[replace(first, reference=[submit("other")]), *rest])
    assert changed.version != load(original).version


def test_the_same_digest_makes_no_new_version_but_becomes_the_latest(out, folder):
    manifest = (folder / "manifest.json").stat()
    other = released(out, each=1)
    assert other.new and load(out).version == other.version
    assert not released(out).new
    assert load(out).version == folder.name
    assert (folder / "manifest.json").stat().st_ino == manifest.st_ino
    assert visible(out) == sorted(["LATEST", folder.name, other.version])


@pytest.mark.parametrize("path", [SHARD, "README.md", "manifest.json"])
def test_a_damaged_version_of_the_same_name_is_replaced(out, folder, path):
    (folder / path).write_bytes(b"")
    assert released(out).new
    assert check_files(load(out)) == []


def test_verify_sees_the_staged_version_and_nobody_else_does(out, folder):
    def verify(staged):
        assert len(load(staged).tasks()) == 12 and check_files(load(staged)) == []
        assert load(out).version == folder.name and list(out.glob("v*")) == [folder]
        raise TaskmillError("a reference fails")

    with pytest.raises(TaskmillError, match="a reference fails"):
        release(draft(each=1), out, verify=verify)
    assert visible(out) == ["LATEST", folder.name]


def test_a_file_damaged_while_staged_stops_the_release(tmp_path):
    with pytest.raises(TaskmillError, match="checksum"):
        release(draft(), tmp_path, verify=lambda staged: flip_a_byte(staged / SHARD))
    assert visible(tmp_path) == []


def test_a_killed_release_leaves_the_latest_whole_and_is_cleared_up(out, folder):
    script = (
        "import os, pathlib, sys; from tests.corpora.drafts import draft, release\n"
        "release(draft(each=1), pathlib.Path(sys.argv[1]), verify=lambda _: os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", script, out]).returncode == -signal.SIGKILL
    assert load(out).version == folder.name
    assert released(out, each=1).new
    assert ".staging" not in visible(out)


def test_releases_into_one_folder_take_turns(tmp_path):
    with ThreadPoolExecutor() as pool:
        both = list(pool.map(lambda _: released(tmp_path), range(2)))
    assert sorted(one.new for one in both) == [False, True]
    assert check_files(load(tmp_path)) == []


def test_a_disk_that_takes_no_more_is_named_and_nothing_is_lost(out, folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, limits[1]))
    try:
        with pytest.raises(TaskmillError, match=r"parquet: cannot be written \(File too large\)"):
            released(out, each=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert visible(out) == ["LATEST", folder.name]


def test_a_file_or_a_version_is_no_output_folder(out, folder):
    with pytest.raises(TaskmillError, match="LATEST: cannot be written"):
        released(out / "LATEST")
    with pytest.raises(InputError, match="versions never change"):
        released(folder)


GOOD = task("shop", 0)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tasks": []}, r"No task was accepted.*informative: empty \(1\)"),
        ({"tasks": [GOOD, GOOD]}, f"ids are unique is not met by {GOOD.id}"),
        ({"tasks": [task("shop", 0, question=" \n")]}, "no prompt is blank"),
        ({"tasks": [task("shop", 0, question="Count {{ table }}")]}, "unfilled placeholder"),
        ({"tasks": [replace(GOOD, difficulty="trivial")]}, "difficulties are known"),
        ({"tasks": [replace(GOOD, skeleton="")]}, "has a skeleton"),
        ({"tasks": [replace(GOOD, reference=[])]}, "ends in submit"),
        ({"tasks": [replace(GOOD, tools=[])]}, "tools on offer"),
        ({"asset": {}.__getitem__}, "bank: the asset .* is missing"),
        ({"asset": lambda sha256: Asset(b"cut short")}, "missing or damaged"),
    ],
)
def test_a_faulty_draft_is_not_released(tmp_path, fields, message):
    with pytest.raises(TaskmillError, match=message):
        released(tmp_path, **fields)
    assert visible(tmp_path) == []


def test_braces_from_the_data_are_no_placeholder(tmp_path):
    assert released(tmp_path, tasks=[task("shop", 0, question="The result: {CELL}")]).new


def test_environments_whose_names_are_no_file_names_keep_their_own_assets(tmp_path):
    names = ["../up", "Shop", "shop", "数据", "商店", "x" * 300]
    released(tmp_path, names=names, each=1)
    corpus = load(tmp_path)
    assert all(corpus.assets(one) == assets(one.environment) for one in corpus.tasks())


def test_no_local_path_is_stored(tmp_path):
    here = "/home/some one/private"
    paths = {
        "databases": [f"{here}/dbs/", {"name": "crm", "tables": "../private/crm"}],
        "tables": [f"{here}/*.csv"],
        "trajectories": [
            {"path": "run.json", "workspace": f"{here}/before"},
            {"path": "run.json", "repo": f"{here}/checkout", "commit": "abc"},
        ],
    }
    version = released(
        tmp_path,
        recipe=recipe(sources=paths),
        sources=sources(skipped=(SkippedSource("old", "old.db", f"cannot open '{here}/old.db'"),)),
        rejections=[rejection(CRASH, "KeyError", detail=f'File "{here}/walk.py", line 3')],
    )
    corpus = load(tmp_path)
    text = corpus.manifest.model_dump_json() + (version.folder / "README.md").read_text()
    assert "private" not in text and str(tmp_path) not in text
    assert corpus.manifest.recipe["sources"]["databases"] == [
        {"path": "dbs"},
        {"name": "crm", "tables": "crm"},
    ]
    assert corpus.rejections()["detail"].to_pylist() == ['File "walk.py", line 3']


@pytest.mark.parametrize("text", ["a / b / c", "2020/01/02", "see https://example.org/a/b", "km/h/s"])
def test_other_slashes_stay(text):
    assert without_paths(text) == text


def test_a_shortfall_is_recorded_with_its_leading_reasons(tmp_path):
    dropped = [
        rejection("executes", "too costly"),
        *(rejection("informative", "empty", n) for n in range(25)),
    ]
    version = released(tmp_path, wanted={SQL: 30, PANDAS: 24}, rejections=iter(dropped))
    corpus = load(tmp_path)
    shortfall = corpus.manifest.families[SQL].shortfall
    assert shortfall.missing == 6
    assert [(cause.reason, cause.count) for cause in shortfall.reasons] == [("empty", 25), ("too costly", 1)]
    assert corpus.manifest.families[PANDAS].shortfall is None
    assert "6 fewer than the 30 wanted" in (version.folder / "README.md").read_text()
    assert corpus.rejections()["candidate"].is_valid().to_pylist() == [True] * 21 + [False] * 5
