"""Numbers as people write them: either decimal mark, grouped digits, a currency or a percent sign."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

_UNIT = r"[$€£¥₹%]|R\$|USD|EUR|GBP|CHF"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?)(?:(?P<before>{_UNIT})\s?)?(?P<inner>-?)"
    rf"(?P<digits>[0-9.,](?:[0-9.,'\s]*[0-9.])?(?:[eE][-+]?[0-9]{{1,3}})?)"
    rf"(?P<trailing>-?)(?:\s?(?P<after>{_UNIT}))?(?(open)\))"
)
_FULL_WIDTH = range(0xFF01, 0xFF3A)
_SPELLINGS = str.maketrans("\u2212\u2013\u2019", "--'") | {code: code - 0xFEE0 for code in _FULL_WIDTH}


def _digits(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}'\s]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"  # the second is Indian
    return re.compile(rf"(?:(?:0|[1-9]\d*|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_PLAIN = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Reading:
    numbers: list[int | float]
    unit: str  # the sign that was dropped, if any


def is_plain_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text))


def readings(texts: Sequence[str]) -> dict[str, Reading]:
    """The texts as numbers, under each decimal mark that suits them all. Leading zeros suit neither."""
    found = {mark: _read(texts, mark) for mark in _DIGITS}
    return {mark: reading for mark, reading in found.items() if reading}


def _read(texts: Sequence[str], mark: str) -> Reading | None:
    numbers: list[int | float] = []
    units = set()
    for text in texts:
        if text.isascii() and text.isdecimal() and text[0] != "0" and len(text) < 19:
            numbers.append(int(text))
            continue
        match = _DRESSED.fullmatch(text.translate(_SPELLINGS)) if len(text) < 64 else None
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
    return Reading(numbers, "".join(units)) if len(units) < 2 else None
