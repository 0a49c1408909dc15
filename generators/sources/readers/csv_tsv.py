"""Reads CSV and TSV, working out the separator and the quoting from the text.

The csv module parses the rows. Its sniffer is not used, nor DuckDB's: both take apostrophes for quotes.
"""

import csv
import math
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, dropwhile, islice, pairwise, zip_longest
from typing import Any, Literal

from taskmill.generators.sources.raw_table import MAX_COLUMNS, RawTable, UnusableSource, require_width
from taskmill.generators.sources.readers.csv_escapes import (
    mask_escapes,
    mask_quotes,
    mend_quoted_nulls,
    survey_backslashes,
    unmasked,
)
from taskmill.generators.sources.readers.csv_quotes import closes_its_quotes, quote_mark
from taskmill.generators.sources.readers.decode_text import MAX_LINE, SourceFile
from taskmill.generators.sources.readers.detect_format import unzipped_name
from taskmill.generators.sources.readers.find_header import (
    MAX_TITLE_ROWS,
    NULL_CELL,
    find_table,
    is_value,
    usual_length,
)
from taskmill.generators.sources.tables.infer_types import is_placeholder

_SAMPLE_CHARACTERS = 1_000_000
_SEPARATORS = "\t;|,"  # a tie goes to the first: commas are the likeliest to be part of a value
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*$')  # Excel's hint
_NO_SEPARATOR = "\x1f"  # the csv module needs one even for a single column
# What may part the columns of a file that was read as one column.
_OTHER_SEPARATORS = {
    r"\s{2,}|(?<!,) (?=-?[\d.]+$)": "spaces",
    r"[,;\t]": "separators inside one pair of quotes",
    r"[:^~]": "':', '^' or '~'",
}


@dataclass(frozen=True)
class _Dialect:
    """How a file parts, quotes and escapes its cells."""

    separator: str
    quote: str
    quoted: bool = True  # if not, a quote is text
    strict: bool = True
    escapes: Literal["all", "quotes", "quoted nulls"] | None = None
    null: str = "\\N"

    def reader(self, lines: Iterable[str]) -> Any:
        """A `csv.reader`, in whose rows the escaped characters are still masked."""
        if self.escapes == "all":
            lines = mask_escapes(lines)
        elif self.escapes == "quotes":
            lines = mask_quotes(lines, self.separator, self.quote)
        elif self.escapes == "quoted nulls":
            lines = mend_quoted_nulls(lines, self.separator)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=self.strict,
        )


def read_delimited(file: SourceFile) -> list[RawTable]:
    """The file's one table. Raises `UnusableSource` rather than split rows into the wrong columns."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    notes: list[str] = []
    lines = _first_lines(file)
    if lines:
        require_width("it", _filled_cells(lines[0]) // 2)  # halved, since any mark counts as the separator
    separator = _separator(lines)
    dialect = _quoting(file, lines, separator, notes)
    if dialect.quote == "'" and dialect.quoted:
        notes.append("took single quotes for the quotes round its values")
    if dialect.escapes == "all":
        notes.append("took its backslashes for escapes, as MySQL and Postgres write them")
    _refuse_misreading(lines, dialect)
    if _is_one_column(lines, dialect):
        dialect = replace(dialect, separator=_NO_SEPARATOR)
        notes.append(
            f"read one column, since the first line has no {separator!r}; if that line is a title, delete it"
        )
    table = find_table(unzipped_name(file.path).stem, lambda: _rows(file, dialect), notes)
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    return [replace(table, decimal_mark=None if separator == ";" else ".")]


def _first_lines(file: SourceFile) -> list[str]:
    """The lines from which the dialect is judged: fewer if they are long, but always past any title."""
    lines, size = list[str](), 0
    for line in islice(file.lines(), 500):
        if size > _SAMPLE_CHARACTERS and len(lines) > 2 * MAX_TITLE_ROWS:
            break
        lines.append(line)
        size += len(line)
    return lines


def _filled_cells(line: str) -> int:
    """About how many cells of a line are filled, counting no further than far too many."""
    bare = re.sub(r'"[^"]*"', "x", line)
    return sum(1 for _ in islice(re.finditer(r"[^\t;|,\s][\t;|,]", bare), 3 * MAX_COLUMNS))


def _parsed(lines: list[str], dialect: _Dialect) -> list[list[str]]:
    return list(replace(dialect, strict=False).reader(lines))  # the lines may end within a cell


def _is_one_column(lines: list[str], dialect: _Dialect) -> bool:
    """Whether a lone first cell heads values such as `Smith, A`, and is no title above a table."""
    header, *below = list(dropwhile(lambda row: not row, _parsed(lines, dialect))) or [[]]
    split = [row for row in below if len(row) > 1]
    if len(header) != 1 or not split or _SEPARATOR_LINE.match(header[0]) or header[0].startswith(("#", "`")):
        return False
    if [] in below[: below.index(split[0])] or _heads_numbers(split):
        return False
    widths = "".join("1" if len(row) == 1 else "n" for row in below if row)
    if "n1" in widths.rstrip("1") and max(Counter(map(len, split)).values()) <= len(widths) / 2:
        return True  # lone values stand among the others, and no width prevails
    # Prose has a space after its commas, and none before. Programs write neither.
    mark, quote = dialect.separator, dialect.quote
    bare = re.sub(rf"(?m)^{quote}[^{quote}]*{quote}\r?$", "", "".join(lines))
    return mark in ",;" and not re.search(rf"{mark}(?! [^ {quote}])|[ {quote}]{mark}", bare)


def _heads_numbers(rows: list[list[str]]) -> bool:
    """Whether the first row has a name where the others have a number or a date."""
    return any(
        not is_value(name) and sum(map(is_value, cells)) > sum(not is_placeholder(c) for c in cells) * 0.8
        for name, *cells in zip_longest(*rows, fillvalue="")
        if name
    )


def _refuse_misreading(lines: list[str], dialect: _Dialect) -> None:
    """Raises for a file that would parse, but into the wrong columns."""
    header, *rows = [row for row in _parsed(lines, dialect) if any(row)] or [[]]
    if len(rows) < 2:
        return
    if all(len(row) == 1 for row in (header, *rows)):
        for pattern, name in _OTHER_SEPARATORS.items():
            widths = {len(re.split(pattern, row[0].strip())) for row in rows}
            names = re.split(pattern + "| " if name == "spaces" else pattern, header[0].strip())
            if min(widths) > 1 and widths == {len(names)}:
                raise UnusableSource(f"its columns seem to be parted by {name}; save it with commas or tabs")
    # R leaves a name out of its header too, but puts quotes round the others.
    if dialect.separator == "," and not lines[0].startswith('"') and header[-1]:
        long = [row for row in rows if len(row) > len(header) and row[-1]]
        is_title = len(header) == 1 and any(len(row) > 2 for row in rows)
        if not is_title and len(long) > len(rows) / 2 and all(map(_has_split_number, long)):
            raise UnusableSource(
                "its rows have more cells than the header, as if commas in numbers had split them; "
                "save it with semicolons, or put quotes round the numbers"
            )


def _has_split_number(row: list[str]) -> bool:
    return any(a.lstrip("-$").isdecimal() and b[:1].isdecimal() for a, b in pairwise(row))


def _separator(lines: list[str]) -> str:
    """The one that Excel's `sep=` line names, or else the one that gives the most rows of one width."""
    if lines and (hint := _SEPARATOR_LINE.match(lines[0])):
        return hint[1]

    def rows_that_agree(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=rows_that_agree)
    return best if rows_that_agree(best) > 1 else ","


