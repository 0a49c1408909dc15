"""Opens text in the encodings that people save it in."""

import codecs
import io
import re
from pathlib import Path
from typing import IO, cast

from taskmill.generators.sources.formats.detect import open_bytes
from taskmill.generators.sources.raw import Unusable

_CHUNK = 1 << 20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
WESTERN = "taskmill-western"  # a decoding error handler: bytes that are not UTF-8 are Windows-1252


def _as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(WESTERN, _as_western)


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    errors = WESTERN if encoding == "utf-8-sig" else "strict"
    return io.TextIOWrapper(cast(IO[bytes], open_bytes(path)), encoding, errors, newline="")


def find_encoding(path: Path) -> tuple[str, list[str]]:
    """The encoding to open a file with, and a note if it is a guess."""
    with open_bytes(path) as file:
        chunk = file.read(_CHUNK)
        if wide := _wide_encoding(chunk):
            return wide, []
        if chunk.startswith(b"version https://git-lfs"):
            raise Unusable("it is a Git LFS pointer; run `git lfs pull`")
        if len(re.findall(rb"[\x00-\x08\x0e-\x19]", chunk)) > len(chunk) / 100:
            raise Unusable("it holds binary data, not text; export the table again")
        decoder = codecs.getincrementaldecoder("utf-8")()
        while chunk:
            try:
                decoder.decode(chunk)
            except UnicodeDecodeError:
                _refuse_other_scripts(chunk)
                return "utf-8-sig", ["read bytes that are not UTF-8 as Windows-1252"]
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


def _refuse_other_scripts(chunk: bytes) -> None:
    """Western text has an accent here and there. Whole words of such bytes are another alphabet."""
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", chunk)]
    stray = chunk.decode("utf-8", "replace").count("\ufffd")
    if sum(run for run in runs if run > 3) > sum(runs) / 2 and stray > sum(runs) / 4:
        raise Unusable("its encoding is neither Unicode nor Western European; save it as UTF-8")
