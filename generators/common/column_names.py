"""Splits column names into words, and tells which names are those of ids and codes."""

import re
from functools import cache


def word_set(text: str) -> frozenset[str]:
    """The set of the words in a text."""
    return frozenset(text.split())


IDS = word_set("id ids key pk fk uid uuid guid identifier")
CODES = word_set("code codes cd ref sku abbreviation abbrev abbr iata icao iso symbol ticker")
NUMBERS = word_set("no nr num nbr number #")
# Numbers that name something, wherever in the name they stand.
IDENTIFIER_WORDS = word_set("""
    zip zipcode postcode postalcode postal plz phone telephone tel mobile cell fax extension ext ssn isbn issn
    ean upc gtin barcode iban vin fips serial pin imei geoid version
""")
# Ordinary words that end in "id": paid, valid, grid.
_END_IN_ID = re.compile(
    r"(pa|la|sa|ra|ma|\b[abkm]|val|gr|hybr|ac|flu|liqu|sol|vo|rap|hum|lip|ro|ig|cov|viv|pyram|madr|orch|ca|\ba)id$"
)


@cache
def words(name: str) -> tuple[str, ...]:
    """`totalUnitPrice_2` is (total, unit, price, 2)."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+|[%#$/]", spaced.casefold()))


@cache
def subject(name: str) -> tuple[str, ...]:
    """The words of a name, without units in brackets or a trailing number."""
    parts = words(re.sub(r"\s*[(\[].*[)\]]\s*$", "", name) or name)
    return parts[:-1] if len(parts) > 1 and parts[-1].isdecimal() else parts


def head_word(name: str) -> str:
    """The word that says what the column holds: `price` for `Unit Price (USD)`."""
    return (subject(name) or ("",))[-1]


def names_an_id(name: str) -> bool:
    """True for `customer_id`, `userid` and `ID of shop`, but not for `paid`."""
    last = head_word(name)
    glued = last.endswith("id") and not _END_IN_ID.search(last)
    return last in IDS or glued or words(name)[:1] == ("id",)


def names_a_code(name: str) -> bool:
    """True for `iata` and `country_code`, but not for `lines_of_code`."""
    last = head_word(name)
    return (last in CODES or last.endswith("code")) and "of" not in words(name)


@cache
def names_an_identifier(name: str) -> bool:
    """Whether the values stand for things, however much they look like quantities: ids, codes, `zip`."""
    last = head_word(name)
    numbered = last in NUMBERS or (len(last) > 6 and last.endswith("number"))
    counts = not {"of", "total", "avg", "average", "mean", "max", "min"}.isdisjoint(words(name))
    return names_an_id(name) or names_a_code(name) or last in IDENTIFIER_WORDS or (numbered and not counts)


@cache
def singular(word: str) -> str:
    """By the regular rules alone: `cities` is `city`, and `boxes` is `box`."""
    return re.sub(r"(?<=ss)es$|(?<=x)es$|(?<=[cs]h)es$|(?<=us)es$|(?<![su])s$", "", re.sub("ies$", "y", word))
