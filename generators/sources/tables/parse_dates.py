"""Parses a column of dates as people write them. One order of day and month must fit every value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime

# Spelled out, since the standard library's names follow the locale.
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: n for n, name in enumerate(_NAMES.split(), 1) for length in (3, 4, len(name))}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:T|,? +| at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s?(?P<half>[ap]\.?m\.?)?\s?(?P<zone>Z|UTC|GMT|(?P<offset>[-+]\d\d(?::?\d\d)?))?)?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(_WEEKDAY + form + _TIME, re.I | re.A)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.]?)(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<then>\d\d?)(?P=mark) ?{_YEAR}\.?",
        r"(?P<year>\d{4})[- /](?P<month>[a-z]{3,9})[- /](?P<day>\d\d?)",
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
        r"(?P<day>\d\d)(?P<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?P<year>\d{4})",
        rf"{_DAY}\.?[- /](?P<month>[a-z]{{3,9}})\.?,?[- /]{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.?[- ]{_DAY},?[- ]{_YEAR}",
    )
] + [re.compile(rf"{_WEEKDAY}(?P<month>[a-z]{{3}}) +{_DAY}{_TIME} (?P<year>\d{{4}})", re.I | re.A)]  # ctime
_UNSURE_CENTURY = range(40, 69)  # 55 is as likely a birth in 1955 as a bond that matures in 2055


@dataclass(frozen=True)
class ParsedDates:
    """A column's dates, in UTC, and a note for each choice that was made."""

    moments: list[datetime] | None  # None: they look like dates, but stay text
    notes: list[str]


def parse_dates(texts: Sequence[str]) -> ParsedDates | None:
    """The texts as dates, or None if some do not look like one.

    ["31/01/2024", "2/3/2024"] has the day first. ["2/3/2024"] alone is ambiguous: it gives no dates, and a
    note that says why.
    """
    parts = []
    for text in texts:
        match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
        if not match:
            return None
        parts.append(match.groupdict())
    numbered = any("first" in part for part in parts)
    day_first = _moments(parts, day_first=True)
    month_first = _moments(parts, day_first=False) if numbered else day_first
    short_years = [int(part["year"]) for part in parts if len(part["year"]) == 2]
    if not day_first and not month_first:
        return _stays_text("no one order of day and month makes every value a date")
    if day_first and month_first and day_first != month_first:
        return _stays_text("no value says whether day or month comes first; write YYYY-MM-DD")
    if any(year in _UNSURE_CENTURY for year in short_years):
        return _stays_text("two-digit years leave the century open; write YYYY-MM-DD")
    if all("first" in part and len(part["year"]) == 2 for part in parts) and _may_be_otherwise(parts):
        return _stays_text("its last two digits may not be a year; write YYYY-MM-DD")
    notes = []
    if numbered:
        notes.append(f"read as dates with the {'day' if day_first else 'month'} first")
    if short_years:
        notes.append("read two-digit years as 1969 to 2039")
    if any(part["zone"] for part in parts):
        notes.append("converted times to UTC")
    return ParsedDates(day_first or month_first, notes)


def _stays_text(cause: str) -> ParsedDates:
    return ParsedDates(None, [f"stays text, since {cause}"])


def _may_be_otherwise(parts: list[dict[str, str]]) -> bool:
    """Whether the last two digits may be no year: 1.2.10 may be a version, 24-01-31 year first."""
    if any(part["mark"] == "." and len(part["then"]) == 1 for part in parts):
        return True
    firsts, lasts = ({part[key] for part in parts} for key in ("first", "year"))
    fits = all(len(p["first"]) == 2 and int(p["then"]) <= 12 and 0 < int(p["year"]) <= 31 for p in parts)
    return fits and len(firsts) < len(lasts)


def _moments(parts: list[dict[str, str]], *, day_first: bool) -> list[datetime] | None:
    try:
        return [_moment(part, day_first) for part in parts]
    except (ValueError, OverflowError):
        return None


def _moment(part: dict[str, str], day_first: bool) -> datetime:
    if "first" in part:
        day, month = (part["first"], part["then"]) if day_first else (part["then"], part["first"])
    else:
        day, month = part["day"], part["month"]
    year = int(part["year"])
    if len(part["year"]) == 2:
        year += 1900 if year >= _UNSURE_CENTURY.stop else 2000
    written = date(year, _MONTHS.get(month.lower()) or int(month), int(day))
    hour = int(part["hour"] or 0)
    if part["half"]:
        hour = hour % 12 + 12 * (part["half"][0] in "pP")
    clock = f"{hour:02}:{part['minute'] or '00'}:{part['second'] or '00'}.{part['fraction'] or 0}"
    moment = datetime.fromisoformat(f"{written}T{clock}{part['offset'] or ''}")
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
