"""Makes versions of a changed file that have one mistake, in the lines that were changed."""

import ast
import random
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from taskmill.episodes.rubrics.file_match import is_text
from taskmill.generators.shellops import faulty_versions
from taskmill.generators.vera.file_types import is_code
from taskmill.schemas.patch import hunks, lines_of
from taskmill.schemas.workspace import Entry, file

_MAX_LINES = 200  # of those that were changed
_OPERATORS = {
    "<": "<=",
    "<=": "<",
    ">": ">=",
    ">=": ">",
    "==": "!=",
    "!=": "==",
    "+": "-",
    "-": "+",
    "&&": "||",
}
_OPERATORS |= {"||": "&&", "-lt": "-le", "-le": "-lt", "-gt": "-ge", "-ge": "-gt", "-eq": "-ne", "AND": "OR"}
_OPERATOR = re.compile(r"(?<= )(?:[<>=!]=|[<>+-]|&&|\|\||-[lg][te]|-eq|AND)(?= )")
_DIGIT = re.compile(r"(?<![$&])\d(?![\d>])")  # the last of a number that is no parameter or stream


class Mutant(NamedTuple):
    line: int  # counted from 1
    entry: Entry


def added_lines(before: Entry | None, after: Entry | None) -> list[int]:
    """The places, counted from 0, of the lines that only the later file has."""
    return [
        place for start, end, _ in hunks(lines_of(after), lines_of(before)) for place in range(start, end)
    ]


def mutants(path: str, before: Entry | None, after: Entry, rng: random.Random) -> Iterator[Mutant]:
    """In random order. A mutant of code may behave as the right code does."""
    if not is_text(after):
        return
    lines, places = lines_of(after), added_lines(before, after)
    places = rng.sample(places, min(len(places), _MAX_LINES))
    if not is_code(path, after):
        found = [
            *_of_lines(
                lines, places or rng.sample(range(len(lines)), min(len(lines), _MAX_LINES)), code=False
            )
        ]
    elif (by_syntax := faulty_versions(path, after.data, {place + 1 for place in places})) is not None:
        found = by_syntax
    else:
        found = [
            *_of_lines(lines, [n for n in places if not lines[n].lstrip().startswith(("#", "//"))], code=True)
        ]
    rng.shuffle(found)
    for line, text in found:
        if text != after.text and _loads(path, text):
            yield Mutant(line, file(text, after.mode))


def _of_lines(lines: Sequence[str], places: Sequence[int], *, code: bool) -> Iterator[tuple[int, str]]:
    """A line is lost, has another digit or, in code, another operator."""
    for place in places:
        line = lines[place]
        edits = [(found, str((int(found[0]) + 1) % 10)) for found in _DIGIT.finditer(line)][-2:]
        edits += [(found, _OPERATORS[found[0]]) for found in _OPERATOR.finditer(line) if code]
        versions = [line[: found.start()] + new + line[found.end() :] for found, new in edits]
        for new in ["", *versions] if line.strip() else ():
            yield place + 1, "".join([*lines[:place], new, *lines[place + 1 :]])


def _loads(path: str, text: str) -> bool:
    try:
        return not path.endswith(".py") or bool(ast.parse(text))
    except (SyntaxError, ValueError, RecursionError):
        return False
