"""What the episode server and its client share: a task's public fields, the token and the limits."""

import os
import re

from taskmill.schemas.errors import InputError
from taskmill.schemas.task import Json, Task, with_level

TOKEN_VARIABLE = "TASKMILL_TOKEN"
MAX_REQUEST_BYTES = 16 << 20  # holds the longest turn that an episode would run, however it is escaped
CLIENT_HEADER = "Taskmill-Client"  # names the process that opens an episode
HEARTBEAT_SECONDS = 4

# A list of what may be sent, so that a column added later stays on the server.
_PUBLIC = (
    "id",
    "family",
    "kind",
    "environment",
    "split",
    "difficulty",
    "level",
    "skeleton",
    "prompt",
    "tools",
)


def to_public(task: Task) -> Json:
    """The fields of a task that give no answer away."""
    return {name: getattr(task, name) for name in _PUBLIC}


def from_public(row: Json) -> Task:
    """A task from `to_public`'s fields, with the others empty."""
    row = with_level(row)  # an earlier taskmill's server sends none
    return Task(**{name: row[name] for name in _PUBLIC}, reference=[], assets=[], spec={}, evidence={})


def configured_token(given: str | None = None) -> str | None:
    """The given token, or else TASKMILL_TOKEN's. None if there is neither."""
    token = (given or os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise InputError(f"{TOKEN_VARIABLE}: a header cannot carry this token. Use ASCII, with no spaces.")
    return token or None
