"""Checks a source question's wording: whether it fits its query, and reads well enough to be fair."""

import re

from sqlglot import exp

MAX_QUESTION_WORDS = 32  # of a search question; longer ones are nearly always several sentences run together

_HIGH = re.compile(r"\b(highest|largest|greatest|biggest|most|maximum|longest|latest|descending)\b", re.I)
_LOW = re.compile(r"\b(lowest|smallest|fewest|(?<!at )least|minimum|shortest|earliest|ascending)\b", re.I)
_ORDER = re.compile(r"\b(order(ed)? (by|of)|in \w+( \w+)? order|sort|alphabetic|(a|de)scending|ranked)", re.I)
_COUNT = re.compile(r"how (many|much|often)|number|count\b|total|amount|times", re.I)
_EACH = re.compile(r"\b(each|per|by|every|different|all)\b", re.I)
_STRICT = r"\b(?<!or )(?<!no )(?<!not )(?:after|before|above|below|over|under|(?:more|less|\w+er) than)"
_INCLUSIVE = r"\b(?:at least|at most|not? (?:more|less|\w+er) than)"
_THAN_ANY = re.compile(r"\bthan (?:that of |those of )?any\b(?! other)", re.I)
_SEVERAL = re.compile(
    r"^(?:who|what|which)(?: \w+s)? (?:are|were) the\b"  # who are the candidates
    r"|^(?:who|(?:what|which) \w+) (?:\w+ ){1,2}(?:from|in|to|on|at) the same \w+ as\b",
    re.I,
)
_UNDATED = re.compile(
    r"\b(?:(?<!the )(?<!his )(?<!her )(?<!its )(?:last|this|next) (?:year|season)|today)\b", re.I
)
_RUN_ON = re.compile(r", (it|he|she|they|is|was|are|were) |\?.*\w")
_CLAUSE = r"(?:that|which|who|whose|where|and|or|but|if|when)\b"
_SLIP = re.compile(
    rf"\b(?:do|does|did)(?: (?!{_CLAUSE})\S+){{1,6}} (?:has|had)\W*$"  # how long does it has
    r"|\b(?:do|does|did)(?:n't| not) (?:an?|the|any|each|has|had)\b"  # who didn't any work
    r"|\b(an?|the|of|in|is|are|for|and|to) \1\b"  # the the
)


def asks_for_order(question: str) -> bool:
    return bool(_ORDER.search(question))


def disagreement(question: str, tree: exp.Query) -> str | None:
    """What the query does that the question does not ask for, as in "it counts". None if they agree."""
    if order := tree.args.get("order"):
        high, low = bool(_HIGH.search(question)), bool(_LOW.search(question))
        if high != low and high != bool(order.expressions[0].args.get("desc")):
            return "it sorts the other way"
    if any(isinstance(each.unalias(), exp.Count) for each in tree.selects) and not _COUNT.search(question):
        return "it counts"
    only_figures = all(each.find(exp.AggFunc) for each in tree.selects)
    if only_figures and tree.args.get("group") and not tree.args.get("limit") and not _EACH.search(question):
        return "it groups"
    for test in tree.find_all(exp.GT, exp.GTE, exp.LT, exp.LTE):
        opposite = _STRICT if isinstance(test, exp.GTE | exp.LTE) else _INCLUSIVE
        limit = rf"(?:the year (?:of )?)?{re.escape(test.expression.name)}(?!\w|\.\d)"
        if isinstance(test.expression, exp.Literal) and re.search(f"{opposite} {limit}", question, re.I):
            return "it sets the boundary on the other side"
    return None


def has_two_readings(question: str) -> bool:
    """Whether it says "than any", which public sets use both for "than all" and for "than at least one"."""
    return bool(_THAN_ANY.search(question))


def is_open_ended(question: str) -> bool:
    """Whether a search question asks for several things or for any of several, or depends on today's date."""
    return bool(_SEVERAL.search(question) or _UNDATED.search(question))


def is_ungrammatical(question: str) -> bool:
    """Whether the question has one of a few slips that are common in public sets."""
    return bool(_SLIP.search(question))


def runs_on(question: str) -> bool:
    """Whether the question is very long, or several sentences run together."""
    return len(question.split()) > MAX_QUESTION_WORDS or bool(_RUN_ON.search(question))


def as_sentence(question: str, ending: str) -> str:
    """The question with a capital, and with `ending` if it has no closing mark."""
    text = re.sub(r" +([?.,])(?= |$)", r"\1", question)
    return text[0].upper() + text[1:] + ("" if re.search(r"[?.!]\W?$", text) else ending)
