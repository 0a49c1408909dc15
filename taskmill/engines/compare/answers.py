"""The one matcher of text answers. A family chooses its `Strictness`; docs/answers.md gives the rules."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Literal

from taskmill.engines.compare.answer_values import (
    CLOCK,
    Token,
    is_aside,
    is_percentage,
    numbers,
    tokens,
    with_plain_minus,
    with_times_apart,
)
from taskmill.engines.compare.word_search import normalised
from taskmill.engines.sandbox.protocol import WORKSPACE

MAX_SHORT_ANSWER_CHARS = 1_000
MAX_TOKENS = 400  # that are read of an answer in prose, whose values come early

_WRAPPING = " \t\r\n`'\"*"
_JOINED = re.compile(r"[\s`*\"']*(?:,|;|/|\n-?|,? ?and|,? ?or)[\s`*\"']*")


@dataclass(frozen=True)
class Strictness:
    # Where other words may stand. With "always", the first value of each type is the one that is graded.
    prose: Literal["never", "around_a_number", "always"] = "never"
    punctuation_counts: bool = True  # accents too, as in paths and identifiers
    half_rounds_up: bool = True  # otherwise 0.125 will do for both 0.12 and 0.13


@dataclass(frozen=True)
class Expected:
    values: Sequence[str]  # just one, unless prose is always allowed
    rivals: Collection[str] = ()  # wrong values that might be given instead
    context: Collection[str] = ()  # numbers and dates that prose may repeat on the way to the answer
    decimals: int | None = None  # that a number was asked to; None if the value may be text


def matches(answer: str, expected: Expected, strictness: Strictness) -> bool:
    """Whether the answer gives the expected values, and offers no others beside them.

    matches("The total is $3,320.", Expected(["3320"], decimals=0), Strictness("around_a_number")) -> True
    """
    if strictness.prose == "always":
        return _leads_with(answer, expected, strictness)
    if len(answer) > MAX_SHORT_ANSWER_CHARS:
        return False
    [value] = expected.values
    if expected.decimals is None:
        return _same_text(answer, value, expected.rivals, strictness)
    given = list(numbers(answer))
    if len(given) != 1 or len(re.findall(r"\d[\d,.]*", answer)) > 1:
        return False
    alone = strictness.prose != "never" or " " not in normalised(answer)
    return alone and _rounds_to(given[0].number, Decimal(value), expected.decimals, strictness)


def shows(text: str, values: Sequence[str]) -> bool:
    """Whether every value is somewhere in the text, among whatever others."""
    found = tokens(with_times_apart(text) if any(map(CLOCK.fullmatch, values)) else text)
    loosely = Strictness(half_rounds_up=False)
    return all(any(_same(wanted, token, loosely) for token in found) for wanted in tokens(" ".join(values)))


def _rounds_to(given: Decimal, wanted: Decimal, decimals: int, strictness: Strictness) -> bool:
    """More decimals than were asked for are no mistake. A whole number must be exact."""
    half = Decimal(5).scaleb(-decimals - 1)
    if not decimals or abs(given - wanted) > half:
        return given == wanted
    return not strictness.half_rounds_up or abs(given) - abs(wanted) < half


def _same_text(answer: str, value: str, rivals: Collection[str], strictness: Strictness) -> bool:
    if (spelt := _unwrapped(answer)) == _unwrapped(value):
        return strictness.punctuation_counts or bool(normalised(answer))
    if strictness.punctuation_counts or spelt in map(_unwrapped, rivals):
        return False
    return bool(given := _letters_and_numbers(answer)) and given == _letters_and_numbers(value)


def _unwrapped(text: str) -> str:
    """Without quotes, a full stop, case, or the ways there are to start and end a path."""
    text = " ".join(text.strip(_WRAPPING).removesuffix(".").strip(_WRAPPING).casefold().split())
    return text.removeprefix(f"{WORKSPACE}/").removeprefix("./").rstrip("/")


def _letters_and_numbers(text: str) -> str:
    """For example, "The O'Alder Trust" -> 'oaldertrust', and '$1,200.50' -> '1200.5'."""
    words = normalised(with_plain_minus(text))
    if re.fullmatch(r"-?\d+\.\d+", words):
        return words.rstrip("0").rstrip(".")
    return re.sub(r"(?<=[^\W\d]) (?=[^\W\d])", "", words)


def _leads_with(answer: str, expected: Expected, strictness: Strictness) -> bool:
    answer = with_times_apart(answer) if any(map(CLOCK.fullmatch, expected.values)) else answer
    values = " ".join(expected.values)
    all_wanted, given = tokens(values), tokens(answer)[:MAX_TOKENS]

    def competes(token: Token, wanted: Sequence[Token]) -> bool:
        is_wanted = any(_same(each, token, strictness) for each in wanted)
        if token.type == "name":
            file = token.text.rpartition("/")[2] if "." in token.text else token.text
            return is_wanted or token.text in expected.rivals or file in expected.rivals
        # In "48 minus 27 leaves 21", the 27 that sets the scene is read with a sign.
        repeated = token.text in expected.context or (
            not is_wanted and token.text.lstrip("-") in expected.context
        )
        return not repeated and not is_aside(answer, token)

    for type in {token.type for token in all_wanted}:
        wanted = [token for token in all_wanted if token.type == type]
        offered = [token for token in given if token.type == type and competes(token, wanted)]
        if all(is_percentage(values, token) for token in wanted):  # "3 of 8, or 37.5%" gives one value
            offered = [token for token in offered if is_percentage(answer, token)] or offered
        if not _come_first(answer, wanted, offered, strictness):
            return False
    return True


def _come_first(
    answer: str, wanted: Sequence[Token], offered: Sequence[Token], strictness: Strictness
) -> bool:
    """Numbers and dates must come in order, and names in any. No alternative may be joined to them."""
    same = partial(_same, strictness=strictness)
    first, rest = offered[: len(wanted)], offered[len(wanted) :]
    if len(first) < len(wanted):
        return False
    joint = answer[first[-1].end : rest[0].start] if rest else ""
    if wanted[0].type != "name":
        return all(map(same, wanted, first)) and joint.strip(" ,") not in ("or", f"{first[-1].scale} or")
    one_too_many = _JOINED.fullmatch(joint) and not any(same(each, rest[0]) for each in wanted)
    return not one_too_many and all(any(same(each, token) for token in first) for each in wanted)


def _unprefixed(name: str) -> str:
    """A version without its `v`."""
    return re.sub(r"^v(?=\d+\.\d)", "", name)


def _same(wanted: Token, given: Token, strictness: Strictness) -> bool:
    if wanted.type == "name":  # a file may be given with its folder
        in_folder = "." in wanted.text and given.text.endswith(f"/{wanted.text}")
        return in_folder or _unprefixed(given.text) == _unprefixed(wanted.text)
    if (wanted.type, given.type) != ("number", "number"):
        return wanted.text == given.text
    # An expected "3.2 million" may answer "how many millions?", so its scale may be left out.
    readings = [
        Decimal(f"{given.text}e{given.power - wanted.power}"),
        *([] if given.scale else [given.number]),
    ]
    decimals = len(wanted.text.partition(".")[2])
    return any(_rounds_to(each, Decimal(wanted.text), decimals, strictness) for each in readings)
