import bz2
import gzip
import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from taskmill.schemas.errors import InputError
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

CLEAN = "name,city,pay\nJosé,Köln,10.5\nAnn,Oslo,20\nBo,Oslo,31\n"
EXPECTED = {"name": ["José", "Ann", "Bo"], "city": ["Köln", "Oslo", "Oslo"], "pay": [10.5, 20.0, 31.0]}
RECORDS = [dict(zip(EXPECTED, row, strict=True)) for row in zip(*EXPECTED.values(), strict=True)]

TWINS = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows": CLEAN.encode("cp1252"),
    "DOS's end-of-file mark": CLEAN + "\x1a",
    "padded": CLEAN.replace(",", " , "),
    "title": "Staff list\nPrinted,2024-01-01\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "margin": CLEAN.replace("\n", ",,\n"),
    "units": CLEAN.replace("pay\n", "pay\n,,(EUR)\n"),
    "dashes for units": CLEAN.replace("pay\n", "pay\n,,-\n"),
    "dashes for units, and the header again": CLEAN.replace("pay\n", "pay\n,,-\n") + "name,city,pay\n",
    "single quotes": re.sub(r"[^,\n]+", r"'\g<0>'", CLEAN),
    "single quotes, padded": re.sub(r"[^,\n]+", r" '\g<0>' ", CLEAN),
    "single quotes round text, under a title": "Staff\n" + re.sub(r"[^\W\d]+", r"'\g<0>'", CLEAN),
    "title, and spaces after commas": "Staff\n" + CLEAN.replace(",", ", "),
    "notes": CLEAN + "\nSource: payroll\n",
    "total": CLEAN + "Total,,61.5\n",
    "joined files": CLEAN.replace("Bo,", "name,city,pay\nBo,"),
    "joined files with marks": CLEAN.replace("Bo,", "\ufeffname,city,pay\nBo,"),
    "accents apart": CLEAN.replace("é", "e\u0301"),
    "gzip under a plain name": gzip.compress(CLEAN.encode()),
    "total with no label": CLEAN + ",,61.5\n",
    "total in German": CLEAN + "Gesamt,,61.5\n",
    "total and mean": CLEAN + "Total (3 people),,61.5\nAverage,,20.5\n",
    "total on top": CLEAN.replace("pay\n", "pay\nTotal,,61.5\n"),
    "subtotals": CLEAN.replace("Ann,", "Köln Total,,10.5\nAnn,") + "Oslo Total,,51\nTotal (all),,61.5\n",
    "second table": CLEAN + "\nitem,shop,price,vat\nx,a,2,3\ny,b,5,6\n",
    "comment": CLEAN.replace("Bo,", "# joined later\nBo,"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "markdown": CLEAN.replace(",", " | ").replace("pay\n", "pay\n---|:---|---:\n"),
    "psql": CLEAN.replace(",", " | ").replace("pay\n", "pay\n-----+----+---\n") + "(3 rows)\n",
    "json under a csv name": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("text", TWINS.values(), ids=TWINS)
def test_a_saved_form_reads_as_its_clean_twin(tmp_path, text):
    assert values(read_text(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=1),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        "```json\n// staff\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n```\n",
    ],
)
def test_json_in_other_layouts_reads_as_its_clean_twin(tmp_path, text):
    assert values(read_text(tmp_path, text, "t.jsonl")) == EXPECTED


REFUSED = {
    "parted by spaces": "name  pay\nAnn  1\nBo  2\n",
    "one pair of quotes": '"name,pay"\n"Ann,1"\n"Bo,2"\n',
    "commas in numbers": "name,pay\nAnn,1,5\nBo,2,25\n",
    "binary data": bytes(range(256)) * 4,
    "line 3 does not parse.*double each '": "'a','b'\n'x',1\n'Rock 'n' Roll',2\n",
    "line 3 has double quotes": "'a','b'\n'x',1\n\"O'Brien\",2\n",
    "web page": "<html><table>\n<tr><td>a,b\n<tr><td>1,2\n",
    "not with gzip": bz2.compress(CLEAN.encode()),
    "line of over 10,000,000 characters": "a," * 5_000_001,
    "over 2,000 columns": ("a," * 50_000 + "\n") * 3,
    "nests too deeply": '{"a": 1}\n{"a": ' + "[" * 100_000,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_would_be_misread_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, REFUSED[cause])


