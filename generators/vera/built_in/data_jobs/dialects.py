"""How each source writes its exports, and how the procedure describes that."""

import csv
import io
import json
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import accumulate

from taskmill.generators.vera.built_in.data_jobs.inbox import Export, Sent
from taskmill.generators.vera.built_in.data_jobs.records import Domain

JSON, FIXED = "json", "fixed"
_SEPARATORS = {",": "commas", ";": "semicolons", "|": "`|`", "\t": "tabs"}
_WIDTHS = {"id": 9, "day": 10, "account": 6, "item": 8, "quantity": 11, "state": 4}
_DATES = {"%d/%m/%Y": "DD/MM/YYYY", "%m/%d/%Y": "MM/DD/YYYY", "%d.%m.%y": "DD.MM.YY", "%Y%m%d": "YYYYMMDD"}
_DATES |= {"%Y-%m-%d": "YYYY-MM-DD", "%m-%d-%y": "MM-DD-YY"}
_NUMBERS = (("", "."), (",", "."), (".", ","), ("'", "."), ("", ","))
_MARKS = (("OK", "EST", "VOID"), ("0", "1", "9"), ("A", "E", "X"), ("F", "P", "C"), ("1", "2", "0"))
_MEANINGS = {"id": "$entry number", "day": "date", "account": "$account", "item": "$item"}
_MEANINGS |= {"quantity": "$measure", "state": "state"}

ENVELOPES = """\
An export's first line is its header, which gives its source, period, batch, revision, time of export and
  status. Its last line should be a trailer, which gives the number of data rows. File names mean nothing.
- Separated text: `# source=... period=...` and so on, a line of column names, the data rows, and `# rows=N`.
  A field that holds the separator is in double quotes.
- JSON lines: an object with the header's values, one object for each data row, and `{"rows": N}`.
- Fixed width: `HDR` and the header's six values in the order above, the data rows, and `TRL N`. Fields are
  padded with blanks, and positions count from 1."""


@dataclass(frozen=True)
class Dialect:
    layout: str  # JSON, FIXED or a separator
    headings: Mapping[str, str]  # by field, in the file's order
    dates: str
    thousands: str
    point: str
    unit: str
    marks: Sequence[str]  # by state
    lower_case: bool

    @property
    def spans(self) -> dict[str, tuple[int, int]]:
        """Each field's slice of a line of fixed width."""
        ends = accumulate(_WIDTHS[name] for name in self.headings)
        return {name: (end - _WIDTHS[name], end) for name, end in zip(self.headings, ends, strict=True)}


def draw_dialects(domain: Domain, count: int, rng: random.Random) -> dict[str, Dialect]:
    """A dialect for each of three to six sources. Among them are every layout and every unit."""
    layouts = rng.sample([JSON, FIXED, *rng.sample(list(_SEPARATORS), count - 2)], count)
    dates, units = rng.sample(list(_DATES), count), rng.sample(list(domain.units), len(domain.units))
    dialects = {}
    for place, source in enumerate(rng.sample(domain.sources, count)):
        headings = {name: rng.choice(domain.headings[name]) for name in rng.sample(list(_WIDTHS), 6)}
        (thousands, point), unit, marks = rng.choice(_NUMBERS), units[place % len(units)], rng.choice(_MARKS)
        lower_case = place % 3 == 1
        dialects[source] = Dialect(
            layouts[place], headings, dates[place], thousands, point, unit, marks, lower_case
        )
    return dialects


def describe(source: str, dialect: Dialect) -> str:
    """The procedure's line on a source, for `Terms.prose` to fill in."""
    places = {name: f"`{heading}`" for name, heading in dialect.headings.items()}
    if dialect.layout == FIXED:
        places = {name: f"{start + 1}-{end}" for name, (start, end) in dialect.spans.items()}
    layouts = {JSON: "JSON lines", FIXED: "fixed width"}
    layout = layouts.get(dialect.layout) or f"separated by {_SEPARATORS[dialect.layout]}"
    fields = ", ".join(f"{place} ({_MEANINGS[name]})" for name, place in places.items())
    return (
        f"- **{source}**: {layout}. Fields: {fields}. Dates are {_DATES[dialect.dates]}. The $measure is in "
        f"{dialect.unit}, and 1234.5 would be written `{_number(Decimal('1234.5'), dialect)}`. "
        "State `{}` is confirmed, `{}` estimated and `{}` cancelled.".format(*dialect.marks)
    )


def export_file(export: Export, dialect: Dialect, domain: Domain) -> tuple[str, str]:
    """The export's path and its text."""
    header, rows = export.header._asdict(), [_cells(row, dialect, domain) for row in export.rows]
    if dialect.layout == JSON:
        objects = [header, *({dialect.headings[name]: row[name] for name in row} for row in rows)]
        suffix, lines, trailer = "jsonl", list(map(json.dumps, objects)), json.dumps({"rows": export.trailer})
    elif dialect.layout == FIXED:
        lines = ["HDR " + " ".join(map(str, header.values()))]
        lines += ["".join(cell.rjust(_WIDTHS[name]) for name, cell in row.items()) for row in rows]
        suffix, trailer = "dat", f"TRL {export.trailer or 0:06}"
    else:
        text = io.StringIO()
        csv.writer(text, delimiter=dialect.layout).writerows(
            row.values() for row in [dialect.headings, *rows]
        )
        lines = ["# " + " ".join(f"{key}={header[key]}" for key in header), *text.getvalue().splitlines()]
        suffix, trailer = "txt", f"# rows={export.trailer}"
    return f"{export.stem}.{suffix}", "\n".join(lines + [trailer] * (export.trailer is not None)) + "\n"


def _cells(sent: Sent, dialect: Dialect, domain: Domain) -> dict[str, str]:
    row, size = sent.row, domain.units[dialect.unit]
    spell = str.lower if dialect.lower_case else str.upper
    quantity = Decimal(row.quantity * size.denominator) / size.numerator
    cells = {name: spell(getattr(row, name)) for name in ("id", "account", "item")} | {
        "day": date.fromisoformat(row.day).strftime(dialect.dates),
        "quantity": _number(quantity, dialect) if quantity else "",
        "state": dialect.marks[sent.state],
    }
    return {name: cells[name] for name in dialect.headings}


def _number(value: Decimal, dialect: Dialect) -> str:
    return f"{value:,f}".translate({ord(","): dialect.thousands, ord("."): dialect.point})
