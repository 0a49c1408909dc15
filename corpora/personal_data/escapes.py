"""Undoes the escapes of JSON, URLs and HTML that would hide a name or an address inside a text."""

import html
import re
from urllib.parse import unquote

# Python and polars both read this pattern.
ESCAPE = (
    r"(?:\\u[0-9a-fA-F]{4})+|(?:%[0-9a-fA-F]{2})+|&#?\w{2,8};|\\[nrt](?:[A-Z+(]|[a-z][\w.+-]*@)"
    r"| ?[\[({](?i:at|dot)[\])}] ?"
)
_ESCAPE = re.compile(ESCAPE)
_IN_PERSONAL_DATA = re.compile(r"[\w@+ .,'()\xa0-\u2027\u202f-\ufffc-]+")


def unescaped(text: str) -> str:
    """The text with `%40`, `\\u00e9`, `&eacute;` and `[at]` decoded. Escaped quotes and the like stay."""
    return _ESCAPE.sub(_decoded, text)


def _decoded(match: re.Match[str]) -> str:
    written = match[0]
    if written.startswith("\\u"):
        plain = bytes.fromhex(written.replace("\\u", "")).decode("utf-16-be", errors="replace")
    elif written.startswith("\\"):
        return f"{written[:2]} {written[2:]}"  # or the n of \n would pass for the word's first letter
    elif written[0] in " [({":
        plain = "@" if "at" in written.lower() else "."
    else:
        plain = unquote(written) if written.startswith("%") else html.unescape(written)
    return plain if _IN_PERSONAL_DATA.fullmatch(plain) else written
