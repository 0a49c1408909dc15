"""Small pieces of English."""

from collections.abc import Sequence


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
    if opening in ("that", "who", "whose") or phrase.startswith(("in which", "with no later")):
        return 3
    return 2 if opening == "with" else int(opening not in ("of", "to", "named"))


def chained(noun: str, phrases: Sequence[str]) -> str:
    """A noun and its phrases. After a heavy one comes "and", or the next would seem to be part of it."""
    words = [noun]
    for earlier, phrase in zip(["", *phrases], phrases, strict=False):
        alike = earlier.partition(" ")[0] == phrase.partition(" ")[0]
        words.append(f"and {phrase}" if earlier and (alike or weight(earlier) > 1) else phrase)
    return " ".join(words)
