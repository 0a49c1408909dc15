"""Reads a log's file, and the files beside it that hold parts of its runs, as JSON values."""

import json
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from taskmill.engines.processes.limits import MB
from taskmill.generators.sources.raw_table import UnusableSource
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.lenient_json import next_value_start, parse_values
from taskmill.schemas.rejection import Reject

MAX_BYTES = 256 * MB
TOO_LARGE = "log too large", f"the limit is {MAX_BYTES // MB} MB a file; split it"
_HEAD_BYTES = 256 * 1024


@dataclass
class LogFiles:
    """A log's path, and every file that has been read for it."""

    path: Path
    encoding: str | None
    read: list[SourceFile] = field(default_factory=list)

    def records(self, path: Path) -> list[Any]:
        """The JSON values in a file, with a `Reject` in place of each line that does not parse."""
        self.read.append(SourceFile(path, self.encoding))
        return _records(file_text(self.read[-1]))

    def part(self, path: Path) -> list[Any]:
        """The JSON values in a file that holds part of a run. Any fault raises a `Reject` that names it."""
        try:
            records = self.records(path)
            if fault := next((record for record in records if isinstance(record, Reject)), None):
                raise fault
        except Reject as reject:
            raise Reject(reject.reason, f"in {path.name}: {reject.detail}") from None
        return records


def _records(text: str) -> list[Any]:
    try:
        documents = parsed(text, "the file")
    except Reject as reject:
        numbered = enumerate(re.split(r"\r\n?|\n", text), 1)
        lines = [
            (number, line.lstrip("\ufeff")) for number, line in numbered if next_value_start(line) < len(line)
        ]
        records = [_line(line, number) for number, line in lines]
        # A broken document that is spread over lines is one fault, not one for each line.
        if not any(
            isinstance(r, dict | list) and line[0] in "{["
            for r, (_, line) in zip(records, lines, strict=True)
        ):
            raise reject if lines else Reject("empty log", "it holds no run") from None
        return records
    return documents[0] if len(documents) == 1 and isinstance(documents[0], list) else documents


def _line(line: str, number: int) -> Any:
    try:
        value, *others = parsed(line, f"line {number}")
        return Reject("invalid JSON", f"line {number} holds several values") if others else value
    except Reject as reject:
        return reject


def parsed(text: str, what: str) -> list[Any]:
    """The JSON values in a text. Raises a `Reject` that calls the text `what`."""
    try:
        return list(parse_values(text))
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise Reject("truncated log", f"{what} ends in the middle of its JSON") from None
        place = f"line {error.lineno}" if error.lineno > 1 else f"character {error.pos + 1}"
        raise Reject("invalid JSON", f"{what}, at {place}: {error.msg}") from None
    except (ValueError, RecursionError):
        raise Reject("invalid JSON", f"{what} nests too deeply, or holds too long a number") from None


def file_text(file: SourceFile) -> str:
    """The text, or only its start if the file is to be recognised. Raises `Reject`."""
    try:
        if not file.peek and file.is_longer_than(MAX_BYTES):
            raise Reject(*TOO_LARGE)
        return file.text(_HEAD_BYTES if file.peek else MAX_BYTES)
    except UnusableSource as fault:
        raise Reject("unreadable log", str(fault)) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "its compression is damaged"
        raise Reject("unreadable log", cause) from None
