"""Builds English phrases for prompts: lists, plurals, and a noun with its modifiers."""

from collections.abc import Sequence

CLAUSE_WEIGHT = 3  # the weight of a phrase with a verb of its own

_PREPOSITIONS = ("at", "before", "between", "by", "for", "in", "on", "to")


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    """`["a", "b", "c"]` is "a, b and c"."""
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def plural(noun: str) -> str:
    """By the regular rules alone: `city` is `cities`, and `batch` is `batches`."""
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "ch", "x")) else f"{noun}s"


def alternatives(phrase: str, values: Sequence[str]) -> str:
    """Fills a phrase's `{}` with "a or b". If the `{}` is in code quotes, each value gets its own."""
    if "`{}`" in phrase:
        return phrase.replace("`{}`", "{}").format(listed([f"`{value}`" for value in values], "or"))
    return phrase.format(listed(values, "or"))


def weight(phrase: str) -> int:
    """How far from its noun a modifier belongs, from 0 ("of grid") to CLAUSE_WEIGHT ("that took an hour").

    Sorting by it gives "builds of grid started in May that took an hour".
    """
    opening = phrase.partition(" ")[0]
    if opening in ("that", "who", "whose") or phrase.startswith("in which"):
        return CLAUSE_WEIGHT
    return 2 if opening == "with" else int(opening not in ("of", "to", "named"))


def noun_phrase(noun: str, phrases: Sequence[str]) -> str:
    """Joins a noun and its modifiers, with "and" wherever one might seem part of the one before it."""
    words = [noun]
    for earlier, phrase in zip(["", *phrases], phrases, strict=False):
        opening, _, rest = phrase.partition(" ")
        alike = earlier.partition(" ")[0] == opening
        if alike and weight(phrase) == 1 and rest.partition(" ")[0] in _PREPOSITIONS:
            words.append(rest)  # one verb serves both: "placed in May by customers"
        else:
            words.append(f"and {phrase}" if earlier and (alike or weight(earlier) > 1) else phrase)
    return " ".join(words)


def with_article(noun: str) -> str:
    """`order` is "an order", and `unit` is "a unit"."""
    vowel = noun[:1].lower() in "aeiou" and not noun.lower().startswith(("uni", "us", "eu", "one"))
    return f"{'an' if vowel else 'a'} {noun}"


def capitalised(text: str) -> str:
    """The text with its first letter in upper case, and the rest as it is."""
    return text[:1].upper() + text[1:]


def title_case(phrase: str) -> str:
    """`net FTE count` is "Net FTE Count"."""
    return " ".join(map(capitalised, phrase.split()))
