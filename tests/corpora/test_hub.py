"""The real clients against the loopback Hub. They run in a process of their own, which knows no other Hub."""

import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from taskmill import InputError, TaskmillError, load
from taskmill.corpora.verify import check_files
from tests.corpora.drafts import FAMILIES, NAMES, PACK, SHARD, SQL, assets, flip_a_byte, released
from tests.hub_server import Hub, Repository

REPO = "org/corpus"
ADDRESS = f"hf://datasets/{REPO}"


def set_variables(variables):
    os.environ.update(variables)


def start_client(variables):
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, set_variables, (variables,))


# These import the Hub's client late, so that it happens in the client's process.
def push(*arguments, **options):
    from taskmill.corpora import hub

    return vars(hub.push(*arguments, **options))


def pull(location, out):
    from taskmill.corpora import hub

    return hub.pull(location, out)


def read_all(location):
    return load(location).tasks()


def open_one(location, task_id):
    corpus = load(location)
    return corpus.assets(corpus.task(task_id))


def pinned(location):
    return load(location).location


def dataset_ids(family, revision):
    import datasets

    datasets.config.USE_PARQUET_EXPORT = False
    splits = datasets.load_dataset(REPO, family, revision=revision)
    return {split: list(rows["id"]) for split, rows in splits.items()}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("hf")
    with Hub() as hub, start_client(hub.environment(home)) as pool:
        yield hub, pool, home


@pytest.fixture
def hub(served):
    hub, _, home = served
    for held in (hub.repos, hub.blobs, hub.requests):
        held.clear()
    hub.fault = lambda method, path: None
    shutil.rmtree(home / "hub", ignore_errors=True)
    return hub


@pytest.fixture
def client(served, hub):
    return lambda function, *arguments, **options: served[1].submit(function, *arguments, **options).result()


@pytest.fixture(scope="module")
def smaller(tmp_path_factory):
    """A second version, with no validation split and fewer packs."""
    return released(tmp_path_factory.mktemp("smaller"), names=NAMES[:3]).folder


@pytest.mark.parametrize("public", [False, True])
def test_a_push_is_one_commit_and_a_tag_and_again_is_nothing(hub, client, folder, public):
    first = client(push, folder, REPO, public=public)
    again = client(push, folder, REPO)
    repo = hub.repos[REPO]
    assert repo.private == first["private"] == again["private"] == (not public)
    assert len(repo.commits) == 2 and repo.tags == {folder.name: repo.head}
    assert first["commit"] == again["commit"] == repo.head
    assert {path: repo.files[path] for path in first["uploaded"]} == {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*.*")
    }
    assert again["uploaded"] == again["deleted"] == ()


def test_a_new_version_replaces_our_files_and_the_old_loads_by_tag(hub, client, folder, smaller):
    client(push, folder, REPO)
    before = client(pinned, ADDRESS)
    repo = hub.repos[REPO]
    repo.commit(repo.files | {"LICENSE": b"theirs", "assets/logo.png": b"theirs"})
    assert PACK in client(push, smaller, REPO)["deleted"]
    theirs = {".gitattributes", "LICENSE", "assets/logo.png"}
    assert set(repo.files) == {*load(smaller).manifest.files, "manifest.json", *theirs}
    assert client(read_all, Path(ADDRESS)) == load(smaller).tasks()
    assert client(read_all, f"{ADDRESS}@{folder.name}") == client(read_all, before) == load(folder).tasks()

    for family, version in zip(FAMILIES, (folder, smaller), strict=True):
        expected = {}
        for task in load(version).tasks(family):
            expected.setdefault(task.split, []).append(task.id)
        assert client(dataset_ids, family, version.name) == expected


def test_opening_a_task_fetches_only_its_shard_and_packs(hub, client, original):
    client(push, original, REPO)
    task = load(original).tasks(SQL, environment="shop")[0]
    assert client(open_one, ADDRESS, task.id) == assets("shop")
    assert sorted(hub.downloads()) == sorted(["manifest.json", SHARD, *(ref["file"] for ref in task.assets)])


def test_a_damaged_cache_is_fetched_again(served, client, original):
    client(push, original, REPO)
    client(read_all, ADDRESS)
    flip_a_byte(next(served[2].glob(f"hub/*/snapshots/*/{SHARD}")))
    assert client(read_all, ADDRESS) == load(original).tasks()


