"""Tells a search seed again under invented names, once for the bridge and once for each of its peers.

The subject, the answer and the entities between them are renamed, and all else stays. Every telling then
has the same shape and another answer, and remembering the public seed gives nothing away.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from taskmill.engines.bm25_search import Document
from taskmill.engines.compare.word_search import mentions, normalised
from taskmill.generators.hybrid.answer_evidence import require_support
from taskmill.generators.hybrid.fake_names import Names
from taskmill.generators.hybrid.find_entities import (
    Entity,
    as_introduced,
    is_name,
    is_plain_name,
    sort_asked,
    subject_of,
)
from taskmill.generators.hybrid.question_checks import as_sentence, runs_on
from taskmill.generators.hybrid.synthetic_documents import Hub
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import Paragraph, SearchSeed

SUBJECT = "subject"

_MONTHS = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:in |on )?(?:(?:{_MONTHS}|\d\d?(?:st|nd|rd|th)?),? ){{0,2}}(1\d{{3}}|20[0-2]\d)", re.I
)
_SPAN = re.compile(r"(\d{4}) ?(?:[-\u2013\u2014]+|to|until) ?(\d{4})")  # a moved year must keep its order
_QUANTITY = re.compile(r"(?:[a-z]+ ){0,2}(\d{1,3}(?:,\d{3})+|\d+)(?: (?!\w*illion|thousand)[a-z]+){0,2}")
_ASKS_QUANTITY = re.compile(r"how (many|much|long|tall|high|old)|population|number of", re.I)
# A paragraph also gives these away in words that renaming does not reach, such as "American".
_ASKS_NATION = re.compile(
    r"nationality|citizen|\bcountry\b.*\bfrom\W*$|what language|heritage|descent|in common|^how", re.I
)
# A smaller place, and then the region that it lies in.
_WITHIN = r"\b(?:in|at|near) (?:the )?[A-Z][\w'-]*(?: [\w'-]+){0,2}, (?:[A-Z]\w+ )?"
_PHRASE_ENDS = r"(?=[,.;)]|$| (?:at|in|on|of|and|to|from|with|after|where)\b)"


@dataclass(frozen=True)
class Plot:
    """A search seed, taken apart."""

    seed: SearchSeed
    subject: Entity  # the one that the question names
    answer: Entity
    cast: tuple[Entity, ...]  # all that are renamed
    route: tuple[tuple[Entity, Paragraph], ...]  # each hop: the name to search for, and what that finds

    def question(self, subject: str) -> str:
        article = "(?:the )?" if self.subject.sort == "person" else ""
        return as_sentence(re.sub(article + self.subject.pattern, subject, self.seed.question), "?")

    def answers(self, count: int, names: Names, rng: random.Random) -> list[str]:
        """Different answers of the seed's own sort, none of them the seed's."""
        if self.answer.sort not in ("year", "quantity"):
            return [names.name(self.answer.sort, self.answer.ending) for _ in range(count)]
        number = int(self.answer.names[0].replace(",", ""))
        text = " ".join([self.seed.question, *(paragraph.text for paragraph in self.seed.supporting)])
        taken = set(map(int, re.findall(r"\d{1,18}", text.replace(",", ""))))
        spread = count if self.answer.sort == "year" else max(2 * count, number // 4)
        near = list(range(max(2, number - spread), number + spread, 1 + spread // 500))
        for start, end in (map(int, span) for span in _SPAN.findall(text) if str(number) in span):
            near = [each for each in near if (each < end if number == start else each > start)]
        if len(free := [each for each in near if each not in taken]) < count:
            raise Reject("too few peers", gate="membership")
        return list(map(str, rng.sample(free, count)))

    def tell(self, subject: str, answer: str, names: Names, negative: str) -> Hub:
        called = {entity: names.name(entity.sort, entity.ending) for entity in self.cast}
        called |= {self.subject: subject, self.answer: answer}
        pages = {
            paragraph: Document(
                names.document_id(),
                *(_renamed(text, paragraph, called) for text in (paragraph.title, paragraph.text)),
            )
            for paragraph in self.seed.supporting
            if any(_holds(paragraph, entity) for entity in self.cast)
        }
        trail = tuple((called[entity], pages.pop(paragraph)) for entity, paragraph in self.route)
        return Hub(subject, {SUBJECT: subject}, (), trail, answer, negative, tuple(pages.values()))

    def background(self, names: Names) -> list[Document]:
        """The seed's other paragraphs, as far as they do not tell the original story."""
        return [
            Document(names.document_id(), paragraph.title, paragraph.text)
            for paragraph in (*self.seed.supporting, *self.seed.distracting)
            if not any(_holds(paragraph, entity) for entity in self.cast)
        ]