@pytest.mark.parametrize(
    "text",
    [
        "film,takings\nUp,3\nJaws,4\nTotal Recall,9\nBig,1\n",
        "rating,year,n\nGood,2024,1\nPoor,2024,3\nAverage,2024,2\nGood,2024,8\nPoor,2024,9\nAverage,2024,1\n",
        "id,note\n1,a\n2,b\n3,\n",
        "who,pay\na,1\nb,2\n\nc,pending\nd,4\ne,5\n",
    ],
)
def test_rows_that_only_look_like_totals_or_headers_stay(tmp_path, text):
    (table,) = read_text(tmp_path, text).content.tables
    assert table.data.num_rows == len(text.replace("\n\n", "\n").splitlines()) - 1


def test_times_durations_and_unsaved_formulas_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["opens", "worked", "twice"])
    book.active.append([time(10, 30), timedelta(hours=30), "=B2*2"])
    book.active.append([time(11), timedelta(hours=3), "=B3*2"])
    book.save(tmp_path / "t.xlsx")
    source = read_file(tmp_path / "t.xlsx")
    assert values(source) == {
        "opens": ["10:30:00", "11:00:00"],
        "worked": ["30:00:00", "03:00:00"],
        "twice": [None, None],
    }
    assert has_decision(source, "2 formulas with no saved value")
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        read(tmp_path, tables=["t.xlsx"])


def test_half_an_emoji_in_a_name(tmp_path):
    assert values(read_text(tmp_path, '{"a\\ud83d": 1}\n', "t.jsonl")) == {"a?": [1]}


def test_gzip_is_opened_and_left_out_of_the_name(tmp_path):
    source = read_text(tmp_path, gzip.compress(CLEAN.encode()), "pay.csv.gz")
    assert (source.name, source.kind, list(tables(source))) == ("pay", "table", ["pay"])
    assert values(source) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,1\nb,5\n", {"column_1": ["a", "b"], "column_2": [1, 5]}),
        ("land,2019,2020\nx,1,2\ny,3,4\n", {"land": ["x", "y"], "2019": [1, 3], "2020": [2, 4]}),
        (",v\n0,7\n1,9\n", {"column_1": [0, 1], "v": [7, 9]}),
        ('a,A,"x\ny",a_2\n1,2,3,4\n', {"a": [1], "A_3": [2], "x y": [3], "a_2": [4]}),
        ("a,b,c\nx,1,2\nlast,,\n", {"a": ["x", "last"], "b": [1, None], "c": [2, None]}),
        ('a\tb\n"Al" Y\t1\nZ\t2\n', {"a": ['"Al" Y', "Z"], "b": [1, 2]}),
        ('a,b\n"x \\"y\\"",1\n', {"a": ['x "y"'], "b": [1]}),
        ('a,b\n"x \\"y\\"",\\N\n"z",2\n', {"a": ['x "y"', "z"], "b": [None, 2]}),
        ("^.*id$,*\n1,a\n2,b\n", {".*id$": [1, 2], "*": ["a", "b"]}),
        (
            "who,Sales,,Costs,\n,Q1,Q2,Q1,Q2\nx,1,2,3,4\ny,5,6,7,8\n",
            {
                "who": ["x", "y"],
                "Sales Q1": [1, 5],
                "Sales Q2": [2, 6],
                "Costs Q1": [3, 7],
                "Costs Q2": [4, 8],
            },
        ),
        (
            "North\nwho,a,b\nx,1,2\ny,3,4\n,4,6\nSouth\nwho,a,b\nz,5,6\nw,7,8\n",
            {"who": ["x", "y", "z", "w"], "a": [1, 3, 5, 7], "b": [2, 4, 6, 8]},
        ),
    ],
)
def test_layouts(tmp_path, text, expected):
    assert values(read_text(tmp_path, text)) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("'x y',1\n'O''Brien',2", ["x y", "O'Brien"]),
        ("'x y',1\n'O\\'Brien',2", ["x y", "O'Brien"]),
        ("'x, y',1\nz,2\nw,3", ["x, y", "z", "w"]),
        ("'say \"x\"',1\n'two\nlines',2\n'z',3\n'w',4", ['say "x"', "two\nlines", "z", "w"]),
        ("O'Brien,1\n'80s,2\n'Heroes',3", ["O'Brien", "'80s", "'Heroes'"]),
        ("'80s,Rockin'\n'90s,Jumpin'", ["'80s", "'90s"]),
        ("\"IN ('a','b','c')\",1\n\"IN ('d','e','f')\",2", ["IN ('a','b','c')", "IN ('d','e','f')"]),
    ],
)
def test_single_quotes_are_told_from_apostrophes(tmp_path, rows, expected):
    assert values(read_text(tmp_path, f"a,b\n{rows}\n"))["a"] == expected


