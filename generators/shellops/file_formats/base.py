"""The base class of the file formats, and their helpers for lines and values."""

import shlex
from collections.abc import Mapping, Sequence

from taskmill.generators.shellops.rejections import AmbiguousRequest

# Values by field name. It also has its file's `path`, and its `line` number if it lies on one line.
Record = Mapping[str, str]

LINE_OF = "@"  # the column `@port` holds the number of the line on which the field `port` is written


class FileFormat:
    """A way to read records from a file: `read` in Python, and `action` in bash."""

    name: str
    rules: str  # POSIX awk that fills the array v for each record, and calls emit()

    def read(self, path: str, text: str) -> Sequence[Record]:
        """The file's records. Raises AmbiguousRequest if it cannot be parsed."""
        raise NotImplementedError

    def assign(self, text: str, record: Record, field: str, value: str) -> str:
        """The file's text, with one field of one record set to `value`."""
        raise AmbiguousRequest("the format cannot be edited")

    def value_prefix(self, field: str) -> str:
        """An extended regular expression, with no group, for what precedes the field's value on its line."""
        return f'{field.rpartition(".")[2]}"? *[:=] *"?'

    def action(self, columns: Sequence[str]) -> str:
        """The end of a `find` command, which prints these columns of every record with tabs between them."""
        cells = ", ".join(map(self._cell, columns))
        program = f'function emit() {{ print {cells} }}\n{{ sub(/\\r$/, "") }}\n{self.rules.strip()}'
        return f"-exec awk -v OFS='\\t' {indented(program)} {{}} +"

    def _cell(self, column: str) -> str:
        """The awk expression for a column."""
        if column == "path":
            return "substr(FILENAME, 3)"
        return "FNR" if column.startswith(LINE_OF) else f'v["{column}"]'


def indented(program: str) -> str:
    """An awk program as one quoted shell word, with its lines indented."""
    return shlex.quote("".join(f"\n    {line}" for line in program.splitlines()))


def lines_of(text: str) -> list[str]:
    """The text's lines, split as awk and sed do: at newlines alone."""
    return text.removesuffix("\n").split("\n") if text else []


def to_text(value: object) -> str:
    """A parsed value as a record holds it: 8 gives "8", and True gives "true"."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def typed_like(old: object, value: str) -> object:
    """The text `value`, converted to the type of `old`: `typed_like(8, "9")` gives 9."""
    if isinstance(old, bool):
        return value == "true"
    return int(value) if isinstance(old, int) else value
