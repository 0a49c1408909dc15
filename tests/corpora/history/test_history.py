"""Tags, versions, diff, prune and query."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from taskmill import InputError, TaskmillError, load
from taskmill.corpora.history.prune import prune
from taskmill.corpora.history.tags import check_tag, set_tag, tags_of
from taskmill.corpora.history.versions_and_diff import Yield, diff, newest, previous, versions, yields
from taskmill.corpora.read.sql_query import query
from taskmill.corpora.report import write_report
from taskmill.corpora.verify import check_files
from tests.command import error_of, taskmill
from tests.corpora.drafts import NAMES, SQL, edit_manifest, hold, recipe, rejection, released, sources, task


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """Three versions. In the last, shop has changed and gives nothing, and bank is gone."""
    out = tmp_path_factory.mktemp("three")
    made = [released(out, each=each).version for each in (1, 2)]
    found = sources(NAMES[1:])
    changed = replace(found, usable=(*found.usable[:-1], replace(found.usable[-1], sha256="0" * 64)))
    last = released(
        out,
        recipe=recipe(seed=5),
        sources=changed,
        tasks=[task(name, number) for name in NAMES[1:-1] for number in range(3)],
        rejections=[
            rejection("informative", "empty"),
            *(rejection("executes", "fails", n) for n in range(4)),
        ],
    )
    return out, [*made, last.version]


@pytest.fixture
def nights(three, tmp_path):
    return shutil.copytree(three[0], tmp_path / "nights"), three[1]


def hold_the_last(out, names):
    hold(out / names[2], gate="executes")
    (out / "LATEST").write_text(names[1])


def test_a_tag_opens_its_version_and_can_move(nights):
    out, names = nights
    for name in names[:2]:
        set_tag(out, "2026-03-01", name)
        assert load(f"{out}@2026-03-01").version == load(f"{out}@{name}").version == name
    assert tags_of(out) == {"2026-03-01": names[1]} and check_files(load(out / names[1])) == []
    with pytest.raises(InputError, match="no version or tag 'other'"):
        load(f"{out}@other")
    with pytest.raises(InputError, match="no version"):
        set_tag(out, "other", "v000000000000")


def test_a_folder_may_have_an_at_sign_in_its_name(nights):
    out, names = nights
    assert load(shutil.copytree(out, f"{out}@copy")).version == names[2]


@pytest.mark.parametrize(
    "name",
    ["", "a/b", "..", "a..b", ".a", "a.", "a b", "a\n", "é", "a" * 65, "main", "v0123456789ab", "a.lock"],
)
def test_a_name_that_cannot_be_a_tag_is_refused(name):
    with pytest.raises(InputError, match="cannot be a tag"):
        check_tag(name)


def test_yields_leave_out_inherited_files(folder):
    assert yields(load(folder))[SQL, "shop"].to_json() == {
        "proposed": 5,
        "accepted": 4,
        "rejections": {"informative": 1},
    }
    inherited = load(folder).manifest.shards()
    edit_manifest(folder, lambda manifest: manifest.update(inherited=inherited))
    assert yields(load(folder)) == {(SQL, "shop"): Yield(0, {"informative": 1})}


def test_versions_come_in_order_with_held_and_damaged_ones(nights):
    out, names = nights
    hold_the_last(out, names)
    set_tag(out, "first", names[0])
    for location in (out, out / names[0], f"{out}@first"):
        assert [(v.name, v.latest, v.held, v.tags) for v in versions(location)] == [
            (names[0], False, False, ("first",)),
            (names[1], True, False, ()),
            (names[2], False, True, ()),
        ]
    assert (newest(out).version, newest(f"{out}@first").version) == (names[2], names[0])
    assert previous(newest(out), versions(out)).version == names[1]
    (out / names[0] / "manifest.json").write_text("{")
    (out / "LATEST").unlink()
    assert "not valid JSON" in versions(out)[0].problem and len(versions(out)) == 3


def test_diff_puts_the_fallen_environment_beside_its_gate_and_source(three):
    out, names = three
    changes = diff(load(out / names[1]), load(out))
    counts = {"added": 4, "removed": 4, "kept": 8, "changed_split": changes["tasks"]["changed_split"]}
    assert changes["tasks"]["families"][SQL] == counts
    [shop] = [row for row in changes["yields"] if (row["family"], row["environment"]) == (SQL, "shop")]
    assert (shop["change"], shop["gate"], shop["source"]) == (pytest.approx(-2 / 3), "executes", "changed")
    assert changes["sources"] == {"bank": "removed", "shop": "changed"}
    assert changes["recipe"] == {"seed": {"old": 0, "new": 5}}


@pytest.mark.parametrize(
    ("keep", "tagged", "latest", "deleted"),
    [(0, None, 2, [0, 1]), (2, None, 2, [0]), (9, None, 2, []), (0, 0, 2, [1]), (1, None, 0, [1])],
)
def test_prune_spares_latest_tags_and_the_newest(nights, keep, tagged, latest, deleted):
    out, names = nights
    (out / "LATEST").write_text(names[latest])
    if tagged is not None:
        set_tag(out, "stable", names[tagged])
    before = sorted(out.rglob("*"))
    planned = prune(out, keep, dry_run=True)
    assert sorted(out.rglob("*")) == before
    assert prune(out, keep) == planned and planned.deleted == tuple(names[place] for place in deleted)
    assert {version.name for version in versions(out)} == set(names) - set(planned.deleted)


def test_prune_lets_nights_go_with_their_dates_only_when_told(nights):
    out, names = nights
    spared = {"2026-03-02": names[1], "stable": names[1], "2026-03-03": names[2]}
    for tag, name in (spared | {"2026-03-01": names[0], "2026-03-01.2": names[0]}).items():
        set_tag(out, tag, name)
    assert prune(out, 0).deleted == ()
    assert json.loads(taskmill("prune", out, "--keep", 0, "--dated", "--json").stdout)["deleted"] == names[:1]
    assert tags_of(out) == spared


def test_prune_leaves_shared_files_whole_and_counts_only_what_it_frees(nights):
    out, names = nights
    old, new, pack = out / names[0], out / names[1], "assets/shop/00000.parquet"
    (new / pack).unlink()
    os.link(old / pack, new / pack)
    own = sum(file.stat().st_size for file in old.rglob("*.*") if file != old / pack)
    report = write_report(load(old))
    assert prune(out, 2).freed == own
    assert check_files(load(new)) == [] and not old.exists() and not report.exists()


@pytest.mark.parametrize("file", ["LATEST", "tags/stable"])
def test_prune_deletes_nothing_when_it_cannot_tell_what_is_in_use(nights, file):
    out, names = nights
    set_tag(out, "stable", names[0])
    (out / file).write_text("garbled")
    with pytest.raises(TaskmillError, match="not a version's name"):
        prune(out, 0)
    assert all((out / name).is_dir() for name in names)


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("select count(*), count(*) from tasks;", [[48, 48]]),
        ("select gate, candidate ->> 'number' from rejections", [["informative", "0"]]),
        ("select distinct prompt[1].role from tasks -- a comment", [["user"]]),
        ("select distinct difficulty from tasks order by 1 desc limit 2", [["medium"], ["hard"]]),
        ("select [{'a': 1.5}], date '2026-01-02', 1 / 0, null", [[[{"a": 1.5}], "2026-01-02", "inf", None]]),
    ],
)
def test_query_answers(original, sql, rows):
    columns, found = query(load(original), sql)
    assert found == rows and len(set(columns)) == len(rows[0])


def test_query_describes_its_tables(original):
    assert [row[0] for row in query(load(original), "DESCRIBE tasks")[1]][:2] == ["id", "family"]


@pytest.mark.parametrize(
    "sql",
    [
        "copy tasks to '{file}'",
        "select * from read_text('{file}')",
        "select * from '{file}'",
        "attach '{file}.db'",
        "set enable_external_access = true",
        "select 1; select 2",
        "select nothing from tasks",
        "selec",
        "",
    ],
)
def test_query_refuses_all_but_a_select_of_its_tables(original, tmp_path, sql):
    file = tmp_path / "own.csv"
    file.write_text("a\n1\n")
    with pytest.raises(InputError) as refusal:
        query(load(original), sql.format(file=file))
    assert len(str(refusal.value).splitlines()) == 2
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "a\n1\n"


def test_the_commands_point_at_a_held_version(nights):
    out, names = nights
    hold_the_last(out, names)
    listed = taskmill("versions", out).stdout.splitlines()
    assert listed[2].endswith("LATEST") and listed[3].endswith("HELD") and "shop" in listed[4]
    compared = taskmill("diff", out).stdout
    assert compared.startswith(f"{names[1]} -> {names[2]}") and "executes 0% -> 80%" in compared
    run = taskmill("report", out)
    assert run.stdout.strip() == str(out / "reports" / f"{names[2]}.html") and "executes" in run.stderr
    assert json.loads(taskmill("query", out, "select count(*) n from tasks", "--json").stdout) == [{"n": 24}]
    assert f"delete {names[0]}" in taskmill("prune", out, "--keep", 1, "--dry-run").stdout
    assert "no version before" in error_of("diff", out / names[0], code=2)
