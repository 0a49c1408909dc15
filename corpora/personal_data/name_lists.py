"""Tells people's names from other words, by Faker's lists for all its locales."""

import pkgutil
import re
import string
from functools import cache
from importlib import import_module

TITLES = frozenset(
    [
        "mr",
        "mrs",
        "ms",
        "miss",
        "mx",
        "dr",
        "prof",
        "sir",
        "herr",
        "frau",
        "mme",
        "mlle",
        "sr",
        "sra",
        "jr",
        "ii",
        "iii",
        "iv",
        "phd",
        "md",
    ]
)
INITIALS = frozenset(string.ascii_lowercase)
PARTICLES = frozenset(
    [
        "van",
        "von",
        "der",
        "den",
        "de",
        "del",
        "della",
        "di",
        "da",
        "dos",
        "das",
        "du",
        "la",
        "le",
        "el",
        "al",
        "bin",
        "ibn",
        "ter",
        "ten",
        "zu",
        "y",
    ]
)

# Words that are also names, and that Faker's English vocabulary lacks.
_ALSO_WORDS = """
    january february march april may june july august september october november december jan mar jun sep
    monday tuesday wednesday thursday friday saturday sunday mon sun autumn dawn eve easter noel
    rose lily daisy iris ivy holly heather jasmine ginger cherry berry basil sage reed moss fern ash oak
    amber ruby pearl jade crystal diamond sterling flint clay slate steel iron hazel grey rusty sandy misty
    baker butler carpenter carter farmer fisher gardener hunter mason miller porter potter shepherd walker
    archer barber bishop knight prince queen duke earl lord marshal major chancellor dean driver
    hill lane ford brook brooks banks woods fields rivers wells waters mills marsh forest grove glen dale
    fox wolf lamb swan crane robin jay drake hawk bull buck bass pike martin
    frank grace faith joy charity harmony melody destiny liberty justice chance chase miles penny sue pat
    rob bob jack ray guy max mini dev don drew wade lance victor bond booth burns cannon case cash
    noble swift sharp hardy savage bright best little nova apex delta alpha beta sky star storm frost
    invoice login admin user account order ticket support sales billing unknown none null other test
    the and for not you all her his who are was has per via
"""
_NAME_WORD = r"[^\W\d_]+(?:['\u2019-][^\W\d_]+)*"
_FULL_NAME = re.compile(rf"{_NAME_WORD}\.?(?:,? {_NAME_WORD}\.?){{1,4}}")
_TWO_WORDS = re.compile(r"\b(?=([^\W\d_a-z][^\W\d_]+) (?:[A-Z]\.? )?([^\W\d_a-z][^\W\d_]+)\b)")


def names_in_locale(locale: str, attribute: str) -> list[str]:
    """Faker's `first_names` or `last_names` of one locale."""
    provider = import_module(f"faker.providers.person.{locale}").Provider
    found = getattr(provider, attribute)
    return [] if isinstance(found, property) else list(found)


@cache
def listed_names(attribute: str) -> frozenset[str]:
    """The `first_names` or `last_names` of all locales, in lower case."""
    locales = pkgutil.iter_modules(import_module("faker.providers.person").__path__)
    return frozenset(name.casefold() for each in locales for name in names_in_locale(each.name, attribute))


@cache
def ordinary_words() -> frozenset[str]:
    """English words, in lower case, that are not taken for a name when they stand alone."""
    from faker.providers.color import Provider as Colours
    from faker.providers.lorem.en_US import Provider as English

    words = set(English.word_list).union(*English.parts_of_speech.values(), Colours.safe_colors)
    return frozenset(word.lower() for word in words | {*_ALSO_WORDS.split(), *TITLES, *PARTICLES})


def is_known_name(word: str) -> bool:
    """Whether a word is a given name or a surname somewhere, and no ordinary word."""
    word = word.casefold()
    return word not in ordinary_words() and (
        word in listed_names("first_names") or word in listed_names("last_names")
    )


def is_full_name(text: str) -> bool:
    """Whether the whole text reads as "Given Surname", or as "Surname, Given"."""
    if not _FULL_NAME.fullmatch(text):
        return _is_unspaced_name(text)
    words = [word for word in re.findall(_NAME_WORD, text.casefold()) if word not in TITLES]
    if len(words) < 2:
        return False
    if "," in text:
        words = [*re.findall(_NAME_WORD, text.casefold().partition(",")[2]), words[0]]
    given, surname = words[0].partition("-")[0], words[-1].rpartition("-")[2]
    if given not in listed_names("first_names"):
        return _is_unspaced_name(text.replace(" ", ""))
    plain = given in ordinary_words(), surname in ordinary_words()
    return not all(plain) if surname in listed_names("last_names") else not any(plain)


def _is_unspaced_name(text: str) -> bool:
    """Chinese, Japanese and Korean names put the surname first, and no space after it."""
    return bool(re.fullmatch(r"[\u3040-\u9fff\uac00-\ud7af]{2,5}", text)) and any(
        text[:cut] in listed_names("last_names") and text[cut:] in listed_names("first_names")
        for cut in (1, 2, 3)
    )


def full_names_in(text: str) -> set[str]:
    """Each listed given name that a listed surname follows, both with a capital and neither a word."""
    return {
        f"{given} {surname}"
        for given, surname in _TWO_WORDS.findall(text)
        if given.casefold() in listed_names("first_names")
        and surname.casefold() in listed_names("last_names")
        and is_known_name(given)
        and is_known_name(surname)
    }
