"""Reads the lists of files in a plan, and says whether they name the right ones."""

import re

from taskmill.episodes.rubrics.version1.output_match import covers, relative
from taskmill.episodes.rubrics.version1.rubric import Listed
from taskmill.schemas.workspace import Workspace


def lists_files(answer: str, check: Listed, start: Workspace, mount: str) -> bool:
    # A list goes on past the end of its line after a comma, or as bullets.
    going_on = r"(?:(?!(?:reads|changes)\**:)(?:.|(?<=[,:])\n|\n(?=\s*[-*] )))*"
    lists = re.findall(rf"(?i)(?<!\w){check.label}\**:({going_on})", answer)
    entries = _entries(lists[-1], mount) if lists else set()
    if not check.every:
        return any(covers(entry, path) for entry in entries for path in check.paths)
    belonging, named = {*check.paths, *check.optional}, set[str]()
    known = {*belonging, *start.files}
    for entry in entries:
        meant = {entry} if entry in known else {path for path in known if covers(entry, path)}
        if meant <= belonging:
            named |= meant
        elif entry not in start or (meant & belonging) <= start.keys():
            return False  # only a folder that gains a file may be named for all that it holds
    return named >= set(check.paths)


def _entries(text: str, mount: str) -> set[str]:
    """Paths and globs, however the list is punctuated. Remarks in brackets are passed over."""
    entries = set()
    for part in re.split(r"[,;\n]", text):
        whole = (
            re.sub(r"^\*+\s", "", part.strip()).strip(" \t`'\"").removeprefix("- ").rstrip(".").strip("`'\"")
        )
        words = [word.strip("`'\"").rstrip(".") for word in re.sub(r"\s\(.*", "", whole).split()]
        entries |= {relative(re.sub(r"<\w+>|\{\w+\}", "*", word), mount) for word in (whole, *words) if word}
    return {entry for entry in entries if re.search(r"[^*?./]", entry)}
