"""Finds the names and numbers that a search seed turns on, and what sort of thing each is."""

import re
from dataclasses import dataclass, replace

from taskmill.generators.common.column_names import vocabulary
from taskmill.generators.hybrid.fake_names import Sort
from taskmill.schemas.source_questions import Paragraph

_NOUNS: dict[Sort, str] = {
    "person": """actor actress singer musician writer author politician director player consultant executive
        poet artist officer composer producer journalist scientist businessman lawyer""",
    "work": """film movie album song single novel book series sitcom game magazine journal newspaper opera
        play musical show poem documentary painting drama comedy episode""",
    "place": """city town village county country state province region district island river lake mountain
        municipality community capital borough suburb settlement township territory continent parish place""",
    "organisation": """company band group university college school academy team club party association label
        network organization organisation agency institute manufacturer society league corporation airline""",
}
SORT_OF_NOUN = {noun: sort for sort, nouns in _NOUNS.items() for noun in nouns.split()}

_PARTICLES = vocabulary("of the de du da di del der van von la le al el bin ibn y in for a an on to")
_CAPITAL = r"[A-ZÀ-ÞĀ-Ž]"
_CAPITALISED = rf"{_CAPITAL}[\w'-]*"
_MIDDLE_NAMES = rf'(?: (?:{_CAPITAL}\.|"?{_CAPITALISED}"?)){{0,3}}'
_LIFE = re.compile(r"\([^)]*(\bborn\b|\bdied\b|\d{3,4}\D[^)]*\d{3,4})")
_LINKING = "the|of|in|did|does|do|is|was|has|had"
# The noun phrase after the question word: in "which award the director won", it is not the director.
_ASKED = re.compile(rf"\b(?:what|which)(?: (?:{_LINKING}|name)\b)*((?: (?!(?:{_LINKING})\b)\w+){{1,4}})")
_PRONOUN = re.compile(r"\b(He|She|His|Her)\b")


@dataclass(frozen=True)
class Entity:
    names: tuple[str, ...]  # the ways in which the seed spells it
    sort: Sort
    home: Paragraph | None = None  # the paragraph that is about it

    @property
    def ending(self) -> str:
        """The common noun that its name ends in, as Hebron Academy does."""
        *first, last = self.names[0].split()
        return (
            last if first and SORT_OF_NOUN.get(last.lower()) == self.sort in ("place", "organisation") else ""
        )

    def is_called(self, name: str) -> bool:
        return bool(re.fullmatch(self.pattern, name))

    @property
    def pattern(self) -> str:
        """Any mention by a whole name. A place takes the places around it along, as in Rosedale, Indiana."""
        spellings = "|".join(self._spelling(name) for name in sorted(self.names, key=len, reverse=True))
        if self.sort == "person":  # a namesake is told apart by a number, as the 2nd Earl is from the 1st
            return rf"(?<!\w)(?:{spellings})(?!\w|, \d+(?i:st|nd|rd|th)| [IVX]+\b)"
        if self.sort != "place":
            return rf"(?<!\w)(?:{spellings})(?!\w)"
        place = rf"{_CAPITALISED}(?: {_CAPITALISED})*"
        within, around = rf"(?:(?<=\bin )(?:{place}, )+)?", rf"(?:, {place}(?=[,.;)]| and | on | to ))*"
        return rf"(?<!\w){within}(?:{spellings})(?!\w){around}"

    def _spelling(self, name: str) -> str:
        first, *rest = map(re.escape, name.split())
        if self.sort == "person" and rest and is_plain_name(name):
            seat = re.escape("".join(self.names[0].partition(",")[1:]))
            return f"(?i:{first}){_MIDDLE_NAMES} (?i:{rest[-1]}(?:{seat})?)"
        return (
            f"(?i:{re.escape(name)})" if rest else f"{first[0]}(?i:{first[1:]})" if name.isalpha() else first
        )


def is_name(text: str) -> bool:
    words = text.replace(",", "").split()
    capitals = [word[0].isupper() for word in words if word not in _PARTICLES]
    return 0 < len(words) <= 7 and len(text) > 2 and text[0].isupper() and all(capitals)


def is_plain_name(name: str) -> bool:
    """Given names and a surname, with no title, number or seat."""
    return all(word[0].isupper() for word in name.split()) and not re.search(
        r"[,\d]|\b([IVX]+|[JS]r\.?)$", name
    )


def subject_of(paragraph: Paragraph) -> Entity:
    """What a paragraph is about: its title, and the fuller name that it opens with."""
    title = re.sub(r"\s*\(.*\)$", "", paragraph.title) or paragraph.title
    opening = re.split(r" ?\(|,| is | was | are | were ", paragraph.text)[0].strip()
    sort = _sort_of(paragraph)
    fuller = sort == "person" and is_name(opening) and " " in opening
    names = [title, paragraph.title, *([opening] if fuller else [])]
    if sort in ("person", "place") and is_name(short := title.split(",")[0]):
        names.append(short)
    return Entity(tuple(dict.fromkeys(names)), sort, paragraph)


def sort_asked(question: str) -> Sort:
    """The sort of name that a question asks for."""
    words = re.findall(r"[a-z]+", question.lower())
    if words[:1] == ["who"] or words[-1:] in (["who"], ["whom"]):
        return "person"
    if words[:1] == ["where"] or words[-1:] == ["where"] or "birthplace" in words:
        return "place"
    asked = _ASKED.search(" ".join(words))
    return next(
        (SORT_OF_NOUN[word] for word in (asked[1].split() if asked else ()) if word in SORT_OF_NOUN), "thing"
    )


def as_introduced(entity: Entity, question: str) -> Entity:
    """A question that says "the album X" knows better than a paragraph what X is."""
    introduced = re.search(rf'(\w+) "?{entity.pattern}', question)
    return (
        replace(entity, sort="work") if introduced and SORT_OF_NOUN.get(introduced[1]) == "work" else entity
    )


def _sort_of(paragraph: Paragraph) -> Sort:
    head, *definition = re.split(r"\b(?:is|was|are|were) (?:an?|the)\b", paragraph.text[:400], maxsplit=1)
    words = re.findall(r"[a-z]+", "".join(definition).lower())[:12]
    noun = next((SORT_OF_NOUN[word] for word in words if word in SORT_OF_NOUN), None)
    if _LIFE.search(head) or (_PRONOUN.search(paragraph.text) and not re.search(r"\bIts?\b", paragraph.text)):
        titled = re.search(r"\b(\d{4}|directed by|written by)\b", "".join(definition)[:60])
        if _LIFE.search(head) or not (titled and noun == "work"):
            return "person"
    return noun or "thing"
