"""Times of day and durations in a sheet, which stores them as dates near its day zero, in 1900 or 1904."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Literal
from xml.etree import ElementTree

import polars as pl

Clock = Literal["time", "elapsed"]  # h:mm, and [h]:mm, which goes past 24 hours

_BUILT_IN: dict[str, Clock] = {**dict.fromkeys(("18", "19", "20", "21", "45", "47"), "time"), "46": "elapsed"}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+])[^]]*]')
_DAY, _YEAR = timedelta(days=1), timedelta(days=366)


def clock_styles(styles: bytes) -> dict[int, Clock]:
    """The cell styles of a workbook's styles.xml that show a time and no date, by number."""
    root = ElementTree.fromstring(styles)
    formats: dict[str | None, Clock | None] = {
        each.get("numFmtId"): _clock_of(each.get("formatCode", ""))
        for each in root.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (style.get("numFmtId", "0") for style in root.iterfind("{*}cellXfs/{*}xf"))
    return {place: clock for place, id in enumerate(used) if (clock := formats.get(id, _BUILT_IN.get(id)))}


def _clock_of(format: str) -> Clock | None:
    code = _LITERALS.sub("", format.lower())
    if "[" in code:
        return "elapsed"
    return "time" if re.search("[hs]", code) and not re.search("y|mmm|m\\W?d|d\\W?m", code) else None


def has_day_zero(texts: pl.Series) -> bool:
    """Whether a column may hold a time, in a cell whose format is not known."""
    return texts.str.contains(r"^(1899-12-3[01]|1903-12-31|1904-01-01) ").any()


def with_times(cells: list[str], spans: pl.Series, clocks: Mapping[int, Clock]) -> list[str]:
    """A column's cells, with times and durations as `HH:MM:SS`.

    `spans` is each date's distance from day zero, and `clocks` has the rows that are formatted as times.
    """
    dated = {row: span for row, span in enumerate(spans.to_list()) if span is not None}
    # An .xls file's formats are not known, and Access gives its times a date's format.
    only_times = all(abs(span) < _YEAR for span in dated.values())
    only_times &= any(abs(span) < _DAY for span in dated.values())
    cells = list(cells)
    for row, span in dated.items():
        if only_times or clocks.get(row) == "elapsed" or (row in clocks and abs(span) < _YEAR):
            cells[row] = _clock_text(span)
        elif not span:  # what a formula makes of an empty date, shown as 1900-01-00
            cells[row] = ""
    return cells


def _clock_text(span: timedelta) -> str:
    seconds, milliseconds = divmod(round(abs(span) / timedelta(milliseconds=1)), 1000)
    text = (
        f"{'-' if span < timedelta(0) else ''}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    )
    return f"{text}.{milliseconds:03}" if milliseconds else text
