"""What every way of reading a file offers."""

import shlex
from collections.abc import Mapping, Sequence

from taskmill.schemas.rejection import Reject

Record = Mapping[str, str]  # by field name; also `path`, and `line` where a record lies on one line

LINE_OF = "@"  # before a field's name, the column that holds the number of the line that it is on


class Unclear(Reject):
    """A request would not have exactly one defensible result."""


class Format:
    name: str
    rules: str  # POSIX awk that fills the array v for each record, and calls emit()

    def read(self, path: str, text: str) -> Sequence[Record]:
        raise NotImplementedError

    def assign(self, text: str, record: Record, field: str, value: str) -> str:
        """The file, with one field of one record changed."""
        raise Unclear("the format cannot be edited")

    def before(self, field: str) -> str:
        """An extended regular expression, with no group, for what comes before the field's value."""
        return f'{field.rpartition(".")[2]}"? *[:=] *"?'

    def action(self, columns: Sequence[str]) -> str:
        """What follows find's tests, to print these columns of every record with tabs between them."""
        cells = ", ".join(map(self._cell, columns))
        program = f'function emit() {{ print {cells} }}\n{{ sub(/\\r$/, "") }}\n{self.rules.strip()}'
        return f"-exec awk -v OFS='\\t' {indented(program)} {{}} +"

    def _cell(self, column: str) -> str:
        if column == "path":
            return "substr(FILENAME, 3)"
        return "FNR" if column.startswith(LINE_OF) else f'v["{column}"]'


def indented(program: str) -> str:
    return shlex.quote("".join(f"\n    {line}" for line in program.splitlines()))


def lines_of(text: str) -> list[str]:
    """Split as awk and sed do: at newlines alone."""
    return text.removesuffix("\n").split("\n") if text else []


def with_line(text: str, record: Record, line: str) -> str:
    lines = text.split("\n")
    lines[int(record["line"]) - 1] = line
    return "\n".join(lines)


def line_at(text: str, record: Record) -> str:
    return text.split("\n")[int(record["line"]) - 1].removesuffix("\r")


def spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def typed_like(old: object, value: str) -> object:
    if isinstance(old, bool):
        return value == "true"
    return int(value) if isinstance(old, int) else value
