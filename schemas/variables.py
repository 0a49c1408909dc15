"""The secrets that a recipe names: reads them from variables, and keeps them out of text."""

import os
import re
from pathlib import Path

VARIABLES_FILE = ".env"
VARIABLE = re.compile(r"\$\{(\w+)\}")

# A path has lost one of the slashes, and people leave the scheme out.
_PASSWORD = re.compile(
    r"(\b[A-Za-z][\w+]{1,40}://?[^\s:/]{0,200}:|\b[A-Za-z][\w.-]{0,200}:(?![/\\:]))\S{1,4000}@"
)
_SECRET_OPTION = re.compile(
    r"(?i)([?&;][\w-]{0,40}(?:pass|pwd|secret|token)[\w-]{0,40}=|\bpassword ?= ?)(?:'[^']*'|[^\s&;]+)"
)
_ADDRESS = re.compile(
    r"\s*(jdbc:)?[A-Za-z][\w+]+://"
    r"|[A-Za-z][\w.-]*:(?![/\\])\S+@([\w-]+|[\w.-]+(:\d+|(:\d+)?/[\w-]*))(\?.*)?$"  # with no scheme
    r"|(?i:(\w[\w ]*=.*[ ;])?(password|pwd) ?=.*[ ;]\w+=|\w[\w ]*=.*[ ;](password|pwd) ?=)"  # libpq, ODBC
)


def variable(name: str, base: Path) -> str | None:
    """A variable of the environment, or else of the `.env` file beside the recipe. None if empty."""
    from dotenv import dotenv_values  # only a build has it

    return os.environ.get(name) or dotenv_values(base / VARIABLES_FILE, interpolate=False).get(name) or None


def is_url(text: str) -> bool:
    """Whether a source is meant for a server's URL, or is one variable that stands for it, and so no path."""
    return bool(_ADDRESS.match(text[:2_000]) or VARIABLE.fullmatch(text))


def without_password(text: str) -> str:
    """The text with `***` for the password of each URL in it, and for any option that may be one."""
    return _SECRET_OPTION.sub(r"\1***", _PASSWORD.sub(r"\1***@", text))
