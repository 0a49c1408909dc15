"""Folders of files that are one table between them."""

from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from taskmill.generators.sources import read_sources, recognise
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import Recipe
from tests.generators.sources.reading import has_decision, links, read, read_file, tables, values

SALES = pa.table(
    {
        "id": [1, 2, 3, 4, 5],
        "shop_id": [1, 2, 1, 2, 1],
        "region": ["north", "São Paulo/Sul=1 50%+", None, "north", "north"],
        "year": [2023, 2023, 2024, 2024, 2024],
    }
)
LEVELS = ["year", "region"]


def by_duckdb(folder, options="FORMAT parquet"):
    folder.parent.mkdir(exist_ok=True)
    with duckdb.connect() as connection:
        connection.register("sales", SALES)
        connection.execute(f"COPY sales TO '{folder}' ({options}, PARTITION_BY (year, region))")
    return folder


def as_spark_writes(folder):
    (folder / "_temporary" / "0").mkdir(parents=True)
    for number, rows in enumerate([SALES[:2], SALES[:0], SALES[2:]]):
        name = f"part-0000{number}-3f2a9c1e-7b4d-4e8a-9c3b-1d2e3f4a5b6c-c000.snappy.parquet"
        pq.write_table(rows, folder / name)
        (folder / f".{name}.crc").write_bytes(b"crc\0")
    pq.write_table(SALES, folder / "_temporary" / "0" / "part-00003.parquet")
    pq.write_metadata(SALES.schema, folder / "_common_metadata")
    (folder / "_SUCCESS").touch()


WRITERS = {
    "DuckDB": by_duckdb,
    "DuckDB, with its own file names": lambda to: by_duckdb(
        to, "FORMAT parquet, FILENAME_PATTERN 'sold_{i}'"
    ),
    "DuckDB, as CSV": lambda to: by_duckdb(to, "FORMAT csv"),
    "pandas": lambda to: SALES.to_pandas().to_parquet(to, partition_cols=LEVELS),
    "polars": lambda to: pl.DataFrame(SALES).write_parquet(to, partition_by=LEVELS),
    "pyarrow, by size": lambda to: ds.write_dataset(
        SALES, to, format="parquet", max_rows_per_file=2, max_rows_per_group=2
    ),
    "Spark": as_spark_writes,
}


def rows(table):
    return sorted(table.data.to_pylist(), key=lambda row: row["id"])


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_folder_of_parts_is_one_table(tmp_path, write):
    write(tmp_path / "sales.parquet")
    for path in ("sales.parquet", ".", "sales.parquet/**/*.*"):
        [source] = read(tmp_path, tables=[path]).usable
        assert source.name == "sales" and rows(tables(source)["sales"]) == SALES.to_pylist()


def test_what_a_shell_expands_is_one_table_and_a_glob_chooses_partitions(tmp_path):
    folder = by_duckdb(tmp_path / "sales")
    for pattern, ids in {
        "*/*/*.parquet": [1, 2, 3, 4, 5],
        "*": [1, 2, 3, 4, 5],
        "year=2024/*": [3, 4, 5],
    }.items():
        [source] = read_sources(Recipe(sources=recognise(sorted(folder.glob(pattern)))), Path()).usable
        assert [row["id"] for row in rows(tables(source)["sales"])] == ids
    years = [{"path": f"sales/year={year}", "name": f"in_{year}"} for year in (2023, 2024)]
    assert [values(source)["year"] for source in read(tmp_path, tables=years).usable] == [
        [2023] * 2,
        [2024] * 3,
    ]
    assert sorted(values(*read(tmp_path, tables=["sales/*/region=north/*"]).usable)["id"]) == [1, 4, 5]


def test_parts_beside_plain_files_and_in_a_database(tmp_path):
    by_duckdb(tmp_path / "lake" / "sales")
    as_spark_writes(tmp_path / "lake" / "returns")
    (tmp_path / "lake" / "sales" / "shops.csv").write_text("id,name\n1,Ely\n2,Rye\n")
    assert [source.name for source in read(tmp_path, tables=["lake"]).usable] == ["returns", "sales", "shops"]
    [source] = read(
        tmp_path, {"columns": ["sales.region"]}, databases=[{"name": "all", "tables": "lake"}]
    ).usable
    assert links(source) == {"sales(shop_id) shops(id)", "returns(shop_id) shops(id)"}
    assert tables(source)["sales"].data.column_names == ["id", "shop_id", "year"] and "north" not in str(
        source.decisions
    )