def plot_of(seed: SearchSeed) -> Plot:
    if normalised(seed.answer) in ("yes", "no"):
        raise Reject("answer is yes or no", gate="seed")
    if mentions(seed.question, seed.answer):
        raise Reject("answer is in the question", gate="seed")
    if runs_on(seed.question):
        raise Reject("question runs on", gate="seed")
    subjects = {paragraph.title: subject_of(paragraph) for paragraph in seed.supporting}
    titled = [as_introduced(entity, seed.question) for entity in subjects.values()]
    answer = _answer(seed, titled)
    if not any(_holds(paragraph, answer) for paragraph in seed.supporting):
        raise Reject("answer is not in the paragraphs", gate="seed")
    others = [entity for entity in titled if entity.home is not answer.home]
    stops = [name for name in dict.fromkeys(seed.stops) if is_name(name) and not mentions(name, seed.answer)]
    others += [
        Entity((name,), "thing") for name in stops if not any(e.is_called(name) for e in [answer, *titled])
    ]
    if any(one.is_called(name) for one, other in permutations([answer, *others], 2) for name in other.names):
        raise Reject("two entities share a name", gate="membership")
    links = [entity for entity in others if not re.search(entity.pattern, seed.question)]
    for subject in others:
        if _is_named_in(seed.question, subject) and (
            route := _route(subject, answer, links, seed.supporting)
        ):
            require_support(seed, subject, answer)
            on_route = [link for link in links if link in dict(route)]
            return Plot(seed, subject, answer, (subject, answer, *on_route), route)
    raise Reject("no named entity leads to the answer", gate="membership")


def _answer(seed: SearchSeed, titled: Sequence[Entity]) -> Entity:
    text = re.sub(r"^the ", "", seed.answer.rstrip(".") if seed.answer.count(".") == 1 else seed.answer)
    if date := _DATE.fullmatch(text):
        answer = Entity((date[1],), "quantity" if _ASKS_QUANTITY.search(seed.question) else "year")
    elif (quantity := _QUANTITY.fullmatch(text)) and _ASKS_QUANTITY.search(seed.question):
        answer = Entity((quantity[1],), "quantity")
    elif is_name(text) and not _ASKS_NATION.search(seed.question):
        known = next((entity for entity in titled if entity.is_called(text)), None)
        answer = (
            replace(known, names=(*known.names, text))
            if known
            else Entity((text,), sort_asked(seed.question))
        )
    else:
        raise Reject("answer is no name, year or quantity", gate="membership")
    told = "\n".join(paragraph.text for paragraph in seed.supporting)
    uses = len(re.findall(answer.pattern, told))
    # Only ever a part of longer names, it would leave the agent to guess where the answer ends.
    partial = uses > 0 and not re.search(rf"{answer.pattern}(?! [A-Z])", told) and not answer.home
    listed = "," in text and answer.sort not in ("place", "year", "quantity") and not answer.home
    if (
        re.search(answer.pattern, seed.question)
        or listed
        or partial
        or (answer.sort == "quantity" and uses > 1)
    ):
        raise Reject("answer cannot be renamed", gate="membership")
    if answer.sort == "place" and re.search(f"{_WITHIN}\0", re.sub(answer.pattern, "\0", told)):
        raise Reject("a smaller place is as good an answer", gate="membership")
    return answer


def _is_named_in(question: str, entity: Entity) -> bool:
    """By a whole name, and not as a part of a longer one."""
    found = re.search(entity.pattern, question)
    if not found or found[0].islower() or re.search(r"\bX\b", question):
        return False
    before, after = question[: found.start()].split()[1:], question[found.end() :]
    return not (before and before[-1].istitle() and before[-1].isalpha()) and not re.match(
        r" [A-Z]|[-)]", after
    )


def _route(
    subject: Entity, answer: Entity, links: Sequence[Entity], paragraphs: Sequence[Paragraph]
) -> tuple[tuple[Entity, Paragraph], ...]:
    """A way from the subject to the answer by names that paragraphs share. Empty if there is none."""
    route: dict[Paragraph, Entity] = {}
    known = [subject]
    for entity in known:
        for paragraph in paragraphs:
            if paragraph not in route and _holds(paragraph, entity):
                route[paragraph] = entity
                known += [link for link in links if link not in known and _holds(paragraph, link)]
    endings = [paragraph for paragraph in paragraphs if _holds(paragraph, answer)]
    if not any(paragraph in route for paragraph in endings):
        return ()
    last = max(place for place, paragraph in enumerate(route) if paragraph in endings)
    return tuple((entity, paragraph) for paragraph, entity in route.items())[: last + 1]


def _holds(paragraph: Paragraph, entity: Entity) -> bool:
    return bool(re.search(entity.pattern, f"{paragraph.title}\n{paragraph.text}"))


def _renamed(text: str, paragraph: Paragraph, called: dict[Entity, str]) -> str:
    """Whole names first, the longest before those within it. Then parts of names that stand alone."""
    for entity in sorted(called, key=lambda entity: -len(entity.names[0])):
        text = re.sub(entity.pattern, called[entity], text)
        if entity.sort == "place" and not entity.ending:  # a bare name takes no article
            text = re.sub(rf"\bthe (?={re.escape(called[entity])}{_PHRASE_ENDS})", "", text)
    people = [entity for entity in called if entity.sort == "person" and _holds(paragraph, entity)]
    for person in sorted(people, key=lambda person: person.home != paragraph):
        old, new = person.names[0].split(), called[person].split()
        if person.home == paragraph and (numbered := re.fullmatch(r"(.+) [IVX]+", person.names[0])):
            text = re.sub(rf"(?<!\w){re.escape(numbered[1])}(?!\w| [A-Z]| of )", called[person], text)
        for place in (-1, 0) if is_plain_name(person.names[0]) else (0,):
            if place or person.home == paragraph:
                text = re.sub(rf"(?<!\w){re.escape(old[place])}(?!\w| [A-Z]| of )", new[place], text)
    return text
