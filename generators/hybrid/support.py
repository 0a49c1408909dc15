"""Whether a search seed's paragraphs state the fact that it asks for.

Public sets take many answers from a knowledge base, and keep a record if its answer occurs anywhere in the
text. With every name invented, an agent could only guess such an answer.
"""

import re
from typing import NamedTuple

from taskmill.generators.hybrid.entities import Entity
from taskmill.schemas.seeds import SearchSeed

_SENTENCE_END = re.compile(r"(?<=[^\s.]{3}[.!?])\s+(?=[A-Z])")  # not after an initial or "St."
_ANSWER = "\0"
_IN_LIFE_DATES = rf"\([^)]*{_ANSWER}"  # as in "Ada Quill (Leeds, 1893)"
_WHERE_OR_WHEN = r"^(where|when|in (what|which) \w+) (is|was|did) (?!.*\b(where|when)\b).*"
_THE = r"^(what|where|when) (is|was) the"
_WHO = r"^who (is|was)"
_SPOUSE = r"(spouse|wife|husband)"


class Relation(NamedTuple):
    asked: str  # by the question as a whole, and not by one of its hops
    stated: str  # by a sentence that holds the answer


_RELATIONS = (
    Relation(
        rf"{_THE} ((place|date|year) of birth|birthplace)|{_WHERE_OR_WHEN} (born|birthday)\W*$",
        rf"\b(born|birth|native)|{_IN_LIFE_DATES}",
    ),
    Relation(
        rf"{_THE} (place|date|year) of death|{_WHERE_OR_WHEN} die\W*$",
        rf"\b(died|dying|death|killed|murdered|executed|assassinated|passed away)|{_IN_LIFE_DATES}",
    ),
    Relation(
        rf"{_WHO} the {_SPOUSE} of|{_WHO} .*'s {_SPOUSE}\W*$", rf"\b({_SPOUSE}|marri|wed|widow|consort)"
    ),
    Relation(rf"{_WHO} the first ", r"\b(first|inaugural|founding)\b"),
)


def is_stated(seed: SearchSeed, subject: Entity, answer: Entity) -> bool:
    """True too where the question asks for a relation that is not known here."""
    texts = [re.sub(answer.pattern, _ANSWER, f"{page.title}: {page.text}") for page in seed.supporting]
    if re.search(rf"(?i:{_WHO} the {_SPOUSE} of ){subject.pattern}\W*$", seed.question):
        texts = [text for text in texts if re.search(subject.pattern, text)]  # one hop, so one paragraph
    sentences = [each for text in texts for each in _SENTENCE_END.split(text) if _ANSWER in each]
    return all(
        any(re.search(relation.stated, sentence, re.I) for sentence in sentences)
        for relation in _RELATIONS
        if re.search(relation.asked, seed.question, re.I)
    )
