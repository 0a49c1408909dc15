"""Makes up pronounceable names, such as Krozesel Trostidek, which no model can know anything about."""

import random
from collections.abc import Callable
from typing import Literal

from taskmill.generators.common.column_names import word_set

EntityType = Literal["person", "place", "work", "organisation", "thing", "year", "quantity"]

# A word takes one piece from each.
_PIECES = (
    sorted(word_set("b br d dr f g gr h j k kr l m n p pr r s sk st t th tr v y z")),
    "aaeeioou",
    sorted(word_set("b d l ld lm lv m mb n nd nv r rd rn rv sk st th v z")),
    "aaeeioou",
    sorted(word_set("dek dor lan lek lis mar mek mon nak neth nor rak ren ric sel tan thas vek vin zan")),
)
_ORGANISATIONS = ("Trust", "Institute", "Society", "Foundation", "Company", "Guild")


class FakeNames:
    """Gives out names and document ids. No word comes twice, so a search for one finds one thing."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._used: set[str] = set()

    def word(self) -> str:
        return self._unused(lambda: "".join(map(self._rng.choice, _PIECES)).capitalize())

    def name(self, type: EntityType, ending: str = "") -> str:
        """One or two words, as suits the type. `ending` is a common noun to keep, as in Talmorin County."""
        if ending or type == "organisation":
            return f"{self.word()} {ending or self._rng.choice(_ORGANISATIONS)}"
        return f"{self.word()} {self.word()}" if type in ("person", "work") else self.word()

    def document_id(self) -> str:
        return self._unused(lambda: f"d{self._rng.getrandbits(24):06x}")

    def _unused(self, draw: Callable[[], str]) -> str:
        while (drawn := draw()) in self._used:
            pass
        self._used.add(drawn)
        return drawn
