"""Files as databases, spreadsheets, pandas, R and applications write them."""

import io
import sqlite3
from contextlib import closing
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from taskmill.schemas.database import Role
from taskmill.schemas.errors import InputError
from tests.generators.sources.reading import (
    has_decision,
    read_file,
    read_text,
    tables,
    values,
    write_sqlite,
)

TOWNS = ["Ely", None, "Hull", "Rye", "Rye", "Ely", "Ely", "Rye", "Ely"]
REMARKS = ['say "hi"', "a\tb", "two\nlines", "C:\\new\\table", "a,b", "\\N", '"open', "ends\\", "cr\nlf"]
FEES = [None, 2, 3, 4, 5, 6, 7, 8, 9]
# The same rows, as MariaDB 10.11 and Postgres 15 write them. → is a tab, and ␍ a carriage return.
EXPORTS = {
    "INTO OUTFILE": r"""Ely→say "hi"→\N
\N→a\→b→2
Hull→two\
lines→3
Rye→C:\\new\\table→4
Rye→a,b→5
Ely→\\N→6
Ely→"open→7
Rye→ends\\→8
Ely→cr␍\
lf→9
""",
    "INTO OUTFILE with commas": r"""Ely,say "hi",\N
\N,a→b,2
Hull,two\
lines,3
Rye,C:\\new\\table,4
Rye,a\,b,5
Ely,\\N,6
Ely,"open,7
Rye,ends\\,8
Ely,cr␍\
lf,9
""",
    "INTO OUTFILE with quotes": r""""Ely","say \"hi\"",\N
\N,"a→b",2
"Hull","two\
lines",3
"Rye","C:\\new\\table",4
"Rye","a,b",5
"Ely","\\N",6
"Ely","\"open",7
"Rye","ends\\",8
"Ely","cr␍\
lf",9
""",
    "mysql -B": r"""town→remark→fee
Ely→say "hi"→NULL
NULL→a\tb→2
Hull→two\nlines→3
Rye→C:\\new\\table→4
Rye→a,b→5
Ely→\\N→6
Ely→"open→7
Rye→ends\\→8
Ely→cr␍\nlf→9
""",
    "COPY": r"""Ely→say "hi"→\N
\N→a\tb→2
Hull→two\nlines→3
Rye→C:\\new\\table→4
Rye→a,b→5
Ely→\\N→6
Ely→"open→7
Rye→ends\\→8
Ely→cr\r\nlf→9
\.
""",
}


@pytest.mark.parametrize("text", EXPORTS.values(), ids=EXPORTS)
def test_a_databases_escapes_give_the_values_that_it_held(tmp_path, text):
    source = read_text(tmp_path, text.replace("→", "\t").replace("␍", "\r"))
    assert list(values(source).values()) == [TOWNS, REMARKS, FEES]
    assert has_decision(source, "backslashes for escapes")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\nx\\0y,\\N\nz,2\n", ["x\0y", "z"]),
        ('a,b\n"x \\"y\\"",\\N\n\\N,2\n', ['x "y"', None]),
        ("a,b\nx,1\n\\N,2\n", ["x", None]),
        ('a,b\n"x ""y""","N\n"N,2\n"N",3\n', ['x "y"', None, "N"]),  # ESCAPED BY '"'
        ("a,b\nx\\,y,1\nz,2\n", ["x,y", "z"]),
        ("a,b\r\nx\\\r\ny,\\N\r\nz,2\r\n", ["x\ny", "z"]),
        (
            'a,b\n"x \\"y\\"",1\nC:\\Users\\tom,2\n\\\\nas\\docs,3\n',
            ['x "y"', "C:\\Users\\tom", "\\\\nas\\docs"],
        ),
    ],
)
def test_one_escape_among_plain_rows(tmp_path, text, expected):
    assert values(read_text(tmp_path, text))["a"] == expected


