"""Finds the names and numbers in a search question and its paragraphs, and tells the type of each."""

import re
from dataclasses import dataclass, replace

from taskmill.generators.common.column_names import word_set
from taskmill.generators.hybrid.fake_names import EntityType, FakeNames
from taskmill.schemas.source_questions import Paragraph

_NOUNS: dict[EntityType, str] = {
    "person": """actor actress singer musician writer author politician director player consultant executive
        poet artist officer composer producer journalist scientist businessman lawyer""",
    "work": """film movie album song single novel book series sitcom game magazine journal newspaper opera
        play musical show poem documentary painting drama comedy episode""",
    "place": """city town village county country state province region district island river lake mountain
        municipality community capital borough suburb settlement township territory continent parish place
        airport mountains islands""",
    "organisation": """company band group university college school academy team club party association label
        network organization organisation agency institute manufacturer society league corporation airline
        foundation trust guild church""",
}
_TYPE_OF_NOUN = {noun: type for type, nouns in _NOUNS.items() for noun in nouns.split()}

_PARTICLES = word_set("of the de du da di del der van von la le al el bin ibn y in for a an on to")
_CAPITAL = r"[A-ZÀ-ÞĀ-Ž]"
_CAPITALISED = rf"{_CAPITAL}[\w'-]*"
CAPITALISED_WORDS = rf"(?<!\w){_CAPITALISED}(?: {_CAPITALISED})*"
_MIDDLE_NAMES = rf'(?: (?:{_CAPITAL}\.|"?{_CAPITALISED}"?)){{0,3}}'
_LIFE = re.compile(r"\([^)]*(\bborn\b|\bdied\b|\d{3,4}\D[^)]*\d{3,4})")
_LINKING = "the|of|in|is|was|has|had"
# The noun phrase after the question word: in "what did the director win", it is not the director.
_ASKED = re.compile(
    rf"\b(?:what|which)(?: (?:{_LINKING}|name)\b)*((?: (?!(?:{_LINKING}|did|does|do)\b)\w+){{1,4}})"
)
_PRONOUN = re.compile(r"\b(He|She|His|Her)\b")


@dataclass(frozen=True)
class NamedEntity:
    """A person, place, work, organisation, thing or number that a search question involves."""

    names: tuple[str, ...]  # the ways in which the record spells it
    type: EntityType
    paragraph: Paragraph | None = None  # the one that is about it

    @property
    def is_number(self) -> bool:
        return self.type in ("year", "quantity")

    @property
    def ending(self) -> str:
        """The common noun that a new name keeps, as of Hebron Academy or the University of Kansas."""
        return "" if self.type in ("person", "work") else _head_noun(self.names[0])

    @property
    def surname(self) -> str:
        """Empty unless this is a person, with no title, number or seat."""
        name = re.sub(r" (?:d[aeiu]|del|der|v[ao]n|l[ae])\b", "", self.names[0])
        return name.split()[-1] if self.type == "person" and is_simple_name(name) else ""

    def fake_name(self, names: FakeNames) -> str:
        """A new name of the same type, with the same ending. A band is given none that it lacked."""
        return names.name("thing" if self.type == "organisation" else self.type, self.ending)

    def is_called(self, name: str) -> bool:
        return bool(re.fullmatch(self.pattern, name))

    @property
    def pattern(self) -> str:
        """Matches any mention by a whole name. A place takes in those around it, as in Rosedale, Indiana."""
        spellings = "|".join(self._spelling(name) for name in sorted(self.names, key=len, reverse=True))
        if self.type == "person":  # a namesake is told apart by a number, as the 2nd Earl is from the 1st
            return rf"(?<!\w)(?:{spellings})(?!\w|, \d+(?i:st|nd|rd|th)| [IVX]+\b)"
        if self.type != "place":
            return rf"(?<!\w)(?:{spellings})(?!\w)"
        place = CAPITALISED_WORDS
        within, around = rf"(?:(?<=\bin )(?:{place}, )+)?", rf"(?:, {place}(?=[,.;)]| and | on | to ))*"
        return rf"(?<!\w){within}(?:{spellings})(?!\w){around}"

    def _spelling(self, name: str) -> str:
        first, *rest = map(re.escape, name.split())
        if self.type == "person" and rest and is_simple_name(name):
            seat = re.escape("".join(self.names[0].partition(",")[1:]))
            return f"(?i:{first}){_MIDDLE_NAMES} (?i:{rest[-1]}(?:{seat})?)"
        if rest:
            return f"(?i:{re.escape(name)})"
        return f"{first[0]}(?i:{first[1:]})" if name.isalpha() else first


