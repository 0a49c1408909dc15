"""Finds where a result rests on a choice that the task left open, so that no rubric could be fair."""

import posixpath
import re

from taskmill.generators.vera.replayed_run import Job
from taskmill.schemas.rejection import Reject

_DRAWS = re.compile(r"\brandom\.\w|\bfrom random\b|\bshuf\b|\$RANDOM|\brand(?:om)?\(|\bsort -R")
_WHICH_COPY = r"\b(?:first|last|(?:old|new|short|long|earli|lat|low|high)e(?:st|r)|alphabet\w+|originals?)\b"
_UNROUNDED = re.compile(r"(?<![\w.])\d+\.\d{12,}\b")


def require_no_open_choice(job: Job) -> None:
    if _is_drawn(job):
        raise Reject("result is a random draw", "another right way would draw otherwise, even from one seed")
    if path := _either_copy(job):
        raise Reject("task leaves a choice open", f"{path} could as rightly have been kept as its copy")
    if path := _unrounded(job):
        raise Reject(
            "task leaves a choice open", f"{path} has numbers that are not rounded; say how to round"
        )


def _is_drawn(job: Job) -> bool:
    """Unless the task gives the very call that draws."""
    request = job.request
    asked = request.says(r"\brandom|\bshuffl|\bseed\b|\bsampl") and not request.says(r"\brandom\.\w+\(")
    return bool(asked and (job.compared or job.answer) and _DRAWS.search(job.typed))


def _either_copy(job: Job) -> str | None:
    """A duplicate that was removed, where nothing in the task tells it from the one that stayed."""
    request, files = job.request, job.start.files
    if not request.says(r"duplicat|\bdedup|identical|same content") or request.says(_WHICH_COPY):
        return None
    kept = {entry.data: path for path, entry in files.items() if job.end.get(path) == entry}

    def described(path: str) -> tuple[bool, str]:
        folder = posixpath.dirname(path)
        return request.spells(path) or request.names(path), folder if request.spells(folder) else ""

    gone = (path for path in job.files if path in files and path not in job.end and files[path].data in kept)
    return next((path for path in gone if described(path) == described(kept[files[path].data])), None)


def _unrounded(job: Job) -> str | None:
    """A file with a computed number whose last digits depend on the tool, and on the order of its sums."""
    for path in filter(job.expected.files.__contains__, job.compared):
        numbers = set(_UNROUNDED.findall(job.end[path].text))
        for entry in job.start.files.values() if numbers else ():
            numbers -= set(_UNROUNDED.findall(entry.text))
        if numbers and not job.request.says(r"\bround|decimal|precision"):
            return path
    return None
