"""Splits a log file into runs: it may hold one, or one a line, or one message a line."""

import json
import re
import zlib
from pathlib import Path
from typing import Any

from taskmill.engines.processes.limits import MB
from taskmill.generators.sources.agent_logs.log_formats import is_event
from taskmill.generators.sources.raw_table import UnusableSource
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.lenient_json import next_value_start, parse_values
from taskmill.schemas.rejection import Reject

MAX_BYTES = 256 * MB
_HEAD_BYTES = 256 * 1024
_SUFFIXES = {".json", ".jsonl", ".ndjson", ".traj"}
# Only the head is read, and not parsed, so that a truncated log is still known for one.
_SIGNS = re.compile(
    r'"role"\s*:\s*"(?:system|user|assistant|developer)"\s*,\s*"(?:content|type|tool_calls)"'
    r'|"(?:messages|history|input)"\s*:\s*\[\s*\{\s*"(?:role|content|type)"|"role"\s*:\s*"assistant"'
    r'|"schema_version"\s*:\s*"ATIF|"trajectory"\s*:\s*\[\s*\{|"responses_create_params"'
    r'|"source"\s*:\s*"(?:user|agent)"\s*,\s*"(?:message|action|llm_message)"'
)


def is_source(path: Path, *, named: bool = False) -> bool:
    """Whether a file starts like an agent's log. One that the user `named` may have any suffix."""
    if path.name == "base_state.json":
        return (path.parent / "events").is_dir()
    if path.parent.name == "events" and (path.parent.parent / "base_state.json").exists():
        return False
    if not named and _SUFFIXES.isdisjoint(suffix.lower() for suffix in path.suffixes):
        return False
    try:
        head = _text(SourceFile(path, peek=True))
    except Reject:
        return False
    return head.startswith(("{", "["), next_value_start(head)) and bool(_SIGNS.search(head))


def read_runs(path: Path, encoding: str | None) -> tuple[list[Any], list[SourceFile]]:
    """Each run's JSON, or a `Reject` in its place, and the files that were read. There is always one run."""
    by_event = path.name == "base_state.json"  # OpenHands keeps each event in a file of its own
    paths = sorted(path.parent.glob("events/*.json")) if by_event else [path]
    files = [SourceFile(each, encoding) for each in paths]
    try:
        if by_event:
            return [[event for file in files for event in _parsed(_text(file), file.path.name)]], files
        records = _records(_text(files[0]))
    except Reject as reject:
        return [reject], files
    if any(map(is_event, records)):
        return [next((record for record in records if isinstance(record, Reject)), records)], files
    return records or [Reject("empty log", "it holds no run")], files


def _records(text: str) -> list[Any]:
    """The JSON values in a file, with a `Reject` in place of each line that does not parse."""
    try:
        documents = _parsed(text, "the file")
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
        value, *others = _parsed(line, f"line {number}")
        return Reject("invalid JSON", f"line {number} holds several values") if others else value
    except Reject as reject:
        return reject


def _parsed(text: str, what: str) -> list[Any]:
    try:
        return list(parse_values(text))
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise Reject("truncated log", f"{what} ends in the middle of its JSON") from None
        place = f"line {error.lineno}" if error.lineno > 1 else f"character {error.pos + 1}"
        raise Reject("invalid JSON", f"{what}, at {place}: {error.msg}") from None
    except (ValueError, RecursionError):
        raise Reject("invalid JSON", f"{what} nests too deeply, or holds too long a number") from None


def _text(file: SourceFile) -> str:
    try:
        if not file.peek and file.is_longer_than(MAX_BYTES):
            raise Reject("log too large", f"the limit is {MAX_BYTES // MB} MB a file; split it")
        return file.text(_HEAD_BYTES if file.peek else MAX_BYTES)
    except UnusableSource as fault:
        raise Reject("unreadable log", str(fault)) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "its compression is damaged"
        raise Reject("unreadable log", cause) from None
