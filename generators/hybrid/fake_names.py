"""Pronounceable pseudo-words, which no model can know anything about."""

import random
from typing import Literal

from taskmill.generators.common.column_names import vocabulary

Sort = Literal["person", "place", "work", "organisation", "thing", "year", "quantity"]

_STARTS = sorted(vocabulary("b br d dr f g gr h j k kr l m n p pr r s sk st t th tr v y z"))
_MIDDLES = sorted(vocabulary("b d l ld lm lv m mb n nd nv r rd rn rv sk st th v z"))
_VOWELS = "aaeeioou"
_ENDS = sorted(
    vocabulary("dek dor lan lek lis mar mek mon nak neth nor rak ren ric sel tan thas vek vin zan")
)
_BODIES = ("Trust", "Institute", "Society", "Foundation", "Company", "Guild")


class Names:
    """No word is given out twice, so a search for one finds one thing."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._used: set[str] = set()

    def word(self) -> str:
        while True:
            parts = (_STARTS, _VOWELS, _MIDDLES, _VOWELS, _ENDS)
            word = "".join(map(self._rng.choice, parts)).capitalize()
            if word not in self._used:
                self._used.add(word)
                return word

    def name(self, sort: Sort, ending: str = "") -> str:
        """`ending` is a common noun to keep, as in Talmorin County."""
        if ending or sort == "organisation":
            return f"{self.word()} {ending or self._rng.choice(_BODIES)}"
        return f"{self.word()} {self.word()}" if sort in ("person", "work") else self.word()

    def document_id(self) -> str:
        while (id := f"d{self._rng.getrandbits(24):06x}") in self._used:
            pass
        self._used.add(id)
        return id
