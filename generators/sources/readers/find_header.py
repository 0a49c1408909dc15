"""Finds the table in a grid of text cells: under titles, above notes, around empty rows."""

import re
import statistics
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import polars as pl

from taskmill.generators.sources.raw_table import RawTable, UnusableSource, counted, in_batches, require_width
from taskmill.generators.sources.tables.infer_types import is_placeholder

Row = list[str]

HEAD_ROWS = 300  # the layout is judged from these
MAX_TITLE_ROWS = 30
MAX_NOTE_ROWS = 30
# A reader's mark for a database's NULL, which only a row of data holds: a placeholder, as no one spells it.
NULL_CELL = "<nUlL>"

_VALUE = re.compile(r"[-\u2212+($€£¥ ]*[.,]?\d[\d\s.,:/'\u2019%)€$£¥TZ+-]*([eE][-+]?\d+)?$")
_NOTE = re.compile(r"[#*©]|\(\d+ rows?\b|(sources?|notes?|generated|exported|printed|end of)\b", re.I)
_RULED_LINE = re.compile(r"[-=+:|_ ]*[-=_]{3}[-=+:|_ ]*|```\w*")  # drawn by SQL consoles, and by Markdown
_NO_UNIT = {"", "-", "--", "\u2013", "\u2014"}
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum):?$", re.I)


@dataclass(frozen=True)
class _RowShape:
    """What the rows of this table look like."""

    usual_width: int  # filled cells in a row
    numeric: tuple[int, ...]  # the columns that hold numbers or dates

    def values(self, row: Row) -> list[str]:
        return [cell for cell in self._numeric_cells(row) if _VALUE.match(cell)]

    def words(self, row: Row) -> list[str]:
        """Text where a number or a date belongs."""
        return [c for c in self._numeric_cells(row) if not _VALUE.match(c) and not is_placeholder(c)]

    def is_wide(self, row: Row) -> bool:
        return _filled(row) > self.usual_width / 2

    def is_data(self, row: Row) -> bool:
        return self.is_wide(row) and (len(self.values(row)) > len(self.words(row)) or NULL_CELL in row)

    def _numeric_cells(self, row: Row) -> list[str]:
        return [row[index] for index in self.numeric if index < len(row) and row[index]]


def find_table(name: str, read_rows: Callable[[], Iterable[Sequence[str]]], notes: list[str]) -> RawTable:
    """The table in a CSV file's or a sheet's rows, without titles, notes and repeated headers.

    `read_rows` gives the rows afresh for each scan. A note is added to `notes` for whatever is dropped.
    """

    def rows() -> Iterator[Row]:
        stripped = (list(map(str.strip, row)) for row in read_rows())
        return (row for row in stripped if not _is_ruled_line(row))

    numbered = list(islice(((number, row) for number, row in enumerate(rows()) if any(row)), HEAD_ROWS))
    head = [row for _, row in numbered]
    if len(head) < 2:
        return RawTable(name, (), tuple)
    require_width(name, usual_length(head[MAX_TITLE_ROWS:] or head))
    shape = _shape(head)
    first, start, names = _header(head, shape)
    header = next((row for row in reversed(head[:start]) if set(row) - _NO_UNIT), []) if names else []
    if first:
        notes.append(f"passed over {counted(first, 'row')} above the header")
    if start - first > 1:
        notes.append(f"took the header from {start - first} rows")
    if not names:
        notes.append("found no header, so the columns are numbered")
    width = max(len(names), usual_length(head[start:] or head))
    if header and all(len(row) == len(header) + 1 and row[-1] for row in head[start:]) and width > 2:
        names = ["", *names]  # R leaves the column of row names out of the header
    stacked = any(_repeats(row, header) and not shape.is_wide(above) for above, row in pairwise(head[start:]))
    opening = list(notes)

    def scan() -> Iterator[list[pl.Series]]:
        dropped: Counter[str] = Counter()
        body: Iterable[Row] = islice(rows(), numbered[start - 1][0] + 1 if start else 0, None)
        body = _without_headers(body, header, shape if stacked else None, dropped)
        body = _first_table(body, shape, dropped)
        body = _to_width(_without_notes(body, shape, dropped), width, dropped)
        for batch in in_batches(body, width):
            yield list(map(_series, zip(*batch, strict=True)))
        notes[:] = opening + [note.format(counted(count, "row")) for note, count in dropped.items()]

    return RawTable(name, names + [""] * (width - len(names)), scan, notes=notes)


