"""Retracting from real builds, and what a later `--extend` may and may not do."""

import json
import random
import shlex
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import create_autospec

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from taskmill import InputError, TaskmillError, load
from taskmill.cli.app import app
from taskmill.corpora.history.left_out import require_nothing_left_out
from taskmill.corpora.history.parent_version import open_parent, programs_by_id
from taskmill.corpora.history.retract import retract
from taskmill.corpora.history.retracted import BACK, KEPT_OUT
from taskmill.corpora.history.tags import set_tag
from taskmill.corpora.history.versions_and_diff import diff
from taskmill.corpora.release.release_version import release
from taskmill.corpora.report import render_report
from taskmill.corpora.verify import check_files
from taskmill.generators.builder.checkpoints import ShardCheckpoints
from taskmill.generators.builder.task_selection import TaskSelector
from taskmill.generators.sources import read_sources
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Sources
from tests.corpora import drafts
from tests.generators.builder import toy
from tests.stored.make import build_contents
from tests.test_docs import ROOT, examples

STORED = Path(__file__).parents[2] / "stored"
TASKS = {"envlunch_sql": {"count": 6, "levels": 1}}
SOURCES = {"databases": ["zebra.sqlite", "otter.sqlite"]}


def write_database(folder, name):
    """Every text in it, and its table's name, starts with its own name."""
    rng = random.Random(name)
    rows = [
        (n, f"{name} {n}", f"{name} {rng.choice('abcd')}", rng.randrange(900), f'{{"tel": "{name}{n % 9}"}}')
        for n in range(60)
    ]
    with closing(sqlite3.connect(folder / f"{name}.sqlite")) as db, db:
        db.execute(f"CREATE TABLE {name}s (id INTEGER PRIMARY KEY, title, colour, price, contact)")
        db.executemany(f"INSERT INTO {name}s VALUES (?, ?, ?, ?, ?)", rows)


def recipe(**keys):
    return Recipe.model_validate({"sources": SOURCES, "tasks": TASKS} | keys)


def build(folder, **keys):
    contents = build_contents(recipe(**keys), folder, open_parent(folder / "out"))
    return load(release(contents, folder / "out", verify=lambda _: None).folder)


def selector(folder, **keys):
    """All that an extension does before its first shard."""
    asked, parent = recipe(**keys), open_parent(folder / "out")
    return TaskSelector(asked, read_sources(asked, folder), ShardCheckpoints(folder / "unused", ""), parent)


def everything_in(version):
    """Each file's path and decoded content, with Parquet's metadata."""
    texts = []
    for file in filter(Path.is_file, Path(version.location).rglob("*")):
        is_table = file.suffix == ".parquet"
        content = [pq.read_table(file).to_pylist(), pq.read_metadata(file).metadata] if is_table else None
        texts += [str(file.relative_to(version.location)), str(content or file.read_text())]
    return "\n".join(texts)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TASKMILL_PSEUDONYM_KEY", "a key that is long enough for the tests")


@pytest.fixture(scope="module")
def two_nights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    for name in ("zebra", "otter"):
        write_database(folder, name)
    for _ in range(2):
        build(folder, splits={"test": ["zebra"]}, allow_secrets=["zebra"])
    return folder


@pytest.fixture
def work(two_nights, tmp_path):
    return shutil.copytree(two_nights, tmp_path / "work")


@pytest.fixture(scope="module")
def retraction(two_nights, tmp_path_factory):
    """A folder from which zebra was retracted, by the command that a held extension gave, and its output."""
    folder = shutil.copytree(two_nights, tmp_path_factory.mktemp("retraction") / "a folder")
    set_tag(folder / "out", "stable", load(folder / "out").version)
    shutil.copytree(folder / "spool", folder / "out/.spool")
    with pytest.raises(TaskmillError, match="is held") as held:
        selector(folder, exclude={"columns": ["zebras.title"]})
    return folder, run(*shlex.split(str(held.value).splitlines()[-1])[1:])


