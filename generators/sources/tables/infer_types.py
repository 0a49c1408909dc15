"""Gives each column one type, from its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from typing import Any
from unicodedata import is_normalized

import polars as pl

from taskmill.generators.common.column_names import head_word, names_an_identifier, vocabulary, words
from taskmill.generators.sources.raw_table import counted
from taskmill.generators.sources.tables.parse_dates import read_dates
from taskmill.generators.sources.tables.parse_numbers import Reading, is_plain_number, readings

_PLACEHOLDERS = vocabulary(r"""
    na n/a n.a. n.a n/d nan nat <na> null (null) <null> none nil \n missing unknown undefined tbd (blank)
    - -- --- ? . .. ... inf -inf +inf infinity -infinity 0000-00-00
    #n/a #div/0! #value! #ref! #num! #name? #null! #spill! #calc! #nv #wert! #bezug! #valeur!
""") | {"", "\u2013", "\u2014", "not available", "not applicable", "no data", "0000-00-00 00:00:00"}
_DATED = vocabulary("date dob birthday birthdate joined hired created updated at timestamp datetime")
_HARD_SPACE = "[\u00a0\u202f]"  # looks like a space, but no typed filter matches it
_INVISIBLE = "\ufeff\u200b\x00"
_AS_TEXT = r"""^="([^"]*)"$|^'(\d{3,})$"""  # how people keep a spreadsheet from dropping leading zeros
_DATE_LIKE = re.compile(r"\d\d?\W+(de )?\w+\W+(de )?(19|20)\d\d\b|(19|20)\d\d[-/.]\d\d?[-/.]\d\d?\b")
_DIGIT = re.compile(r"\d")
MAX_STRAYS = 0.02  # the share of a column of numbers that may be words


@dataclass(frozen=True)
class Typed:
    values: pl.Series
    notes: list[str] = field(default_factory=list)
    unit: str = ""


def is_placeholder(text: str) -> bool:
    return text.lower() in _PLACEHOLDERS or (text.startswith("###") and not text.strip("#"))


def type_columns(frame: pl.DataFrame, decimal_mark: str | None, *, typed: bool) -> dict[str, Typed]:
    """Binary columns are left out. A column that shows the decimal mark settles it for the others."""
    texts = {column.name: _Text(column, typed) for column in frame if column.dtype == pl.String}
    shown = {next(iter(text.readings)) for text in texts.values() if len(text.readings) == 1}
    mark = decimal_mark if not shown else shown.pop() if len(shown) == 1 else None
    return {
        column.name: texts[column.name].typed(mark, typed, guessed=not shown)
        if column.name in texts
        else _native(column)
        for column in frame
        if column.dtype != pl.Binary
    }


def _native(values: pl.Series) -> Typed:
    if values.dtype.is_integer():
        fits = values.cast(pl.Int64, strict=False)
        if fits.null_count() == values.null_count():
            return Typed(fits)
        return Typed(values.cast(pl.String), ["became text, since its numbers need over 64 bits"])
    if values.dtype.is_float():
        finite = values.set(~values.is_finite().fill_null(True), None)
        return Typed(_narrowed(finite), _lost(values, finite, "infinite or NaN value"))
    if values.dtype.is_temporal():
        zoned = isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone
        moments = values.cast(pl.Datetime("us"), strict=False)  # without its zone, a moment is in UTC
        moments = moments.set(~moments.is_between(datetime.min, datetime.max).fill_null(True), None)
        notes = _lost(values, moments, "impossible date") + (["converted times to UTC"] if zoned else [])
        return Typed(_narrowed(moments), notes)
    return Typed(values if values.dtype == pl.Boolean else values.cast(pl.String))


def _narrowed(values: pl.Series) -> pl.Series:
    """Whole reals as integers and midnights as dates, so that the type does not hang on the format."""
    if values.dtype == pl.Float64 and ((values % 1 == 0) & (values.abs() <= 2**53)).all():
        return values.cast(pl.Int64)
    if values.dtype == pl.Datetime and (values.dt.truncate("1d") == values).all():
        return values.cast(pl.Date)
    return values


