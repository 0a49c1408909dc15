"""Reads the numbers, dates and names in a free-text answer. Every family reads numbers by these rules."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal, NamedTuple

ValueType = Literal["number", "date", "name"]

CLOCK = re.compile(r"(?<![\d:])\d\d?:\d\d(?::\d\d)?")

# After a space, a hyphen or a short dash is a bullet or a pause. A true minus sign is nothing else.
_MINUS = re.compile(
    r"(?:(?<![\w.])(?:[-\u2010-\u2013\ufe63\uff0d]|\u2212 ?)|\b(?i:minus|negative) )"
    r"(?:[A-Z]{0,2}[$\u00a2-\u00a5\u20a0-\u20bf] ?|[A-Z]{3} )?(?=\.?\d)"
)
_POWERS = {"hundred": 2, "thousand": 3, "k": 3, "lakh": 5, "million": 6, "mn": 6, "m": 6, "crore": 7}
_POWERS |= {"billion": 9, "bn": 9, "trillion": 12}
# A lone letter counts only where it is no unit: 3320 m and 3320 K may be metres and kilobytes.
_SCALE = re.compile(rf"[*`]*[ -]?(?i:({'|'.join(word for word in _POWERS if word[1:])})s?)\b|([kKM])\b")
_DIGITS = re.compile(
    r"(?<![\w.])-?(?:(?:\d{1,3}(?:,\d{3})+|\d{1,18})(?:\.\d{1,18})?|\.\d{1,18})(?!\d)", re.ASCII
)

# Dates, paths, versions and addresses are single tokens.
_TOKEN = re.compile(r"(?:(?<![\w.])[-/.](?=\w))?\w+(?:(?:[-./:@+']|(?<=\d),(?=\d{3}(?!\d)))\w+)*")
_NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?)(?:ms|s|[kmg]i?b|x)?")
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d(?:t[\d:.]+z?)?)?")
_STAMP = re.compile(r"(?<=\d{4}-\d\d-\d\d)T(\d\d:[\d:]+)Z?")
_PERCENT = re.compile(r"\**\s?(?:%|per ?cent)")
_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SPELT = {"zero": "0"} | {word: str(number) for number, word in enumerate(_COUNTS, 2)}
_ASIDE = re.compile(r"(?:\A|[.:] )(?:out of|of|from|among|across|after \w+)(?: all)?(?: the)? \Z")


class Token(NamedTuple):
    """One value, and its place in the text."""

    text: str  # in lower case; a number with its sign, but without separators, scale or unit
    type: ValueType
    start: int
    end: int
    scale: str = ""  # of a number: the word that multiplies it, such as "million"

    @property
    def power(self) -> int:
        """The power of ten that a number's scale stands for."""
        return _POWERS.get(self.scale, 0)

    @property
    def number(self) -> Decimal:
        return Decimal(f"{self.text}e{self.power}")


def with_plain_minus(text: str) -> str:
    """The text with a hyphen right before each negative number: '-$19' -> ' -19'. Every position is kept."""
    return _MINUS.sub(lambda sign: "-".rjust(len(sign[0])), text)


def numbers(text: str) -> Iterator[Token]:
    """Each number that is written in digits, whatever follows it: 'total=12kg' -> 12."""
    for match in _DIGITS.finditer(text := with_plain_minus(text)):
        yield Token(match[0].replace(",", ""), "number", *match.span(), _scale_at(text, match.end()))


def tokens(text: str) -> list[Token]:
    """Every word as a value: 'Twelve of 5xx on 2024-05-01' -> 12, 'of', '5xx', 'on' and a date."""
    found: list[Token] = []
    for match in _TOKEN.finditer(text := with_plain_minus(text)):
        word = match[0].casefold().removesuffix("'s")
        if number := _NUMBER.fullmatch(_SPELT.get(word, word)):
            scale = _scale_at(text, match.end())
            found.append(Token(number[1].replace(",", ""), "number", *match.span(), scale))
        elif not found or not found[-1].scale or word.removesuffix("s") != found[-1].scale:
            found.append(Token(word, "date" if _DATE.fullmatch(word) else "name", *match.span()))
    return found


def is_aside(text: str, token: Token) -> bool:
    """Whether a number or a date only sets the scene, as 48 does in 'Of 48 rows, 21 remain'."""
    return token.type != "name" and bool(_ASIDE.search(text[: token.start].casefold()[-200:]))


def is_percentage(text: str, token: Token) -> bool:
    return token.type == "number" and bool(_PERCENT.match(text, token.end))


def with_times_apart(text: str) -> str:
    """The text with each timestamp as a date and a time of day."""
    return _STAMP.sub(r" \1", text)


def _scale_at(text: str, place: int) -> str:
    scale = _SCALE.match(text, place)
    return (scale[1] or scale[2]).casefold() if scale else ""
