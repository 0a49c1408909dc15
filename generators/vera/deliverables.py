"""Tells what a run was asked to change from what it only used along the way."""

import posixpath
import re
from collections.abc import Collection, Sequence

from taskmill.episodes.rubrics.file_match import is_litter
from taskmill.generators.vera.parse_instructions import Request
from taskmill.schemas.workspace import Entry, Workspace, ancestors

_SOURCE = re.compile(
    r"(?:\.(?:py|sh|bash|awk|sed|jq|sql|[cm]?js|ts|rb|pl|php|go|rs|java|c|cc|cpp|h|mk)|Makefile)$"
)
_TEST = re.compile(r"(?:^|/)(?:tests?|spec)/|(?:^|/)test_|[_.](?:test|spec)\.\w+$|conftest")
_LEFTOVER = re.compile(r"\.(?:bak|orig|tmp|old|new|swp|rej)(?:/|$)|~$")
_OWN_WORDS = 8  # in a file, from which on its wording was the agent's choice


def is_source(path: str, entry: Entry | None) -> bool:
    return bool(entry and entry.kind == "file" and (_SOURCE.search(path) or entry.data.startswith(b"#!")))


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def was_typed(entry: Entry, commands: str) -> bool:
    """Whether the agent wrote most of a file out, and did not copy, unpack or generate it."""
    lines = [line.strip() for line in entry.text.splitlines() if line.strip()]
    return 2 * sum(line in commands for line in lines) > len(lines)


def deliverables(request: Request, end: Workspace, commands: str) -> list[str]:
    """Original files that were changed, moved or removed, and new ones that the task calls for."""
    start = request.workspace
    changes = {path: entry for path, entry in end.changes_since(start).items() if not is_litter(path)}
    gone = [path for path in start.files if path not in end]
    filled = {path.rpartition("/")[0] for path in end}

    def counts(path: str, after: Entry | None) -> bool:
        before = start.get(path)
        if before and (before.kind != "folder" or after):
            return True
        if after is None:  # a folder may go or stay once it is empty, unless the task says
            return request.says(r"empty (?:sub)?(?:director|folder)|(?:director|folder)\w* [^.]{0,40}empty")
        if after.kind == "folder":
            return path not in filled and (request.spells(path) or request.names_folder(path))
        helper = is_source(path, after) and was_typed(after, commands)
        if helper and is_test(path) and request.asks_for_tests:
            return True
        return request.gives(path) or (not helper and _called_for(path, after, request, gone))

    return [path for path, after in changes.items() if counts(path, after)]


def _called_for(path: str, entry: Entry, request: Request, gone: Sequence[str]) -> bool:
    """A new file that the task does not spell out: moved, converted, named by a pattern or in its folder."""
    start, name = request.workspace, posixpath.basename(path)
    if any(entry.data == start[old].data or name.startswith(f"{posixpath.basename(old)}.") for old in gone):
        return not _is_backup(path, request)
    stem, suffix = posixpath.splitext(path)
    converted = any(stem in (old, posixpath.splitext(old)[0]) for old in start.files)
    return not _is_backup(path, request) and (
        (request.names(path) and all(name != posixpath.basename(old) for old in start))
        or any(map(request.names_folder, ancestors(path)))
        or (converted and request.says(rf"\b{re.escape(suffix[1:])}\b"))
    )


def _is_backup(path: str, request: Request) -> bool:
    ending = _LEFTOVER.search(path)
    return bool(ending and not request.says(re.escape(ending[0].rstrip("/"))))


def closed_folders(request: Request, end: Workspace, delivered: Collection[str]) -> list[str]:
    """Where choosing the files was part of the job, so that one too many is a mistake."""
    start = request.workspace
    chosen = [path for path in delivered if path in end and path not in start and not request.spells(path)]
    folders = {
        next((folder for folder in ancestors(path) if request.names_folder(folder)), posixpath.dirname(path))
        for path in chosen
    }
    scratch = [
        path for path in end.files if path not in start and path not in delivered and not is_litter(path)
    ]
    return sorted(folders - {"", *(folder for path in scratch for folder in ancestors(path))})


def is_free_text(path: str, end: Workspace, request: Request, commands: str) -> bool:
    """Whether the agent worded the file itself, so that another right version would not be like it."""
    return has_own_words(end[path].text, commands, request, _OWN_WORDS)


def has_own_words(text: str, typed: str, request: Request, least: int, given: str = "") -> bool:
    """Whether so many of its words were typed by the agent, and come from no task, file or `given` text."""

    def words(text: str) -> set[str]:
        return set(re.findall(r"[a-z]{3,}", text.lower()))

    own = (words(text) & words(typed)) - words(f"{request.in_full} {given}")
    for entry in request.workspace.files.values():
        if len(own) < least:
            break
        own -= words(entry.text)
    return len(own) >= least
