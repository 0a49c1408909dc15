"""Small pieces of English."""

from collections.abc import Sequence

CLAUSAL = 3  # the weight of a phrase with a verb of its own

_PREPOSITIONS = ("at", "before", "between", "by", "for", "in", "on", "to")


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "ch", "x")) else f"{noun}s"


def alternatives(phrase: str, values: Sequence[str]) -> str:
    """Puts one value or several into a phrase, each in code quotes if the phrase has them."""
    if "`{}`" in phrase:
        return phrase.replace("`{}`", "{}").format(listed([f"`{value}`" for value in values], "or"))
    return phrase.format(listed(values, "or"))


def weight(phrase: str) -> int:
    """Light phrases go next to their noun: "builds of grid started in May that took an hour"."""
    opening = phrase.partition(" ")[0]
    if opening in ("that", "who", "whose") or phrase.startswith("in which"):
        return CLAUSAL
    return 2 if opening == "with" else int(opening not in ("of", "to", "named"))


def chained(noun: str, phrases: Sequence[str]) -> str:
    """A noun and its phrases. After a heavy one comes "and", or the next would seem to be part of it."""
    words = [noun]
    for earlier, phrase in zip(["", *phrases], phrases, strict=False):
        opening, _, rest = phrase.partition(" ")
        alike = earlier.partition(" ")[0] == opening
        if alike and weight(phrase) == 1 and rest.partition(" ")[0] in _PREPOSITIONS:
            words.append(rest)  # one verb serves both: "placed in May by customers"
        else:
            words.append(f"and {phrase}" if earlier and (alike or weight(earlier) > 1) else phrase)
    return " ".join(words)
