"""Gives each column one type, from its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from typing import Any
from unicodedata import is_normalized

import polars as pl

from taskmill.generators.common.column_names import head_word, names_an_identifier, word_set, words
from taskmill.generators.sources.raw_table import DAY_ZERO, counted
from taskmill.generators.sources.tables.parse_dates import parse_dates
from taskmill.generators.sources.tables.parse_numbers import ParsedNumbers, is_plain_number, parse_numbers

_PLACEHOLDERS = word_set(r"""
    na n/a n.a. n.a n/d nan nat <na> null (null) <null> none nil \n missing unknown undefined tbd (blank)
    - -- --- ? . .. ... inf -inf +inf infinity -infinity 0000-00-00
    #n/a #div/0! #value! #ref! #num! #name? #null! #spill! #calc! #nv #wert! #bezug! #valeur!
""") | {"", "\u2013", "\u2014", "not available", "not applicable", "no data", "0000-00-00 00:00:00"}
_DATE_NAMES = word_set("date dob birthday birthdate joined hired created updated at timestamp datetime")
_HARD_SPACE = "[\u00a0\u202f]"  # looks like a space, but no typed filter matches it
_INVISIBLE = "\ufeff\u200b\x00"
_AS_TEXT = r"""^="([^"]*)"$|^'(\d{3,})$"""  # how people keep a spreadsheet from dropping leading zeros
_DATE_LIKE = re.compile(r"\d\d?\W+(de )?\w+\W+(de )?(19|20)\d\d\b|(19|20)\d\d[-/.]\d\d?[-/.]\d\d?\b")
_DIGIT = re.compile(r"\d")
MAX_STRAY_WORDS = 0.02  # the share of a column of numbers that may be words


@dataclass(frozen=True)
class TypedColumn:
    """A column's values in their final type, a note for each change, and the unit that was dropped."""

    values: pl.Series
    notes: list[str] = field(default_factory=list)
    unit: str = ""


def is_placeholder(text: str) -> bool:
    """Whether a text stands for a missing value, as NA, - and #DIV/0! do."""
    return text.lower() in _PLACEHOLDERS or (text.startswith("###") and not text.strip("#"))


def infer_types(
    frame: pl.DataFrame, decimal_mark: str | None, *, typed: bool, day_zero: datetime = DAY_ZERO
) -> dict[str, TypedColumn]:
    """Each column in its final type, by name. Binary columns are left out.

    `decimal_mark` decides numbers such as 1,234, unless another column shows the mark. `typed` says that the
    file's format has types of its own, so that changing one is worth a note.
    """
    texts = {column.name: _TextColumn(column, typed) for column in frame if column.dtype == pl.String}
    shown = {next(iter(text.by_mark)) for text in texts.values() if len(text.by_mark) == 1}
    mark = decimal_mark if not shown else shown.pop() if len(shown) == 1 else None
    return {
        column.name: texts[column.name].typed(mark, typed, guessed=not shown, day_zero=day_zero)
        if column.name in texts
        else _from_native_type(column)
        for column in frame
        if column.dtype != pl.Binary
    }


def _from_native_type(values: pl.Series) -> TypedColumn:
    """A column that is not text, as one of the types that a database here may have."""
    if values.dtype.is_integer():
        fits = values.cast(pl.Int64, strict=False)
        if fits.null_count() == values.null_count():
            return TypedColumn(fits)
        return TypedColumn(values.cast(pl.String), ["became text, since its numbers need over 64 bits"])
    if values.dtype.is_float():
        finite = values.set(~values.is_finite().fill_null(True), None)
        return TypedColumn(_narrowed(finite), _null_note(values, finite, "infinite or NaN value"))
    if values.dtype.is_temporal():
        zoned = isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone
        moments = values.cast(pl.Datetime("us"), strict=False)  # without its zone, a moment is in UTC
        moments = moments.set(~moments.is_between(datetime.min, datetime.max).fill_null(True), None)
        notes = _null_note(values, moments, "impossible date") + (["converted times to UTC"] if zoned else [])
        return TypedColumn(_narrowed(moments), notes)
    return TypedColumn(values if values.dtype == pl.Boolean else values.cast(pl.String))


def _narrowed(values: pl.Series) -> pl.Series:
    """Whole reals as integers and midnights as dates, so that the type does not hang on the format."""
    if values.dtype == pl.Float64 and ((values % 1 == 0) & (values.abs() <= 2**53)).all():
        return values.cast(pl.Int64)
    if values.dtype == pl.Datetime and (values.dt.truncate("1d") == values).all():
        return values.cast(pl.Date)
    return values