@pytest.mark.parametrize("header", ["name", "full name"])
@pytest.mark.parametrize(
    "cells",
    [
        ["Smith, A", "Lee, B", "Wu, C"],
        ["Cher", "Smith, A", "Lee", "Wu"],
        ["1 Main St, Ely, 12345", "2 High St, Rye, 54321"],
        ["a;b", "c", "d;e;f", "g;h"],
    ],
)
def test_one_column_whose_values_hold_a_separator(tmp_path, header, cells):
    source = read_text(tmp_path, "\n".join([header, *cells]))
    assert values(source) == {header: cells}
    assert has_decision(source, "if that line is a title, delete it")
    assert values(read_text(tmp_path, "\n".join(f'"{c}"' for c in [header, *cells]))) == {header: cells}


@pytest.mark.parametrize(
    "text",
    [
        "Staff\nname,city\nAnn,Oslo\nBo,Rome\n",
        "Staff\n\nname, city\nAnn, Oslo\nBo, Rome\n",
        "Staff\nby HR\nin May\nfor all\nname,city\nAnn,Oslo\nBo,Rome\n",
    ],
)
def test_a_title_above_words_is_no_header_of_one_column(tmp_path, text):
    assert values(read_text(tmp_path, text))["city"] == ["Oslo", "Rome"]


def test_a_slipped_row_is_dropped_aloud(tmp_path):
    source = read_text(tmp_path, CLEAN + "Smith, Cy,Rome,5\n")
    assert values(source) == EXPECTED
    assert has_decision(source, "1 row with more cells")


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Sales"
    rows = [
        ["Yearly report"],
        [],
        ["region", "zip", "day", "share"],
        ["North", "02134", date(2024, 1, 2), 1.25e-11],
        [None, "10001", date(2024, 1, 3), 0.123456789012],
        ["South", "94110", date(2024, 1, 4), "#DIV/0!"],
        ["Note: provisional"],
    ]
    for row in [[], *rows]:
        book.active.append([None, *row])
    book.active.merge_cells("B2:E2")
    book.active.merge_cells("B5:B6")
    for name in ("Staff", "Private"):
        sheet = book.create_sheet(name)
        sheet.append(["who", "age"])
        sheet.append(["Ann", 30])
    sheet.sheet_state = "hidden"
    book.create_sheet("About").append(["Exported by the sales desk"])
    book["About"].append(["Do not edit"])
    book.save(tmp_path / "report.xlsx")
    found = tables(read_file(tmp_path / "report.xlsx"))
    assert list(found) == ["Sales", "Staff"]
    assert found["Sales"].data.to_pydict() == {
        "region": ["North", "North", "South"],
        "zip": ["02134", "10001", "94110"],
        "day": [date(2024, 1, day) for day in (2, 3, 4)],
        "share": [1.25e-11, 0.123456789012, None],
    }


