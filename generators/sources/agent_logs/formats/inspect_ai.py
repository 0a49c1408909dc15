"""Inspect's logs, as one JSON document or as an .eval archive. Each sample, in each epoch, is a run."""

import re
import sys
import zlib
from pathlib import Path
from typing import Any

from taskmill.generators.sources.agent_logs.formats.log_format import LogFormat, RecordedRun
from taskmill.generators.sources.agent_logs.log_events import AgentLog, nested, with_strings
from taskmill.generators.sources.agent_logs.log_files import MAX_BYTES, TOO_LARGE, parsed
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_FIRST_MEMBER = re.compile(rb"PK\x03\x04.{26}(?:_journal/|samples/|header\.json)", re.DOTALL)
_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")
_NEVER_RAN = ("parsing", "approval", "cancelled", "sandbox_unavailable")
_GRADES = {
    "c": True,
    "yes": True,
    "true": True,
    "i": False,
    "p": False,
    "n": False,
    "no": False,
    "false": False,
}


def is_archive(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return bool(_FIRST_MEMBER.match(file.read(64)))
    except OSError:
        return False


def archived_samples(path: Path) -> list[Any]:
    """The samples in an .eval file, by epoch and id. Raises `Reject` if it is damaged or too large."""
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was tried again is stored again, under the same name.
            members = {
                m.filename: m for m in archive.infolist() if re.fullmatch(r"samples/.+\.json", m.filename)
            }
            if sum(member.file_size for member in members.values()) > MAX_BYTES:
                raise Reject(*TOO_LARGE)
            samples = [each for name in members for each in parsed(archive.read(name).decode(), name[:60])]
    except (zipfile.BadZipFile, ZstdError, zlib.error, OSError, EOFError, RuntimeError, UnicodeError):
        raise Reject("unreadable log", "the archive is damaged or cut short") from None
    return sorted(samples, key=lambda sample: [str(nested(sample, key)).zfill(20) for key in ("epoch", "id")])


def samples_in(record: Any) -> list[Any]:
    """The samples of a JSON log. Any other record is one run."""
    if not (isinstance(record, dict) and isinstance(record.get("eval"), dict)) or "messages" in record:
        return [record]
    return record["samples"] if isinstance(record.get("samples"), list) else []


def _parse(run: RecordedRun, log: AgentLog) -> None:
    attachments = run.document.get("attachments") or {}

    def resolved(text: str) -> str:
        return attachments[found[1]] if (found := _ATTACHMENT.fullmatch(text)) else text

    log.succeeded = _outcome(run.document)
    has_begun = False
    for message in with_strings(run.records, resolved):
        role, content, error = message["role"], message.get("content"), message.get("error") or {}
        if role == "assistant":
            has_begun = True
            log.add_message(role, content)
            for call in message.get("tool_calls") or []:
                log.add_call(call["function"], call.get("arguments"), call.get("id"))
        elif role == "tool":
            refused = error.get("type") in _NEVER_RAN
            log.add_result(
                message.get("tool_call_id"),
                content or error.get("message"),
                failed=bool(error),
                refused=refused,
            )
        elif role == "user":  # a solver's nudges have no source
            is_person = not has_begun or message.get("source") in ("input", "operator")
            log.add_message("user" if is_person else "harness", content)


def _outcome(sample: Json) -> bool | None:
    """Whether every score is full. None if there is no score, or one that is neither a grade nor a number."""
    values = [score.get("value") for score in (sample.get("scores") or {}).values()]
    values = [each for value in values for each in (value.values() if isinstance(value, dict) else [value])]
    verdicts = [v >= 1 if isinstance(v, int | float) else _GRADES.get(str(v).lower()) for v in values]
    if sample.get("error") or False in verdicts:
        return False
    return True if verdicts and all(verdicts) else None


FORMAT = LogFormat(
    "Inspect",
    r'"eval"\s*:\s*\{\s*"(?:eval_set_id|eval_id|run_id|config|created|task)"',
    _parse,
    is_document=lambda document: {"epoch", "target", "messages"} <= document.keys(),
)