def is_name(text: str) -> bool:
    """Whether the text is a few capitalised words, and particles such as "of" or "van"."""
    words = text.replace(",", "").split()
    capitals = [word[0].isupper() for word in words if word not in _PARTICLES]
    return 0 < len(words) <= 7 and len(text) > 2 and text[0].isupper() and all(capitals)


def is_type_noun(word: str) -> bool:
    """Whether the word says what a named thing is, as "River" does."""
    return word.lower() in _TYPE_OF_NOUN


def is_simple_name(name: str) -> bool:
    """Whether a person's name is given names and a surname, with no title, number or seat."""
    has_more = re.search(r"[,\d]|\b([IVX]+|[JS]r\.?)$", name)
    return all(word[0].isupper() for word in name.split()) and not has_more


def subject_of(paragraph: Paragraph, question: str) -> NamedEntity:
    """The entity that a paragraph is about, named by its title and by any fuller name that it opens with."""
    title = re.sub(r"\s*\(.*\)$", "", paragraph.title) or paragraph.title
    opening = re.split(r" ?\(|,| is | was | are | were ", paragraph.text)[0].strip()
    type = _type_of(paragraph)
    if type == "person" and not is_name(re.sub(r",.*", "", title)):  # an election, say, told as "He ..."
        type = "thing"
    fuller = type == "person" and is_name(opening.replace('"', "")) and " " in opening
    names = [title, paragraph.title, *([opening] if fuller else [])]
    if type in ("person", "place") and is_name(short := title.split(",")[0]):
        names.append(short)
    entity = NamedEntity(tuple(dict.fromkeys(names)), type, paragraph)
    # A question that says "the album X" knows better than a paragraph what X is.
    before = re.search(rf'(\w+) "?{entity.pattern}', question)
    return replace(entity, type="work") if before and _TYPE_OF_NOUN.get(before[1]) == "work" else entity


def named(name: str, type: EntityType) -> NamedEntity:
    """An entity with no paragraph of its own. The noun in a name like "Yale Law School" overrules `type`."""
    return NamedEntity((name,), _TYPE_OF_NOUN.get(_head_noun(name).lower(), type))


def type_asked(question: str) -> EntityType:
    """The type of name that a question asks for: "Who ...?" gives "person", and "Which film ...?" "work"."""
    words = re.findall(r"[a-z]+", question.lower())
    if words[:1] == ["who"] or words[-1:] in (["who"], ["whom"]):
        return "person"
    if words[:1] == ["where"] or words[-1:] == ["where"] or "birthplace" in words:
        return "place"
    return _first_type([word for phrase in _ASKED.findall(" ".join(words)) for word in phrase.split()])


def _head_noun(name: str) -> str:
    """The noun that shows a name to be a place's or an organisation's. Empty if there is none."""
    noun = re.split(r",| of ", name)[0].split()[-1]
    return noun if " " in name and _TYPE_OF_NOUN.get(noun.lower()) in ("place", "organisation") else ""


def _type_of(paragraph: Paragraph) -> EntityType:
    """Goes by the noun after "is a", unless life dates or "He" and "She" show a person."""
    head, *definition = re.split(r"\b(?:is|was|are|were) (?:an?|the)\b", paragraph.text[:400], maxsplit=1)
    type = _first_type(re.findall(r"[a-z]+", "".join(definition).lower())[:12])
    personal = _PRONOUN.search(paragraph.text) and not re.search(r"\bIts?\b", paragraph.text)
    credited = re.search(r"\b(\d{4}|directed by|written by)\b", "".join(definition)[:60])
    return "person" if _LIFE.search(head) or (personal and not (credited and type == "work")) else type


def _first_type(words: list[str]) -> EntityType:
    return next((_TYPE_OF_NOUN[word] for word in words if word in _TYPE_OF_NOUN), "thing")