def _null_note(before: pl.Series, after: pl.Series, noun: str) -> list[str]:
    lost = after.null_count() - before.null_count()
    return [f"read {counted(lost, noun)} as NULL"] if lost else []


class _TextColumn:
    """A column of text, tidied, which `typed` turns into booleans, dates or numbers where all fit."""

    def __init__(self, written: pl.Series, had_type: bool) -> None:
        self.values, self.padded, self.empty, self.hard_spaces = written, 0, 0, 0
        distinct = written.unique(maintain_order=True).to_list()
        if not all(text is None or _is_tidy(text) for text in distinct):
            self._tidy(written)
            distinct = self.values.unique(maintain_order=True).to_list()
        self.texts: list[str] = [text for text in distinct if text and not is_placeholder(text)]
        self.by_mark: dict[str, ParsedNumbers] = {}  # the texts as numbers, under each decimal mark that fits
        self.stray_words: list[str] = []
        if self.texts and not self._is_code():
            self.by_mark = parse_numbers(self.texts) or ({} if had_type else self._numbers_among_words())

    def _tidy(self, written: pl.Series) -> None:
        trimmed = written.str.strip_chars(_INVISIBLE).str.strip_chars()
        self.padded = int((trimmed != written).sum())
        self.empty = int((trimmed == "").sum())
        self.values = trimmed.replace("", None).str.replace_all("\r\n?", "\n")
        self.hard_spaces = int(self.values.str.contains(_HARD_SPACE).sum())
        plain = self.values.str.replace_all(_HARD_SPACE, " ").str.replace(_AS_TEXT, "${1}${2}")
        self.values = plain.replace("", None).str.normalize("NFC")  # macOS stores accents apart

    def _numbers_among_words(self) -> dict[str, ParsedNumbers]:
        """Parses numbers with a few rare words, such as `pending`, which become missing values.

        `<5` says more than that a value is missing, so it keeps its column text.
        """
        limit = MAX_STRAY_WORDS * self.values.count()
        found = list(islice((text for text in self.texts if not _DIGIT.search(text)), 4))
        if not 0 < len(found) < 4 or self.values.is_in(found).sum() > limit:
            return {}
        rest = [text for text in self.texts if text not in found]
        same_length = len(rest) >= self.values.count() - limit and len(set(map(len, rest))) == 1
        are_codes = same_length or names_an_identifier(self.values.name)
        if len(rest) < 10 or are_codes or not (read := parse_numbers(rest)):
            return {}
        self.texts, self.stray_words = rest, found
        return read

    def typed(self, mark: str | None, had_type: bool, *, guessed: bool, day_zero: datetime) -> TypedColumn:
        found = (
            self._boolean()
            or self._dates()
            or self._serial_dates(day_zero)
            or self._numbers(mark, guessed)
            or TypedColumn(self.values, self._why_text())
        )
        notes = found.notes + _null_note(self.values, found.values, "placeholder")
        if self.stray_words and found.values.dtype != pl.String:
            notes.append(
                f"took {', '.join(repr(word[:30]) for word in self.stray_words)} for a missing value"
            )
        if self.padded:
            notes.append(f"trimmed the spaces round {counted(self.padded, 'value')}")
        if self.hard_spaces:
            notes.append(f"made the no-break spaces in {counted(self.hard_spaces, 'value')} plain")
        if had_type and self.empty:
            notes.append(f"read {counted(self.empty, 'empty text')} as NULL")
        if had_type and found.values.dtype.is_numeric():
            notes.append("read text as numbers")
        return TypedColumn(found.values, notes, found.unit)

    def _is_code(self) -> bool:
        """Whether digits must stay text: as numbers, version 1.10 would be 1.1 and part 12E3 12000."""
        return names_an_identifier(self.values.name) and not all(
            re.fullmatch(r"-?\d+([.,]0{1,2})?|\d{1,3}(,\d{3})+", text) for text in self.texts
        )

    def _converted(self, parsed: Sequence[Any], dtype: pl.DataType) -> pl.Series:
        """The column with each distinct text replaced by its parsed value."""
        new = pl.Series(parsed, dtype=dtype, strict=False)
        return _narrowed(self.values.replace_strict(self.texts, new, default=None, return_dtype=dtype))

    def _boolean(self) -> TypedColumn | None:
        as_postgres_writes = set(self.texts) == {"t", "f"}  # `f` alone, or beside `m`, is something else
        if as_postgres_writes or (
            self.texts and all(text.lower() in ("true", "false") for text in self.texts)
        ):
            return TypedColumn(self._converted([text[0] in "tT" for text in self.texts], pl.Boolean()))
        return None

    def _dates(self) -> TypedColumn | None:
        compact = "date" in words(self.values.name) and all(len(text) == 8 for text in self.texts)
        if not self.texts or (any(text.isdecimal() for text in self.texts) and not compact):
            return None
        dates = None if names_an_identifier(self.values.name) else parse_dates(self.texts)
        if dates is None:
            return None
        values = self._converted(dates.moments, pl.Datetime("us")) if dates.moments else self.values
        return TypedColumn(values, dates.notes)

    def _serial_dates(self, day_zero: datetime) -> TypedColumn | None:
        """A spreadsheet's count of days, left bare when a date column lost its format: 1954 to 2064."""
        parsed = self.by_mark.get(".")
        name = self.values.name
        dated = (head_word(name) in _DATE_NAMES and "to" not in words(name)) or words(name) == ("day",)
        if not parsed or parsed.unit or not dated:
            return None
        if not all(20_000 <= number < 60_000 for number in parsed.numbers):
            return None
        moments = [day_zero + timedelta(seconds=round(n * 86_400)) for n in parsed.numbers]
        return TypedColumn(
            self._converted(moments, pl.Datetime("us")), ["read spreadsheet day numbers as dates"]
        )

    def _numbers(self, mark: str | None, guessed: bool) -> TypedColumn | None:
        if not self.by_mark:
            return None
        point, comma = self.by_mark.get("."), self.by_mark.get(",")
        if not (point and comma) or point == comma:
            return self._read_as(".", point) if point else self._read_as(",", self.by_mark[","])
        example = self.texts[_first_marked(self.texts)]
        if mark:
            found = self._read_as(mark, self.by_mark[mark])
            if guessed and not found.notes:
                found.notes.append(f"took the point in {example!r} for a decimal mark")
            return found
        note = f"stays text, since the mark in {example!r} may be decimal or group thousands"
        return TypedColumn(self.values, [note])

    def _read_as(self, mark: str, parsed: ParsedNumbers) -> TypedColumn:
        whole = all(isinstance(number, int) for number in parsed.numbers)
        notes = [f"dropped the sign {parsed.unit}"] if parsed.unit else []
        if mark != "." or not all(map(is_plain_number, self.texts)):
            plain = list(map(is_plain_number, self.texts))
            example = plain.index(False) if mark == "." else _first_marked(self.texts)
            notes.append(f"read {self.texts[example]!r} as {parsed.numbers[example]}, and the others alike")
        return TypedColumn(
            self._converted(parsed.numbers, pl.Int64() if whole else pl.Float64()), notes, parsed.unit
        )

    def _why_text(self) -> list[str]:
        """Why a column that is mostly numbers or dates stays text."""
        first = self.texts[:200]
        if any(re.fullmatch(r"0\d+", text) for text in first) and all(map(str.isdecimal, first)):
            return ["stays text, to keep its leading zeros"]
        figures = [text for text in first if _DIGIT.search(text)]
        if len(figures) <= len(first) / 2:
            return []
        sample = figures[:: len(figures) // 20 + 1]
        for noun, read in (("number", parse_numbers), ("date", parse_dates)):
            if sum(bool(read([text])) for text in sample) > 0.6 * len(sample):
                strays = (text for text in self.texts if not (read([text]) or text.isdecimal()))
                if stray := next(strays, None):
                    return [f"stays text, since {stray[:30]!r} is no {noun}"]
                if noun == "number" and any(text.isdecimal() and len(text) > 18 for text in self.texts):
                    return ["stays text, since its numbers have more digits than an integer holds"]
                mixed = noun == "number" and not names_an_identifier(self.values.name)
                return ["stays text, since it mixes units, decimal marks or leading zeros"] if mixed else []
        if head_word(self.values.name) in _DATE_NAMES or all(map(_DATE_LIKE.match, sample)):
            return [f"stays text, since {figures[0][:30]!r} is no date of a known form; write YYYY-MM-DD"]
        return []


def _is_tidy(text: str) -> bool:
    """Whether `_TextColumn._tidy` would leave a text alone, as it does in most columns."""
    return text[:1] not in " '=" and text[-1] != " " and text.isprintable() and is_normalized("NFC", text)


def _first_marked(texts: list[str]) -> int:
    return next((index for index, text in enumerate(texts) if "," in text or "." in text), 0)