@pytest.mark.parametrize("null", ["", "\\N"])
@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize(
    "cells",
    [
        ["C:\\new\\table", "D:\\temp"],
        ["C:\\temp\\", "temp\\"],
        ["logs\\", "notes\\"],
        ["\\\\nas\\reports", "x"],
        ["docs\\notes.txt", "src\\test.py"],
        ["CORP\\tom", "CORP\\ann"],
        ['{"text": "a\\nb", "who": "\\"x\\""}', "x"],
    ],
)
def test_backslashes_in_an_ordinary_file_stay(tmp_path, cells, separator, null):
    frame = pd.DataFrame({"a": cells, "b": [1, None], "c": ["x", "y"]})
    source = read_text(tmp_path, frame.to_csv(sep=separator, index=False, na_rep=null))
    assert values(source) == {"a": cells, "b": [1, None], "c": ["x", "y"]}


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_times_durations_and_dates_in_both_date_systems(tmp_path, epoch):
    columns = {
        "starts": ("h:mm", [37 / 96, 0, None], ["09:15:00", "00:00:00", None]),
        "midnight": ("h:mm AM/PM", [0, 0, 0], ["00:00:00"] * 3),
        "worked": ("[h]:mm:ss", [1.25, 70.5, 400], ["30:00:00", "1692:00:00", "9600:00:00"]),
        "overtime": ("[h]:mm;[Red]-[h]:mm", [-0.0625, None, -1.5], ["-01:30:00", None, "-36:00:00"]),
        "lap": ("mm:ss.0", [95.25 / 86_400, 59 / 86_400, None], ["00:01:35.250", "00:00:59", None]),
        "ends": ("h:mm", [1, 1.0625, 1.5], ["24:00:00", "25:30:00", "36:00:00"]),
        "access": ("yyyy-mm-dd h:mm", [0.5, 0.25, 0], ["12:00:00", "06:00:00", "00:00:00"]),
        "day": (
            "d mmm yy",
            [date(2024, 2, 29), 0, date(1904, 3, 1)],
            [date(2024, 2, 29), None, date(1904, 3, 1)],
        ),
        "due date": ("General", [(datetime(2024, 5, 6) - epoch).days] * 3, [date(2024, 5, 6)] * 3),
        "seen": ("h:mm", [datetime(2024, 1, 2, 3, 4), None, None], [datetime(2024, 1, 2, 3, 4), None, None]),
    }
    book = openpyxl.Workbook()
    book.epoch = epoch
    for place, (name, (format, cells, _)) in enumerate(columns.items(), 2):
        book.active.cell(3, place, name)
        for row, value in enumerate(cells, 4):
            book.active.cell(row, place, value).number_format = format
    book.save(tmp_path / "t.xlsx")
    assert values(read_file(tmp_path / "t.xlsx")) == {name: read for name, (*_, read) in columns.items()}


HOMES = pd.DataFrame({"town": ["Ely", "Hull", "Rye"] * 20, "price": [n * 37 % 90 + 100 for n in range(60)]})
DEAR = HOMES[HOMES.price > 120]


def to_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as connection:
        frame.to_sql("homes", connection)


def roles(source):
    (table,) = source.content.tables
    return {column.name: column.role for column in table.columns}


def as_r_writes(path):
    rows = [f'"{row + 1}","{town}",{price}\n' for row, town, price in DEAR.itertuples()]
    path.write_text('"town","price"\n' + "".join(rows))


@pytest.mark.parametrize(
    ("name", "write", "index"),
    [
        ("t.parquet", DEAR.to_parquet, ["__index_level_0__"]),
        (
            "t.parquet",
            pd.concat([DEAR, DEAR], keys=[0, 1]).to_parquet,
            ["__index_level_0__", "__index_level_1__"],
        ),
        ("t.csv", DEAR.to_csv, ["column_1"]),
        ("t.csv", pd.concat([DEAR, DEAR], keys=[0, 1]).to_csv, ["column_1", "column_2"]),
        ("t.csv", pd.read_csv(io.StringIO(DEAR.to_csv())).to_csv, ["column_1", "Unnamed: 0"]),
        ("t.csv", as_r_writes, ["column_1"]),
        ("t.xlsx", DEAR.to_excel, ["column_1"]),
        ("t.db", lambda path: to_sqlite(DEAR, path), ["index"]),
        ("t.db", lambda path: to_sqlite(DEAR.reset_index(), path), ["level_0", "index"]),
    ],
)
def test_saved_row_numbers_are_no_quantity(tmp_path, name, write, index):
    write(tmp_path / name)
    expected = dict.fromkeys(index, Role.OTHER) | {"town": Role.CATEGORY, "price": Role.MEASURE}
    assert roles(read_file(tmp_path / name)) == expected


