"""Checks that what is renamed in a search question's paragraphs is a name, and is renamed everywhere.

A spelling that stays is as right an answer as the new name, or breaks the way between two paragraphs.
"""

import re
from collections.abc import Iterator, Sequence

from taskmill.engines.compare.word_search import mentions, tokens
from taskmill.generators.hybrid.find_names_in_text import (
    CAPITALISED_WORDS,
    NamedEntity,
    is_type_noun,
)
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SearchQuestion

_ABBREVIATION = re.compile(r"\b(?:[A-Z]\.?){2,}(?!\w)")
_NAME = re.compile(rf"(?:[A-Z]\. )*{CAPITALISED_WORDS}")


def require_proper_name(original: SearchQuestion, answer: NamedEntity) -> None:
    """Raises `Reject` if the answer is an abbreviation, or its record does not show it to be a name."""
    if answer.is_number:
        return
    texts = [original.question, *(paragraph.text for paragraph in original.supporting)]
    lower_case = re.sub(r"\S+", lambda word: word[0] if word[0].islower() else "0", " ".join(texts))
    # A word has a capital at the start of a title or a sentence, whatever it is.
    within_sentence = re.search(rf'[\w,] ["(]?{answer.pattern}', "\n".join(texts))
    one_word = all(" " not in name for name in answer.names)
    if any(mentions(lower_case, name) for name in answer.names) or (one_word and not within_sentence):
        raise Reject("answer is a common noun", answer.names[0], gate="membership")
    if _ABBREVIATION.fullmatch(original.answer):
        raise Reject("answer is an abbreviation", original.answer, gate="membership")


def require_whole_renaming(renamed: Sequence[NamedEntity], before: str, after: str) -> None:
    """Raises `Reject` if an entity goes by a spelling that renaming misses, or shares one with a namesake.

    `before` and `after` are the question and its paragraphs, as they were and with the entities renamed.
    The subject comes first in `renamed`. Nobody has to find it, so its short forms may stay.
    """
    for entity in (each for each in renamed if not each.is_number):
        missed = [name for name in entity.names if mentions(_without_namesakes(after, entity), name)]
        missed += _short_forms(entity, before, after) if entity != renamed[0] else ()
        if missed:
            raise Reject("a name has a spelling that is not renamed", missed[0], gate="membership")
        if namesake := _namesake(entity, before):
            raise Reject("two entities share a name", namesake, gate="membership")


def _short_forms(entity: NamedEntity, before: str, after: str) -> Iterator[str]:
    """The name's initials in any order, and each part of it that is left standing alone."""
    initials = [sorted(word[0] for word in name.split() if word[0].isupper()) for name in entity.names]
    yield from (
        short for short in _ABBREVIATION.findall(before) if sorted(short.replace(".", "")) in initials
    )
    # What follows a comma, a bracket or "of" is a region or a seat, with a name of its own.
    parts = {word for name in entity.names for word in re.split(r",| \(| of ", name)[0].split()}
    for phrase in _NAME.findall(after):
        words = re.sub(r"^The\b|'s$", "", phrase).split()
        if parts.issuperset(words) and not all(len(word) < 3 or is_type_noun(word) for word in words):
            yield phrase


def _without_namesakes(text: str, entity: NamedEntity) -> str:
    """Without the people whom a number tells from this one, as the 3rd Baron is told from the 4th."""
    names = "|".join(map(re.escape, entity.names))
    return re.sub(rf"(?:{names})(?:, \d| [IVX]+\b)", "", text) if entity.type == "person" else text


def _namesake(entity: NamedEntity, text: str) -> str | None:
    """A person who would be renamed as this one, though their middle names differ."""
    if entity.type != "person" or all(len(name.split()) < 3 for name in entity.names):
        return None
    known = {word[0] for name in entity.names for word in tokens(name)}
    found = re.findall(entity.pattern, text)
    return next((name for name in found if any(word[0] not in known for word in tokens(name))), None)
