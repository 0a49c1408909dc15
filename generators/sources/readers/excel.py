"""Reads Excel workbooks: a table from each visible sheet."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import fastexcel
import polars as pl

from taskmill.generators.sources.raw_table import RawTable, UnusableSource, counted, require_width
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.excel_times import Clock, clock_styles, has_day_zero, with_times
from taskmill.generators.sources.readers.find_header import Row, find_table

MAX_UNZIPPED_BYTES = 200_000_000  # a sheet is held in memory whole
MAX_CELLS = 10_000_000  # from A1 to a sheet's last row and column, empty ones included

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*><(?!/)')
_UNSAVED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_STYLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*? s="(\d+)"')
_STYLES = "xl/styles.xml"
_MERGE = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')


class _SheetDetails(NamedTuple):
    """What a sheet's XML says and fastexcel does not report."""

    merges: list[tuple[int, int, int]]  # column, first row, end row
    unsaved: int  # formulas with no value
    clocks: dict[int, dict[int, Clock]]  # the cells formatted as times, by column and row


def read_workbook(file: SourceFile) -> list[RawTable]:
    """A table for each sheet. A sheet that is passed over gives an empty one, with a note."""
    markup = _markup(file.path) if zipfile.is_zipfile(file.path) else {}
    book = fastexcel.read_excel(file.path.read_bytes())  # as bytes, so that the suffix does not matter
    tables = [_sheet(book, name, markup.get(name, _SheetDetails([], 0, {}))) for name in book.sheet_names]
    used = [table for table in tables if len(table.columns) > 1] or [t for t in tables if t.columns]
    passed = [
        RawTable(table.name, (), tuple, notes=["passed over the sheet, which is hidden or holds no table"])
        for table in tables
        if table not in used
    ]
    if markup and _counts_from_1904(file.path):
        used = [replace(table, day_zero=datetime(1904, 1, 1)) for table in used]
    return ([replace(used[0], name=file.path.stem)] if len(used) == 1 else used) + passed


def _sheet(book: fastexcel.ExcelReader, name: str, markup: _SheetDetails) -> RawTable:
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if texts.visible != "visible":
        return RawTable(name, (), tuple)
    require_width(name, texts.width if texts.height > 1 else 0)
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    frame = texts.to_polars()
    columns = list(map(_cells, frame, numbers))
    places = {column.absolute_index: column.index for column in texts.selected_columns}
    if markup.clocks or any(map(has_day_zero, frame)):
        spans = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="duration").to_polars()
        for column, place in places.items():
            columns[place] = with_times(columns[place], spans.to_series(place), markup.clocks.get(column, {}))
    rows = list(map(list, zip(*columns, strict=True)))
    filled = sum(
        _fill_down(rows, places[column], top, end) for column, top, end in markup.merges if column in places
    )
    notes = [f"repeated the value of {counted(filled, 'merged cell')} in each of its rows"] if filled else []
    if markup.unsaved:
        notes.append(f"read {counted(markup.unsaved, 'formula')} with no saved value as NULL")
    return find_table(name, lambda: rows, notes)


def _cells(texts: pl.Series, numbers: pl.Series) -> list[str]:
    if texts.null_count() == len(texts):
        return [""] * len(texts)
    return list(map(_cell, texts.to_list(), numbers.to_list()))


def _cell(text: str | None, number: float | None) -> str:
    """A cell as text. Read as text alone, numbers would be cut to nine decimals."""
    if text and number is not None and number % 1 and re.fullmatch(r"-?\d+(\.\d+)?", text):
        return text if float(text) == number else f"{number:.15g}"
    return text or ""


def _fill_down(rows: list[Row], column: int, top: int, end: int) -> bool:
    """Repeats a merged cell's value in the rows that it spans, and says whether that changed any."""
    below = [row for row in rows[top + 1 : end] if any(row)]
    for row in below:
        row[column] = rows[top][column]
    return bool(below and rows[top][column])


def _markup(path: Path) -> dict[str, _SheetDetails]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
            raise UnusableSource(
                f"it unzips to over {MAX_UNZIPPED_BYTES // 10**6} MB; save its sheets as CSV"
            )
        styles = clock_styles(archive.read(_STYLES)) if _STYLES in archive.namelist() else {}
        return {name: _sheet_markup(name, archive.read(file), styles) for name, file in _sheet_files(archive)}


def _counts_from_1904(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return bool(re.search(rb'\bdate1904="(1|true)"', archive.read("xl/workbook.xml")))


def _sheet_markup(name: str, xml: bytes, styles: dict[int, Clock]) -> _SheetDetails:
    # The declared extent includes cells that are only formatted, so it can clear a sheet but not condemn it.
    if not 0 < _area(_EXTENT, xml[:4_096]) <= MAX_CELLS and _area(_FILLED, xml) > MAX_CELLS:
        raise UnusableSource(
            f"the sheet {name!r} spans over {MAX_CELLS:,} cells; delete stray cells far from the table"
        )
    merges = [(_column_index(letters), int(top) - 1, int(end)) for letters, top, end in _MERGE.findall(xml)]
    empty_texts = len(re.findall(rb't="str"><f[^<]*</f><v ?(?:/>|></v>)', xml))
    clocks: dict[int, dict[int, Clock]] = {}
    for letters, row, style in map(re.Match.groups, _STYLED.finditer(xml)) if styles else ():
        if clock := styles.get(int(style)):
            clocks.setdefault(_column_index(letters), {})[int(row) - 1] = clock
    return _SheetDetails(merges, len(_UNSAVED.findall(xml)) - empty_texts, clocks)


def _area(cell: re.Pattern[bytes], xml: bytes) -> int:
    """The number of cells from A1 to the last row and column that the pattern finds."""
    columns, last = set(), 0
    for match in cell.finditer(xml):
        columns.add(match[1])
        last = max(last, int(match[2]))
    return last * (1 + max(map(_column_index, columns), default=0))


def _sheet_files(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and the path of its XML in the archive."""
    if "xl/workbook.xml" not in archive.namelist():
        raise UnusableSource("it is a zip archive, but no XLSX workbook; unpack it, or save it as XLSX")
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        target = next((targets.get(v, "") for key, v in sheet.items() if key.endswith("}id")), "")
        member = target[1:] if target.startswith("/") else f"xl/{target}"
        if member in archive.namelist():
            yield sheet.get("name", ""), member


def _column_index(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