def _quoting(file: SourceFile, lines: list[str], separator: str, notes: list[str]) -> _Dialect:
    """The way of quoting and escaping that the file was written in. `lines` are its first."""
    plain = _first_that_parses(file, _Dialect(separator, quote_mark(lines, separator)))
    found = survey_backslashes(file.lines(), separator)
    if not found.may_be_escapes:
        return plain
    # `mysql -B` writes NULL as a word.
    null = "NULL" if separator == "\t" and not found.has_nulls else plain.null
    enclosed = replace(plain, escapes="all", null=null, quoted=True, strict=True)
    bare = replace(enclosed, quoted=False)
    mark, quote = re.escape(separator), plain.quote
    opened = sum(bool(re.search(rf"(^|{mark}){quote}", line)) for line in lines)
    is_enclosed = opened > len(lines) / 2 or plain.escapes == "quotes"
    misfits = cache(partial(_misfits, file))
    escaped = min((enclosed, bare) if is_enclosed else (bare, enclosed), key=misfits)
    if misfits(escaped) != misfits(plain):
        return min(escaped, plain, key=misfits)
    # Both readings give the same rows. No program doubles its quotes and escapes with backslashes too.
    doubled = re.compile(rf"(^|{mark}){quote}[^{quote}\\]+{quote}{quote}")
    is_ordinary = found.has_paths or (plain.quoted and any(map(doubled.search, file.lines())))
    is_dump = found.has_nulls or separator == "\t" or plain.escapes == "quotes"
    if is_dump and not is_ordinary and misfits(escaped) < math.inf:
        return escaped
    notes.append("kept its backslashes as written, though they could be escapes")
    return plain


def _first_that_parses(file: SourceFile, standard: _Dialect) -> _Dialect:
    ways = [standard, replace(standard, escapes="quotes"), replace(standard, escapes="quoted nulls")]
    if standard.separator in "\t|" and standard.quote == '"':
        ways.append(replace(standard, quoted=False))
    for way in ways:
        with suppress(UnusableSource):
            rows = _rows(file, way)
            if usual_length(list(islice(rows, 2 * MAX_TITLE_ROWS))) <= MAX_COLUMNS:  # or it will be refused
                deque(islice(rows, 100_000), maxlen=0)
            return way
    # Spaces after a closing quote are harmless; a quote that never closes is not.
    balanced = all(closes_its_quotes(line, standard.separator, standard.quote) for line in file.lines())
    return replace(standard, strict=not balanced)


def _misfits(file: SourceFile, dialect: _Dialect) -> float:
    """How many rows lack the commonest width. Infinite if the file does not parse."""
    try:
        widths = Counter(map(len, filter(None, _rows(file, dialect))))
    except UnusableSource:
        return math.inf
    return widths.total() - max(widths.values(), default=0)


def _rows(file: SourceFile, dialect: _Dialect) -> Iterator[list[str]]:
    with closing(file.lines()) as lines:
        first = next(lines, "")
        reader = dialect.reader(chain(["" if _SEPARATOR_LINE.match(first) else first], lines))
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                if dialect.null in row:
                    row = [NULL_CELL if cell == dialect.null else cell for cell in row]
                if dialect.escapes:
                    row = list(map(unmasked, row))
                yield [] if row == ["\x1a"] else row  # DOS marks the end of a file so
        except csv.Error as error:
            fix = "close its quotes" if dialect.quote == '"' else "double each ' within single quotes"
            raise UnusableSource(
                f"line {line + 1} does not parse ({error}); {fix}, or export the table again"
            ) from None
