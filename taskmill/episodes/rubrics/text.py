"""Reads output and answers as words and lines, whatever language they are in."""

import re
from collections.abc import Iterable, Sequence

_TOKEN = re.compile(r"\w+|\S")
# What differs from one run of a command to the next, or from one machine to another.
_PASSING = re.compile(
    r"\x1b\[[0-9;?]*[A-Za-z]|\b\d+m\d+\.\d+s\b|\b\d+\.\d+ ?(?:s|secs?|seconds)\b|(?<=/tmp/tmp)[\w.]+"
    r"|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{9} [+-]\d{4}"  # a file's time, as diff and stat give it
    r"|(?<=\b0x)[0-9a-f]{6,}\b|^(?:/usr)?(?:/bin/)?(?:ba)?sh: (?:-c: )?(?:line \d+: )?",
    re.MULTILINE,
)
_PATH_EDGES = "`'\"()[]<>*,;:"


def tokens(text: str) -> list[str]:
    """Each word, and each other character that is no blank."""
    return _TOKEN.findall(text)


def words(text: str) -> list[str]:
    return [token for token in tokens(text) if token[0].isalnum() or token[0] == "_"]


def steady(text: str, mark: str = "") -> str:
    """The text with `mark` in place of each colour, duration, file's time and temporary name."""
    return _PASSING.sub(mark, text)


def steady_lines(text: str) -> list[str]:
    """Its steady lines that say something, with single blanks."""
    return [" ".join(parts) for line in steady(text).splitlines() if (parts := line.split())]


def occurrences(text: str, phrases: Iterable[str]) -> int:
    """How often the text holds any of the phrases, blanks aside, and not as part of a longer word."""
    spaced = _spaced(tokens(text))
    return sum(spaced.count(_spaced(tokens(phrase))) for phrase in phrases)


def path_words(text: str, mount: str) -> set[str]:
    """Whatever in the text might be a path or a glob, from the top of the workspace."""
    lines = (line.strip().removeprefix("- ") for line in text.splitlines())
    parts = [
        *text.translate(str.maketrans(_PATH_EDGES.replace("*", "="), " " * len(_PATH_EDGES))).split(),
        *lines,
    ]
    bare = (part.rstrip(".?!").removeprefix("**").removesuffix("**").strip("`") for part in parts)
    return {part.removeprefix(f"{mount}/").removeprefix("./").rstrip("/") for part in bare} - {""}


def _spaced(parts: Sequence[str]) -> str:
    return "".join(f" {part} " for part in parts)
