import hashlib
import random
from pathlib import Path

import pytest

from taskmill.generators.sources import read_sources, recognise
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import Recipe
from tests.generators.sources.reading import has_decision, links, read, tables, write_sqlite

CSV = "id,name\n1,a\n2,b\n"
CRM = """
    CREATE TABLE people (ssn TEXT PRIMARY KEY, name, " Salary" TEXT);
    INSERT INTO people VALUES ('01', 'Ann', '$5'), ('02', 'Bo', 'n/a');
    CREATE TABLE calls (ssn REFERENCES people, minutes); INSERT INTO calls VALUES ('01', 4), ('01', 9);
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def names(sources):
    return [source.name for source in sources.usable]


def test_a_folder_gives_its_sources_and_passes_over_the_rest(tmp_path):
    clutter = ["README.md", "notes.txt", ".hidden.csv", "~$b.xlsx", ".git/c.csv"]
    write(tmp_path, {"deep/er/b.csv": CSV, "a [1].CSV": CSV} | dict.fromkeys(clutter, CSV))
    sources = read(tmp_path, tables=["."])
    assert (names(sources), sources.skipped) == (["a [1]", "b"], ())
    assert sources.usable[0].sha256 == hashlib.sha256(CSV.encode()).hexdigest()
    assert names(read(tmp_path, tables=["**/*.csv", "a [1].CSV"])) == ["a [1]", "b"]
    named = read(tmp_path, tables=[".", {"path": "deep/er/b.csv", "name": "c", "licence": "MIT"}])
    assert [(source.name, source.licence) for source in named.usable] == [("a [1]", None), ("c", "MIT")]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (["x/a.csv", "gone.csv"], "gone.csv does not exist"),
        (["*.parquet"], "matches no file"),
        (["docs"], "holds no CSV"),
        (["x", "y"], "both named 'A'.*name: A_2"),
        ([{"path": ".", "name": "all"}], "can name only one"),
        (["empty.csv"], "No source can be used. empty.csv: the file is empty"),
        ([], "lists nothing"),
    ],
)
def test_bad_input_stops_the_reading(tmp_path, entries, message):
    write(tmp_path, {"x/a.csv": CSV, "y/A.tsv": CSV, "docs/README.md": "hello", "empty.csv": ""})
    with pytest.raises(InputError, match=message):
        read(tmp_path, tables=entries)


JUNK = random.Random(0).randbytes(4000)
BROKEN = {
    "empty.sqlite": (b"", "empty"),
    "junk.sqlite": (JUNK, "corrupt"),
    "junk.duckdb": (JUNK, "corrupt"),
    "junk.parquet": (JUNK, "corrupt"),
    "junk.xlsx": (JUNK, "corrupt"),
    "junk.csv": (JUNK, "binary"),
    "header.csv": ("a,b\n", "no rows"),
    "quote.csv": ('a,b\n1,x\n2,"y\n3,z\n', "line 3"),
    "slipped.csv": ("a,b\n1,x\n2,y\n3,z\n4,x,y\n5,y,z\n", "more cells"),
    "cut.jsonl": ('{"a": 1}\n{"a"', "line 2"),
    "wide.csv": ("a," * 2001 + "\n" + "1," * 2001, "2,000 columns"),
}


@pytest.mark.parametrize("file", BROKEN)
def test_a_broken_file_is_skipped_and_the_others_go_on(tmp_path, file):
    content, reason = BROKEN[file]
    write(tmp_path, {"good.csv": CSV, file: content})
    sources = read_sources(Recipe(sources=recognise([tmp_path]), tasks={}), Path())
    (skipped,) = sources.skipped
    assert (names(sources), skipped.file) == (["good"], file)
    assert reason in skipped.reason
    assert str(tmp_path) not in skipped.reason


def test_a_truncated_database_is_refused(tmp_path):
    path = write_sqlite(tmp_path / "crm.db", CRM)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match=r"crm\.db: it is truncated"):
        read(tmp_path, databases=["crm.db"])


def test_a_folder_of_tables_is_one_database(tmp_path):
    write(
        tmp_path, {"x/users.csv": CSV, "x/posts.jsonl": '{"user_id": 1}\n{"user_id": 1}', "x/cut.jsonl": "{"}
    )
    (source,) = read(tmp_path, databases=[{"name": "blog", "tables": "x"}]).usable
    assert (source.name, source.kind, source.file) == ("blog", "database", "x")
    assert links(source) == {"posts(user_id) users(id)"}
    assert has_decision(source, "Left out cut.jsonl")


def test_bare_paths_are_recognised_by_content(tmp_path):
    database = write_sqlite(tmp_path / "crm.csv", CRM)
    write(tmp_path, {"export": CSV, "README.md": "Hello, you\n"})
    found = recognise([database, tmp_path / "export"])
    assert [entry.path for entry in found.databases] == [str(database)]
    assert [entry.path for entry in found.tables] == [str(tmp_path / "export")]
    with pytest.raises(InputError, match=r"README\.md holds nothing"):
        recognise([tmp_path / "README.md"])


def test_a_folder_of_rollouts_gives_its_logs_and_not_its_tables(tmp_path):
    write(tmp_path, {"rollouts.json": "{}", "advantages.csv": CSV})
    found = recognise([tmp_path])
    assert [entry.path for entry in found.trajectories] == [str(tmp_path)]
    assert not found.tables


@pytest.mark.parametrize("pattern", ["SALARY", "people.sal*", "crm.*.salary"])
def test_excluded_columns_leave_no_trace(tmp_path, pattern):
    write_sqlite(tmp_path / "crm.db", CRM)
    (source,) = read(tmp_path, {"columns": [pattern, "ssn"]}, databases=["."]).usable
    assert {name: table.data.column_names for name, table in tables(source).items()} == {
        "people": ["name"],
        "calls": ["minutes"],
    }
    assert not any(word in f"{source} {source.content}".lower() for word in ("salary", "ssn", "$5"))


@pytest.mark.parametrize(
    ("exclude", "message"),
    [
        ({"columns": ["salery"]}, "Did you mean 'salary'"),
        ({"columns": ["calls.name"]}, "matches nothing"),
        ({"environments": ["spider*"]}, "matches nothing"),
        ({"environments": ["CR?"]}, "leaves no source"),
    ],
)
def test_a_mistaken_exclusion_is_an_error(tmp_path, exclude, message):
    write_sqlite(tmp_path / "crm.db", CRM)
    with pytest.raises(InputError, match=message):
        read(tmp_path, exclude, databases=["."])


def test_exclusions_apply_to_the_built_in_worlds():
    first, second, *others = read_sources(Recipe(tasks={}), Path()).usable
    link = second.content.foreign_keys[0]
    exclude = {"environments": [first.name], "columns": [f"{second.name}.{link.table}.{link.columns[0]}"]}
    narrowed, *rest = read_sources(Recipe(tasks={}, exclude=exclude), Path()).usable
    assert (narrowed.name, len(rest)) == (second.name, len(others))
    assert link not in narrowed.content.foreign_keys
    assert link.columns[0] not in tables(narrowed)[link.table].data.column_names


def test_kin_share_rows_not_just_names(tmp_path):
    lands = [f"Country {n}" for n in range(40)]
    files = {
        "gdp.csv": ["land,gdp", *(f"{land},{n * 71 + 500}" for n, land in enumerate(lands))],
        "copy.csv": ["Wealth,Nation", *(f"{n * 71 + 500},{land}" for n, land in enumerate(lands[:30]))],
        "area.csv": ["land,area", *(f"{land},{n * 13 + 9000}" for n, land in enumerate(lands))],
    }
    write(tmp_path, {name: "\n".join(lines) for name, lines in files.items()})
    assert read(tmp_path, tables=["."]).duplicates == (("copy", "gdp"),)


@pytest.mark.parametrize("title", ["", "Readings\n\n"])
def test_a_wide_table_is_refused_before_its_cells_are_looked_at(tmp_path, monkeypatch, title):
    header = ",".join(f"c{number}" for number in range(2_500))
    write(tmp_path, {"wide.csv": f"{title}{header}\n" + ("1," * 2_499 + "1\n") * 40})
    monkeypatch.setattr("taskmill.generators.sources.readers.find_header._shape", pytest.fail)
    with pytest.raises(InputError, match="wide has over 2,000 columns"):
        read_sources(Recipe(sources=recognise([tmp_path / "wide.csv"]), tasks={}), Path())