def test_no_file_of_the_new_version_holds_the_environment(two_nights, retraction):
    old, new = load(two_nights / "out"), load(retraction[0] / "out")
    assert "zebra" in everything_in(old) and "zebra" not in everything_in(new)
    assert not (retraction[0] / "out/.spool").exists()
    assert new.tasks() == old.tasks(environment="otter") and not check_files(new)
    assert dict(programs_by_id(new)).items() < dict(programs_by_id(old)).items()
    changes = diff(old, new)
    assert (changes["tasks"]["removed"], changes["sources"]) == (6, {"zebra": "removed"})
    assert json.loads(run("versions", new.location, "--json"))[-1]["added"] == 0


def test_the_printed_commands_remove_the_older_versions(retraction, tmp_path):
    folder, said = retraction
    copy = shutil.copytree(folder / "out", tmp_path / "out")
    commands = [shlex.split(line) for line in said.splitlines() if line.startswith("    ")]
    remove, prune = ([word.replace(str(folder / "out"), str(copy)) for word in c] for c in commands[:2])
    Path(remove[1]).unlink()
    run(*prune[1:])
    assert [version.name for version in copy.glob("v*")] == [load(copy).version]


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({"splits": {"test": ["zebra"]}}, KEPT_OUT),
        ({"sources": {"databases": ["otter.sqlite", {"path": "zebra.sqlite", "name": "z"}]}}, KEPT_OUT),
        ({"sources": {"databases": ["*.sqlite"]}}, KEPT_OUT),
        ({"exclude": {"columns": ["zebras.title"]}}, BACK),
        ({"privacy": {"pseudonymise": ["zebras.title"]}}, BACK),
        (
            {
                "sources": {
                    "databases": ["otter.sqlite", {"path": "zebra.sqlite", "where": {"zebras": "id > 5"}}]
                }
            },
            BACK,
        ),
    ],
)
def test_a_retracted_environment_comes_back_only_when_mended(retraction, keys, note):
    planned = selector(retraction[0], **keys)
    assert [text for _, text in planned.notes] == [note]
    assert len({shard.environment.name for shard in planned.round}) == (2 if note == BACK else 1)


def test_retracting_everything_leaves_a_version_that_a_mended_recipe_extends(work):
    said = run("retract", work / "out", "--environment", "zebra", "--environment", "OTTER")
    empty = load(work / "out")
    assert "--extend" in said and not empty.tasks() and not check_files(empty)
    assert "otter" not in everything_in(empty) and empty.version in render_report(empty)
    with pytest.raises(TaskmillError, match="No source is left"):
        selector(work)
    filled = build(work, exclude={"columns": ["zebras.title"]})
    assert {(task.environment, task.split) for task in filled.tasks()} == {("zebra", "test")}
    assert "zebra 17" not in everything_in(filled) and not check_files(filled)
    assert len(filled.manifest.retracted.environments) == 1


def test_a_retracted_task_does_not_come_back(tmp_path, monkeypatch):
    toy.install(monkeypatch, {"shop": toy.Pool(size=2)})  # one task for each of four targets

    def night():
        checkpoints, parent = ShardCheckpoints(tmp_path / "spool", ""), open_parent(tmp_path / "out")
        chosen = TaskSelector(Recipe(tasks={toy.FAMILY: 3}), drafts.sources(["shop"]), checkpoints, parent)
        while chosen.round:
            for shard in chosen.round:
                checkpoints.run(shard)
            chosen.settle()
        return load(release(chosen.contents(), tmp_path / "out", verify=lambda _: None).folder)

    task = night().tasks()[0]
    assert retract(tmp_path / "out", tasks=[task.id]).same_data == {"shop": 2}
    later = night()
    assert len(later.tasks()) == 3 and "retracted" in later.rejections()["reason"].to_pylist()
    assert task.id not in everything_in(later) and task.prompt[0]["content"] not in everything_in(later)