def _lost(before: pl.Series, after: pl.Series, noun: str) -> list[str]:
    lost = after.null_count() - before.null_count()
    return [f"read {counted(lost, noun)} as NULL"] if lost else []


class _Text:
    """A column of text, and what else it could be."""

    def __init__(self, written: pl.Series, had_type: bool) -> None:
        self.values, self.padded, self.empty, self.hard_spaces = written, 0, 0, 0
        distinct = written.unique(maintain_order=True).to_list()
        if not all(text is None or _is_tidy(text) for text in distinct):
            self._tidy(written)
            distinct = self.values.unique(maintain_order=True).to_list()
        self.texts: list[str] = [text for text in distinct if text and not is_placeholder(text)]
        self.readings: dict[str, Reading] = {}
        self.words: list[str] = []
        if self.texts and not self._is_code():
            self.readings = readings(self.texts) or ({} if had_type else self._without_words())

    def _tidy(self, written: pl.Series) -> None:
        trimmed = written.str.strip_chars(_INVISIBLE).str.strip_chars()
        self.padded = int((trimmed != written).sum())
        self.empty = int((trimmed == "").sum())
        self.values = trimmed.replace("", None).str.replace_all("\r\n?", "\n")
        self.hard_spaces = int(self.values.str.contains(_HARD_SPACE).sum())
        plain = self.values.str.replace_all(_HARD_SPACE, " ").str.replace(_AS_TEXT, "${1}${2}")
        self.values = plain.replace("", None).str.normalize("NFC")  # macOS stores accents apart

    def _without_words(self) -> dict[str, Reading]:
        """A rare word among numbers, such as `pending`, is a missing value. `<5` says more, so it is not."""
        limit = MAX_STRAYS * self.values.count()
        found = list(islice((text for text in self.texts if not _DIGIT.search(text)), 4))
        if not 0 < len(found) < 4 or self.values.is_in(found).sum() > limit:
            return {}
        rest = [text for text in self.texts if text not in found]
        are_codes = len(rest) >= self.values.count() - limit and len(set(map(len, rest))) == 1
        if (
            len(rest) < 10
            or are_codes
            or names_an_identifier(self.values.name)
            or not (read := readings(rest))
        ):
            return {}
        self.texts, self.words = rest, found
        return read

    def typed(self, mark: str | None, had_type: bool, *, guessed: bool) -> Typed:
        found = (
            self._boolean()
            or self._dates()
            or self._serial_dates()
            or self._numbers(mark, guessed)
            or Typed(self.values, self._strays())
        )
        notes = found.notes + _lost(self.values, found.values, "placeholder")
        if self.words and found.values.dtype != pl.String:
            notes.append(f"took {', '.join(repr(word[:30]) for word in self.words)} for a missing value")
        if self.padded:
            notes.append(f"trimmed the spaces round {counted(self.padded, 'value')}")
        if self.hard_spaces:
            notes.append(f"made the no-break spaces in {counted(self.hard_spaces, 'value')} plain")
        if had_type and self.empty:
            notes.append(f"read {counted(self.empty, 'empty text')} as NULL")
        if had_type and found.values.dtype.is_numeric():
            notes.append("read text as numbers")
        return Typed(found.values, notes, found.unit)

    def _is_code(self) -> bool:
        """As numbers, version 1.10 would be 1.1 and part 12E3 would be 12000."""
        return names_an_identifier(self.values.name) and not all(
            re.fullmatch(r"-?\d+([.,]0{1,2})?|\d{1,3}(,\d{3})+", text) for text in self.texts
        )

    def _as(self, parsed: Sequence[Any], dtype: pl.DataType) -> pl.Series:
        new = pl.Series(parsed, dtype=dtype, strict=False)
        return _narrowed(self.values.replace_strict(self.texts, new, default=None, return_dtype=dtype))

    def _boolean(self) -> Typed | None:
        if self.texts and all(text.lower() in ("true", "false") for text in self.texts):
            return Typed(self._as([text.lower() == "true" for text in self.texts], pl.Boolean()))
        return None

    def _dates(self) -> Typed | None:
        compact = "date" in words(self.values.name) and all(len(text) == 8 for text in self.texts)
        if not self.texts or (any(text.isdecimal() for text in self.texts) and not compact):
            return None
        dates = None if names_an_identifier(self.values.name) else read_dates(self.texts)
        if dates is None:
            return None
        return Typed(
            self._as(dates.moments, pl.Datetime("us")) if dates.moments else self.values, dates.notes
        )

    def _serial_dates(self) -> Typed | None:
        """A spreadsheet's count of days, left bare when a date column lost its format: 1954 to 2064."""
        reading = self.readings.get(".")
        name = self.values.name
        dated = (head_word(name) in _DATED and "to" not in words(name)) or words(name) == ("day",)
        if not reading or reading.unit or not dated:
            return None
        if not all(20_000 <= number < 60_000 for number in reading.numbers):
            return None
        moments = [datetime(1899, 12, 30) + timedelta(seconds=round(n * 86_400)) for n in reading.numbers]
        return Typed(self._as(moments, pl.Datetime("us")), ["read spreadsheet day numbers as dates"])

    def _numbers(self, mark: str | None, guessed: bool) -> Typed | None:
        if not self.readings:
            return None
        point, comma = self.readings.get("."), self.readings.get(",")
        if not (point and comma) or point == comma:
            return self._read_as(".", point) if point else self._read_as(",", self.readings[","])
        example = self.texts[_first_marked(self.texts)]
        if mark:
            found = self._read_as(mark, self.readings[mark])
            if guessed and not found.notes:
                found.notes.append(f"took the point in {example!r} for a decimal mark")
            return found
        note = f"stays text, since the mark in {example!r} may be decimal or group thousands"
        return Typed(self.values, [note])

    def _read_as(self, mark: str, reading: Reading) -> Typed:
        whole = all(isinstance(number, int) for number in reading.numbers)
        notes = [f"dropped the sign {reading.unit}"] if reading.unit else []
        if mark != "." or not all(map(is_plain_number, self.texts)):
            plain = list(map(is_plain_number, self.texts))
            example = plain.index(False) if mark == "." else _first_marked(self.texts)
            notes.append(f"read {self.texts[example]!r} as {reading.numbers[example]}, and the others alike")
        return Typed(self._as(reading.numbers, pl.Int64() if whole else pl.Float64()), notes, reading.unit)

    def _strays(self) -> list[str]:
        """Why a column that is mostly numbers or dates stays text."""
        first = self.texts[:200]
        if any(re.fullmatch(r"0\d+", text) for text in first) and all(map(str.isdecimal, first)):
            return ["stays text, to keep its leading zeros"]
        figures = [text for text in first if _DIGIT.search(text)]
        if len(figures) <= len(first) / 2:
            return []
        sample = figures[:: len(figures) // 20 + 1]
        for noun, read in (("number", readings), ("date", read_dates)):
            if sum(bool(read([text])) for text in sample) > 0.6 * len(sample):
                if stray := next(
                    (text for text in self.texts if not (read([text]) or text.isdecimal())), None
                ):
                    return [f"stays text, since {stray[:30]!r} is no {noun}"]
                if noun == "number" and any(text.isdecimal() and len(text) > 18 for text in self.texts):
                    return ["stays text, since its numbers have more digits than an integer holds"]
                mixed = noun == "number" and not names_an_identifier(self.values.name)
                return ["stays text, since it mixes units, decimal marks or leading zeros"] if mixed else []
        if head_word(self.values.name) in _DATED or all(map(_DATE_LIKE.match, sample)):
            return [f"stays text, since {figures[0][:30]!r} is no date of a known form; write YYYY-MM-DD"]
        return []


def _is_tidy(text: str) -> bool:
    """Whether `_Text._tidy` would leave a text alone, as it does in most columns."""
    return text[:1] not in " '=" and text[-1] != " " and text.isprintable() and is_normalized("NFC", text)


def _first_marked(texts: list[str]) -> int:
    return next((index for index, text in enumerate(texts) if "," in text or "." in text), 0)
