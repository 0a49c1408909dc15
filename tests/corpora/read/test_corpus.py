import gc
import pickle
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import taskmill
from taskmill import InputError, TaskmillError, load
from taskmill.corpora.read import corpus as corpus_module
from taskmill.corpora.read import file_store
from taskmill.corpora.read.file_store import FolderStore
from tests.corpora.drafts import (
    PACK,
    PANDAS,
    SHARD,
    SQL,
    assets,
    draft,
    edit_manifest,
    flip_a_byte,
    released,
    task,
)


def test_tasks_and_assets_come_back_unchanged(original):
    corpus = load(str(original))
    assert len(corpus.tasks()) == 48
    for made in draft().tasks:
        read = corpus.task(made.id)
        assert replace(read, split="", assets=[ref | {"file": ""} for ref in read.assets]) == made
        assert corpus.assets(read) == assets(made.environment)


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"family": PANDAS}, 24),
        ({"split": "test"}, 8),
        ({"family": SQL, "split": "train", "kind": "join"}, 8),
        ({"environment": "shop", "difficulty": "hard"}, 2),
        ({"kind": "window"}, 0),
    ],
)
def test_filters(original, filters, count):
    tasks = load(original).tasks(**filters)
    assert len(tasks) == count
    assert all(getattr(one, column) == value for one in tasks for column, value in filters.items())


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda corpus: corpus.tasks("sql"), "no family 'sql'. Choose from envlunch_sql, envlunch_pandas"),
        (lambda corpus: corpus.tasks(split="dev"), "no split 'dev'"),
        (lambda corpus: corpus.tasks(difficulty="Hard"), "no difficulty 'Hard'"),
        (lambda corpus: corpus.task("nothing"), "no task 'nothing'"),
        (lambda corpus: corpus.assets(task("elsewhere", 0)), "corpus that it came from"),
    ],
)
def test_an_unknown_name_is_an_error(original, ask, message):
    with pytest.raises(InputError, match=message):
        ask(load(original))


def test_a_pickled_corpus_keeps_its_version(out, folder):
    pickled = pickle.dumps(load(out))
    released(out, each=1)
    assert pickle.loads(pickled).tasks() == load(folder).tasks() != load(out).tasks()


def test_threads_share_a_corpus(original):
    corpus, tasks = load(original), draft().tasks * 3
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda one: corpus.assets(corpus.task(one.id)), tasks))
    assert found == [assets(one.environment) for one in tasks]


@pytest.mark.parametrize(
    ("max_bytes", "expected"), [(1 << 20, ["shop", "bank"]), (1, ["shop", "bank", "shop"])]
)
def test_packs_are_cached_up_to_a_size_and_the_newest_always(folder, monkeypatch, max_bytes, expected):
    monkeypatch.setattr(corpus_module, "ASSET_CACHE_BYTES", max_bytes)
    reads = []

    class Watched(FolderStore):
        def read(self, path, **options):
            reads.append(path)
            return super().read(path, **options)

    corpus = taskmill.Corpus(Watched(folder))
    for name in ("shop", "shop", "bank", "shop"):
        own = corpus.tasks(environment=name)[0]
        corpus.assets(replace(own, assets=[ref for ref in own.assets if ref["name"] == "data"]))
    assert [path.split("/")[1] for path in reads if path.startswith("assets/")] == expected


def test_a_corpus_and_its_caches_are_freed_without_the_cycle_collector(original):
    corpus = load(original)
    asset = weakref.ref(corpus.assets(corpus.tasks()[0])["data"])
    gc.disable()
    try:
        assert asset() is not None
        del corpus
        assert asset() is None
    finally:
        gc.enable()


def translate_write_errors(data):
    return lambda file: file.write_bytes(data)


def editing(edit):
    return lambda file: edit_manifest(file.parent, edit)


def listing(path):
    return editing(lambda manifest: manifest["files"].update({path: manifest["files"][SHARD]}))


@pytest.mark.parametrize(
    ("path", "damage", "cause"),
    [
        (SHARD, flip_a_byte, "checksum"),
        (SHARD, translate_write_errors(b"PAR1"), "4 bytes where"),
        (SHARD, Path.unlink, "missing"),
        (PACK, flip_a_byte, "checksum"),
        (PACK, Path.unlink, "missing"),
        ("rejections/00000.parquet", flip_a_byte, "checksum"),
        ("manifest.json", Path.unlink, "missing"),
        ("manifest.json", translate_write_errors(b'{"format": 1, "ver\xff'), "not valid JSON"),
        ("manifest.json", translate_write_errors(b"[]"), "not a taskmill manifest"),
        ("manifest.json", editing(lambda manifest: manifest.pop("files")), "files: Field required"),
        ("manifest.json", editing(lambda manifest: manifest.update(format=3)), "format 3 is unknown"),
        ("manifest.json", editing(lambda manifest: manifest.update(digest="0" * 64)), "match its digest"),
        ("manifest.json", listing("tasks/../../x.parquet"), "not a path inside"),
        ("manifest.json", listing("/x.parquet"), "not a path inside"),
        ("../LATEST", Path.unlink, "missing"),
        ("../LATEST", translate_write_errors(b""), "not a version's name"),
        ("../LATEST", translate_write_errors(b"../other"), "not a version's name"),
        ("../LATEST", translate_write_errors(b"v000000000000"), "v000000000000, which is missing"),
    ],
)
def test_damage_is_named_with_its_cause(out, folder, path, damage, cause):
    damage(folder / path)
    with pytest.raises(TaskmillError, match=cause) as caught:
        corpus = load(out)
        corpus.assets(corpus.tasks(environment="shop")[0])
        corpus.rejections()
    assert path.removeprefix("../") in str(caught.value) and "\n" not in str(caught.value)


def test_a_version_loads_wherever_it_is_moved(folder, tmp_path):
    assert len(load(shutil.move(folder, tmp_path / "any name")).tasks()) == 48


@pytest.mark.parametrize(
    ("path", "cause"), [("nowhere", "no such folder"), ("out/LATEST", "not a folder"), (".", "not a corpus")]
)
def test_what_is_no_corpus_is_refused(out, path, cause):
    with pytest.raises(InputError, match=cause):
        load(out.parent / path)


def test_importing_and_reading_stay_light(original):
    script = (
        "import sys, taskmill; assert 'pyarrow' not in sys.modules\n"
        "taskmill.load(sys.argv[1]).tasks(); taskmill.Episode\n"
        "assert not {'prefect', 'great_expectations', 'huggingface_hub'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, original]).returncode == 0
    assert all(getattr(taskmill, name) for name in taskmill.__all__)


@pytest.mark.parametrize("path", [SHARD, PACK])
@pytest.mark.parametrize(
    ("damage", "cause", "checksum_bytes"),
    [
        (lambda file: file.unlink(), "the file is missing", 0),
        (lambda file: file.write_bytes(file.read_bytes()[:100]), "damaged: 100 bytes where", 0),
        (flip_a_byte, "damaged: its checksum", file_store.CHECKSUM_BYTES),
    ],
)
def test_check_names_a_file_that_is_missing_cut_or_altered(
    folder, monkeypatch, path, damage, cause, checksum_bytes
):
    monkeypatch.setattr(file_store, "CHECKSUM_BYTES", checksum_bytes)
    corpus = load(folder)
    corpus.check()
    damage(folder / path)
    with pytest.raises(TaskmillError, match=f"{path}: {cause}"):
        corpus.check()
