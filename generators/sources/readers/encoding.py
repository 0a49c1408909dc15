"""Opens text in the encodings that people save it in."""

import codecs
import io
import re
from collections.abc import Generator
from pathlib import Path
from typing import IO, cast

from taskmill.generators.sources.raw_table import Unusable
from taskmill.generators.sources.readers.detect_format import open_bytes
from taskmill.generators.sources.readers.western import WESTERN, foreign_text, only_looks_mixed

MAX_LINE = 10_000_000  # characters
_CHUNK = 1 << 20
_NOT_TEXT = {
    rb"version https://git-lfs": "it is a Git LFS pointer; run `git lfs pull`",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "it is compressed, but not with gzip; unpack it",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)\b": "it is a web page or XML; save it as CSV",
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    errors = WESTERN if encoding in ("utf-8-sig", "cp1252") else "strict"
    return io.TextIOWrapper(cast(IO[bytes], open_bytes(path)), encoding, errors, newline="")


def lines_of(path: Path, encoding: str) -> Generator[str, None, None]:
    with open_text(path, encoding) as file:
        while line := file.readline(MAX_LINE + 1):
            if len(line) > MAX_LINE:
                raise Unusable(f"it has a line of over {MAX_LINE:,} characters; write one row on each line")
            yield line.lstrip("\ufeff")  # joined files keep their byte-order marks


def find_encoding(path: Path, *, sniffing: bool = False) -> tuple[str, list[str]]:
    """The encoding to open a file with, and a note if it is a guess. Any guess will do for `sniffing`."""
    with open_bytes(path) as file:
        chunk = file.read(_CHUNK)
        if wide := _wide_encoding(chunk):
            return wide, []
        for sign, reason in _NOT_TEXT.items():
            if re.match(sign, chunk):
                raise Unusable(reason)
        if len(re.findall(rb"[\x00-\x08\x0e-\x19]", chunk)) > len(chunk) / 100:
            raise Unusable("it holds binary data, not text; export the table again")
        decoder = codecs.getincrementaldecoder("utf-8")()
        lines, plain = 0, True
        while chunk:
            try:
                decoder.decode(chunk)
            except UnicodeDecodeError:
                if not sniffing and (cause := foreign_text(chunk, lines)):
                    raise Unusable(cause) from None
                encoding = "cp1252" if plain and only_looks_mixed(chunk) else "utf-8-sig"
                return encoding, ["read bytes that are not UTF-8 as Windows-1252"]
            plain = plain and chunk.isascii()
            lines += chunk.count(b"\n") or chunk.count(b"\r")
            chunk = file.read(_CHUNK)
    return "utf-8-sig", []


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
