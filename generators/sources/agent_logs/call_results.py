"""What a recorded result plainly says: its text, its exit code, and whether the call ran at all.

The patterns are fixed strings that harnesses write, each at the place where its harness writes it.
"""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

_EXIT_CODES = tuple(
    re.compile(pattern)
    for pattern in (
        r"\A\s*<returncode>(\d+)</returncode>",  # mini-swe-agent
        r"\AExit code (\d+)(?:\n|\Z)",  # Claude Code
        r"\AExit code: (\d+)\nWall time",  # Codex
        r"\A(?:(?:Command|Chunk ID|Wall time): .*\n)+Process exited with code (\d+)\n",  # Codex
        r"\Afailed in sandbox .{0,200}?exit code: (\d+), ",
        r"\nExit Code: (\d+)\n(?:(?:Signal|Background PIDs): .*\n)*Process Group PGID: ",  # Gemini CLI
        r"(?:\A|\n)Command exited with code (\d+)\s*\Z",  # Pi
        r"(?i)(?:\A|\n)[\[(](?:exit[ _](?:code|status)|(?:the )?command \w+ with exit code)"
        r"[:= ]*(\d+)\.?[\])]\s*\Z",  # OpenHands, and `taskmill rollout`
    )
)
_REFUSALS = (
    # Claude Code
    r"<tool_use_error>|The user doesn't want to (?:proceed with this tool use|take this action)",
    r"Permission (?:to use \w+ |for this (?:action|tool use) )(?s:.*)denied",
    r"(?:Exit code \d+\n)?\[Request interrupted by user",
    r"Claude requested permissions to |This command requires approval|PreToolUse:\w+ hook ",
    # Codex
    r"(?:exec command|patch) rejected|(?:Wall time: .*\n)?aborted by user|aborted\Z",
    r"\w+ failed.{0,200}Rejected\(|failed to parse function arguments: |unsupported call: ",
    # Gemini CLI
    r"\[Operation Cancelled\]|Command was cancelled by user |Command injection detected: ",
    # Pi
    r"(?:(?s:.*)\n)?Command aborted\Z|Skipped due to queued user message|Validation failed for tool ",
    # mini-swe-agent, SWE-agent and Terminus
    r"<exception>action was not executed|Commands? not executed\. The user rejected ",
    r"Your bash command contained syntax errors and was NOT executed|Previous response had parsing errors",
)
_REFUSAL = re.compile("|".join(_REFUSALS))
_EDITOR_ERROR = re.compile(
    r"(?:(?:OBSERVATION|EXECUTION RESULT of \[\w+\]):)?\s*(?:(?i:error)(?::| editing| executing)"
    r"|No replacement was performed|Invalid `\w+`|Parameter `\w+` is required|File already exists at"
    r"|The path \S+ (?:does not exist|is not an absolute path)|No edit history found"
    r"|apply_patch verification failed|Could not find (?:the exact text|edits\[|oldString)|Failed to edit, )"
)
_CODE_KEYS = ("exit_code", "exitCode", "returncode", "return_code")
_TEXT_KEYS = ("output", "output_head", "output_tail", "stdout", "stderr", "error")


class Result(NamedTuple):
    text: str
    exit_code: int | None


def decode_result(parts: list[str]) -> Result:
    """A result's parts as one text. Only JSON is decoded: any other wrapping stays as it was recorded."""
    decoded = [_from_json(part) or Result(part, None) for part in parts if part]
    text = "\n".join(part.text for part in decoded)
    codes = [part.exit_code for part in decoded if part.exit_code is not None]
    codes += [int(found[1]) for pattern in _EXIT_CODES if (found := pattern.search(text))]
    return Result(text, parse_exit_code(codes[0]) if codes else None)


def _from_json(text: str) -> Result | None:
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        wrapped = json.loads(text)
        fields = wrapped | (wrapped.get("metadata") or {})
        codes = [fields[key] for key in _CODE_KEYS if key in fields]
        if (codes or "wall_time_seconds" in fields) and not fields.keys().isdisjoint(_TEXT_KEYS):
            printed = "\n".join(filter(None, (fields.get(key) for key in _TEXT_KEYS)))
            return Result(printed, parse_exit_code(codes[0]) if codes else None)
    return None


def parse_exit_code(written: Any) -> int | None:
    """An exit code, or None. Recorders write -1 for a command that was still running or never ran."""
    digits = re.fullmatch(r"(\d{1,3})(?:\.0)?", str(written))
    return int(digits[1]) if digits else None


def is_refusal(text: str) -> bool:
    """Whether this is a harness's notice that a call was refused or interrupted."""
    return bool(_REFUSAL.match(text))


def never_began(text: str) -> bool:
    """Whether this is a notice that a call was refused, and not that it was stopped on its way."""
    return is_refusal(text) and not text.startswith(
        ("[Request interrupted", "[Operation Cancelled]", "aborted")
    )


def is_editor_error(text: str) -> bool:
    """Whether this is a file tool's error, for logs that have no flag for one."""
    with suppress(ValueError, AttributeError, RecursionError):
        result = json.loads(text)
        return result.get("success") is False or bool(result.get("error"))
    return bool(_EDITOR_ERROR.match(text))
