"""Reads a file as a list of records: a table's rows, a JSON list's items, or a text's lines."""

import csv
import io
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

from taskmill.engines.compare.file_contents import parse
from taskmill.episodes.rubrics.text import tokens

Layout = Literal["table", "values", "text"]

_SEPARATORS = ",;\t|"
_FENCES = {b"---": "head.yaml", b"+++": "head.toml"}
_MAX_VALUES = 2_000_000  # YAML's aliases can make a small file hold any number


class Records(NamedTuple):
    layout: Layout
    items: list[Any]  # a row's cells, any value, or a line's blank-separated fields
    texts: list[str]  # each one as it is written. Empty where the file does not give one a line
    is_list: bool = True  # False for a file that holds one value


class Page(NamedTuple):
    fence: bytes
    head: bytes
    values: dict[str, Any]  # of the head
    body: bytes


def read_records(path: str, data: bytes) -> Records:
    """A file whose name promises no structure, or that is malformed, is text."""
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    if path.lower().endswith((".csv", ".tsv")) and lines:
        try:
            rows = list(filter(None, csv.reader(io.StringIO(text), delimiter=separator(data))))
            return Records("table", rows, lines if len(lines) == len(rows) else [])
        except csv.Error:
            pass
    elif not path.endswith(".md") and (value := parse(path, data)) is not None:
        items = value if isinstance(value, list) else [value]
        return Records("values", items, lines if path.endswith(".jsonl") else [], isinstance(value, list))
    elif path.endswith(".xml") and "<!DOCTYPE" not in text:  # that may define entities
        with suppress(ValueError, ElementTree.ParseError):
            canonical = ElementTree.canonicalize(text, strip_text=True)
            lines = canonical.replace("><", ">\n<").split("\n")
    is_page = path.endswith(".md")
    lines = [line for line in lines if (is_page or not is_comment(line)) and not _is_divider(line)]
    return Records("text", [_fields(line) for line in lines], lines)


def read_page(data: bytes) -> Page | None:
    """None unless the file has front matter, in YAML or TOML."""
    fence, _, rest = data.replace(b"\r\n", b"\n").partition(b"\n")
    head, closed, body = rest.partition(b"\n" + fence + b"\n")
    values = parse(_FENCES[fence], head) if closed and fence in _FENCES else None
    return Page(fence, head, values, body.strip(b"\n")) if isinstance(values, dict) else None


def separator(data: bytes) -> str:
    return max(_SEPARATORS, key=data.partition(b"\n")[0].decode(errors="replace").count)


def field(record: Any, key: int | str) -> Any:
    """A record's field, or None if it has none such."""
    if isinstance(record, dict):
        return record.get(key)
    return record[key] if isinstance(record, list) and isinstance(key, int) and key < len(record) else None


def comparable(value: Any, *, any_order: bool = False) -> Hashable:
    """What is equal for equal values: keys in any order, lists too if asked, and numbers to 12 digits.

    Raises ValueError for a value that is too large.
    """
    left = _MAX_VALUES

    def reduced(part: Any) -> Hashable:
        nonlocal left
        if (left := left - 1) < 0:
            raise ValueError("too many values")
        if isinstance(part, dict):
            return "keys", *sorted(((str(key), reduced(each)) for key, each in part.items()), key=repr)
        if isinstance(part, list):
            return "items", *(sorted(map(reduced, part), key=repr) if any_order else map(reduced, part))
        if isinstance(part, float):
            return int(part) if part.is_integer() else ("number", f"{part:.12g}")
        return part if type(part) in (str, int) else repr(part)

    return reduced(value)


def is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not line.startswith("#!")


def _is_divider(line: str) -> bool:
    """Of a Markdown table."""
    return "|" in line and not line.strip("|-: ")


def _fields(line: str) -> list[str]:
    """A line of a Markdown table by its cells, and any other by its blanks."""
    if line.startswith("|"):
        return ["".join(tokens(cell)) for cell in line.strip("|").split("|")]
    return line.split()
