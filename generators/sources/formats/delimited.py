"""CSV and TSV, with the separator and the quoting worked out from the text."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from taskmill.generators.sources.formats.detect import unzipped_name
from taskmill.generators.sources.formats.grid import table_in
from taskmill.generators.sources.formats.text import find_encoding, open_text
from taskmill.generators.sources.raw import RawTable, Unusable

MAX_CELL = 10_000_000  # characters
_SEPARATORS = "\t;|,"  # a tie goes to the first: commas are the likeliest to be part of a value
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*$')  # Excel's hint


def read_delimited(path: Path) -> list[RawTable]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    encoding, notes = find_encoding(path)
    separator = _separator(path, encoding)
    dialect = _quoting(path, encoding, separator)
    table = table_in(unzipped_name(path).stem, lambda: _rows(path, encoding, dialect), notes)
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    return [replace(table, decimal_mark=None if separator == ";" else ".")]


def _separator(path: Path, encoding: str) -> str:
    with open_text(path, encoding) as file:
        lines = list(islice(file, 500))
    if lines and (hint := _SEPARATOR_LINE.match(lines[0])):
        return hint[1]

    def rows_that_agree(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=rows_that_agree)
    return best if rows_that_agree(best) > 1 else ","


def _quoting(path: Path, encoding: str, separator: str) -> dict[str, Any]:
    """The first way of quoting under which the file parses."""
    standard = {"delimiter": separator, "skipinitialspace": True, "strict": True}
    ways = [standard, standard | {"escapechar": "\\"}]
    if separator in "\t|":
        ways.append(standard | {"quoting": csv.QUOTE_NONE})
    for way in ways:
        with suppress(Unusable):
            deque(islice(_rows(path, encoding, way), 100_000), maxlen=0)
            return way
    # Spaces after a closing quote are harmless; a quote that never closes is not.
    with open_text(path, encoding) as file:
        balanced = all(line.count('"') % 2 == 0 for line in file)
    return standard | {"strict": not balanced}


def _rows(path: Path, encoding: str, dialect: dict[str, Any]) -> Iterator[list[str]]:
    with open_text(path, encoding) as file:
        first = file.readline()
        reader = csv.reader(chain(["" if _SEPARATOR_LINE.match(first) else first], file), **dialect)
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                yield [] if row == ["\x1a"] else row  # DOS marks the end of a file so
        except csv.Error as error:
            raise Unusable(
                f"line {line + 1} does not parse ({error}); close its quotes, or export the table again"
            ) from None
