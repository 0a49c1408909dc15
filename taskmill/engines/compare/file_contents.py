"""Compares two files by content: structured files by their parsed values, and archives by their members."""

import configparser
import csv
import gzip
import io
import json
import posixpath
import re
import tarfile
import tomllib
import zipfile
from collections.abc import Callable
from typing import IO, Any, Literal

import yaml

from taskmill.engines.processes.limits import MB

# content: by what it parses to. lines: as text. unordered: as `content`, with rows or lines in any order.
Form = Literal["content", "lines", "unordered"]

MAX_UNPACKED = 64 * MB
_MAX_GROWTH, _SLACK = 20, 10_000
_MAX_YAML_DEPTH = 100
_TARS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_YAML = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def same_content(path: str, expected: bytes, actual: bytes, form: Form = "content") -> bool:
    """Whether two versions of the file at `path` hold the same, as judged by `form`.

    Line ends and final newlines never count. A file that is not what its name says is compared as text.
    """
    if expected == actual:
        return True
    if is_overgrown(expected, actual):
        return False
    if form != "lines":
        if (members := archive_members(path, expected)) is not None:
            found = archive_members(path, actual) or {}
            return members.keys() == found.keys() and all(
                same_content(name, data, found[name], form) for name, data in members.items()
            )
        if (value := parse(path, expected)) is not None:
            same = _same(value, parse(path, actual), any_order=form == "unordered")
            return same and (form != "unordered" or keeps_header(path, expected, actual))
    return b"\0" not in expected and _same(_lines(expected), _lines(actual), any_order=form == "unordered")


def is_archive(path: str) -> bool:
    """Whether a file of this name is compared by its members."""
    return path.endswith((".zip", ".gz", *_TARS))


def is_overgrown(expected: bytes, actual: bytes) -> bool:
    """Whether `actual` is so much longer than `expected` that it is not worth parsing."""
    return len(actual) > _MAX_GROWTH * len(expected) + _SLACK


def parse(path: str, data: bytes) -> Any:
    """The value of a structured file. None if its name promises no structure, or it is malformed."""
    parser = _PARSERS.get(posixpath.splitext(path)[1].lower())
    try:
        return parser(data.decode("utf-8-sig").replace("\r\n", "\n")) if parser else None
    except (ValueError, RecursionError, csv.Error, configparser.Error, yaml.YAMLError):
        return None


def table(path: str, data: bytes) -> list[list[str]]:
    """The rows of a .csv or .tsv file. Empty for any other file, or a malformed one."""
    return (parse(path, data) or []) if path.endswith((".csv", ".tsv")) else []


def header(path: str, data: bytes) -> list[str]:
    """A table's first row if it looks like a header, with a word above a column of figures.

    Otherwise empty.
    """
    columns = zip(*(rows := table(path, data)), strict=False)
    titled = any(
        not re.search(r"\d", title) and any(cells) and all(re.search(r"\d|^$", cell) for cell in cells)
        for title, *cells in columns
    )
    return rows[0] if titled else []


def keeps_header(path: str, expected: bytes, actual: bytes) -> bool:
    """Whether `actual` starts with the header of `expected`, if that has one."""
    titles = header(path, expected)
    return not titles or table(path, actual)[:1] == [titles]


def _same(expected: Any, actual: Any, any_order: bool = False) -> bool:
    """Deep equality, in which True is not 1.

    It walks only `expected`, so YAML aliases in `actual` cannot blow it up.
    """
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and expected.keys() == actual.keys()
            and all(_same(value, actual[key]) for key, value in expected.items())
        )
    if not isinstance(expected, list):
        alike = expected == actual or (expected != expected and actual != actual)
        return alike and isinstance(expected, bool) == isinstance(actual, bool)
    if not isinstance(actual, list) or len(expected) != len(actual):
        return False
    if not any_order:
        return all(map(_same, expected, actual))
    unmatched = list(actual)
    for item in expected:
        index = next((index for index, other in enumerate(unmatched) if _same(item, other)), None)
        if index is None:
            return False
        del unmatched[index]
    return True


def _lines(data: bytes) -> list[bytes]:
    return data.replace(b"\r\n", b"\n").rstrip(b"\r\n").split(b"\n")


def _csv_parser(delimiter: str) -> Callable[[str], Any]:
    return lambda text: [row for row in csv.reader(io.StringIO(text), delimiter=delimiter) if row]


def _yaml(text: str) -> Any:
    depth = 0
    for event in yaml.parse(text, _YAML):  # the C loader recurses without a limit
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_YAML_DEPTH:
            raise ValueError("nested too deeply")
    try:
        documents = list(yaml.load_all(text, _YAML))
    except (AttributeError, LookupError, TypeError) as error:  # what a tag on the wrong value raises
        raise ValueError(error) from error
    return documents[0] if len(documents) == 1 else documents or None


def _ini(text: str) -> Any:
    parser = configparser.RawConfigParser(default_section="\0")
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _properties(text: str) -> Any:
    return _ini(f"[all]\n{text}").get("all")


def _front_matter(text: str) -> Any:
    """A Markdown page's front matter, with its body under the empty key. None if it has none."""
    page = re.fullmatch(r"---\n(.*?\n)---\n(.*)", text, re.DOTALL)
    head = _yaml(page[1]) if page else None
    return {**head, "": page[2].strip("\n")} if page and isinstance(head, dict) else None


_PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": json.loads,
    ".jsonl": lambda text: [json.loads(line) for line in text.split("\n") if line.strip()],
    ".csv": _csv_parser(","),
    ".tsv": _csv_parser("\t"),
    ".yaml": _yaml,
    ".yml": _yaml,
    ".toml": tomllib.loads,
    ".ini": _ini,
    ".cfg": _ini,
    ".properties": _properties,
    ".md": _front_matter,
}


def archive_members(path: str, data: bytes) -> dict[str, bytes] | None:
    """An archive's files by name. None if it is no archive, or unpacks to more than the limit."""
    bytes_left = MAX_UNPACKED

    def read_member(member: IO[bytes] | gzip.GzipFile | None) -> bytes:
        nonlocal bytes_left
        content = member.read(bytes_left + 1) if member else b""
        if (bytes_left := bytes_left - len(content)) < 0:
            raise ValueError("too large")
        return content

    try:
        if path.endswith(".zip"):
            with zipfile.ZipFile(io.BytesIO(data)) as zipped:
                names = [name for name in zipped.namelist() if not name.endswith("/")]
                return {posixpath.normpath(name): read_member(zipped.open(name)) for name in names}
        if path.endswith(_TARS):
            with tarfile.open(fileobj=io.BytesIO(data)) as tar:
                files = (member for member in tar if member.isfile())
                return {
                    posixpath.normpath(member.name): read_member(tar.extractfile(member)) for member in files
                }
        if path.endswith(".gz"):
            return {path.removesuffix(".gz"): read_member(gzip.GzipFile(fileobj=io.BytesIO(data)))}
    except Exception:  # each decompressor has errors of its own
        return None
    return None