def test_a_shared_asset_moves_and_an_untouched_pack_is_linked(tmp_path):
    usable = drafts.sources(["bank", "farm", "shop"]).usable
    copied = Sources((*usable[:2], replace(usable[2], sha256=usable[0].sha256)))
    old = load(drafts.released(tmp_path, names=["bank", "farm", "shop"], each=1, sources=copied).folder)
    done = retract(tmp_path, ["bank"])
    new = load(tmp_path)
    assert done.same_data == {"shop": 2} and not check_files(new)
    assert "bank" not in everything_in(new) and new.assets(new.tasks()[0]) == drafts.assets("farm")
    assert Path(new.where(drafts.PACK)).samefile(old.where(drafts.PACK))


def test_a_file_of_questions_goes_with_the_tasks_that_were_made_from_it(tmp_path):
    contents = drafts.draft(["bank"], each=2, sources=drafts.sources(["bank", "quiz"]))
    seeded = [replace(task, evidence={"seed": {"id": "quiz#7"}}) for task in contents.tasks[:2]]
    dropped = [drafts.rejection("seed", "empty", environment="bank", detail="quiz#8: no rows")]
    contents = replace(contents, tasks=[*seeded, *contents.tasks[2:]], rejections=dropped)
    old = load(release(contents, tmp_path, verify=lambda _: None).folder)
    with pytest.raises(TaskmillError, match=r"--environment quiz$"):
        require_nothing_left_out(old, drafts.recipe(exclude={"environments": ["qu*"]}), Sources(()))
    assert retract(tmp_path, ["quiz"]).removed == 2
    assert "quiz" not in everything_in(load(tmp_path)) and len(load(tmp_path).rejections()) == 1


def test_a_version_of_format_1_is_held_by_its_assets_and_can_be_retracted_from(tmp_path):
    out = shutil.copytree(STORED / "0.1.0/corpus", tmp_path / "out")
    old = load(out)
    require_nothing_left_out(old, drafts.recipe(exclude={"columns": ["*.email", "*.ssn"]}), Sources(()))
    with pytest.raises(TaskmillError, match=r"members\.member_name.*\n.*\n.*--environment library$"):
        require_nothing_left_out(old, drafts.recipe(exclude={"columns": ["member_name"]}), Sources(()))
    retract(out, ["library"])
    new = load(out)
    assert new.tasks() == [task for task in old.tasks() if task.environment != "library"]
    assert "member_name" not in everything_in(new) and not check_files(new)


def test_an_exclusion_that_an_earlier_release_let_pass_is_held(work):
    def as_that_release_wrote_it(manifest):
        manifest["recipe"]["exclude"]["columns"] = ["title"]
        for source in manifest["sources"]:
            del source["limits"], source["columns"]

    drafts.edit_manifest(Path(load(work / "out").location), as_that_release_wrote_it)
    with pytest.raises(TaskmillError, match=r"--environment otter --environment zebra$"):
        selector(work, exclude={"columns": ["title"]})


ONLY_OTTER = {"sources": {"databases": ["otter.sqlite"]}}
FILTERED = {"sources": {"databases": [{"path": "*.sqlite", "where": {"zebras": "price > 9"}}]}}


@pytest.mark.parametrize(
    ("keys", "cause", "names"),
    [
        ({"exclude": {"environments": ["Z*"]}}, "exclude.environments", ["zebra"]),
        ({"exclude": {"columns": ["*.title"]}}, "zebras.title", ["otter", "zebra"]),
        ({"exclude": {"columns": ["zebras.contact.tel"]}}, "zebras.contact", ["zebra"]),
        ({"privacy": {"pseudonymise": ["otters.title"]}}, "real values of otters.title", ["otter"]),
        (FILTERED, "`where` of zebras", ["zebra"]),
    ],
)
def test_what_the_recipe_now_leaves_out_holds_the_extension(two_nights, keys, cause, names):
    sources = read_sources(recipe(), two_nights)
    with pytest.raises(TaskmillError, match=cause) as held:
        require_nothing_left_out(load(two_nights / "out"), recipe(**keys), sources)
    assert shlex.split(str(held.value).splitlines()[-1])[4::2] == names


