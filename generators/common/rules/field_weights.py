"""How likely a company's rule is to mention a field, given what the rule is for.

The word lists choose what reads naturally. A rule always names its field, so no grade depends on them.
"""

from typing import Literal

from taskmill.generators.common.column_names import head_word, singular, word_set, words
from taskmill.generators.common.rules.expressions import Field
from taskmill.generators.common.rules.subject import Subject

# `validity` leaves out the records that came to nothing. `terms` picks business to count or to price apart.
Purpose = Literal["any", "validity", "terms"]

_STATES = word_set("status state stage outcome")
_KINDS = word_set("type kind")
_MARKETS = word_set("""
    brand category channel class country department division family genre market plan region segment territory
    tier
""")
_INCIDENTAL = word_set("""
    attr attribute config currency lang language locale option pref preference setting sso theme timezone
""")
_VOID = word_set("canceled cancelled declined denied failed rejected void voided")
_DOUBTFUL = word_set(
    "abandoned disputed draft expired lost pending refunded returned reversed unpaid withdrawn"
)


def is_state(field: Field) -> bool:
    """Whether it says what became of the record: an order's status, but not its customer's state."""
    heads = _STATES - {"state"} if field.link.child else _STATES
    return field.sort == "category" and head_word(field.name or field.noun) in heads


def is_state_or_kind(field: Field) -> bool:
    """Whether it is a state, or says what sort of record this is, as a line is a sale or a return."""
    is_kind = field.sort == "category" and not field.link.child and head_word(field.name) in _KINDS
    return is_kind or is_state(field)


def is_void(state: object) -> bool:
    """Whether any report would leave a record in this state out."""
    return not _VOID.isdisjoint(words(str(state)))


def is_doubtful(state: object) -> bool:
    """Whether some would."""
    return not _DOUBTFUL.isdisjoint(words(str(state)))


def is_incidental(field: Field) -> bool:
    """Whether it is a setting or a detail that no policy turns on, such as a user's language."""
    said = {singular(word) for word in (*words(field.name), *words(field.column))}
    return not _INCIDENTAL.isdisjoint(said)


def suits_terms(field: Field) -> bool:
    """Whether a price or a class of business could turn on it."""
    return field.sort in ("category", "number") and not (is_incidental(field) or is_state_or_kind(field))


def field_weight(field: Field, subject: Subject, purpose: Purpose) -> float:
    """A customer's segment is mentioned often, an airport's age seldom, and a key never."""
    hops = len(field.link.path) - 1
    if field.sort == "key":
        return 0
    if is_incidental(field):
        return 0.002 if purpose == "any" else 0
    if field is subject.dated_by:
        return 0.1 if purpose == "any" else 0.005
    weight = 3 / (1 + hops) ** 2 if field.sort == "category" else (2.0, 0.3, 0.02)[min(hops, 2)]
    if purpose == "any":
        return weight
    if is_state_or_kind(field):
        return weight * (0.01 if purpose == "terms" else 12 if is_state(field) else 1)
    if purpose == "validity":
        return weight / 4
    if field.sort == "category":
        return max(weight, 2) if _MARKETS.intersection(words(field.noun)) else weight
    if "discount" in words(field.name):  # it is itself a term of the sale
        return 0.002
    return weight if field.additive and not hops else weight / 5
