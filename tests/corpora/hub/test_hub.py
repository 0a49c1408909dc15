"""The real clients against the loopback Hub. They run in a process of their own, which knows no other Hub."""

import copy
import itertools
import json
import multiprocessing
import os
import shutil
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from taskmill import InputError, TaskmillError, load
from taskmill.corpora.history.retract import retract
from taskmill.corpora.history.tags import set_tag
from taskmill.corpora.history.versions_and_diff import versions
from taskmill.corpora.report import render_report
from taskmill.corpora.verify import check_files
from tests.corpora.drafts import (
    FAMILIES,
    NAMES,
    PACK,
    SHARD,
    SQL,
    assets,
    flip_a_byte,
    hold,
    released,
    task,
)
from tests.hub_server import Fault, Hub, PullRequest, Reply, Repository

REPO = "org/corpus"
ADDRESS = f"hf://datasets/{REPO}"
LICENCE = b"license: cc0-1.0\n"  # on a draft's card


def set_variables(variables):
    os.environ.update(variables)


def start_client(variables):
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(1, context, set_variables, (variables,))
    pool.submit(skip_pauses).result()
    return pool


# These import the Hub's client late, so that it happens in the client's process.
def skip_pauses():
    """Retries still happen, the client's own too, but with no pause between them."""
    time.sleep = lambda seconds: None


def push(*arguments, waits=(0, 0), timeout=60, limits=None, **options):
    from taskmill.corpora.hub import client, push_plan, push_pull

    with patch.dict(vars(push_plan), limits or {}):
        return vars(push_pull.push(*arguments, retries=client.RetryPolicy(waits, timeout), **options))


def push_in_threes(location, **options):
    return push(location, REPO, limits={"MAX_COMMIT_FILES": 3}, **options)


def offline(function, *arguments):
    """What the function gives with HF_HUB_OFFLINE set, and the warnings that it logs."""
    from taskmill.corpora.hub import client

    with patch.object(client.constants, "HF_HUB_OFFLINE", True), patch.object(client._log, "handle") as log:
        return function(*arguments), [call.args[0].getMessage() for call in log.call_args_list]


def pauses_of(function, *arguments):
    """The seconds of each pause that the function would make."""
    with patch("time.sleep") as sleep:
        function(*arguments)
    return [call.args[0] for call in sleep.call_args_list]


def check(location):
    load(location).check()


def hub_versions(location):
    return [(version.name, version.latest, version.tags) for version in versions(location)]


def report_of(location):
    return render_report(load(location))


def pull(location, out):
    from taskmill.corpora.hub import push_pull

    return push_pull.pull(location, out)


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
    for held in (hub.repos, hub.blobs, hub.requests, hub.late, hub.commit_sizes):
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
        for row in load(version).tasks(family):
            expected.setdefault(row.split, []).append(row.id)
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


def test_a_cached_corpus_loads_offline_and_says_if_it_may_be_old(hub, client, tiny, tmp_path):
    old, new = tiny
    client(push, old, REPO)
    commit = client(pinned, ADDRESS)
    client(pull, ADDRESS, tmp_path / "first")
    client(push, new, REPO)
    hub.requests.clear()
    for address in (commit, f"{ADDRESS}@{old.name}"):
        assert client(offline, read_all, address) == (load(old).tasks(), [])
        assert client(offline, check, address) == (None, [])
    pulled, [warning] = client(offline, pull, ADDRESS, tmp_path / "second")
    assert pulled.version == old.name and "may have a newer version" in warning
    for address in (f"{ADDRESS}@{new.name}", f"{ADDRESS}@stable", "hf://datasets/org/other"):
        with pytest.raises(TaskmillError, match="not in the cache, and HF_HUB_OFFLINE is set"):
            client(offline, check, address)
    assert hub.requests == []


@pytest.mark.parametrize("fault", [Fault.DROPPED, 503])
def test_without_the_hub_a_cached_version_loads_and_the_latest_does_not(hub, client, tiny, tmp_path, fault):
    old = tiny[0]
    commit = f"{ADDRESS}@{client(push, old, REPO)['commit']}"
    client(pull, ADDRESS, tmp_path)
    hub.fault = lambda method, path: fault
    hub.requests.clear()
    client(check, commit)
    assert client(read_all, commit) == load(old).tasks() and hub.requests == []
    assert client(read_all, f"{ADDRESS}@{old.name}") == load(old).tasks() and len(hub.requests) == 1
    with pytest.raises(TaskmillError, match=f"may be out of date: {commit}"):
        client(read_all, ADDRESS)


