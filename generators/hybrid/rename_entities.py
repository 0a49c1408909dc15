"""Finds the entities on a search question's way to its answer, and copies its paragraphs with those renamed.

There is one copy for the bridge and one for each decoy. All have the same sentences and different answers, so
remembering the public question gives nothing away.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse, permutations

from taskmill.engines.bm25_search import Document
from taskmill.engines.compare.word_search import mentions, normalised
from taskmill.generators.hybrid.answer_evidence import require_support
from taskmill.generators.hybrid.check_question_wording import as_sentence, is_open_ended, runs_on
from taskmill.generators.hybrid.check_renaming import require_proper_name, require_whole_renaming
from taskmill.generators.hybrid.fake_names import FakeNames
from taskmill.generators.hybrid.find_names_in_text import (
    NamedEntity,
    is_name,
    is_simple_name,
    named,
    subject_of,
    type_asked,
)
from taskmill.generators.hybrid.synthetic_documents import DocumentEntity
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import Paragraph, SearchQuestion

SUBJECT = "subject"  # a copy's one attribute: the name that its subject has
SPARE_YEARS = 4  # beyond those needed, since the question or another paragraph may hold a few
LAST_YEAR = 2029

_MONTHS = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:in |on )?(?:(?:{_MONTHS}|\d\d?(?:st|nd|rd|th)?),? ){{0,2}}(1\d{{3}}|20[0-2]\d)", re.I
)
_YEAR = re.compile(r"\b(?:1\d{3}|20[0-2]\d)\b")
_QUANTITY = re.compile(r"(?:[a-z]+ ){0,2}(\d{1,3}(?:,\d{3})+|\d+)(?: (?!\w*illion|thousand)[a-z]+){0,2}")
_ASKS_QUANTITY = re.compile(r"how (many|much|long|tall|high|old)|population|number of", re.I)
# A paragraph also gives these away in words that renaming does not reach, such as "American".
_ASKS_NATION = re.compile(
    r"nationality|citizen|\bcountry\b.*\bfrom\W*$|what language|heritage|descent|in common|^how", re.I
)
# A smaller place, and then the region that it lies in.
_WITHIN = r"\b(?:in|at|near) (?:the )?[A-Z][\w'-]*(?: [\w'-]+){0,2}, (?:[A-Z]\w+ )?"
_PHRASE_ENDS = r"(?=[,.;)]|$| (?:at|in|on|of|and|to|from|with|after|where)\b)"

_Hops = tuple[tuple[NamedEntity, Paragraph], ...]  # each a name to search for, and what that finds


@dataclass(frozen=True)
class ParsedQuestion:
    """A search question, with the entities that lead from its words to its answer."""

    original: SearchQuestion
    subject: NamedEntity  # the one that the question names
    answer: NamedEntity
    renamed: tuple[NamedEntity, ...]  # those two, and the ones between them
    hops: _Hops

    def question(self, subject: str) -> str:
        """The question's text, with another name for its subject."""
        article = "(?:the )?" if self.subject.type == "person" else ""
        return as_sentence(re.sub(article + self.subject.pattern, subject, self.original.question), "?")

    def fake_answers(self, count: int, names: FakeNames, rng: random.Random) -> list[str]:
        """Different answers of the original's type: new names, or numbers near it that the text lacks."""
        if not self.answer.is_number:
            return [self.answer.fake_name(names) for _ in range(count)]
        number = int(self.answer.names[0].replace(",", ""))
        text = " ".join([self.original.question, *(paragraph.text for paragraph in self.original.supporting)])
        taken = set(map(int, re.findall(r"\d{1,18}", text.replace(",", ""))))
        if self.answer.type == "year":
            near = self._years_in_same_order(number, 2 * count)[: count + SPARE_YEARS]
        else:
            spread = max(2 * count, number // 4)
            near = list(range(max(2, number - spread), number + spread, 1 + spread // 500))
        if len(free := [each for each in near if each not in taken]) < count:
            raise Reject("too few peers", gate="membership")
        return list(map(str, rng.sample(free, count)))

    def renamed_copy(self, subject: str, answer: str, names: FakeNames, negative: str) -> DocumentEntity:
        """The supporting paragraphs as documents, with this subject, this answer and new names between."""
        new_names = {entity: entity.fake_name(names) for entity in self.renamed}
        new_names |= {self.subject: subject, self.answer: answer}
        # Relatives keep one surname, since a paragraph gives it alone for either.
        for link in self.renamed[2:]:
            if link.surname and link.surname == self.subject.surname:
                new_names[link] = f"{names.word()} {subject.split()[-1]}"
        documents = {}
        for paragraph in filter(self._has_renamed_entity, self.original.supporting):
            title, text = (_rename(each, paragraph, new_names) for each in (paragraph.title, paragraph.text))
            documents[paragraph] = Document(names.document_id(), title, text)
        hops = tuple((new_names[entity], documents.pop(paragraph)) for entity, paragraph in self.hops)
        others = tuple(documents.values())
        return DocumentEntity(subject, {SUBJECT: subject}, (), hops, answer, negative, others)

    def background(self, names: FakeNames) -> list[Document]:
        """The record's paragraphs that mention none of the renamed entities, as documents."""
        kept = filterfalse(self._has_renamed_entity, (*self.original.supporting, *self.original.distracting))
        return [Document(names.document_id(), paragraph.title, paragraph.text) for paragraph in kept]

    def _years_in_same_order(self, year: int, reach: int) -> list[int]:
        """Other years, the nearest first, that pass no year of the paragraphs in which this one stands."""
        text = " ".join(each.text for each in self.original.supporting if _holds(each, self.answer))
        if re.search(rf"{year} ?[-/\u2013\u2014]+ ?\d\d?\b(?! [A-Z])", text):  # as in 1793-94
            return []
        others = set(map(int, _YEAR.findall(text)))
        start = max([year - reach, *(each for each in others if each < year)])
        end = min([year + reach, LAST_YEAR + 1, *(each for each in others if each > year)])
        return sorted(set(range(start + 1, end)) - {year}, key=lambda each: (abs(each - year), each))

    def _has_renamed_entity(self, paragraph: Paragraph) -> bool:
        return any(_holds(paragraph, entity) for entity in self.renamed)


def parse_question(original: SearchQuestion) -> ParsedQuestion:
    """Raises `Reject` unless a name in the question leads to an answer that is stated and can be renamed."""
    if normalised(original.answer) in ("yes", "no"):
        raise Reject("answer is yes or no")
    if mentions(original.question, original.answer):
        raise Reject("answer is in the question")
    if runs_on(original.question):
        raise Reject("question runs on")
    if is_open_ended(original.question):
        raise Reject("question has more than one answer")
    titled = list({each.title: subject_of(each, original.question) for each in original.supporting}.values())
    answer = _answer(original, titled)
    if not any(_holds(paragraph, answer) for paragraph in original.supporting):
        raise Reject("answer is not in the paragraphs")
    others = [entity for entity in titled if entity.paragraph is not answer.paragraph]
    for name in dict.fromkeys(original.stops):
        known = any(entity.is_called(name) for entity in [answer, *titled])
        if is_name(name) and not mentions(name, original.answer) and not known:
            others.append(named(name, "thing"))
    if any(one.is_called(name) for one, other in permutations([answer, *others], 2) for name in other.names):
        raise Reject("two entities share a name", gate="membership")
    links = [entity for entity in others if not re.search(entity.pattern, original.question)]
    for subject in (entity for entity in others if _is_named_in(original.question, entity)):
        if hops := _hops(subject, answer, links, original.supporting):
            require_support(original, subject, answer)
            require_proper_name(original, answer)
            # Left with one name, a person would have another life in each copy.
            lives = [
                link
                for link in links
                if link.type == "person" and link.paragraph in [page for _, page in hops]
            ]
            on_the_way = [link for link in links if link in dict(hops) or link in lives]
            parsed = ParsedQuestion(original, subject, answer, (subject, answer, *on_the_way), hops)
            _try_renaming(parsed)
            return parsed
    raise Reject("no named entity leads to the answer", gate="membership")


def _try_renaming(parsed: ParsedQuestion) -> None:
    """Makes one copy, and raises `Reject` if an old name is left in it."""
    names, original = FakeNames(random.Random(0)), parsed.original
    subject = parsed.subject.fake_name(names)
    copy = parsed.renamed_copy(subject, parsed.answer.fake_name(names), names, "")
    before = [original.question, *(f"{each.title}.\n{each.text}" for each in original.supporting)]
    after = [parsed.question(subject), *(f"{each.title}.\n{each.text}" for each in copy.all_documents())]
    require_whole_renaming(parsed.renamed, "\n".join(before), "\n".join(after))


def _answer(original: SearchQuestion, titled: Sequence[NamedEntity]) -> NamedEntity:
    """The answer as an entity, if it can be renamed. `titled` are those that the paragraphs are about."""
    question, text = original.question, original.answer
    text = (text.rstrip(".") if text.count(".") == 1 else text).removeprefix("the ")
    if date := _DATE.fullmatch(text):
        answer = NamedEntity((date[1],), "quantity" if _ASKS_QUANTITY.search(question) else "year")
    elif (quantity := _QUANTITY.fullmatch(text)) and _ASKS_QUANTITY.search(question):
        answer = NamedEntity((quantity[1],), "quantity")
    elif is_name(text) and not _ASKS_NATION.search(question):
        known = next((each for each in titled if each.is_called(text)), None)
        answer = replace(known, names=(*known.names, text)) if known else named(text, type_asked(question))
    else:
        raise Reject("answer is no name, year or quantity", gate="membership")
    paragraphs = "\n".join(paragraph.text for paragraph in original.supporting)
    uses = len(re.findall(answer.pattern, paragraphs))
    # Only ever a part of longer names, it would leave the agent to guess where the answer ends.
    partial = uses > 0 and not re.search(rf"{answer.pattern}(?! [A-Z])", paragraphs)
    listed = "," in text and answer.type not in ("place", "year", "quantity")
    repeated = answer.type == "quantity" and uses > 1
    if re.search(answer.pattern, question) or repeated or ((partial or listed) and not answer.paragraph):
        raise Reject("answer cannot be renamed", gate="membership")
    if answer.type == "place" and re.search(f"{_WITHIN}\0", re.sub(answer.pattern, "\0", paragraphs)):
        raise Reject("a smaller place is as good an answer", gate="membership")
    return answer


def _is_named_in(question: str, entity: NamedEntity) -> bool:
    """Whether the question names the entity in full, and not as a part of a longer name."""
    found = re.search(entity.pattern, question)
    if not found or found[0].islower() or re.search(r"\bX\b", question):
        return False
    before, after = question[: found.start()].split()[1:], question[found.end() :]
    follows_name = before and before[-1].istitle() and before[-1].isalpha()
    return not follows_name and not re.match(r" [A-Z]|[-)]", after)


def _hops(
    subject: NamedEntity, answer: NamedEntity, links: Sequence[NamedEntity], paragraphs: Sequence[Paragraph]
) -> _Hops:
    """A way from the subject to the answer by names that paragraphs share. Empty if there is none."""
    hops: dict[Paragraph, NamedEntity] = {}
    known = [subject]
    for entity in known:
        for paragraph in paragraphs:
            if paragraph not in hops and _holds(paragraph, entity):
                hops[paragraph] = entity
                known += [link for link in links if link not in known and _holds(paragraph, link)]
    last = max((place for place, paragraph in enumerate(hops, 1) if _holds(paragraph, answer)), default=0)
    return tuple((entity, paragraph) for paragraph, entity in hops.items())[:last]


def _holds(paragraph: Paragraph, entity: NamedEntity) -> bool:
    return bool(re.search(entity.pattern, f"{paragraph.title}\n{paragraph.text}"))


def _rename(text: str, paragraph: Paragraph, new_names: dict[NamedEntity, str]) -> str:
    """Replaces whole names, the longest first, and then given names and surnames that stand alone."""
    for entity in sorted(new_names, key=lambda entity: -len(entity.names[0])):
        text = re.sub(entity.pattern, new_names[entity], text)
        if entity.type == "place" and not entity.ending:  # a bare name takes no article
            text = re.sub(rf"\bthe (?={re.escape(new_names[entity])}{_PHRASE_ENDS})", "", text)
    people = [entity for entity in new_names if entity.type == "person" and _holds(paragraph, entity)]
    for person in sorted(people, key=lambda person: person.paragraph != paragraph):
        old, new = person.names[0].split(), new_names[person].split()
        if person.paragraph == paragraph and (numbered := re.fullmatch(r"(.+) [IVX]+", person.names[0])):
            text = re.sub(rf"(?<!\w){re.escape(numbered[1])}(?!\w| [A-Z]| of )", new_names[person], text)
        for place in (-1, 0) if person.surname else (0,):
            if place or person.paragraph == paragraph:
                text = re.sub(rf"(?<!\w){re.escape(old[place])}(?!\w| [A-Z]| of )", new[place], text)
    for link in (each for each in new_names if each.type == "thing" and _holds(paragraph, each)):
        *first, last = link.names[0].split()  # as "Young" stands for Neil Young, or "the Eagles" for a team
        if first and is_simple_name(link.names[0]) and not link.ending:
            text = re.sub(rf"(?<![\w-]){re.escape(last)}(?!\w| [A-Z]| of )", new_names[link], text)
    return text
