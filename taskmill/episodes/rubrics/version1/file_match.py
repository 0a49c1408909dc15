"""Compares a deliverable with the recorded one: by what it says, and by whatever else the task fixed."""

import io
import json
import posixpath
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from taskmill.engines.compare.file_contents import Form, parse, same_content
from taskmill.engines.compare.sqlite_contents import read_database
from taskmill.episodes.rubrics.version1.canonical_text import same_reading
from taskmill.episodes.rubrics.version1.rubric import Facet
from taskmill.schemas.workspace import Entry


def alike(path: str, wanted: Entry | None, found: Entry | None, facets: Collection[Facet] = ()) -> bool:
    if wanted is None or found is None or wanted == found:
        return wanted == found
    if "link" in (wanted.kind, found.kind) or wanted.kind != found.kind:
        return wanted.kind == found.kind and posixpath.normpath(wanted.text) == posixpath.normpath(found.text)
    if "mode" in facets and wanted.mode != found.mode:
        return False
    if "executable" in facets and wanted.executable != found.executable:
        return False
    if database := read_database(wanted.data):
        return database == read_database(found.data)
    form: Form = "lines" if "text" in facets else "unordered" if "any_order" in facets else "content"
    views = [view for facet, view in _VIEWS.items() if facet in facets]
    same = same_content(path, wanted.data, found.data, form) or (
        form != "lines" and same_reading(path, wanted.data, found.data, any_order=form == "unordered")
    )
    return same and all(view(path, wanted.data) == view(path, found.data) for view in views)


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
