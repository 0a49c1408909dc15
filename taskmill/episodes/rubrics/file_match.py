"""Compares a file with a stored one: by what it says, and by as much of its form as the rubric asks."""

import posixpath
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from taskmill.engines.compare.file_contents import is_overgrown, same_content
from taskmill.engines.compare.sqlite_contents import read_database, without_ids
from taskmill.episodes.rubrics.records import Records, comparable, field, read_page, read_records, separator
from taskmill.episodes.rubrics.text import occurrences, tokens
from taskmill.schemas.rubric import File
from taskmill.schemas.workspace import Entry

NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")

_LITTER = re.compile(r"(?:^|/)(?:\.git|__pycache__|\.\w+_cache|[^/]+\.egg-info)(?:/|$)")


def is_litter(path: str) -> bool:
    """What tools leave behind without being asked."""
    return bool(_LITTER.search(path))


def is_text(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "file" and b"\0" not in entry.data


def has_crlf(entry: Entry) -> bool:
    return entry.data.count(b"\r\n") == entry.data.count(b"\n") > 0


def alike(path: str, wanted: Entry | None, found: Entry | None, form: File) -> bool:
    if wanted is None or found is None or wanted == found:
        return wanted == found
    if wanted.kind != "file" or found.kind != "file":
        return wanted.kind == found.kind and posixpath.normpath(wanted.text) == posixpath.normpath(found.text)
    if (wanted.mode ^ found.mode) & form.mode:
        return False
    if form.byte_order_mark and not found.data.startswith(BOM_UTF8):
        return False
    if form.crlf and not has_crlf(found):
        return False
    if form.compare == "bytes" or wanted.data == found.data:
        return wanted.data == found.data
    if database := read_database(wanted.data):
        other = read_database(found.data)
        return other is not None and without_ids(database, form.free_ids) == without_ids(other, form.free_ids)
    if form.compare == "lines" or not is_text(wanted) or is_overgrown(wanted.data, found.data):
        return same_content(path, wanted.data, found.data, form.compare)
    if form.front_matter:
        return _same_page(wanted.data, found.data)
    ours, theirs = read_records(path, wanted.data), read_records(path, found.data)
    if (ours.layout, ours.is_list) != (theirs.layout, theirs.is_list) or not all(
        occurrences(found.text, [each]) for each in form.comments
    ):
        return False
    if ours.layout == "table" and separator(wanted.data) != separator(found.data):
        return False
    try:
        return _same_records(ours, theirs, form)
    except (ValueError, RecursionError):
        return False


def decimals(column: Sequence[Any]) -> set[int]:
    """How many decimal places a column's numbers have."""
    return {
        len(cell.partition(".")[2]) for cell in column if isinstance(cell, str) and NUMBER.fullmatch(cell)
    }


def _same_page(wanted: bytes, found: bytes) -> bool:
    ours, theirs = read_page(wanted), read_page(found)
    if not (ours and theirs and (ours.fence, ours.body) == (theirs.fence, theirs.body)):
        return False
    try:
        return comparable(ours.values) == comparable(theirs.values)
    except (ValueError, RecursionError):
        return False


def _same_records(ours: Records, theirs: Records, form: File) -> bool:
    # A column whose numbers are written as they came is compared by value. `1.10` may be a version.
    columns = zip(*ours.items[1:], strict=False) if ours.layout == "table" else ()
    by_value = {
        place
        for place, column in enumerate(columns)
        if len(decimals(column)) > 1
        and not any(cell[-1:] == "0" and decimals([cell]) - {0, 1} for cell in column)
    }

    def read(record: Any) -> Any:
        if ours.layout != "table":
            return record
        cells = ["" if n in form.free_columns else c for n, c in enumerate(record)]
        return [float(c) if n in by_value and NUMBER.fullmatch(c) else c for n, c in enumerate(cells)]

    def whole(record: Any) -> Hashable:
        if ours.layout == "text":
            return tuple(tokens(" ".join(record)))
        return comparable(read(record), any_order=form.any_order_within and ours.layout == "values")

    def keys(records: Records) -> list[Hashable]:
        return [comparable([field(read(each), key) for key in form.sorted_by]) for each in records.items]

    wanted, found = list(map(whole, ours.items)), list(map(whole, theirs.items))
    if not form.any_order:
        return wanted == found
    heads_agree = not form.header or wanted[:1] == found[:1]
    return heads_agree and Counter(wanted) == Counter(found) and keys(ours) == keys(theirs)
