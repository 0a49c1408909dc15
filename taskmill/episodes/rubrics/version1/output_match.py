"""Reads commands, their output and answers: which files they name, and which lines they share."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from taskmill.schemas.workspace import ancestors

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_LISTED_AT = rf"(?:{_MONTH} +\d+ +[\d:]+|\d{{4}}-\d\d-\d\d [\d:.]+(?: [-+]\d{{4}})?)"
# What differs from one run of a command to the next, or from one machine to another.
_PASSING = [
    (re.compile(pattern), kept)
    for pattern, kept in (
        (r"\x1b\[[0-9;?]*[A-Za-z]", ""),
        (
            rf"^([-dl])[-rwxsStT]{{9}}[.+@]? .*? {_LISTED_AT} ",
            r"\1 ",
        ),
        (r"^total \d+(?:\.\d+)?[KMG]?$", "total"),
        (r"^((?:---|\+\+\+|\*\*\*) .*?)\s+\d{4}-\d\d-\d\d \d\d:.*", r"\1"),
        (r"\d{4}-\d\d-\d\d \d\d:\d\d +(?=\S)|\b\d\d-\d\d-\d{4} \d\d:\d\d +", ""),
        (r"\b\d+m\d+\.\d+s\b|\b\d+\.\d+ ?(?:s|secs?|seconds)\b", "_s"),
        (r"/tmp/tmp[\w.]+", "/tmp/_"),
        (r"\b0x[0-9a-f]{6,}\b", "0x_"),
        (r"^(?:/usr)?(?:/bin/)?(?:ba)?sh: (?:-c: )?(?:line \d+: )?", ""),
        (r"[\u2018\u2019]", "'"),
    )
]
_WORD = re.compile(r"[^\s`'\"(),;:=<>|&]+")
_QUOTED = re.compile(r"`([^`\n]+)`|\"([^\"\n]+)\"|'([^'\n]+)'")


def lines_of(text: str) -> list[str]:
    """The lines that say something, with runs of blanks as one space."""
    return [" ".join(words) for line in text.splitlines() if (words := line.split())]


def steady_lines(text: str) -> list[str]:
    """The lines without their owners, times and temporary names."""
    lines = lines_of(text)
    for pattern, kept in _PASSING:
        lines = [pattern.sub(kept, line) for line in lines]
    return lines


def has_phrase(text: str, phrase: str) -> bool:
    """Whether the text holds the phrase, and not as part of a longer word or number."""
    return phrase in text and bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text))


def relative(word: str, mount: str) -> str:
    return posixpath.normpath(word.removeprefix(f"{mount}/"))


@lru_cache(maxsize=256)
def path_words(text: str, mount: str) -> frozenset[str]:
    """Whatever in the text might be a path or a glob, relative to the workspace."""
    words = [*_WORD.findall(text), *("".join(groups) for groups in _QUOTED.findall(text))]
    found = {relative(word.rstrip(".?!") or ".", mount) for word in words}
    return frozenset(word for word in found if re.search(r"[^*?./]", word))


def covers(word: str, path: str, *, folders: bool = True) -> bool:
    """Whether a path, a bare name or a glob stands for this file, or for a folder around it."""
    for place in (path, *(ancestors(path) if folders else ())):
        if f"/{place}".endswith(f"/{word}"):
            return True
        if re.search(r"[*?[]", word) and fnmatchcase(place, word.replace("**/", "*")):
            return True
    return False


def names(text: str, path: str, mount: str, *, folders: bool = True) -> bool:
    spelt = " " in path and posixpath.basename(path) in text.replace("\\ ", " ")
    return spelt or any(covers(word, path, folders=folders) for word in path_words(text, mount))