@pytest.mark.parametrize("step", ["/revision/main", "/manifest.json", "/rejections/00000.parquet"])
def test_a_pull_waits_as_long_as_the_hub_asks(served, hub, client, tiny, tmp_path, step):
    client(push, tiny[0], REPO)
    shutil.rmtree(served[2] / "hub")
    faults = [Reply({}, 429, {"RateLimit": '"api";r=0;t=77'})] * 2
    hub.fault = lambda method, path: faults.pop() if faults and path.endswith(step) else None
    assert max(client(pauses_of, pull, ADDRESS, tmp_path), default=0) in (77, 78)  # the client adds one
    assert not faults and load(tmp_path).version == tiny[0].name


def test_a_pull_fetches_files_side_by_side(hub, client, tiny, tmp_path):
    client(push, tiny[0], REPO)
    together = threading.Barrier(3, timeout=30)  # the shard, the pack and the rejections
    with patch.object(hub, "arrive", lambda method, path: path.endswith(".parquet") and together.wait()):
        client(pull, ADDRESS, tmp_path)
    assert not together.broken


@pytest.mark.parametrize(("data", "cause"), [(None, "the file is missing"), (b"cut", "damaged: 3 bytes")])
def test_check_finds_damage_on_the_hub_and_downloads_no_sound_file(hub, client, original, data, cause):
    client(push, original, REPO)
    client(check, ADDRESS)
    assert hub.downloads() == ["manifest.json"]
    repo = hub.repos[REPO]
    repo.commit({path: held for path, held in (repo.files | {PACK: data}).items() if held})
    with pytest.raises(TaskmillError, match=f"{PACK}: {cause}"):
        client(check, ADDRESS)


def test_a_gated_dataset_says_where_to_ask(hub, client, tiny):
    hub.repos[REPO] = Repository(private=False, gated=True)
    hub.repos[REPO].commit(contents(tiny[0]))
    with pytest.raises(InputError, match=f"is gated. Ask for access at {hub.url}/datasets/{REPO}"):
        client(read_all, ADDRESS)


@pytest.mark.parametrize("step", ["/objects/batch", "/commit/"])
def test_a_full_quota_is_not_blamed_on_the_token(hub, client, tiny, step):
    full = Reply({}, 403, {"X-Error-Message": "Private repository storage limit reached"})
    hub.fault = lambda method, path: full if step in path else None
    with pytest.raises(TaskmillError, match="storage is full") as raised:
        client(push, tiny[0], REPO)
    assert "HF_TOKEN" not in str(raised.value)


def header(card):
    return yaml.safe_load(card.partition(b"\n---\n")[0])


def test_what_was_set_on_the_hub_outlasts_a_push_and_a_pull(hub, client, tiny, tmp_path):
    old, new = tiny
    client(push, old, REPO)
    repo = hub.repos[REPO]
    settings = b"license: other\nlicense_name: ours\nlanguage: [en]\n"
    repo.commit(repo.files | {"README.md": repo.files["README.md"].replace(LICENCE, settings, 1)})
    assert load(client(pull, ADDRESS, tmp_path).folder).card() == repo.files["README.md"]

    assert client(push, new, REPO)["licence"] == "other"
    card = repo.files["README.md"]
    assert header(card) == header(load(new).card()) | yaml.safe_load(settings)
    assert card.partition(b"\n---\n")[2] == load(new).card().partition(b"\n---\n")[2]
    assert json.loads(repo.files["manifest.json"])["files"]["README.md"]["bytes"] == len(card)
    assert client(push, new, REPO)["uploaded"] == ()

    assert client(push, new, REPO, licence="MIT")["uploaded"] == ("README.md", "manifest.json")
    assert header(repo.files["README.md"]) == header(load(new).card()) | {
        "license": "mit",
        "language": ["en"],
    }
    for licence, message in [("homemade", "must be one of"), ("mit\nx: y", "give a licence's identifier")]:
        with pytest.raises(TaskmillError, match=message):
            client(push, new, REPO, licence=licence)


@pytest.mark.parametrize("names", [NAMES[:1], NAMES[:3]])
def test_a_push_takes_what_was_retracted_off_the_branch(hub, client, smaller, tmp_path, names):
    out = shutil.copytree(smaller.parent, tmp_path / "out")
    client(push, out, REPO)
    assert "assets/bank/00000.parquet" in hub.repos[REPO].files
    folder = Path(retract(out, names).folder)
    client(push, out, REPO)
    files = hub.repos[REPO].files
    assert files == contents(folder) and b"bank" not in files["manifest.json"] + files["README.md"]
    assert not [path for path in files if "bank" in path]


def test_a_corpus_of_format_1_goes_up_and_comes_back_unchanged(hub, client, tmp_path):
    stored = load(Path(__file__).parents[2] / "stored/0.1.0/corpus")
    assert stored.manifest.format == 1
    client(push, stored.location, REPO)
    assert contents(client(pull, ADDRESS, tmp_path).folder) == contents(Path(stored.location))