def write_parts(folder, parts):
    for name, columns in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), folder / name)
    return folder


def test_parts_whose_columns_were_added_moved_or_widened(tmp_path):
    parts = {
        "t/day=1/data.parquet": {"id": [1], "fee": [5]},
        "t/day=2/data.parquet": {"Fee": [6.5], "id": [2], "note": ["new"]},
    }
    source = read_file(write_parts(tmp_path, parts))
    assert values(source) == {"id": [1, 2], "fee": [5, 6.5], "note": [None, "new"], "day": [1, 2]}
    assert has_decision(source, "lacks a column")
    (tmp_path / "t" / "day=2").rename(tmp_path / "t" / "day=3")
    assert read_file(tmp_path).sha256 != source.sha256


A, B = {"id": [1, 2], "fee": [5, 6]}, {"id": [3, 4], "town": ["Ely", "Rye"]}


@pytest.mark.parametrize(
    ("parts", "sizes"),
    [
        (
            {"fees.parquet": A, "fees_old.parquet": A, "towns.parquet": B},
            {"fees": 2, "fees_old": 2, "towns": 2},
        ),
        ({"2023.parquet": A, "2024.parquet": A}, {"2023": 2, "2024": 2}),
        ({"data_1.parquet": A, "data_2.parquet": B}, {"data_1": 2, "data_2": 2}),
        ({"fees/part-0.parquet": A, "towns/part-0.parquet": B}, {"fees": 2, "towns": 2}),
        ({"t/part-00000.parquet": A, "t/part-00001.parquet": A, "t/towns.parquet": B}, {"t": 4, "towns": 2}),
        ({"run=3/fees.parquet": A, "run=3/towns.parquet": B}, {"fees": 2, "towns": 2}),
        ({f"day={n}/{name}.parquet": A for n in (1, 2) for name in ("fees", "tips")}, {"fees": 4, "tips": 4}),
    ],
)
def test_files_of_several_tables_stay_apart(tmp_path, parts, sizes):
    found = read(write_parts(tmp_path, parts), tables=["."]).usable
    assert {source.name: len(values(source)["id"]) for source in found} == sizes


@pytest.mark.parametrize(
    ("log", "data", "format"),
    [
        ("_delta_log/00000000000000000000.json", "", "Delta"),
        ("metadata/v2.metadata.json", "data/day=1/", "Iceberg"),
        (".hoodie/hoodie.properties", "2024/01/", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_refused_since_it_keeps_removed_rows(tmp_path, log, data, format):
    folder = write_parts(tmp_path / "t", {f"{data}old.parquet": A, f"{data}new.parquet": A})
    (folder / log).parent.mkdir()
    (folder / log).write_text('{"remove": {"path": "old.parquet"}}\n{"add": {"path": "new.parquet"}}\n')
    for paths in ([folder], [tmp_path], [folder / data], list(folder.rglob("*.parquet"))):
        with pytest.raises(InputError, match=f"{format} format, whose folder also holds deleted"):
            read_sources(Recipe(sources=recognise(paths)), Path())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            lambda part: part.write_bytes(part.read_bytes()[:-9]),
            "in its file day=2/data_0.parquet, it is truncated",
        ),
        (lambda part: part.write_bytes(b""), "day=2/data_0.parquet, the file is empty"),
        (lambda part: pq.write_table(pa.table(B), part), "different columns"),
        (lambda part: part.with_suffix(".csv").write_text("id,fee\n1,5\n"), "several formats"),
    ],
)
def test_one_bad_part_is_never_passed_over(tmp_path, spoil, cause):
    write_parts(tmp_path, {f"day={n}/data_0.parquet": A for n in (1, 2)})
    spoil(tmp_path / "day=2" / "data_0.parquet")
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path)


def test_csv_parts_may_be_empty_but_need_a_header(tmp_path):
    for number, text in enumerate(["town,fee\nEly,1\n", "", "town,fee\n", "town,fee\nRye,2\nHull,5\n"]):
        (tmp_path / f"part-0000{number}-c000.csv").write_text(text)
    assert values(read_file(tmp_path)) == {"town": ["Ely", "Rye", "Hull"], "fee": [1, 2, 5]}
    (tmp_path / "part-00001-c000.csv").write_text("Ely,1\nRye,2\n")
    with pytest.raises(InputError, match="no header"):
        read_file(tmp_path)
