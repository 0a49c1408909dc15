"""Invents the ventures that documents tell of, so that every value of a bridge looks alike in the pool."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from taskmill.engines.bm25_search import Document
from taskmill.generators.hybrid.document_templates import CLAUSES, VENTURES, write_fact
from taskmill.generators.hybrid.fake_names import Names, Sort

BRIDGE = "code name"
# Constraints and hops, by difficulty.
LEVELS = {
    "easy": ((2, 1),),
    "medium": ((3, 1), (2, 2)),
    "hard": ((3, 2), (4, 1)),
    "expert": ((4, 2), (3, 3), (4, 3)),
}
_SORTS: dict[str, Sort] = {"leader": "person", "birthplace": "place", "founder": "person"}


@dataclass(frozen=True)
class Hub:
    """Something that a question's constraints could describe, and where following it leads."""

    name: str
    facts: Mapping[str, str]
    documents: tuple[Document, ...]  # those of its facts
    trail: tuple[tuple[str, Document], ...]  # each hop: the name to search for, and what that finds
    end: str
    negative: str = ""  # the type of the one constraint that it was made to break
    asides: tuple[Document, ...] = ()  # others that tell of it

    def pages(self) -> list[Document]:
        return [*self.documents, *(document for _, document in self.trail), *self.asides]


class Story:
    """One question's constraints, and the hubs that meet or break them."""

    def __init__(self, constraints: int, trail: Sequence[str], rng: random.Random, swaps: int = 2) -> None:
        """In half of all stories, up to `swaps` hubs have the wanted funder as their auditor instead."""
        self.venture = rng.choice(VENTURES)
        self.hubs: list[Hub] = []
        self._rng, self._names, self._trail = rng, Names(rng), trail
        self._swaps = rng.choice((0, swaps))
        self.wanted = {slot: self._value(slot) for slot in rng.sample(sorted(CLAUSES), constraints)}

    def clauses(self, *more: str) -> str:
        said = [*more, *(CLAUSES[slot].format(value) for slot, value in self.wanted.items())]
        return " and ".join(filter(None, [", ".join(said[:-1]), said[-1]]))

    def add(self, broken: Sequence[str], *, code_name: str = "", end: str = "", negative: str = "") -> Hub:
        """A hub that meets all constraints but the broken ones. Its trail ends at `end`, or at a new name."""
        word = self._names.word()
        subject = f"the {word} {self.venture.capitalize()}"
        facts = {slot: self._near(slot) if slot in broken else value for slot, value in self.wanted.items()}
        auditor = self._names.name("organisation")
        if list(broken) == ["entity"] and self._swaps:
            self._swaps -= 1
            negative, auditor = negative and "relation", self.wanted["entity"]
        facts |= {BRIDGE: code_name} if code_name else {}
        documents = [
            write_fact(slot, subject, facts[slot], self._rng, self._names, auditor) for slot in facts
        ]
        trail, known = [], word
        for slot in self._trail:
            value = end if end and slot == self._trail[-1] else self._names.name(_SORTS[slot])
            trail.append((known, write_fact(slot, subject, value, self._rng, self._names)))
            subject = known = value
        self.hubs.append(
            Hub(word, facts, tuple(documents), tuple(trail), code_name if not trail else known, negative)
        )
        return self.hubs[-1]

    def _value(self, slot: str) -> str:
        if slot in ("date", "number"):
            return str(self._rng.randint(1820, 1985) if slot == "date" else self._rng.randint(21, 89))
        return self._names.name("place" if slot == "place" else "organisation")

    def _near(self, slot: str) -> str:
        if slot in ("date", "number"):
            return str(int(self.wanted[slot]) + self._rng.choice((-1, 1)) * self._rng.randint(1, 9))
        return self._value(slot)
