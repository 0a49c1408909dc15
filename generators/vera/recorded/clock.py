"""Finds code that reads the clock, and makes it read another day, which shows what depends on that."""

from taskmill.episodes.rubrics.text import occurrences
from taskmill.generators.vera.file_types import is_code
from taskmill.schemas.workspace import Workspace, file

_READINGS = ("today(", ".now(", "utcnow(", "time.time(", "Date.now(", "new Date()", "$(date", "systime(")
_ANOTHER_DAY = {
    "Date.now()": "2246000000000",
    "new Date()": "new Date(2246000000000)",
    "time.time()": "2246000000.0",
    "systime()": "2246000000",
    "$(date +": "$(date -d 2041-03-04 +",
    **{
        call: f"{call}.replace(2041, 3, 4)"
        for call in (".today()", ".now()", ".utcnow()", ".now(timezone.utc)", ".now(UTC)")
    },
}


def on_another_day(tree: Workspace) -> Workspace:
    """The tree with each reading of the clock that has a usual form replaced by one of a day far ahead."""
    changes = {}
    for path, entry in tree.files.items():
        if is_code(path, entry) and (text := _shifted(entry.text)) != entry.text:
            changes[path] = file(text, entry.mode)
    return tree.changed(changes)


def other_reading(code: str) -> str | None:
    """A reading of the clock in this code that `on_another_day` would leave, if it has one."""
    for usual in _ANOTHER_DAY:
        code = code.replace(usual, " ")
    return next((each for each in _READINGS if occurrences(code, [each])), None)


def _shifted(code: str) -> str:
    for usual, other in _ANOTHER_DAY.items():
        code = code.replace(usual, other)
    return code
