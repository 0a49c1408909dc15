"""Files that change between the reading of their rows and the taking of their checksum."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from taskmill.generators.sources import questions
from taskmill.generators.sources.expand_paths import sha256_of
from taskmill.generators.sources.tables import table_sources
from taskmill.schemas.errors import InputError
from tests.generators.sources.reading import read, values


def table(word):
    return f"id,name\n1,{word}\n2,b\n"


def question(word):
    return json.dumps([{"db_id": "shop", "question": word, "query": "SELECT 1"}])


def change_before_checksum(monkeypatch, changes):
    def changed_first(files):
        next(changes, None)
        return sha256_of(files)

    for module in (table_sources, questions):
        monkeypatch.setattr(module, "sha256_of", changed_first)


def rewrite(path, texts):
    """Replaces the file at each step, with its old mtime, as `rsync -t` may."""
    for text in texts:
        before, draft = path.stat(), path.with_name(".draft")
        draft.write_text(text)
        os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
        yield draft.replace(path)


@pytest.mark.parametrize(
    ("name", "text", "sources"),
    [
        ("a.csv", table, {"tables": ["a.csv"]}),
        ("a.csv", table, {"databases": [{"name": "all", "tables": "."}]}),
        ("a.json", question, {"text2sql": ["a.json"]}),
    ],
)
def test_a_replaced_file_is_read_again(tmp_path, monkeypatch, name, text, sources):
    (tmp_path / name).write_text(text("old"))
    change_before_checksum(monkeypatch, rewrite(tmp_path / name, [text("new")]))
    [source] = read(tmp_path, **sources).usable
    assert source.sha256 == sha256_of([tmp_path / name])
    assert (source.content[0].question if text is question else values(source)["name"][0]) == "new"


def test_a_commit_to_a_databases_journal_is_read_too(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1), (2)")
        change_before_checksum(monkeypatch, map(database.execute, ["INSERT INTO t VALUES (3)"]))
        assert values(*read(tmp_path, databases=["a.db"]).usable) == {"n": [1, 2, 3]}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (lambda path: rewrite(path, map(table, "xyz")), "a.csv changed while it was read, 3 times"),
        (lambda path: map(os.unlink, [path]), "it has been removed"),
    ],
)
def test_a_file_that_keeps_changing_or_goes_is_skipped_with_the_cause(tmp_path, monkeypatch, changes, reason):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(table(name))
    change_before_checksum(monkeypatch, changes(tmp_path / "a.csv"))
    sources = read(tmp_path, tables=["."])
    [skipped] = sources.skipped
    assert skipped.reason.startswith(reason) and [source.name for source in sources.usable] == ["b"]


def add_day(folder, day):
    (folder / f"day={day}").mkdir(parents=True)
    (folder / f"day={day}" / "data_0.csv").write_text(table("a"))


@pytest.mark.parametrize(
    "sources", [{"tables": ["t"]}, {"tables": ["t/*/*.csv"]}, {"databases": [{"name": "all", "tables": "."}]}]
)
@pytest.mark.parametrize(
    ("change", "days"),
    [(lambda folder: add_day(folder, 3), {1, 2, 3}), (lambda folder: shutil.rmtree(folder / "day=1"), {2})],
)
def test_a_partition_that_comes_or_goes_is_noticed(tmp_path, monkeypatch, sources, change, days):
    for day in (1, 2):
        add_day(tmp_path / "t", day)
    change_before_checksum(monkeypatch, map(change, [tmp_path / "t"]))
    [source] = read(tmp_path, **sources).usable
    assert set(values(source)["day"]) == days
    assert source.sha256 == read(tmp_path, **sources).usable[0].sha256


def test_a_table_that_comes_into_a_databases_folder_is_read_too(tmp_path, monkeypatch):
    def add(name):
        (tmp_path / f"{name}.csv").write_text(table(name))

    add("a")
    change_before_checksum(monkeypatch, map(add, "b"))
    [source] = read(tmp_path, databases=[{"name": "all", "tables": "."}]).usable
    assert [table.name for table in source.content.tables] == ["a", "b"]
    change_before_checksum(monkeypatch, map(add, "cde"))
    with pytest.raises(InputError, match=r"e\.csv came while it was read, 3 times"):
        read(tmp_path, databases=[{"name": "all", "tables": "."}])