@pytest.mark.parametrize(
    ("limits", "message"),
    [({"MAX_FILES": 9}, r"\d\d files.* at most 9"), ({"MAX_FOLDER_ENTRIES": 5}, "assets: 6 entries")],
)
def test_a_version_that_cannot_fit_is_refused_before_it_is_read(hub, client, folder, limits, message):
    flip_a_byte(folder / PACK)
    with pytest.raises(InputError, match=message):
        client(push, folder, REPO, limits=limits)
    assert hub.requests == []


@pytest.mark.parametrize(("fault", "lasting"), [(Fault.UNANSWERED, False), (504, True)])
def test_a_large_push_is_one_step_for_readers_whichever_write_fails(hub, client, tiny, fault, lasting):
    old, new = tiny
    client(push, old, REPO)
    start = copy.deepcopy((hub.repos, hub.blobs))
    for failing in itertools.count():
        hub.repos, hub.blobs = copy.deepcopy(start)
        hub.commit_sizes.clear()
        writes = itertools.count()

        def fail_one(method, path, writes=writes, failing=failing):
            is_write = method == "POST" and ("/commit/" in path or "/discussions" in path)
            return fault if is_write and next(writes) == failing else None

        hub.fault = fail_one
        try:
            client(push_in_threes, new, waits=() if lasting else (0,))
        except TaskmillError:
            assert lasting and hub.repos[REPO].files == contents(old)
            client(push_in_threes, new, waits=())
        repo = hub.repos[REPO]
        assert repo.history[1:] == [contents(old), contents(new)] and repo.tags[new.name] == repo.head
        assert [request.status for request in repo.pull_requests] == ["merged"]
        assert hub.commit_sizes == [3, 2]  # nothing was committed twice
        if next(writes) <= failing:
            break
    assert failing == 5  # opening it, two commits, leaving its draft, and the merge


def test_a_large_push_starts_afresh_if_the_branch_moves_and_merges_no_one_elses_request(hub, client, tiny):
    old, new = tiny
    client(push, old, REPO)
    repo = hub.repos[REPO]

    def interlope(method, path):
        if "/commit/" in path:
            repo.commit(repo.files | {"LICENSE": b"theirs"})

    hub.fault = interlope
    with pytest.raises(TaskmillError, match="someone committed there during the push"):
        client(push_in_threes, new)
    hub.fault = lambda method, path: None
    title = f"Release {new.name} onto {repo.head[:12]}"
    repo.pull_requests.append(PullRequest(title, repo.head, repo.head, author="stranger"))
    client(push_in_threes, new)
    assert repo.files == contents(new) | {"LICENSE": b"theirs"}
    assert [request.status for request in repo.pull_requests] == ["closed", "draft", "merged"]
    assert repo.pull_requests[2].title == title


def test_a_large_push_that_lost_files_is_not_merged(hub, client, tiny):
    repo = hub.repos[REPO] = Repository(private=True)
    before = repo.commit({".gitignore": b"assets/*"})
    with pytest.raises(TaskmillError, match="gitignore"):
        client(push_in_threes, tiny[0])
    assert repo.head == before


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


