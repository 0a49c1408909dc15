"""Levels and kinds as people type them, in a recipe, a flag or a request: `8`, `5-10`, `1, 3, 8-10`."""

import re
from collections.abc import Iterable
from itertools import groupby

from taskmill.schemas.errors import InputError
from taskmill.schemas.task import DIFFICULTIES, LEVELS, levels_of

LevelChoice = int | str | Iterable[int]  # 7, "5-10" or range(5, 11)

_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9})|(\+))?")
_DASH = re.compile(r"\s*(?:[-\u2010-\u2015\u2212]|\.\.+|\bto\b)\s*")
_HINT = f"Levels go from {LEVELS[0]} to {LEVELS[-1]}: give one such as 8, a range such as 5-10, or a list"


def parse_levels(typed: object) -> tuple[int, ...]:
    """The levels, in order, that a number, a text or a collection of those names. Raises `ValueError`."""
    if isinstance(typed, Iterable) and not isinstance(typed, str | bytes | dict):
        return tuple(sorted({level for each in typed for level in parse_levels(each)}))
    text = _DASH.sub("-", str(typed).strip().lower())
    parts = _words(text) if isinstance(typed, str) else [text]
    return tuple(sorted({level for part in parts or [text] for level in _span(part)}))


def level_filter(typed: LevelChoice) -> tuple[int, ...]:
    """As `parse_levels`, for a filter on tasks. Raises `InputError`."""
    try:
        return parse_levels(typed)
    except ValueError as fault:
        raise InputError(f"The level cannot be {typed!r:.60}. {fault}.") from None


def parse_kinds(typed: object) -> tuple[str, ...]:
    """The names in a list, or in a text with commas between them, without repeats. Raises `ValueError`."""
    listed = typed if isinstance(typed, list | tuple | set | frozenset) else [typed]
    if not all(isinstance(each, str) and each.strip(", ") for each in listed):
        raise ValueError("Give the name of a kind, or a list of names")
    names = (name.strip() for each in listed for name in str(each).split(","))
    return tuple(dict.fromkeys(filter(None, names)))


def levels_text(levels: Iterable[int]) -> str:
    """Levels as `parse_levels` reads them, such as `1-4, 8`."""
    runs = groupby(enumerate(sorted(set(levels))), key=lambda pair: pair[1] - pair[0])
    spans = ([level for _, level in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;\[\]]+", text)


def _span(part: str) -> range:
    if part in DIFFICULTIES:
        raise ValueError(f"{part} is a difficulty. Its levels are {levels_text(levels_of(part))}")
    if not (match := _SPAN.fullmatch(part)):
        raise ValueError(_HINT)
    first = int(match[1])
    last = LEVELS[-1] if match[3] else int(match[2] or first)
    if first not in LEVELS or last not in LEVELS:
        raise ValueError(_HINT)
    if first > last:
        raise ValueError(f"A range of levels goes upwards, as in {last}-{first}")
    return range(first, last + 1)
