"""Excel workbooks: a table from each visible sheet."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import fastexcel

from taskmill.generators.sources.formats.grid import Row, table_in
from taskmill.generators.sources.raw import RawTable, Unusable, counted

MAX_UNZIPPED_BYTES = 200_000_000  # a sheet is held in memory whole

_MERGE = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')


def read_workbook(path: Path) -> list[RawTable]:
    merges = _merges(path) if zipfile.is_zipfile(path) else {}
    book = fastexcel.read_excel(path.read_bytes())  # as bytes, so that the suffix does not matter
    tables = [_sheet(book, name, merges.get(name, [])) for name in book.sheet_names]
    used = [table for table in tables if len(table.columns) > 1] or [t for t in tables if t.columns]
    passed = [
        RawTable(table.name, (), tuple, notes=["passed over the sheet, which is hidden or holds no table"])
        for table in tables
        if table not in used
    ]
    return ([replace(used[0], name=path.stem)] if len(used) == 1 else used) + passed


def _sheet(book: fastexcel.ExcelReader, name: str, merges: list[tuple[int, int, int]]) -> RawTable:
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if texts.visible != "visible":
        return RawTable(name, (), tuple)
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    rows = [
        list(map(_cell, *pair))
        for pair in zip(texts.to_polars().iter_rows(), numbers.iter_rows(), strict=True)
    ]
    places = {column.absolute_index: column.index for column in texts.selected_columns}
    filled = sum(
        _fill_down(rows, places[column], top, end) for column, top, end in merges if column in places
    )
    notes = [f"repeated the value of {counted(filled, 'merged cell')} in each of its rows"] if filled else []
    return table_in(name, lambda: rows, notes)


def _cell(text: str | None, number: float | None) -> str:
    """A cell as text. Read as text alone, numbers would be cut to nine decimals."""
    if text and number is not None and number % 1 and re.fullmatch(r"-?\d+(\.\d+)?", text):
        return text if float(text) == number else f"{number:.15g}"
    return text or ""


def _fill_down(rows: list[Row], column: int, top: int, end: int) -> bool:
    below = [row for row in rows[top + 1 : end] if any(row)]
    for row in below:
        row[column] = rows[top][column]
    return bool(below and rows[top][column])


def _merges(path: Path) -> dict[str, list[tuple[int, int, int]]]:
    """Each sheet's merged ranges as (column, first row, end row). fastexcel does not tell them."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
            raise Unusable(f"it unzips to over {MAX_UNZIPPED_BYTES // 10**6} MB; save its sheets as CSV")
        return {
            name: [
                (_column_index(letters), int(top) - 1, int(end))
                for letters, top, end in _MERGE.findall(archive.read(member))
            ]
            for name, member in _sheet_files(archive)
        }


def _sheet_files(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    if "xl/workbook.xml" not in archive.namelist():
        raise Unusable("it is a zip archive, but no XLSX workbook; unpack it, or save it as XLSX")
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        target = next((targets.get(v, "") for key, v in sheet.items() if key.endswith("}id")), "")
        member = target[1:] if target.startswith("/") else f"xl/{target}"
        if member in archive.namelist():
            yield sheet.get("name", ""), member


def _column_index(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
