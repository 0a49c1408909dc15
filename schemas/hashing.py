"""Canonical JSON, hashes and seeded random streams, which are the same on every machine."""

import hashlib
import json
import random


def to_json(value: object) -> str:
    """Compact JSON with sorted keys. Raises for NaN and infinity."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def digest(*parts: object) -> str:
    """The SHA-256 of the parts' canonical JSON, in hex."""
    return hashlib.sha256(to_json(parts).encode()).hexdigest()


def stream(*parts: object) -> random.Random:
    """A random stream seeded by a hash of the parts, so that neighbouring seeds have nothing in common."""
    return random.Random(int(digest(*parts), 16))