def test_a_source_that_is_only_removed_and_limits_that_were_always_there_hold_nothing(work):
    assert selector(work, **ONLY_OTTER).round
    with pytest.raises(TaskmillError, match=r"zebras\.title"):  # though it is no longer read
        selector(work, **ONLY_OTTER, exclude={"columns": ["title"]})
    shutil.rmtree(work / "out")
    entry = {"path": "otter.sqlite", "where": {"otters": "id > 5"}}
    keys = {"sources": {"databases": [entry]}, "exclude": {"columns": ["contact"]}}
    build(work, **keys)
    entry["where"] = {"otters": "id  >  5"}
    assert selector(work, **keys).round
    entry["where"] = {"otters": "id > 6"}
    with pytest.raises(TaskmillError, match="`where` of otters"):
        selector(work, **keys)


def test_values_that_were_left_in_text_hold_an_extension_that_pseudonymises_them(work):
    shutil.rmtree(work / "out")
    with closing(sqlite3.connect(work / "otter.sqlite")) as db, db:
        db.execute("ALTER TABLE otters ADD email")
        db.execute("UPDATE otters SET email = 'o' || id || '@mail.com', title = 'ask o' || id || '@mail.com'")
    keys = ONLY_OTTER | {"exclude": {"columns": ["email"]}}
    assert "o7@mail.com" in everything_in(build(work, **keys))
    keys["privacy"] = {"pseudonymise": ["email"]}
    with pytest.raises(TaskmillError, match=r"real values of otters\.title"):
        selector(work, **keys)
    retract(work / "out", ["otter"])
    assert "o7@mail.com" not in everything_in(build(work, **keys))
    assert selector(work, **keys).round


def test_the_docs_way_to_clear_the_hub_fits_its_client_and_spares_the_branchs_files(monkeypatch):
    import huggingface_hub
    from huggingface_hub.hf_api import GitRefInfo, GitRefs, LFSFileInfo, RepoFile, RepoFolder

    api = create_autospec(huggingface_hub.HfApi)
    monkeypatch.setattr(huggingface_hub, "HfApi", api)
    listed = {"filename": "f", "oid": "", "pushedAt": "2026-01-01T00:00:00.000Z", "size": 1}
    stored = api().list_lfs_files.return_value = [
        LFSFileInfo(fileOid=oid, **listed) for oid in ("new", "old")
    ]
    api().list_repo_refs.return_value = GitRefs([], [], [GitRefInfo("v1", "refs/tags/v1", "")])
    api().list_repo_tree.return_value = [
        RepoFolder(path="tasks", oid=""),
        RepoFile(path="tasks/f", size=1, oid="", lfs={"size": 1, "oid": "new", "pointerSize": 1}),
    ]
    exec(examples(ROOT / "docs/audit.md", "python")[0], {})
    assert api().permanently_delete_lfs_files.call_args.kwargs["lfs_files"] == stored[1:]


def test_a_mistake_is_named_and_changes_nothing(two_nights, retraction, tmp_path):
    out = two_nights / "out"
    latest = load(out)
    mistakes = [
        (out, ["zebra", "otters"], [], "Did you mean 'otter'"),
        (out, ["zebra"], ["envlunch_sql-1"], "there is no task"),
        (out, [], [], "Say what to retract"),
        (retraction[0] / "out", ["zebra"], [], "retracted already"),
        (f"{out}@{latest.manifest.parent}", ["zebra"], [], "only the latest"),
        (shutil.copytree(latest.location, tmp_path / "copy"), ["zebra"], [], "taskmill pull"),
    ]
    for *arguments, message in mistakes:
        with pytest.raises(InputError, match=message):
            retract(*arguments)
    assert load(out).version == latest.version
