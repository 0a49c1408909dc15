"""Checks that a search question's paragraphs state its answer, and no other that would do as well.

Public sets take many answers from a knowledge base, and keep a record if its answer occurs anywhere in the
text. With every name invented, an agent could only guess such an answer, or which of two spouses is meant.
"""

import re
from typing import NamedTuple

from taskmill.engines.bm25_search import sentences
from taskmill.generators.hybrid.find_names_in_text import NamedEntity
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SearchQuestion

_ANSWER = "\0\0"  # masks the answer; as long as a short word, so that a sentence can end on it
_IN_LIFE_DATES = rf"\([^)]*{_ANSWER}"  # as in "Ada Quill (Leeds, 1893)"
_AS_SECOND_NAME = rf"\b[A-Z]\w+ \((born |née )?{_ANSWER}"  # the first name would be kept, and be as right
_TWO_ANSWERS = "paragraphs give another answer too"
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
        rf"\b(born|birth|native)|{_IN_LIFE_DATES}",
    ),
    _Relation(
        rf"{_THE} (place|date|year) of death|{_WHERE_OR_WHEN} die\W*$",
        rf"\b(died|dying|death|killed|murdered|executed|assassinated|passed away)|{_IN_LIFE_DATES}",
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


def require_support(original: SearchQuestion, subject: NamedEntity, answer: NamedEntity) -> None:
    """Raises `Reject` if the answer is unstated or has a rival. A relation that is not listed here passes."""
    texts = _answer_paragraphs(original, subject, answer)
    if answer.type == "person" and any(re.search(_AS_SECOND_NAME, text) for text in texts):
        raise Reject(_TWO_ANSWERS)
    for relation in (each for each in _RELATIONS if re.search(each.asked, original.question, re.I)):
        stating = [each for text in texts for each in sentences(text) if _ANSWER in each]
        if not any(re.search(relation.stated, each, re.I) for each in stating):
            raise Reject("paragraphs do not state the answer")
        if relation.rival and any(re.search(relation.rival, text) for text in texts):
            raise Reject(_TWO_ANSWERS)


def _answer_paragraphs(original: SearchQuestion, subject: NamedEntity, answer: NamedEntity) -> list[str]:
    """The supporting paragraphs that hold the answer, with it masked."""
    texts = [re.sub(answer.pattern, _ANSWER, f"{page.title}: {page.text}") for page in original.supporting]
    if re.search(rf"(?i:{_WHO} the {_SPOUSE} of ){subject.pattern}\W*$", original.question):
        texts = [text for text in texts if re.search(subject.pattern, text)]  # one hop, so one paragraph
    return [text for text in texts if _ANSWER in text]
