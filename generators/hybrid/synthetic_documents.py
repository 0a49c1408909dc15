"""Writes fake documents for the bridge and its decoys, all alike, so that style reveals no answer."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from taskmill.engines.bm25_search import Document
from taskmill.generators.common.english import listed
from taskmill.generators.hybrid.bridge_wording import BridgeWording
from taskmill.generators.hybrid.document_templates import CLAUSES, FACTS, NOUNS, write_fact
from taskmill.generators.hybrid.fake_names import EntityType, FakeNames

BRIDGE = "bridge"  # the attribute that holds a value from the database
_TYPES: dict[str, EntityType] = {"leader": "person", "birthplace": "place", "founder": "person"}
_BODIES = {"successor": "Programme", "commission": "Commission"}  # named as in "the Talmorin Programme"


@dataclass(frozen=True)
class DocumentEntity:
    """Something in the documents that a question could describe. Stored reasons and evidence say "hub"."""

    name: str
    facts: Mapping[str, str]  # by attribute
    documents: tuple[Document, ...]  # one for each fact
    hops: tuple[tuple[str, Document], ...]  # each a name to search for, and the document that this finds
    end: str  # the value that the hops lead to
    negative: str = ""  # of a hard negative: the type of the one constraint that it breaks
    other_documents: tuple[Document, ...] = ()  # about it, but not needed for the answer

    def all_documents(self) -> list[Document]:
        return [*self.documents, *(document for _, document in self.hops), *self.other_documents]


class EntityWriter:
    """Draws one question's constraints, and writes entities (inquiries, say) that meet or break them.

    `hops` are the attributes that lead on from each entity, such as ("leader", "birthplace"). In half of all
    tasks, the first `swaps` entities that miss only the funder have that funder as their auditor.
    """

    def __init__(
        self,
        constraints: int,
        hops: Sequence[str],
        wording: BridgeWording,
        rng: random.Random,
        swaps: int = 2,
    ) -> None:
        self.noun = rng.choice(NOUNS)
        self.entities: list[DocumentEntity] = []
        self._rng, self._names, self._hops = rng, FakeNames(rng), hops
        self._facts = FACTS | {BRIDGE: wording.facts}
        self._swaps = rng.choice((0, swaps))
        self.wanted = {each: self._value(each) for each in rng.sample(sorted(CLAUSES), constraints)}

    @property
    def constraints(self) -> dict[str, list[str]]:
        """`wanted` in the form that a candidate holds."""
        return {attribute: [value] for attribute, value in self.wanted.items()}

    def clauses(self, *first: str) -> str:
        """The constraints in words, as in "began in 1932 and had 70 members"."""
        return listed([*first, *(CLAUSES[each].format(value) for each, value in self.wanted.items())])

    def add(self, broken: list[str], bridge: str = "", end: str = "", negative: str = "") -> DocumentEntity:
        """Adds an entity that meets all constraints but the `broken` ones. `end` is its last hop's bridge."""
        rng, names = self._rng, self._names
        name = names.word()
        subject = f"the {name} {self.noun.capitalize()}"
        facts = {each: self._near(each) if each in broken else value for each, value in self.wanted.items()}
        auditor = names.name("organisation")
        if broken == ["entity"] and self._swaps:
            self._swaps -= 1
            negative, auditor = negative and "relation", self.wanted["entity"]
        facts |= {BRIDGE: bridge} if bridge else {}
        documents = tuple(
            write_fact(self._facts[each], subject, facts[each], rng, names, auditor) for each in facts
        )
        hops, known = [], name
        for attribute in self._hops:
            if attribute in _BODIES:
                found = names.word()
                value = f"the {found} {_BODIES[attribute]}"
            else:
                found = value = end if attribute == BRIDGE else names.name(_TYPES[attribute])
            hops.append((known, write_fact(self._facts[attribute], subject, value, rng, names)))
            subject, known = value, found
        entity = DocumentEntity(name, facts, documents, tuple(hops), known if hops else bridge, negative)
        self.entities.append(entity)
        return entity

    def _value(self, attribute: str) -> str:
        if attribute in ("date", "number"):
            return str(self._rng.randint(1820, 1985) if attribute == "date" else self._rng.randint(21, 89))
        return self._names.name("place" if attribute == "place" else "organisation")

    def _near(self, attribute: str) -> str:
        """A value other than the wanted one. A number misses by less than ten."""
        if attribute in ("date", "number"):
            return str(int(self.wanted[attribute]) + self._rng.choice((-1, 1)) * self._rng.randint(1, 9))
        return self._value(attribute)
