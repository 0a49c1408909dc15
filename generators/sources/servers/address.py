"""Turns a recipe's `url` into one that SQLAlchemy can open. No message here holds any of its password."""

import re
from pathlib import Path
from urllib.parse import quote, unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import Server
from taskmill.schemas.variables import VARIABLE, VARIABLES_FILE, variable

# For a URL that names no driver: the one that an extra of taskmill brings.
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    # An application's own URL often names a driver that only runs in an event loop.
    "postgresql+asyncpg": "postgresql+psycopg",
    "mysql+aiomysql": "mysql+pymysql",
    "mysql+asyncmy": "mysql+pymysql",
    "sqlite+aiosqlite": "sqlite",
}
# People paste a password as it is, so it runs up to the last @ before the options.
_OPTIONS = re.compile(r"(?s)(?:@|//)[\w.%-]*(?::\d+)?(?:/[\w.%-]*)?\?(\w+=.*)")
_LOGIN = re.compile(r"(?s)^([\w+]+://[^:/]*:)(.*)@")


def server_url(entry: Server, base: Path) -> URL:
    """The entry's URL with its variables filled in. Raises `InputError` if one is unset, or it is no URL."""

    def value(found: re.Match[str]) -> str:
        if (text := variable(found[1], base)) is not None:
            return quote(text, safe="") if "@" in found.string[found.end() :] and found.start() else text
        login = _LOGIN.match(found.string)
        if login and login.start(2) <= found.start() < login.end(2) and VARIABLE.sub("", login[2]):
            return found[0]  # a password that only looks as if it held one
        raise InputError(
            f"{entry.name}: its `url` needs the variable {found[1]}. "
            f"Set it in the environment, or in {VARIABLES_FILE} beside the recipe."
        )

    text = VARIABLE.sub(value, VARIABLE.sub(value, entry.url) if VARIABLE.fullmatch(entry.url) else entry.url)
    if options := _OPTIONS.search(text):
        text = text[: options.start(1)] + options[1].replace("@", "%40")
    text = _LOGIN.sub(lambda login: f"{login[1]}{quote(unquote(login[2]), safe='')}@", text.strip())
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(
            f"{entry.name}: its `url` cannot be read. Write it as postgresql://USER:PASSWORD@HOST:5432/DATABASE."
        ) from None
    url = url.set(drivername=_DRIVERS.get(url.drivername.lower(), url.drivername.lower()))
    if url.get_backend_name() == "sqlite":  # by default it would make a file that is missing
        return url.set(
            database=(base / (url.database or "")).resolve().as_uri(), query={"mode": "ro", "uri": "true"}
        )
    return url


def secrets_of(url: URL) -> list[str]:
    """The URL's password, and the values of any options that may be one."""
    options = [
        value
        for key, values in url.normalized_query.items()
        for value in values
        if re.search("pass|pwd|secret|token|odbc_connect", key, re.I)
    ]
    return [secret for secret in (url.password, *options) if secret]
