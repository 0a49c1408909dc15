"""Rewrites the commands of SWE-agent's windowed editor as shell commands.

Its versions place the window differently, so the open file and the window are taken from what it printed.
"""

import posixpath
import re
import shlex
from dataclasses import dataclass

from taskmill.generators.sources.agent_logs.editors import commands
from taskmill.schemas.rejection import Reject

_VIEWS = {"open", "goto", "scroll_up", "scroll_down", "set_cursors"}
COMMANDS = {*_VIEWS, "create", "edit", "insert"}

_HEADER = re.compile(r"(?m)^\[File: (.+) \((\d+) lines total\)\]")
_NUMBER = re.compile(r"(?m)^(\d+):")
_CURSORS = re.compile(r"<<<<< START CURSOR >>>>>(.*?)<<<<< END CURSOR >>>>>", re.DOTALL)
_LINT_ERROR = "Your proposed edit has introduced new syntax error"  # it shows windows, but changed nothing
_BLOCK = re.compile(
    r"(\w+)(?: +(\d+):(\d+))?(?: *<< *'?end_of_\w+'?)? *\n(.*?)\n?^end_of_\1", re.DOTALL | re.M
)


@dataclass(frozen=True)
class Window:
    path: str
    total: int  # lines in the file
    shown: tuple[int, int]  # the first and last line
    selected: tuple[int, int]  # those between the cursors, in the version that has them, or else those shown


def window_in(output: str, folder: str | None) -> Window | None:
    """The window that a command left, or None if the editor turned the command down."""
    if not (header := _HEADER.search(output)) or _LINT_ERROR in output[: header.start()]:
        return None
    cursors = _CURSORS.search(output)
    shown = _span(output[header.end() :])
    path = posixpath.join(folder or "", header[1])
    return Window(path, int(header[2]), shown, _span(cursors[1]) if cursors else shown)


def _span(numbered: str) -> tuple[int, int]:
    numbers = _NUMBER.findall(numbered) or [1]
    return int(numbers[0]), int(numbers[-1])


def as_command(action: str, output: str, before: Window | None, after: Window) -> str:
    """The command that does what an action did, given the windows around it. Raises `Reject` if none does."""
    block = _BLOCK.fullmatch(action)
    verb, *words = [block[1]] if block else shlex.split(action)
    if verb in _VIEWS and len(words) <= 2:
        return commands.view(after.path, *after.shown)
    if verb == "create" and len(words) == 1:
        return commands.create(after.path, "\n" * after.total)
    if before and block and verb == "edit":
        return _replace_lines(
            before, (int(block[2]), int(block[3])) if block[2] else before.selected, block[4]
        )
    if before and verb == "insert" and len(words) <= 2:
        text, line = block[4] if block else words[0], int(words[1]) if words[1:] else before.total
        return _replace_lines(before, (max(line, 0) + 1, max(line, 0)), text.removesuffix("\n"))
    if before and verb == "edit" and 1 <= len(words) <= 3:
        return _edit(before, words, everywhere=bool(re.match(r"\s*Replaced \d+ occurrences", output)))
    raise Reject("tool has no shell form", "it is not one command of the editor, on an open file")


def _edit(window: Window, words: list[str], *, everywhere: bool) -> str:
    if len(words) == 1:
        return _replace_lines(window, window.shown, words[0].removesuffix("\n"))
    if span := re.fullmatch(r"(\d+):(\d+)", words[0]):
        return _replace_lines(window, (int(span[1]), int(span[2])), words[1].removesuffix("\n"))
    if everywhere:
        return commands.edit(window.path, commands.replacement(*words[:2], everywhere=True))
    return commands.edit(window.path, commands.replacement_from(window.shown[0], *words[:2]))


def _replace_lines(window: Window, span: tuple[int, int], text: str) -> str:
    first, last = max(min(span[0], window.total + 1), 1), min(span[1], window.total)
    return commands.edit(window.path, commands.line_replacement(first, last, text or None))
