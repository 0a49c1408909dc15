"""One spelling for every value that is hashed, so that digests agree across machines."""

import hashlib
import json
import random


def to_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts).encode()).hexdigest()


def stream(*parts: object) -> random.Random:
    """A random stream named by a hash of its parts: neighbouring seeds have nothing in common."""
    return random.Random(int(digest(*parts), 16))