def test_a_dry_run_writes_nothing(hub, client, original, smaller):
    assert SHARD in client(push, original, REPO, dry_run=True)["uploaded"]
    assert not hub.repos
    client(push, original, REPO)
    hub.requests.clear()
    planned = client(push, smaller, REPO, dry_run=True)
    assert {method for method, _ in hub.requests} <= {"GET", "HEAD"}
    done = client(push, smaller, REPO)
    assert planned == done | {"commit": None}


def test_a_damaged_version_is_not_pushed(hub, client, folder):
    flip_a_byte(folder / PACK)
    with pytest.raises(TaskmillError, match=f"{PACK}: damaged"):
        client(push, folder, REPO)
    assert hub.requests == []


@pytest.mark.parametrize(("step", "landed"), [("/preupload/", False), ("/commit/", False), ("/tag/", True)])
def test_a_failed_push_leaves_a_whole_version_and_is_finished_by_another(
    hub, client, folder, smaller, step, landed
):
    client(push, folder, REPO)
    hub.fault = lambda method, path: 403 if step in path else None
    with pytest.raises(TaskmillError, match="the Hub answered 403"):
        client(push, smaller, REPO)
    assert client(read_all, ADDRESS) == load(smaller if landed else folder).tasks()
    hub.fault = lambda method, path: None
    assert client(read_all, client(push, smaller, REPO)["location"]) == load(smaller).tasks()
    assert len(hub.repos[REPO].commits) == 3


def test_a_push_does_not_overwrite_a_commit_that_it_has_not_seen(hub, client, folder, smaller):
    def interlope(method, path):
        if "/preupload/" in path:
            hub.repos[REPO].commit(hub.repos[REPO].files)

    client(push, folder, REPO)
    hub.fault = interlope
    with pytest.raises(TaskmillError, match="412"):
        client(push, smaller, REPO)


def test_a_tag_that_holds_something_else_stops_the_push(hub, client, folder, smaller):
    head = client(push, folder, REPO)["commit"]
    hub.repos[REPO].tags[smaller.name] = head
    with pytest.raises(TaskmillError, match="points at something else"):
        client(push, smaller, REPO)
    assert hub.repos[REPO].head == head


def test_pull_gives_a_whole_output_folder_or_nothing(hub, client, folder, tmp_path):
    client(push, folder, REPO)
    repo, copy = hub.repos[REPO], tmp_path / "copy"
    repo.commit(repo.files | {SHARD: b"edited on the Hub"})
    with pytest.raises(TaskmillError, match=f"{SHARD}: damaged"):
        client(pull, ADDRESS, copy)
    assert not list(copy.glob("[!.]*"))

    client(push, folder, REPO)
    assert [client(pull, ADDRESS, copy).new for _ in range(2)] == [True, False]
    assert load(copy).manifest == load(folder).manifest and check_files(load(copy)) == []


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hf://datasets/org/other", "no such dataset"),
        (f"{ADDRESS}@v000000000000", "no version 'v000000000000'"),
        (ADDRESS, "not a corpus"),
        ("hf://datasets/org", "not a repository's name"),
        ("hf://org/corpus", "not a corpus's address"),
    ],
)
def test_a_bad_address_is_explained(hub, client, address, message):
    hub.repos[REPO] = Repository(private=False)
    hub.repos[REPO].commit({})
    with pytest.raises(InputError, match=message):
        client(read_all, address)


@pytest.mark.parametrize("repo", ["corpus", "a/b/c", "org/two words", "../corpus", ""])
def test_a_bad_name_is_refused_at_once(hub, client, original, repo):
    with pytest.raises(InputError, match="not a repository's name"):
        client(push, original, repo)
    assert hub.requests == []


def test_no_token_a_wrong_token_and_no_hub(original, tmp_path):
    hub = Hub()
    with start_client(hub.environment(tmp_path)) as pool:
        with hub:
            for token, message in [("", "no Hugging Face token"), ("hf_wrong", "401.*Set HF_TOKEN")]:
                pool.submit(set_variables, {"HF_TOKEN": token}).result()
                with pytest.raises(TaskmillError, match=message):
                    pool.submit(push, original, REPO).result()
        with pytest.raises(TaskmillError, match=f"cannot reach the Hub at {hub.url}"):
            pool.submit(read_all, ADDRESS).result()
