"""Finds whole words and phrases in a text, whatever their case, accents, quotes and punctuation."""

import re
import unicodedata
from functools import lru_cache

# A number keeps its sign and decimals, and C, C++ and C# stay three things.
_TOKEN = re.compile(r"(?:(?<![\w-])-)?\d+(?:\.\d+)*|[^\W\d_]+|(?<=[\w+])[+#]")
_THOUSANDS = re.compile(r"(?<![\d,.])\d{1,3}(?:,\d{3})+(?![\d,])")
_ENDINGS = ("", "s", "es", "n", "an", "ian", "ed", "ing")


def tokens(text: str) -> list[str]:
    """The words and numbers in lower case: 'Málaga, 1,200 km' -> malaga, 1200, km."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text.replace("\N{MINUS SIGN}", "-"))
        text = "".join(sign for sign in decomposed if not unicodedata.combining(sign))
    return _TOKEN.findall(_THOUSANDS.sub(lambda number: number[0].replace(",", ""), text.casefold()))


def normalised(text: str) -> str:
    """The tokens joined by spaces, without a leading "the"."""
    words = tokens(text)
    return " ".join(words[1:] if words[1:] and words[0] == "the" else words)


def mentions(text: str, phrase: str) -> bool:
    """Whether the text holds the phrase as whole words, the last of them in any regular inflection."""
    return any(form in _spaced(text) for form in _inflections(phrase))


@lru_cache(maxsize=1_024)
def _inflections(phrase: str) -> frozenset[str]:
    base = normalised(phrase)
    stems = {base, re.sub(r"y$", "i", base), re.sub(r"ies$", "y", base)}
    stems |= {re.sub(rf"(?<=\w{{3}}){ending}$", "", base) for ending in ("s", "es")}
    return frozenset(f" {stem}{ending} " for stem in stems if stem for ending in _ENDINGS)


@lru_cache(maxsize=256)  # one text is searched for many phrases
def _spaced(text: str) -> str:
    return f" {' '.join(tokens(text))} "