def contents(folder):
    files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*.*")}
    return files | {".gitattributes": b"*.parquet filter=lfs\n"}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Two versions with few files, and so few requests. The second drops a pack, and has a tag."""
    out = tmp_path_factory.mktemp("tiny")
    old, new = (released(out, names=[name], each=1, tasks=[task(name, 0)]).folder for name in NAMES[:2])
    set_tag(out, "stable", new.name)
    return old, new


@pytest.mark.parametrize(
    ("fault", "first", "lasting"),  # whether it is the first push, and whether all later requests fail too
    [
        (429, False, False),
        (504, False, True),
        (412, False, False),
        (Fault.DROPPED, False, True),
        (Fault.UNANSWERED, True, False),
    ],
)
def test_with_each_request_failing_in_turn_readers_see_whole_versions(
    served, hub, client, tiny, first, fault, lasting
):
    old, new = tiny
    if not first:
        client(push, old, REPO)
    start = copy.deepcopy((hub.repos, hub.blobs))
    for failing in itertools.count():
        hub.repos, hub.blobs = copy.deepcopy(start)
        hub.requests.clear()
        shutil.rmtree(served[2] / "hub", ignore_errors=True)
        numbers = range(failing, 1000 if lasting else failing + 1)
        hub.fault = lambda method, path, numbers=numbers: fault if len(hub.requests) - 1 in numbers else None
        try:
            client(push, new, REPO, waits=() if lasting else (0,))
        except TaskmillError:
            assert lasting
            hub.fault = lambda method, path: None
            client(push, new, REPO, waits=())
        repo = hub.repos[REPO]
        history = list(repo.commits.values())[1:]  # all that any reader could ever have seen
        assert history == [contents(version) for version in ([new] if first else tiny)], failing
        assert repo.tags[new.name] == repo.tags["stable"] == repo.head and repo.private
        if failing >= len(hub.requests):
            break
    assert failing > 12


@pytest.mark.parametrize("before", ["/revision/main", "/preupload/", "/commit/", "/refs"])
def test_a_commit_that_lands_after_its_timeout_is_made_once(hub, client, tiny, before):
    old, new = tiny
    faults = [Fault.LATE]

    def land_late(method, path):
        if hub.late and before in path:
            hub.late.pop()()
        return faults.pop() if faults and "/commit/" in path else None

    client(push, old, REPO)
    hub.fault = land_late
    pushed = client(push, new, REPO)
    repo = hub.repos[REPO]
    assert not faults and not hub.late
    assert list(repo.commits.values())[1:] == [contents(old), contents(new)]
    assert pushed["commit"] == repo.tags[new.name] == repo.head and pushed["deleted"]


def test_a_silent_hub_does_not_hang_the_push(hub, client, tiny):
    faults = [Fault.SILENT]
    hub.fault = lambda method, path: faults.pop() if faults and "/commit/" in path else None
    client(push, tiny[0], REPO, timeout=1)
    assert not faults and list(hub.repos[REPO].commits.values())[1:] == [contents(tiny[0])]


@pytest.mark.parametrize(
    ("fault", "attempts"),
    [
        (504, 3),
        (403, 1),
        (Reply({}, 429, {"Retry-After": "3600"}), 1),
        (Reply({}, 429, {"RateLimit": '"api";r=0;t=3600'}), 1),
        (Reply({}, 503, {"RateLimit": '"api";r=40;t=3600'}), 3),
    ],
)
def test_retries_are_bounded(hub, client, tiny, fault, attempts):
    hub.fault = lambda method, path: fault if "/commit/" in path else None
    with pytest.raises(TaskmillError, match="the Hub answered"):
        client(push, tiny[0], REPO, waits=(0, 0))
    assert sum("/commit/" in path for _, path in hub.requests) == attempts


def test_a_version_that_another_pushed_meanwhile_stays(hub, client, tiny, smaller):
    def interlope(method, path):
        if "/commit/" in path:
            hub.repos[REPO].commit(contents(smaller))

    client(push, tiny[0], REPO)
    hub.fault = interlope
    with pytest.raises(TaskmillError, match=f"{smaller.name} was pushed there meanwhile"):
        client(push, tiny[1], REPO)
    assert hub.repos[REPO].files == contents(smaller)


def test_a_commit_that_lost_files_is_not_tagged(hub, client, tiny):
    hub.repos[REPO] = Repository(private=True)
    hub.repos[REPO].commit({".gitignore": b"assets/*"})
    with pytest.raises(TaskmillError, match="gitignore"):
        client(push, tiny[0], REPO)
    assert not hub.repos[REPO].tags


def test_local_tags_go_to_the_hub_and_never_move_there(hub, client, out, folder):
    set_tag(out, "stable", folder.name)
    client(push, out, REPO)
    newer = released(out, names=NAMES[:3]).version
    for name in ("stable", "tuesday"):
        set_tag(out, name, newer)
    planned, pushed = client(push, out, REPO, dry_run=True), client(push, out, REPO)
    assert planned == pushed | {"commit": None}
    assert (pushed["tags"], pushed["tags_elsewhere"]) == ((newer, "tuesday"), ("stable",))
    assert client(read_all, f"{ADDRESS}@stable") == load(folder).tasks()
    listed = client(hub_versions, ADDRESS)
    assert set(listed) == {(folder.name, False, ("stable",)), (newer, True, ("tuesday",))}
    assert '<span class="pill">tuesday</span>' in client(report_of, ADDRESS)


def test_a_held_version_is_pushed_only_by_its_own_folder(hub, client, out, folder):
    hold(folder)
    for location in (out, f"{out}@{folder.name}"):
        with pytest.raises(TaskmillError, match=r"is held\. shop"):
            client(push, location, REPO)
    assert hub.requests == []
    assert client(push, folder, REPO)["commit"] == hub.repos[REPO].head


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
    repo, pulled = hub.repos[REPO], tmp_path / "copy"
    repo.commit(repo.files | {SHARD: b"edited on the Hub"})
    with pytest.raises(TaskmillError, match=f"{SHARD}: damaged"):
        client(pull, ADDRESS, pulled)
    assert not list(pulled.glob("[!.]*"))

    client(push, folder, REPO)
    assert [client(pull, ADDRESS, pulled).new for _ in range(2)] == [True, False]
    assert load(pulled).manifest == load(folder).manifest and check_files(load(pulled)) == []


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