def usual_length(rows: Sequence[Row]) -> int:
    """The commonest number of cells in a row."""
    return statistics.mode(map(len, rows)) if rows else 0


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return bool(_VALUE.match(cell))


def _series(cells: Sequence[str]) -> pl.Series:
    series = pl.Series(cells, dtype=pl.String)
    return series.replace(NULL_CELL, None) if NULL_CELL in cells else series


def _is_ruled_line(row: Row) -> bool:
    for cell in row:
        if cell and (cell[0] not in "-=+:_`" or len(cell) > 2_000 or not _RULED_LINE.fullmatch(cell)):
            return False
    return any(row)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _shape(head: list[Row]) -> _RowShape:
    usual_width = sorted(map(_filled, head))[len(head) * 3 // 4]
    wide = [row for row in head if _filled(row) > usual_width / 2][1:]

    def is_numeric(index: int) -> bool:
        cells = [row[index] for row in wide if index < len(row) and not is_placeholder(row[index])]
        return sum(bool(_VALUE.match(cell)) for cell in cells) > 0.6 * len(cells)

    return _RowShape(usual_width, tuple(filter(is_numeric, range(max(map(len, head))))))


def _header(head: list[Row], shape: _RowShape) -> tuple[int, int, Row]:
    """Where the header starts, where the data starts, and the names: none if there is no header."""
    top = head[:MAX_TITLE_ROWS]
    data = next((index for index, row in enumerate(top) if shape.is_data(row)), 0)
    labelled = [i for i in range(data) if shape.words(top[i]) and _filled(top[i]) >= shape.usual_width / 2]
    if not labelled:
        at = next((index for index, row in enumerate(top) if shape.is_wide(row)), 0)
        if shape.is_data(top[at]) and not shape.words(top[at]) and not _are_periods(shape.values(top[at])):
            return at, at, []
        return at, at + 1, top[at]
    at = max(labelled, key=lambda index: _filled(top[index]))
    if at + 1 < data and set(top[at + 1]) <= _NO_UNIT:
        return at, at + 2, top[at]
    if at + 1 < data and _holds_units(top[at + 1], shape):
        return at, at + 2, _joined(top[at], top[at + 1], units=True)
    repeats = len(set(filter(None, top[at]))) < _filled(top[at])
    if at and _filled(top[at - 1]) > 1 and (repeats or (top[at - 1][0] and not top[at][0])):
        return at - 1, at + 1, _joined(top[at - 1], top[at], units=False)
    return at, at + 1, top[at]


def _holds_units(row: Row, shape: _RowShape) -> bool:
    """Whether a row under the header gives units, such as `(EUR)`, where the numbers belong."""
    words = shape.words(row)
    if not words or shape.values(row):
        return False
    return len(words) > 1 or words[0][0] in "([" or not row[0]


def _are_periods(cells: list[str]) -> bool:
    """Whether numbers could head columns, as years, dates or 1, 2, 3 do."""
    if len(cells) < 2 or len(set(cells)) < len(cells):
        return False
    dated = all(re.match(r"(19|20)\d\d($|[-/]\d)|\d\d?[-/.]\d\d?[-/.]\d\d", cell) for cell in cells)
    return dated or (len(cells) > 2 and all(c.isdecimal() for c in cells) and _count_up(cells))


def _count_up(cells: list[str]) -> bool:
    return all(int(b) == int(a) + 1 for a, b in pairwise(cells))


def _joined(upper: Row, lower: Row, *, units: bool) -> Row:
    """Names from two rows: names over units, or groups over names. A group spans the blanks after it."""
    width = max(len(upper), len(lower))
    upper, lower = (row + [""] * (width - len(row)) for row in (upper, lower))
    uses = Counter(lower)
    names, group = [], ""
    for index, (above, below) in enumerate(zip(upper, lower, strict=True)):
        group = above or group
        spans = not above or upper[index + 1 : index + 2] == [""]
        if not below or (not spans and (units or uses[below] > 1)):
            names.append(above)
        else:
            names.append(f"{group} {below}".strip() if units or uses[below] > 1 else below)
    return names


def _repeats(row: Row, header: Row) -> bool:
    """Whether a row is the header again. A long one may differ in a cell or two."""
    if row[:2] != header[:2] or _filled(header) < 2:
        return False
    same = [cell == name for cell, name in zip(row, header, strict=False) if name]
    return sum(same) >= 0.8 * _filled(header)


def _without_headers(
    rows: Iterable[Row], header: Row, stacked: _RowShape | None, dropped: Counter[str]
) -> Iterator[Row]:
    """Drops repeats of the header and, where tables are stacked, whatever stands between them."""
    between = False
    first = next((index for index, cell in enumerate(header) if cell), 0)
    for row in rows:
        if _repeats(row, header):
            dropped["dropped {} repeating the header"] += 1
            between = False
            continue
        if stacked and any(row):
            between = between or not any(row[: first + 1]) or bool(stacked.words(row))
            if between or not (stacked.is_wide(row) or stacked.values(row)):
                dropped["dropped {} between stacked tables"] += 1
                continue
        yield row


def _first_table(rows: Iterable[Row], shape: _RowShape, dropped: Counter[str]) -> Iterator[Row]:
    """Stops at a second table: an empty row, other names where the numbers belong, then numbers again."""
    stream = iter(rows)
    run, gap = 0, False  # filled rows in a row, and whether an empty one has followed them
    above: Row = []
    for row in stream:
        if not any(row):
            gap = True
            yield row
            continue
        if not gap:
            run += 1
        else:
            if run > 1 and _is_header(row, above, shape) and (below := next(stream, None)) is not None:
                if any(_VALUE.match(cell) for cell in below):
                    dropped["dropped {} of a second table under the first"] = 2 + sum(map(any, stream))
                    return
                yield row
                row = below
            run, gap = 1, False
        yield (above := row)


def _is_header(row: Row, above: Row, shape: _RowShape) -> bool:
    """Whether a row heads a new table. One word among numbers counts only in a row of another width."""
    names = _filled(row) > 1 and not any(_VALUE.match(cell) for cell in row)
    return names and len(set(shape.words(row))) > (len(row) == len(above))


def _without_notes(rows: Iterable[Row], shape: _RowShape, dropped: Counter[str]) -> Iterator[Row]:
    """Drops empty rows, and the notes and totals under the table."""
    tail: deque[tuple[Row, bool]] = deque()  # each row, and whether an empty one came before it
    gap = False
    for row in rows:
        if not any(row):
            gap = True
            continue
        tail.append((row, gap))
        gap = False
        if len(tail) > MAX_NOTE_ROWS:
            yield tail.popleft()[0]
    kept = [row for row, _ in tail]
    end = _notes_start(list(tail), shape)
    if end < len(kept):
        dropped["dropped {} of notes under the table"] = len(kept) - end
    while end > 1 and _TOTAL.match(next(filter(None, kept[end - 1]))) and shape.values(kept[end - 1]):
        if any(_TOTAL.match(next(filter(None, row))) for row in kept[: end - 1]):
            break  # "Total" is one of this table's categories
        dropped["dropped {} of totals under the table"] += 1
        end -= 1
    yield from kept[:end]


def _notes_start(tail: list[tuple[Row, bool]], shape: _RowShape) -> int:
    """The index at which the notes under a table start. Sparse rows are data, unless marked as notes."""
    start = len(tail)
    while (
        start
        and shape.usual_width > 1
        and not shape.is_wide(row := tail[start - 1][0])
        and not shape.values(row)
    ):
        start -= 1
    for index in range(start, len(tail)):
        row, after_gap = tail[index]
        if after_gap or _NOTE.match(row[0]) or (_filled(row) == 1 and row[0].count(" ") > 5):
            return index
        if shape.words(row):
            return start
    return len(tail)


def _to_width(rows: Iterable[Row], width: int, dropped: Counter[str]) -> Iterator[Row]:
    """The rows, padded or trimmed to one width. One with too many filled cells is dropped.

    Nothing says which of its cells was split. If over one row in twenty is such, the file is unusable.
    """
    total = too_long = 0
    for row in rows:
        total += 1
        if len(row) == width:
            yield row
        elif len(row) == 1 and row[0].startswith("#"):
            dropped["dropped {} of comments"] += 1
        elif len(row) < width:
            dropped["filled {} that ended early with NULL"] += 1
            yield row + [""] * (width - len(row))
        elif any(row[width:]):
            too_long += 1
            dropped["dropped {} with more cells than the header"] += 1
        else:
            yield row[:width]
    if too_long > max(1, total / 20):
        raise UnusableSource(
            f"{too_long:,} of its {total:,} rows have more cells than the header; "
            "put quotes round values that hold the separator"
        )
