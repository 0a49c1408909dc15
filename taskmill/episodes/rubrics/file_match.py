"""Compares a deliverable with the recorded one: by what it says, and by whatever else the task fixed."""

import io
import json
import posixpath
import re
import sqlite3
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import closing
from typing import Any

from taskmill.engines.compare.file_contents import MAX_UNPACKED, Form, parse, same_content
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.episodes.rubrics.canonical_text import same_reading
from taskmill.schemas.rubric import Facet
from taskmill.schemas.workspace import Entry

_SQLITE = b"SQLite format 3\0"
_CONTENTS = "select type, tbl_name, rootpage from sqlite_master where name not like 'sqlite_%'"
_MAX_SQLITE_STEPS = 50_000_000
_LITTER = re.compile(r"(?:^|/)(?:\.git|__pycache__|\.\w+_cache|[^/]+\.egg-info)(?:/|$)")


def is_litter(path: str) -> bool:
    """What tools leave behind without being asked."""
    return bool(_LITTER.search(path))


def alike(path: str, wanted: Entry | None, found: Entry | None, facets: Collection[Facet] = ()) -> bool:
    if wanted is None or found is None or wanted == found:
        return wanted == found
    if "link" in (wanted.kind, found.kind) or wanted.kind != found.kind:
        return wanted.kind == found.kind and posixpath.normpath(wanted.text) == posixpath.normpath(found.text)
    if "mode" in facets and wanted.mode != found.mode:
        return False
    if "executable" in facets and wanted.executable != found.executable:
        return False
    if wanted.data.startswith(_SQLITE) and (tables := _tables(wanted.data)) is not None:
        return tables == _tables(found.data)
    form: Form = "lines" if "text" in facets else "unordered" if "any_order" in facets else "content"
    views = [view for facet, view in _VIEWS.items() if facet in facets]
    same = same_content(path, wanted.data, found.data, form) or (
        form != "lines" and same_reading(path, wanted.data, found.data, any_order=form == "unordered")
    )
    return same and all(view(path, wanted.data) == view(path, found.data) for view in views)


def _tables(data: bytes) -> tuple[dict[str, Any], Counter[Any]] | None:
    """A database's rows by table, and what else it has on which table. No view or trigger is run."""
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(data[:18] + b"\1\1" + data[20:])  # a file in WAL mode would not open
            database.set_progress_handler(lambda: 1, _MAX_SQLITE_STEPS)
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_UNPACKED)
            database.execute("pragma trusted_schema = off")
            listed = database.execute(_CONTENTS).fetchall()
            tables = {
                name: _rows(database, name) for kind, name, stored in listed if kind == "table" and stored
            }
            return tables, Counter((kind, name) for kind, name, _ in listed)
    except (sqlite3.Error, MemoryError, UnicodeError):
        return None


def _rows(database: sqlite3.Connection, table: str) -> tuple[list[str], Counter[Any]]:
    rows = database.execute(f"select * from {quote_identifier(table)}")
    return [column[0].casefold() for column in rows.description], Counter(rows)


def _members(data: bytes) -> list[tuple[str, bool, Any, Any]]:
    """Each member's name, whether it is a folder, its owner and its time. Empty for what is no archive."""
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            with zipfile.ZipFile(io.BytesIO(data)) as zipped:
                return [(m.filename, m.is_dir(), None, m.date_time) for m in zipped.infolist()]
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            return [(m.name.removeprefix("./"), m.isdir(), (m.uid, m.gid), int(m.mtime)) for m in tar]
    except Exception:  # each decompressor has errors of its own
        return []


def _indents(path: str, data: bytes) -> Counter[bytes]:
    return Counter(line[: len(line) - len(line.lstrip())] for line in data.splitlines() if line.strip())


_VIEWS: dict[Facet, Callable[[str, bytes], Any]] = {
    "line_ends": lambda _, data: b"\r\n" in data,
    "final_newline": lambda _, data: len(data) - len(data.rstrip(b"\r\n")),
    "indent": _indents,
    "comments": lambda _, data: re.findall(rb"(?m)(?:^|\s)[#;] ?(.*\S)", data),
    "key_order": lambda path, data: re.findall(
        r'"(?:[^"\\]|\\.)*":', json.dumps(parse(path, data), default=str)
    ),
    "member_order": lambda _, data: [name for name, folder, *_ in _members(data) if not folder],
    "member_folders": lambda _, data: {name for name, folder, *_ in _members(data) if folder},
    "member_owners": lambda _, data: {owner for _, _, owner, _ in _members(data)},
    "member_times": lambda _, data: {time for *_, time in _members(data)},
}
