"""Parses numbers as people write them: either decimal mark, grouped digits, a currency or a unit."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

_UNIT = r"[$€£¥₹₩₽%]|(?:R|US|C|CA|A|AU|NZ|HK)\$|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
_MEASURE = r"kg|mg|lbs?|km|cm|mm|ml|kWh|°[CF]|(?<=\s)[gm]"
# An accountant's forms: `$ (3.00)`, `$ -` for nothing, and `12,-` for a round sum.
_ACCOUNTING_FORMS = (
    (re.compile(rf"^({_UNIT})\s*\((.*)\)$"), r"(\1\2)"),
    (re.compile(rf"^({_UNIT})\s*-$|^-\s*({_UNIT})$"), r"\1\g<2>0"),
    (re.compile(r"(?<=\d)[.,]--?(?=\s|$)"), ""),
)
_FORMATTED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?)(?:(?P<before>{_UNIT})\s*)?(?P<inner>-?)"
    rf"(?P<digits>[0-9.,](?:[0-9.,'\s]*[0-9.])?(?:[eE][-+]?[0-9]{{1,3}})?)"
    rf"(?P<trailing>-?)(?:\s?(?P<after>{_UNIT}|{_MEASURE}))?(?(open)\))"
)
_FULL_WIDTH = range(0xFF01, 0xFF3A)
_SPELLINGS = str.maketrans("\u2212\u2013\u2019", "--'") | {code: code - 0xFEE0 for code in _FULL_WIDTH}


def _digits(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}'\s]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"  # the second is Indian
    return re.compile(rf"(?:(?:0|[1-9]\d*|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_POINTED = re.compile(r"-?(?:0|[1-9][0-9]{0,17})\.[0-9]+")
_PLAIN = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class ParsedNumbers:
    """A column's numbers under one decimal mark."""

    numbers: list[int | float]
    unit: str  # the sign that was dropped, if any


def is_plain_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text))


def parse_numbers(texts: Sequence[str]) -> dict[str, ParsedNumbers]:
    """The texts as numbers, under each decimal mark that fits them all.

    ["1,234"] gives 1234 under "." and 1.234 under ",". Leading zeros fit neither.
    """
    if all(map(_WHOLE.fullmatch, texts)):
        return dict.fromkeys(_DIGITS, ParsedNumbers(list(map(int, texts)), ""))
    found = {mark: _read(texts, mark) for mark in _DIGITS}
    return {mark: parsed for mark, parsed in found.items() if parsed}


def _read(texts: Sequence[str], mark: str) -> ParsedNumbers | None:
    numbers: list[int | float] = []
    units = set()
    bare_fractions = False
    for text in texts:
        if _WHOLE.fullmatch(text):
            numbers.append(int(text))
            continue
        if mark == "." and _POINTED.fullmatch(text):
            numbers.append(float(text))
            bare_fractions |= 0 < abs(numbers[-1]) < 1
            continue
        match = _match_formatted(text.translate(_SPELLINGS)) if len(text) < 64 else None
        if not match or not _DIGITS[mark].fullmatch(match["digits"]):
            return None
        digits = re.sub(rf"[^\d{mark}eE+-]", "", match["digits"]).replace(",", ".")
        number = int(digits) if digits.isdecimal() else float(digits)
        is_phone = match["sign"] == "+" and digits.isdecimal() and len(digits) > 8
        if is_phone or not math.isfinite(number) or (isinstance(number, int) and number >= 2**63):
            return None
        negative = match["open"] or "-" in match["sign"] + match["inner"] + match["trailing"]
        numbers.append(-number if negative else number)
        units.add(match["before"] or match["after"])
    units.discard(None)
    mixed = len(units) > 1 or ("%" in units and bare_fractions)  # beside 5%, 0.07 may be 7% or 0.07%
    return None if mixed else ParsedNumbers(numbers, "".join(units))


def _match_formatted(text: str) -> re.Match[str] | None:
    if text[-1] in ")-" or text[0] == "-" or "- " in text:
        for form, plain in _ACCOUNTING_FORMS:
            text = form.sub(plain, text)
    return _FORMATTED.fullmatch(text)
