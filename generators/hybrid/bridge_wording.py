"""Chooses how documents and questions speak of a column's values: a city as a place, a pilot as a person."""

import re
from dataclasses import dataclass

from taskmill.generators.common.column_names import word_set, words
from taskmill.generators.common.plain_names import row_noun
from taskmill.generators.hybrid.column_wording import spoken_name
from taskmill.schemas.database import Table

MIN_NAME_SHARE = 0.9  # of a column's values; a real column has a few strays

_NAME = re.compile(r"[^\W\d_](?:[^\W\d_]|[ .,'\u2019&()-])+")
_NAME_WORDS = word_set("name full")  # they leave it to another word to say what is named


@dataclass(frozen=True)
class BridgeWording:
    """The part that a value from the database plays for an entity in the documents."""

    facts: tuple[str, ...]  # ways for a document to state it, with a `subject` and a `value`
    clause: str  # as a constraint, with the value X
    asked: str  # as a thing to find, with a `subject`


_PLACE = BridgeWording(
    (
        "{subject} held its closing meeting in {value}.",
        "The closing meeting of {subject} took place in {value}.",
        "It was in {value} that {subject} held its closing meeting.",
    ),
    "held its closing meeting in X",
    "the place where {subject} held its closing meeting",
)
_PERSON = BridgeWording(
    (
        "{subject} was advised by {value}.",
        "The adviser to {subject} was {value}.",
        "Throughout, {subject} had {value} as its adviser.",
    ),
    "was advised by X",
    "the person who advised {subject}",
)
_ORGANISATION = BridgeWording(
    (
        "{subject} worked in partnership with {value}.",
        "The one partner of {subject} was {value}.",
        "Throughout, {subject} had {value} as its partner.",
    ),
    "had X as its partner",
    "the organisation that {subject} had as its partner",
)
# Only nouns with one meaning: a state may be a status, and a customer a person or a firm.
_NOUNS = {
    _PLACE: "city town village hometown country county province continent",
    _PERSON: """person employee author doctor physician nurse patient pilot player referee professor
        instructor teacher student singer actor conductor manager contact""",
    _ORGANISATION: """company supplier publisher insurer contractor manufacturer airline winery club
        university organisation organization""",
}
_WORDING_OF_NOUN = {noun: wording for wording, nouns in _NOUNS.items() for noun in nouns.split()}


def wording_for(table: Table, column: str) -> BridgeWording:
    """The wording of the column's sort if its name and its values show one, or else by its plain name."""
    values = table.data[column].drop_null().unique().to_pylist()
    nouns = [word for word in words(column) if word not in _NAME_WORDS] or row_noun(table.name).split()
    wording = _WORDING_OF_NOUN.get(nouns[-1]) if nouns and "of" not in nouns else None
    if wording and sum(bool(_NAME.fullmatch(value)) for value in values) >= MIN_NAME_SHARE * len(values):
        return wording
    return _by_plain_name(spoken_name(table, column).replace("{", "{{").replace("}", "}}"))


def _by_plain_name(name: str) -> BridgeWording:
    return BridgeWording(
        (
            f"{{subject}} examined records with the {name} “{{value}}”.",
            f"The {name} “{{value}}” was on all the records that {{subject}} examined.",
            f"Only records with the {name} “{{value}}” were examined by {{subject}}.",
        ),
        f"examined records with the {name} X",
        f"the {name} on the records that {{subject}} examined",
    )
