"""Makes names from the start of one of Faker's names and the end of another.

Faker's own would not do: in a company of any size somebody really has each of them, and they are too few to
keep people apart.
"""

import re
from functools import cache
from itertools import count
from typing import Literal

from taskmill.corpora.personal_data.name_lists import listed_names, names_in_locale, ordinary_words
from taskmill.generators.sources.privacy.key import Key

NameList = Literal["first_names", "last_names"]

_LOCALES = (
    *("en", "en_US", "en_GB", "en_IE", "en_IN", "en_NZ", "de_AT", "de_DE", "es_ES", "es_MX", "fr_BE"),
    *("fr_FR", "it_IT", "nl_NL", "pt_BR", "sv_SE"),
)
_MIN_HELD = 4  # letters of a real name that an invented one may not hold


@cache
def name_parts(which: NameList) -> tuple[list[str], list[str]]:
    """Starts that end in a consonant, and ends that start with a vowel."""
    names = {name.lower() for locale in _LOCALES for name in names_in_locale(locale, which)}
    cuts = [
        (name[: cut.start()], name[cut.start() :])
        for name in names
        if re.fullmatch("[a-z]+", name)
        for cut in re.finditer("(?<=[^aeiouy])[aeiouy]", name)
    ]
    starts = {start for start, _ in cuts if 3 <= len(start) <= 6 and re.search("[aeiouy]", start)}
    ends = {end for _, end in cuts if 3 <= len(end) <= 6}
    return sorted(s for s in starts if not _holds_a_name(s)), sorted(e for e in ends if not _holds_a_name(e))


def invented_name(key: Key, which: NameList, *parts: object) -> str:
    """A name in lower case that is no word, and holds none of Faker's names."""
    starts, ends = name_parts(which)
    draws = (divmod(key.number("name", *parts, attempt), len(starts)) for attempt in count())
    names = (starts[start] + ends[rest % len(ends)] for rest, start in draws)
    return next(name for name in names if not _holds_a_name(name) and name not in ordinary_words())


def _holds_a_name(word: str) -> bool:
    inner = [word[a:b] for a in range(len(word)) for b in range(a + _MIN_HELD, len(word) + 1)]
    return not (
        listed_names("first_names").isdisjoint(inner) and listed_names("last_names").isdisjoint(inner)
    )
