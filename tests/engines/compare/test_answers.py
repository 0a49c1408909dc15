"""The one matcher, under each family's settings."""

import re
from pathlib import Path

import pytest

from taskmill.engines.compare.answers import Expected, Strictness, matches
from taskmill.episodes.rubrics.checks import gives
from taskmill.episodes.rubrics.version1.restore_numbers import with_recorded_numbers
from taskmill.episodes.rubrics.version1.rubric import Item, Rubric
from taskmill.families import hybrid, shellops
from taskmill.schemas.rubric import Answered

PAGE = (Path(__file__).parents[3] / "docs" / "answers.md").read_text()
DOCUMENTED = re.findall(r"^\| `(.+)` \| `(.+)` \| (\w+) \| (\w+) \| (\w+) \|$", PAGE, re.MULTILINE)


def verdicts(given, value):
    """Those of hybrid, ShellOps and VERA."""
    decimals = len(value.partition(".")[2]) if re.fullmatch(r"-?[\d.]+", value) else None
    return [
        matches(given, Expected([value]), hybrid.STRICTNESS),
        shellops.answer_matches(given, {"value": value, "decimals": decimals}),
        gives(given, Answered(values=(value,))),
    ]


def test_the_documented_table():
    assert len(DOCUMENTED) == 14
    for given, value, *documented in DOCUMENTED:
        assert verdicts(given, value) == [word == "yes" for word in documented], given


@pytest.mark.parametrize(
    "sign",
    ["-", "\u2212", "\u2212 ", "\u2013", "\uff0d", "-$", "$-", "\u2212\u20ac", "-US$", "-EUR ", "Minus "],
)
def test_a_sign_counts_in_any_spelling(sign):
    assert verdicts(f"{sign}19.00", "19.00") == [False] * 3
    assert verdicts(f"{sign}19.00", "-19.00") == [True] * 3
    assert verdicts("19.00", "-19.00") == [False] * 3


@pytest.mark.parametrize(
    "scale", [" million", " Millions", " thousand", "k", "M", " bn", "bn", "-million", "** million"]
)
def test_a_scale_counts(scale):
    assert verdicts(f"3320{scale}", "3320") == [False] * 3


@pytest.mark.parametrize(
    "given", ["3.32 thousand", "3320 m", "3320ms", "3320 B", "- 3320", "Total \u2013 3320", "(3320)"]
)
def test_units_bullets_and_pauses_do_not(given):
    assert verdicts(given, "3320")[1:] == [True, True]


@pytest.mark.parametrize(
    ("given", "value", "right"),
    [("33.25", "33.3", [True, True]), ("33.35", "33.3", [False, True]), ("-33.35", "-33.3", [False, True])],
)
def test_halves(given, value, right):
    assert verdicts(given, value)[1:] == right


def test_a_number_may_be_required_alone():
    expected = Expected(["12"], decimals=0)
    assert [matches(given, expected, Strictness()) for given in ("12.0", "about 12")] == [True, False]


def test_punctuation_counts_where_it_tells_a_rival_apart():
    expected = Expected(["A.B. Holdings"], rivals=["AB Holdings"])
    given = ["A.B. Holdings", "A B Holdings", "ab holdings"]
    assert [matches(each, expected, hybrid.STRICTNESS) for each in given] == [True, True, False]


def test_a_version_may_lack_its_prefix():
    check = Answered(values=("v2.15.0",), rivals=("v7.2.1",))
    assert [gives(answer, check) for answer in ("version 2.15.0", "v2.15.0", "2.15.1")] == [True, True, False]


def test_a_subtraction_on_the_way_is_no_answer():
    assert gives("48 minus 27 leaves 21", Answered(values=("21",), context=("48", "27")))


RECORDED = [
    ("The total is -$19.00.", "19.00", ["-19", "\u221219.00"], ["19.00"]),
    ("The total is 3.2 million.", "3.2", ["3.2", "3,200,000"], ["3.2 billion", "3.2 million or 4 million"]),
]


@pytest.mark.parametrize(("reply", "stored", "right", "wrong"), RECORDED)
def test_a_recorded_sign_or_scale_is_expected_in_new_and_stored_rubrics(reply, stored, right, wrong):
    old = Rubric(items=(Item(id="answer", stage="submit", demand="", check=Answered(values=(stored,))),))
    new = Answered(values=(reply.removeprefix("The total is ").removesuffix("."),))
    for check in (new, with_recorded_numbers(old, reply).items[0].check):
        assert [answer for answer in (reply, *right, *wrong) if gives(answer, check)] == [reply, *right]


@pytest.mark.parametrize(
    ("given", "expected", "right"),
    [
        ("  “ZOË Oak”. ", "Zoe Oak", True),
        ("**the Zoe Trust**", "Zoe Trust", True),
        ("AB OAlder", "A.B. O'Alder", True),
        ("-$19", "$19", False),
        ("Python 3.1", "Python 3.10", False),
        ("5 1", "51", False),
        ("1,200", "1200", True),
        ("東京", "東京", True),
        ("Zoe Oak or Ben Elm", "Zoe Oak", False),
        ("not Zoe Oak", "Zoe Oak", False),
        ("Zoe", "Zoe Oak", False),
        ("12", "2", False),
        ("51", "5.1", False),
        ("-5", "5", False),
        ("C", "C++", False),
        ("", "?", False),
    ],
)
def test_hybrids_text(given, expected, right):
    assert matches(given, Expected([expected]), hybrid.STRICTNESS) == right
