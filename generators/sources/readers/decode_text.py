"""Reads a source file as text, in the encoding that the recipe gives or that chardet detects."""

import codecs
import io
import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, cast

from taskmill.generators.sources.raw_table import UnusableSource
from taskmill.generators.sources.readers.detect_format import open_bytes
from taskmill.schemas.hashing import digest
from taskmill.schemas.source import Source

MAX_LINE = 10_000_000  # characters

# What chardet chooses from. Each is the widest of its family: cp1252 for Latin-1, cp932 for Shift-JIS.
# Given Big5, cp850, Mac Roman or the regional code pages too, it takes many a Windows table for one of those.
_DETECTED_ENCODINGS = """
    ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be
    cp874 cp932 cp949 gb18030 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258
    euc_jis_2004 iso8859-2 koi8-r koi8-u cp866
"""
_SAMPLE_BYTES = 200_000
_CHUNK_BYTES = 1 << 20
_LONG_ASCII = re.compile(rb"(?<![\0-\x7f])[\0-\x7f]{1024,}")
# DOS's end-of-file mark, a terminal's colour codes and ASCII's separators would pass for binary data.
_TEXT_CONTROLS = bytes.maketrans(bytes(range(0x1A, 0x20)), b" " * 6)
_OTHER_FORMATS = {
    rb"version https://git-lfs": "it is a Git LFS pointer; run `git lfs pull`",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "it is compressed, but not with gzip; unpack it",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)\b": "it is a web page or XML; save it as CSV",
}


@dataclass
class SourceFile:
    """A file, perhaps gzipped, that may be read as text. Bytes that do not decode raise `UnusableSource`."""

    path: Path
    given_encoding: str | None = None  # the recipe's `encoding`
    peek: bool = False  # only to recognise the file: detects from its start, and replaces bad bytes
    encoding: str | None = None  # the one in use, once the file has been read as text

    def text(self, max_bytes: int) -> str:
        """The first `max_bytes` as text, without a last character that was cut short."""
        decoder = codecs.getincrementaldecoder(self._encoding())(self._errors)
        with open_bytes(self.path) as stream:
            try:
                return decoder.decode(stream.read(max_bytes))
            except UnicodeError as error:
                raise self._undecodable(error) from None

    def lines(self) -> Generator[str, None, None]:
        """Each line with its own line end, which may be LF, CRLF or CR."""
        encoding, count = self._encoding(), 0
        with io.TextIOWrapper(cast(IO[bytes], open_bytes(self.path)), encoding, self._errors, "") as file:
            try:
                while line := file.readline(MAX_LINE + 1):
                    if len(line) > MAX_LINE:
                        fix = "write one row on each line"
                        raise UnusableSource(f"it has a line of over {MAX_LINE:,} characters; {fix}")
                    count += 1
                    yield line.lstrip("\ufeff")  # joined files keep their byte-order marks
            except UnicodeError as error:
                raise self._undecodable(error, count) from None

    def is_longer_than(self, size: int) -> bool:
        with open_bytes(self.path) as stream:
            stream.seek(size)
            return bool(stream.read(1))

    @property
    def _errors(self) -> str:
        return "replace" if self.peek else "strict"

    def _encoding(self) -> str:
        if not self.encoding:
            sample = _sample(self.path, whole_file=not (self.peek or self.given_encoding))
            for signature, reason in _OTHER_FORMATS.items():
                if re.match(signature, sample):
                    raise UnusableSource(reason)
            self.encoding = self.given_encoding or _detect(sample)
        return self.encoding

    def _undecodable(self, error: UnicodeError, lines_read: int = 0) -> UnusableSource:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = lines_read + (before.count(b"\n") or before.count(b"\r")) + 1
        origin = "as the recipe's `encoding` says" if self.given_encoding else "as the rest seems to be"
        return UnusableSource(
            f"line {line} is not {self.encoding} text, {origin}; "
            "give the file's own `encoding` in the recipe, or save it as UTF-8"
        )


def with_encodings(source: Source, files: Sequence[SourceFile]) -> Source:
    """The source, with a record of how its files were decoded and a decision for each one that is a guess.

    A given encoding becomes part of the checksum, so that a build never resumes from text read another way.
    """
    texts = [file for file in files if file.encoding]
    given = sorted({file.given_encoding for file in texts if file.given_encoding})
    guesses = [
        f"Took {file.path.name} for {file.encoding} text; if it reads wrongly, give its `encoding`."
        for file in texts
        if not given and not str(file.encoding).startswith(("ascii", "utf"))
    ]
    return replace(
        source,
        sha256=digest(source.sha256, given) if given else source.sha256,
        decisions=(*guesses, *source.decisions),
        encoding=", ".join(sorted({str(file.encoding) for file in texts})) or None,
    )


def _detect(sample: bytes) -> str:
    import chardet  # slow to import, and of no use to databases

    text = sample.translate(_TEXT_CONTROLS)
    found = chardet.detect(text, include_encodings=_DETECTED_ENCODINGS.split(), compat_names=False)
    if not found["encoding"]:
        raise UnusableSource("it holds binary data, not text; export the table again")
    return found["encoding"]


def _sample(path: Path, *, whole_file: bool) -> bytes:
    """A file's bytes, with each long stretch of ASCII cut short.

    chardet judges by the first few thousand bytes, and a table's first accent may come in its last row.
    """
    sample = b""
    with open_bytes(path) as stream:
        while len(sample) < _SAMPLE_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
            sample += _both_ends(chunk) if chunk.isascii() else chunk
            sample = _LONG_ASCII.sub(lambda stretch: _both_ends(stretch[0]), sample)
            if not whole_file:
                break
    return sample


def _both_ends(data: bytes) -> bytes:
    """Cuts a multiple of four bytes out of the middle, which keeps UTF-16 and UTF-32 aligned."""
    return data[:512] + data[512:][-512 - len(data) % 4 :]