@pytest.mark.parametrize(
    ("index", "first", "role"),
    [
        (pd.RangeIndex(101, 161, name="home_id"), 101, Role.KEY),  # which only the metadata holds
        (pd.Index([n * 7 % 50 + 30 for n in range(60)], name="area"), 30, Role.MEASURE),
        (pd.date_range("2024-01-01", periods=60), date(2024, 1, 1), Role.DATE),
        (pd.Index([1990 + n // 2 for n in range(60)]), 1990, Role.YEAR),
        (pd.period_range("2020Q1", periods=60, freq="Q", name="quarter"), "2020Q1", Role.LABEL),
    ],
)
def test_an_index_of_real_data_keeps_its_values_and_role(tmp_path, index, first, role):
    HOMES.set_axis(index).to_parquet(tmp_path / "t.parquet")
    source, name = read_file(tmp_path / "t.parquet"), index.name or "__index_level_0__"
    assert (values(source)[name][0], roles(source)[name]) == (first, role)


def test_columns_that_only_look_like_an_index_are_measures(tmp_path):
    prices = HOMES.assign(index=HOMES.price // 3)[["index", "town"]]
    assert roles(read_text(tmp_path, prices.to_csv(index=False)))["index"] is Role.MEASURE
    assert roles(read_text(tmp_path, prices.to_csv(index=False, header=False)))["column_1"] is Role.MEASURE


def application_database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.create_collation(
            "any case", lambda a, b: (a.lower() > b.lower()) - (a.lower() < b.lower())
        )
        connection.create_function("slug", 1, str.lower, deterministic=True)
        connection.create_function("trim", 3, lambda text, *_: text, deterministic=True)
        connection.executescript(script)
    return path


def test_sqlite_with_an_applications_own_collation_function_and_module(tmp_path):
    script = """
        CREATE TABLE tags (tag TEXT PRIMARY KEY COLLATE "any case", uses) WITHOUT ROWID;
        INSERT INTO tags VALUES ('verbs', 4), ('Nouns', 9), ('idioms', 2);
        CREATE TABLE cards (
            front TEXT COLLATE [any case] UNIQUE CHECK (slug(front) <> ''), tag REFERENCES tags,
            kept AS (slug(front)) STORED, lost AS (slug(front)), size AS (length(front)),
            same AS (front = 'x')
        );
        INSERT INTO cards VALUES ('Go', 'verbs'), ('Cat', 'Nouns');
        CREATE INDEX by_slug ON cards (slug(front)); CREATE INDEX by_trim ON cards (trim(front, 1, 2));
        CREATE VIEW slugs AS SELECT slug(front) FROM cards;
        CREATE TABLE near_chunks (id); CREATE TABLE near_data (n); CREATE TABLE later (n);
        INSERT INTO near_chunks VALUES (1); INSERT INTO near_data VALUES (5);
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master
        VALUES ('table', 'near', 'near', 0, 'CREATE VIRTUAL TABLE near USING vec0(v)');
        UPDATE sqlite_master SET sql = 'CREATE TABLE later (n CHECK (n <=> 1))' WHERE name = 'later';
    """
    source = read_file(application_database(tmp_path / "app.db", script))
    assert {name: table.data.to_pydict() for name, table in tables(source).items()} == {
        "tags": {"tag": ["idioms", "Nouns", "verbs"], "uses": [2, 9, 4]},
        "cards": {"front": ["Go", "Cat"], "tag": ["verbs", "Nouns"], "kept": ["go", "cat"], "size": [2, 3]},
        "near_data": {"n": [5]},
    }
    assert tables(source)["tags"].primary_key == ("tag",) and len(source.content.foreign_keys) == 1
    for words in ("function slug", "collation any case", "near: left out", "module vec0", "later: left out"):
        assert has_decision(source, words)


def test_sqlite_with_only_a_virtual_table_says_so(tmp_path):
    with pytest.raises(InputError, match="virtual table of the module fts5"):
        read_file(write_sqlite(tmp_path / "t.db", "CREATE VIRTUAL TABLE docs USING fts5(body)"))
