"""Formats a result as the text that an agent reads: a header line, then tab-separated rows."""

from collections.abc import Sequence

from taskmill.engines.results.records import Cell, Failure, Result, Row

_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})


def show_cell(cell: Cell) -> str:
    """A cell on one line. None is NULL, so the empty text and the text NULL are quoted."""
    if cell is None:
        return "NULL"
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return f"{cell + 0.0:.14g}"
    if cell in ("", "NULL"):
        return f"'{cell}'"
    return str(cell).translate(_ESCAPES)


def show_rows(columns: Sequence[str], rows: Sequence[Row]) -> str:
    """A header line, then a line for each row, with tabs between the cells."""
    header = "\t".join(column.translate(_ESCAPES) for column in columns)
    return "\n".join([header, *("\t".join(map(show_cell, row)) for row in rows)])


def shortened(text: str, limit: int) -> str:
    """The text, or if it is longer than `limit`, its beginning and its end with a notice between them."""
    if len(text) <= limit:
        return text
    notice, end = "\n[cut: the middle is left out]\n", limit // 4
    return text[: limit - end - len(notice)] + notice + text[-end:]


def show_outcome(outcome: Result | Failure) -> str:
    """A tool's reply for a query: its rows, with a notice if they were cut, or its error."""
    if isinstance(outcome, Failure):
        return f"Error: {outcome.message}"
    text = show_rows(outcome.columns, outcome.rows)
    return f"{text}\n[cut: only the first {len(outcome.rows)} rows are shown]" if outcome.cut else text
