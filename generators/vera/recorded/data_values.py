"""Finds the values that stand in the same place of a file's or an output's lines."""

import re
from collections import defaultdict
from collections.abc import Iterable

VALUE = re.compile(r"\d\d:\d\d:\d\d,\d{3}\b|(?:(?<![\w.])/)?\w+(?:[-./:@+']\w+)*")

_MAX_LINES, _LEAST_LINES = 5_000, 2


def columns(texts: Iterable[str]) -> list[list[str]]:
    """For each text, its values by their place among lines that hold as many, or among its separators."""
    found: list[list[str]] = []
    for text in texts:
        places = defaultdict[tuple[object, ...], dict[str, None]](dict)
        for line in text.splitlines()[:_MAX_LINES]:
            values, between = VALUE.findall(line), VALUE.split(line)
            marks = ["".join(part.split()) for part in between]
            for place, value in enumerate(values):
                # A cell may hold several words, so its place is told by the separators before it.
                before = "".join(marks[: place + 1])
                key: tuple[object, ...] = (before, not marks[place]) if before else (len(values), place)
                if place and marks[place].startswith(('":', "=")):  # the value of a key
                    key = (values[place - 1],)
                places[key][value] = None
        found += [list(values) for values in places.values() if len(values) >= _LEAST_LINES]
    return found


def with_nines(text: str) -> str:
    """The text with 9 for each digit, which leaves its form."""
    return "".join("9" if each.isdigit() else each for each in text)


def siblings(value: str, table: Iterable[list[str]]) -> list[str]:
    """The other values of the columns that have this one, letter case aside."""
    own = value.casefold()
    holding = (column for column in table if own in map(str.casefold, column))
    return list(dict.fromkeys(each for column in holding for each in column if each.casefold() != own))
