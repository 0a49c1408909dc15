"""Checks that a search question's paragraphs state its answer, and no other that would do as well.

Public sets take many answers from a knowledge base, and keep a record if its answer occurs anywhere in the
text. With every name invented, an agent could only guess such an answer, or which of two spouses is meant.
"""

import re
from typing import NamedTuple

from taskmill.engines.bm25_search import sentences
from taskmill.generators.hybrid.find_names_in_text import CAPITALISED_WORDS, NamedEntity
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SearchQuestion

_ANSWER = "\0\0"  # masks the answer; as long as a short word, so that a sentence can end on it
_IN_LIFE_DATES = rf"\([^)]*{_ANSWER}"  # as in "Ada Quill (Leeds, 1893)"
_AS_SECOND_NAME = rf"\b[A-Z]\w+ \((born |née )?{_ANSWER}"  # of a person; a place there is a birthplace
_KNOWN_AS = (
    r"(?:(?:known|referred to|styli[sz]ed|romani[sz]ed|abbreviated|shortened)(?: \w+)? (?:as|to)|renamed"
    r"|(?:also|formerly|sometimes) (?:called|named|spelled)"
    r"|(?:stage|pen|birth) name|pseudonym|alias|a\.?k\.?a\.?)"
)
# Signs of a second name for the answer, which would be kept and be as right.
_OTHER_NAME = re.compile(
    rf"""\b[A-Z]\w+ \({_ANSWER}\)"""
    rf"""|{_ANSWER}"? \((?:"?[A-Z][^\d)]*\)|[A-Z]{{2,}}\b)"""
    rf"""|{_ANSWER}"?(?: ?\([^)]*\))?,? \(?(?:(?:\w+ ){{0,4}}{_KNOWN_AS}|or [A-Z])"""
    rf"""|{_KNOWN_AS} (?:the )?"?{_ANSWER}"""
)
_IN_A_LIST = re.compile(
    rf"{_ANSWER}(?:, [A-Z][^,.]*)*,? and {CAPITALISED_WORDS}|{CAPITALISED_WORDS},? and {_ANSWER}"
)
_TWO_ANSWERS = "paragraphs give another answer too"
_BORN = r"born|birth|native"
_DIED = r"died|dying|death|killed|murdered|executed|assassinated|passed away"
_WHERE_OR_WHEN = r"^(where|when|in (what|which) \w+) (is|was|did) (?!.*\b(where|when)\b).*"
_THE = r"^(what|where|when) (is|was) the"
_WHO = r"^who (is|was)"
_SPOUSE = r"(spouse|wife|husband)"
_FAMILY = r"son|daughter|child|father|mother|parent|born (to|of)"


class _Relation(NamedTuple):
    """Patterns for one thing that questions ask about, such as a birthplace."""

    asked: str  # in a question that asks for it as a whole, and not in one of its hops
    stated: str  # in a sentence that holds the answer
    rival: str | None = None  # in the answer's paragraph, a sign of a second right answer


_RELATIONS = (
    _Relation(
        rf"{_THE} ((place|date|year) of birth|birthplace)|{_WHERE_OR_WHEN} (born|birthday)\W*$",
        rf"\b({_BORN})|{_IN_LIFE_DATES}",
    ),
    _Relation(
        rf"{_THE} (place|date|year) of death|{_WHERE_OR_WHEN} die\W*$",
        rf"\b({_DIED})|{_IN_LIFE_DATES}",
    ),
    _Relation(
        rf"{_THE} place of burial|{_WHERE_OR_WHEN} buried\W*$", r"\b(buri|interred|tomb|grave|laid to rest)"
    ),
    _Relation(
        rf"{_WHO} the {_SPOUSE} of|{_WHO} .*'s {_SPOUSE}\W*$",
        rf"\b({_SPOUSE}|marri|wed|widow|consort)",
        rf"\b(first|second|third) ({_SPOUSE}|marriage)|\bremarried|\bmarried\b.*\bmarried\b",
    ),
    _Relation(rf"{_WHO} the (father|mother) of|{_WHO} .*'s (father|mother)\W*$", rf"\b({_FAMILY})"),
    _Relation(rf"{_WHO} the child of", rf"\b({_FAMILY}|heir)", r"\b(sons|daughters|children)\b"),
    _Relation(
        rf"{_WHERE_OR_WHEN} (study|graduate from)\W*$",
        r"\b(stud[iey]|graduat|educat|attend|enrol|degree|alumn|trained)",
        r"\b(University|College|Institute|Academy|Conservatory)\b",
    ),
    _Relation(
        r"^(which|what) (is the )?award\b",
        r"\b(award|prize|won|winn|receiv|recipient|medal|honou?r)",
        r"\b(Award|Prize|Medal)\b",
    ),
    _Relation(rf"{_WHO} the first ", r"\b(first|inaugural|founding)\b"),
)
# By a word in any part of a question: what some paragraph must then have, if only as life dates.
_HOPS = {
    r"\bmost\b": r"\bmost\b",
    r"\b(born|birth)": rf"\b({_BORN})|\([^)]*\d{{3}}",
    r"\b(died?|death)\b": rf"\b({_DIED})|\([^)]*\d{{3}}[^)]*\D\d{{3}}",
}


def require_support(original: SearchQuestion, subject: NamedEntity, answer: NamedEntity) -> None:
    """Raises `Reject` if the answer is unstated or has a rival. An unlisted relation is taken as stated."""
    texts = _answer_paragraphs(original, subject, answer)
    if answer.type == "person" and any(re.search(_AS_SECOND_NAME, text) for text in texts):
        raise Reject(_TWO_ANSWERS)
    if not answer.is_number and any(map(_OTHER_NAME.search, texts)):
        raise Reject("answer has another name")
    stating = [each for text in texts for each in sentences(text) if _ANSWER in each]
    relations = [each for each in _RELATIONS if re.search(each.asked, original.question, re.I)]
    if not (relations or answer.is_number) and stating and all(map(_IN_A_LIST.search, stating)):
        raise Reject("answer is one of a list")
    for relation in relations:
        if not any(re.search(relation.stated, each, re.I) for each in stating):
            raise Reject("paragraphs do not state the answer")
        if relation.rival and any(re.search(relation.rival, text) for text in texts):
            raise Reject(_TWO_ANSWERS)
    paragraphs = " ".join(paragraph.text for paragraph in original.supporting)
    for asked, stated in _HOPS.items():
        if (word := re.search(asked, original.question)) and not re.search(stated, paragraphs, re.I):
            raise Reject("paragraphs do not state a hop", word[0])


def _answer_paragraphs(original: SearchQuestion, subject: NamedEntity, answer: NamedEntity) -> list[str]:
    """The supporting paragraphs that hold the answer, with it masked."""
    texts = [re.sub(answer.pattern, _ANSWER, f"{page.title}: {page.text}") for page in original.supporting]
    if re.search(rf"(?i:{_WHO} the {_SPOUSE} of ){subject.pattern}\W*$", original.question):
        texts = [text for text in texts if re.search(subject.pattern, text)]  # one hop, so one paragraph
    return [text for text in texts if _ANSWER in text]
