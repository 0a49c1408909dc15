"""Decides whether a CSV file quotes its values with single quotes, or only has apostrophes in them."""

import csv
import re
from collections import Counter
from itertools import zip_longest

from taskmill.generators.sources.raw_table import UnusableSource

_SINGLE = r"'(?:[^'\\]|''|\\.?)*+'"
_DOUBLE = r'"(?:[^"]|"")*+"'


def quote_mark(lines: list[str], separator: str) -> str:
    """The quote character of a file that starts with these lines. Raises if it mixes both."""
    if not any("'" in line for line in lines):
        return '"'
    rows = [_cells(line, separator) for line in lines if line.strip()]
    single = sum(_is_wrapped(cell) for row in rows for cell in row)
    double = [cell for row in rows for cell in row if cell.startswith('"')]
    if single <= len(double):
        return '"'
    as_usual = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    gain = _agreeing(rows) - _agreeing([row for row in as_usual if any(map(str.strip, row))])
    if gain < 0 or not (gain or _quotes_throughout(rows)):
        return '"'
    if not double:
        return "'"
    if all("'" in cell for cell in double):  # as Python prints a list
        line = next(number for number, line in enumerate(lines, 1) if double[0] in line)
        raise UnusableSource(
            f"line {line} has double quotes where others have single ones; use double quotes only"
        )
    return '"'


def closes_its_quotes(line: str, separator: str, quote: str) -> bool:
    """Whether every quote that opens on this line also closes on it."""
    if quote == '"':
        return line.count(quote) % 2 == 0
    return all(re.fullmatch("'(?:[^']|'')*+'", cell) for cell in _cells(line, separator) if cell[:1] == quote)


def _cells(line: str, separator: str) -> list[str]:
    """A line's cells, each still in its single or double quotes."""
    mark = re.escape(separator)
    cells = re.findall(rf" *+({_SINGLE}|{_DOUBLE}|[^{mark}]*+) *{mark}", line.rstrip("\r\n") + separator)
    return [cell.strip() for cell in cells]


def _is_wrapped(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == "'"


def _agreeing(rows: list[list[str]]) -> int:
    """How many rows have the commonest width."""
    return max(Counter(map(len, rows)).values(), default=0)


def _quotes_throughout(rows: list[list[str]]) -> bool:
    """Whether single quotes wrap the header, most of a column, or a value with a doubled quote.

    That is how programs write them. One 'Heroes' among song titles is text.
    """
    if all(map(_is_wrapped, filter(None, rows[0]))):
        return True
    for column in zip_longest(*rows[1:], fillvalue=""):
        filled = [cell for cell in column if cell not in ("", "NULL", "NA", "?")]
        wrapped = list(filter(_is_wrapped, filled))
        if len(wrapped) > max(1, len(filled) / 2) or any("''" in cell[1:-1] for cell in wrapped):
            return True
    return False