def test_parquet(tmp_path):
    columns = {
        "small": pa.array([0.1, float("nan")], pa.float32()),
        "money": [Decimal("1.50"), None],
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "at": pa.array([datetime(2024, 1, 1, 12, tzinfo=UTC), None], pa.timestamp("ns", "Asia/Tokyo")),
        "huge": pa.array([2**64 - 1, 1], pa.uint64()),
        "blob": [b"\0", b"\1"],
        "nested": [[1], [2]],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    source = read_file(tmp_path / "t.parquet")
    assert values(source) == {
        "small": [0.1, None],
        "money": [1.5, None],
        "kind": ["a", "b"],
        "at": [datetime(2024, 1, 1, 12), None],
        "huge": [str(2**64 - 1), "1"],
    }
    assert has_decision(source, "t.nested: dropped")


def test_json_lines(tmp_path):
    text = '{"a": 1, "n": {"x": 1}}\n\n{"b": true, "a": "2"}\n{"a": NaN, "c": "\\ud83d"}\n'
    expected = {"a": [1, 2, None], "b": [None, True, None], "c": [None, None, "?"]}
    assert values(read_text(tmp_path, text, "t.jsonl")) == expected


def test_sqlite_gives_base_tables_in_stored_order(tmp_path):
    script = """
        CREATE TABLE "a ""t" (id INTEGER PRIMARY KEY AUTOINCREMENT, v, w TEXT, pic BLOB, twice AS (id * 2));
        INSERT INTO "a ""t" (v, w, pic)
        VALUES (2.5, CAST(x'4ae9' AS TEXT), x'00'), ('', ' b', NULL), ('1', '', NULL);
        CREATE VIEW seen AS SELECT 1; CREATE TABLE unused (x); CREATE VIRTUAL TABLE docs USING fts5(body);
    """
    source = read_file(write_sqlite(tmp_path / "odd name?#%.bin", script))
    assert values(source) == {
        "id": [1, 2, 3],
        "v": [2.5, None, 1.0],
        "w": ["Jé", "b", None],
        "twice": [2, 4, 6],
    }
    assert has_decision(source, "unused: dropped")


def test_sqlite_text_that_is_not_utf_8_in_a_later_batch(tmp_path, monkeypatch):
    monkeypatch.setattr("taskmill.generators.sources.raw_table.BATCH_CELLS", 16)
    script = "CREATE TABLE t (v); INSERT INTO t VALUES ('a'), ('b'), ('c'), (CAST(x'4ae9' AS TEXT)), ('d')"
    assert values(read_file(write_sqlite(tmp_path / "t.db", script))) == {"v": ["a", "b", "c", "Jé", "d"]}


@pytest.mark.parametrize("writer_is_open", [True, False])
def test_sqlite_in_wal_mode_is_read_whole_and_left_untouched(tmp_path, writer_is_open):
    with closing(sqlite3.connect(tmp_path / "live.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (v); INSERT INTO t VALUES (7), (9)")
        if not writer_is_open:
            writer.close()
        before = {file: file.read_bytes() for file in tmp_path.iterdir()}
        assert values(read_file(tmp_path)) == {"v": [7, 9]}
        assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_duckdb(tmp_path):
    with duckdb.connect(tmp_path / "shop.db") as connection:
        connection.execute("""
            CREATE TABLE p
            (k INT PRIMARY KEY, u UUID, mood ENUM('a', 'b'), t TIME, i INTERVAL, h HUGEINT, d DATE);
            INSERT INTO p
            VALUES (1, '00000000-0000-0000-0000-00000000000a', 'b', '10:30', '1 day', 5, 'infinity');
            CREATE TABLE c (x INT REFERENCES p (k)); INSERT INTO c VALUES (1); CREATE VIEW v AS SELECT 1;
        """)
    source = read_file(tmp_path / "shop.db")
    assert links(source) == {"c(x) p(k)"}
    assert set(tables(source)) == {"c", "p"}
    assert tables(source)["p"].data.to_pylist() == [
        {"k": 1, "u": "00000000-0000-0000-0000-00000000000a", "mood": "b", "t": "10:30:00", "h": 5, "d": None}
    ]
