import os
import subprocess
import sys

import polars as pl
import pytest

from taskmill.generators.sources.tables.downsample import MAX_ROWS
from tests.generators.sources.reading import (
    has_decision,
    links,
    read,
    read_file,
    read_text,
    tables,
    values,
    write_sqlite,
)

TEAMS = """
    CREATE TABLE teams (id INTEGER PRIMARY KEY, city);
    INSERT INTO teams VALUES (1, 'a'), (2, 'b'), (3, 'b');
"""


@pytest.mark.parametrize(
    ("column", "rows", "expected"),
    [
        ("x TEXT REFERENCES TEAMS", "(' 1'), ('2'), ('2')", {"t(x) teams(id)"}),
        ("x REFERENCES teams (ID)", "(1), (2), ('other')", {"t(x) teams(id)"}),
        ("x REFERENCES teams (id)", "(1), (8), (9)", set()),
        ("x REFERENCES teams (city)", "('a'), ('b')", set()),
        ("x REFERENCES gone (id)", "(1), (2)", set()),
        ("team_id", "(1), (1), (3)", {"t(team_id) teams(id)"}),
        ("HomeTeamID", "(1), (1), (3)", {"t(HomeTeamID) teams(id)"}),
        ("team_id", "(1), (1), (9)", set()),
        ("id", "(1), (2), (3)", set()),
        ("goals", "(1), (2), (2)", set()),
        ("dream_team_id PRIMARY KEY", "(1), (2), (3)", set()),
    ],
)
def test_links_are_kept_or_inferred_only_where_they_hold(tmp_path, column, rows, expected):
    script = f"{TEAMS} CREATE TABLE t ({column}); INSERT INTO t VALUES {rows};"
    source = read_file(write_sqlite(tmp_path / "d.db", script))
    assert links(source) == expected
    if expected:
        assert tables(source)["t"].columns[0].type == tables(source)["teams"].columns[0].type


def test_composite_keys_are_checked_as_a_whole(tmp_path):
    script = """
        CREATE TABLE p (a, b, PRIMARY KEY (b, a)); INSERT INTO p VALUES (1, 'x'), (2, 'y');
        CREATE TABLE good (a, b, FOREIGN KEY (b, a) REFERENCES p); INSERT INTO good VALUES (1, 'x'), (1, 'x');
        CREATE TABLE bad (a, b, FOREIGN KEY (b, a) REFERENCES p); INSERT INTO bad VALUES (1, 'y'), (2, 'x');
    """
    source = read_file(write_sqlite(tmp_path / "d.db", script))
    assert tables(source)["p"].primary_key == ("b", "a")
    assert links(source) == {"good(b,a) p(b,a)"}
    assert has_decision(source, "2 of 2 rows have no parent")


def test_a_primary_key_that_repeats_once_trimmed_gives_way_to_an_id(tmp_path):
    script = "CREATE TABLE pets (tag PRIMARY KEY, pet_id); INSERT INTO pets VALUES ('a', 5), ('a ', 6);"
    source = read_file(write_sqlite(tmp_path / "d.db", script))
    assert tables(source)["pets"].primary_key == ("pet_id",)
    assert has_decision(source, "dropped the primary key")


@pytest.fixture(scope="module")
def huge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("huge")
    orders, lines = pl.int_range(150_000, eager=True), pl.int_range(450_000, eager=True)
    pl.DataFrame({"id": orders}).write_parquet(folder / "orders.parquet")
    pl.DataFrame({"id": lines, "order_id": lines % 150_000}).write_parquet(folder / "lines.parquet")
    pl.DataFrame({"order_id": orders[::1000], "why": "late"}).write_csv(folder / "refunds.csv")
    return folder


def test_huge_tables_are_sampled_along_their_keys(huge):
    (source,) = read(huge, databases=[{"name": "shop", "tables": "."}]).usable
    found = {name: table.data.to_pydict() for name, table in tables(source).items()}
    assert [len(found[name]["id"]) for name in ("orders", "lines")] == [MAX_ROWS, MAX_ROWS]
    assert len(found["refunds"]["order_id"]) == 150
    assert {*found["lines"]["order_id"], *found["refunds"]["order_id"]} <= set(found["orders"]["id"])
    assert len(set(found["lines"]["order_id"])) == 16_667  # whole orders, of three lines each
    assert found["lines"]["id"] == sorted(found["lines"]["id"])
    assert found["orders"]["id"][-1] > 149_000
    assert has_decision(source, "sampled 50,000 of 450,000 rows")


def test_threads_and_hash_seeds_change_nothing(huge):
    code = """if True:
        import hashlib, pathlib, sys
        from taskmill.generators.sources import read_sources
        from taskmill.schemas.database import pack_tables
        from taskmill.schemas.recipe import Recipe
        recipe = Recipe(sources={"databases": [{"name": "shop", "tables": "."}]}, tasks={})
        (source,) = read_sources(recipe, pathlib.Path(sys.argv[1])).usable
        rows = pack_tables({table.name: table.data for table in source.content.tables})
        print(source, source.content, hashlib.sha256(rows.data).hexdigest())
    """
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", code, huge],
            env=os.environ | {"POLARS_MAX_THREADS": n, "PYTHONHASHSEED": n},
        )
        for n in "14"
    )
    assert one == other


def test_names_that_look_like_patterns_can_be_keys(tmp_path):
    script = """
        CREATE TABLE p ("*" PRIMARY KEY, v); INSERT INTO p VALUES (1, 5), (2, 5);
        CREATE TABLE c ("^x$" REFERENCES p, "*"); INSERT INTO c VALUES (1, 'a'), ('z', 2), (2, 3);
    """
    source = read_file(write_sqlite(tmp_path / "d.db", script))
    assert links(source) == {"c(x$) p(*)"}
    assert tables(source)["p"].data.to_pydict() == {"*": ["1", "2"], "v": [5, 5]}


def test_a_huge_table_gives_the_same_sample_with_no_room_for_a_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr("taskmill.generators.sources.tables.downsample.MAX_ROWS", 20)
    monkeypatch.setattr("taskmill.generators.sources.raw_table.BATCH_CELLS", 64)
    text = "who,pay\n" + "".join(f"p{n},{n * 7}\n" for n in range(100))
    spooled = values(read_text(tmp_path, text))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    assert values(read_text(tmp_path, text)) == spooled
    assert [int(who[1:]) * 7 for who in spooled["who"]] == spooled["pay"] and len(spooled["pay"]) == 20
