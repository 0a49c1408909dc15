"""Sampling settings: the fields, such as `temperature`, that a user adds to each request to a model."""

import json
import re
from typing import Any

from taskmill.schemas.errors import InputError

RESERVED_KEYS = ("model", "messages", "tools", "stream", "n", "api_key")
TOKEN_LIMITS = ("max_completion_tokens", "max_tokens")  # two names for the limit on one reply

_FLOAT_OR_BOOLEAN = re.compile(r"-?(\d+\.\d*|\.\d+)|-?\d+(\.\d*)?e-?\d+|(true|false)", re.IGNORECASE)


def checked_sampling(fields: object, name: str = "It") -> dict[str, Any]:
    """Returns the fields. Raises a ValueError about `name` unless they may join a request as JSON."""
    try:
        sampling = json.loads(json.dumps(fields, allow_nan=False))
    except (ValueError, TypeError, RecursionError):
        sampling = None
    if not isinstance(sampling, dict):
        raise ValueError(f'{name} must be a JSON object, such as {{"top_p": 0.95}}')
    for key in RESERVED_KEYS:
        if key in sampling:
            raise ValueError(f"{name} may not set {key!r}, which is no sampling setting")
    return sampling


def parse_sampling(text: str, source: str) -> dict[str, Any]:
    """The settings in JSON text. Raises an InputError that names `source`, a flag or a variable."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    try:
        return checked_sampling(fields, source)
    except ValueError as error:
        raise InputError(f"{error}.") from None


def with_json_types(value: Any) -> Any:
    """A recipe's value with its fractions and booleans as such. The recipe's loader leaves them as text."""
    if isinstance(value, dict):
        return {key: with_json_types(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(with_json_types, value))
    if isinstance(value, str) and _FLOAT_OR_BOOLEAN.fullmatch(value):
        return value.lower() == "true" if value.isalpha() else float(value)
    return value


def token_limit(sampling: dict[str, Any]) -> int | None:
    """The most tokens that the settings allow one reply, or None if they leave that to the server."""
    return next(filter(None, (token_count(sampling.get(key)) for key in TOKEN_LIMITS)), None)


def token_count(value: object) -> int | None:
    """The value, if it can be a number of tokens. Some servers write -1 for no limit, or for no count."""
    return value if type(value) is int and 0 <= value < 2**32 else None
