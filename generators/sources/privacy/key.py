"""The secret key, and the keyed choices and shuffles that stand-ins are made with."""

import hashlib
import hmac
import math
from dataclasses import dataclass, field
from pathlib import Path

from taskmill.schemas.errors import InputError
from taskmill.schemas.privacy import KEY_ADVICE, KEY_VARIABLE
from taskmill.schemas.variables import variable

MIN_LENGTH = 8
_ROUNDS = 6


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    def number(self, *parts: object) -> int:
        """256 bits that depend on the key and the parts alone."""
        return int.from_bytes(hmac.digest(self.secret, "\0".join(map(str, parts)).encode(), "sha256"))

    def derived(self, *parts: object) -> "Key":
        return Key(self.number("derived", *parts).to_bytes(32))

    def other(self, index: int, size: int, *parts: object) -> int:
        """Another number below `size`. Distinct indexes give distinct numbers, whichever others are asked.

        It is the next in a keyed order of them all, so it is never `index` unless `size` is 1.
        """
        label = "\0".join(map(str, (size, *parts)))
        place = self._shuffled(index, size, label, undo=False)
        return self._shuffled((place + 1) % size, size, label, undo=True)

    def _shuffled(self, index: int, size: int, label: str, *, undo: bool) -> int:
        """A Feistel network over the least square that holds `size`, repeated until it lands inside."""
        side = math.isqrt(size - 1) + 1
        while True:
            left, right = divmod(index, side)
            for step in range(_ROUNDS):
                if undo:
                    left, right = (right - self.number(label, _ROUNDS - 1 - step, left)) % side, left
                else:
                    left, right = right, (left + self.number(label, step, right)) % side
            if (index := left * side + right) < size:
                return index


def read_key(base: Path) -> Key:
    """The key in the environment or in the `.env` file in `base`. Raises if there is none, or a short one."""
    text = (variable(KEY_VARIABLE, base) or "").strip()
    if len(text) < MIN_LENGTH:
        fault = f"has under {MIN_LENGTH} characters" if text else "is not set"
        raise InputError(f"privacy.pseudonymise needs a key, and {KEY_VARIABLE} {fault}. {KEY_ADVICE}")
    # Whoever knows one person and their stand-in can try keys. scrypt makes each try slow.
    return Key(
        hashlib.scrypt(text.encode(errors="surrogateescape"), salt=b"taskmill", n=2**14, r=8, p=1, dklen=32)
    )
