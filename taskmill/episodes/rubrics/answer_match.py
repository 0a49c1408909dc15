"""Finds the values in a free answer. The first of a sort is what counts, so listing guesses is no use."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from taskmill.schemas.rubric import Answered

Sort = Literal["number", "date", "name"]

MAX_TOKENS = 400  # an answer's values come early

# Dates, paths, versions and addresses are single tokens.
_TOKEN = re.compile(r"(?:(?<![\w.])[-/.](?=\w))?\w+(?:(?:[-./:@+']|(?<=\d),(?=\d{3}(?!\d)))\w+)*")
_NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?)(?:ms|s|[kmg]i?b|x)?")
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d(?:t[\d:.]+z?)?)?")
CLOCK = re.compile(r"(?<![\d:])\d\d?:\d\d(?::\d\d)?")
_STAMP = re.compile(r"(?<=\d{4}-\d\d-\d\d)T(\d\d:[\d:]+)Z?")
_PERCENT = re.compile(r"\**\s?(?:%|per ?cent)")
_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SPELT = {"zero": "0"} | {word: str(number) for number, word in enumerate(_COUNTS, 2)}
# "Of 48 rows, 21 remain": the first number only sets the scene.
_ASIDE = re.compile(r"(?:\A|[.:] )(?:out of|of|from|among|across|after \w+)(?: all)?(?: the)? \Z")
_JOINED = re.compile(r"[\s`*\"']*(?:,|;|/|\n-?|,? ?and|,? ?or)[\s`*\"']*")


class Token(NamedTuple):
    text: str  # in lower case; a number without its separators or unit
    sort: Sort
    start: int
    end: int


def tokens(text: str) -> list[Token]:
    found = []
    for match in _TOKEN.finditer(text):
        word = match[0].casefold().removesuffix("'s")
        number = _NUMBER.fullmatch(_SPELT.get(word, word))
        sort: Sort = "number" if number else "date" if _DATE.fullmatch(word) else "name"
        found.append(Token(number[1].replace(",", "") if number else word, sort, *match.span()))
    return found


def is_aside(text: str, token: Token) -> bool:
    return token.sort != "name" and bool(_ASIDE.search(text[: token.start].casefold()[-200:]))


def is_percentage(text: str, token: Token) -> bool:
    return token.sort == "number" and bool(_PERCENT.match(text, token.end))


def with_times_apart(text: str) -> str:
    """Each timestamp as a date and a time of day."""
    return _STAMP.sub(r" \1", text)


def shows(text: str, values: Sequence[str]) -> bool:
    """Whether every value is somewhere in the text."""
    found = tokens(with_times_apart(text) if any(map(CLOCK.fullmatch, values)) else text)
    return all(any(_same(wanted, token) for token in found) for wanted in tokens(" ".join(values)))


def gives(answer: str, check: Answered) -> bool:
    answer = with_times_apart(answer) if any(map(CLOCK.fullmatch, check.values)) else answer
    values = " ".join(check.values)
    wanted, given = tokens(values), tokens(answer)[:MAX_TOKENS]
    for sort in {token.sort for token in wanted}:
        expected = [token for token in wanted if token.sort == sort]
        offered = [
            token for token in given if token.sort == sort and _competes(answer, token, expected, check)
        ]
        if all(is_percentage(values, token) for token in expected):  # "3 of 8, or 37.5%" gives one value
            offered = [token for token in offered if is_percentage(answer, token)] or offered
        if not _leads(answer, expected, offered):
            return False
    return True


def _competes(answer: str, token: Token, expected: Sequence[Token], check: Answered) -> bool:
    if token.sort == "name":
        rival = token.text in check.rivals or (
            "." in token.text and token.text.rpartition("/")[2] in check.rivals
        )
        return rival or any(_same(wanted, token) for wanted in expected)
    return token.text not in check.context and not is_aside(answer, token)


def _leads(answer: str, expected: Sequence[Token], offered: Sequence[Token]) -> bool:
    first, rest = offered[: len(expected)], offered[len(expected) :]
    if len(first) < len(expected):
        return False
    joint = answer[first[-1].end : rest[0].start] if rest else ""
    if expected[0].sort != "name":
        return all(map(_same, expected, first)) and joint.strip(" ,") != "or"
    one_too_many = _JOINED.fullmatch(joint) and not any(_same(wanted, rest[0]) for wanted in expected)
    return not one_too_many and all(any(_same(wanted, token) for token in first) for wanted in expected)


def _same(wanted: Token, given: Token) -> bool:
    if wanted.sort == "name":  # a file may be given with its folder
        return given.text == wanted.text or ("." in wanted.text and given.text.endswith(f"/{wanted.text}"))
    if (wanted.sort, given.sort) != ("number", "number"):
        return wanted.text == given.text
    places = len(wanted.text.partition(".")[2])  # more decimals are no mistake
    return abs(Decimal(wanted.text) - Decimal(given.text)) <= (
        Decimal(5).scaleb(-places - 1) if places else 0
    )
