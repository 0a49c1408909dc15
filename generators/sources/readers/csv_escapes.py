"""Backslash escapes, as MySQL's INTO OUTFILE, `mysql -B` and Postgres's COPY write them.

An escaped character is masked as a lone surrogate, which no decoded text holds, until the row is split.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_CONTROLS = {"0": "\0", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\r\n": "\n"}
_MASK = 0xD800
_UNMASK = {_MASK + code: code for code in range(128)}
_ESCAPE = re.compile(r"\\(\r\n|.)", re.DOTALL)


@dataclass(frozen=True)
class Backslashes:
    """What a file's backslashes say about the program that wrote it."""

    may_be_escapes: bool  # there are some besides `\N`, and a database could have written every one
    has_nulls: bool  # a cell is `\N`
    has_paths: bool  # a cell reads as a Windows path, as C:\new\table does


def survey_backslashes(lines: Iterable[str], separator: str) -> Backslashes:
    """Looks at every line, since one `C:\\Users` shows that no backslash of the file is an escape."""
    mark = re.escape(separator)
    start, end = rf"(?<![^{mark}])", rf"(?![^{mark}\r\n])"
    null = re.compile(rf"{start}\\N{end}|^\\\.$")
    path = re.compile(
        rf'{start}"?(?:(?:[A-Za-z]:|\.\.?|%\w+%|\\\\[\w.$-]+)\\(?!\\)|[\w.-]++(?:\\[\w.-]++)++(?<=\.\w{{3}})"?{end})'
    )
    allowed, seen = {*_CONTROLS, *"\\\"'\r\n", separator}, set()
    has_nulls = has_paths = False
    for line in lines:
        if "\\" in line:
            rest, nulls = null.subn("", line)
            has_nulls |= bool(nulls)
            seen.update(_ESCAPE.findall(rest))
            if not seen <= allowed:
                return Backslashes(False, has_nulls, has_paths)
            has_paths = has_paths or bool(path.search(rest))
    is_latex = not has_nulls and not seen.isdisjoint("bfv")  # or a regular expression
    return Backslashes(bool(seen) and not is_latex, has_nulls, has_paths)


def mask_escapes(lines: Iterable[str]) -> Iterator[str]:
    """The lines with their escapes masked, each joined to the next where its line end is part of a value."""
    pending, ends_with_cr = "", None
    for line in lines:
        if ends_with_cr is None:
            ends_with_cr = line.endswith("\r")
        if line.rstrip() == "\\.":  # ends the data of a COPY
            continue
        if line.endswith("\r") and not ends_with_cr and not line.endswith("\\\r"):  # MySQL leaves it bare
            line = line[:-1] + "\\r"
        pending += _ESCAPE.sub(_masked, line)
        if pending.endswith(("\n", "\r")):
            yield pending
            pending = ""
    if pending:
        yield pending


def mask_quotes(lines: Iterable[str], separator: str, quote: str) -> Iterator[str]:
    """The lines with only escaped quotes and backslashes masked, as Spark needs. `\\\\host` stays whole."""
    escape = re.compile(rf"\\({quote}|(?<=[^{re.escape(separator)}]\\)\\)")
    return (escape.sub(_masked, line) for line in lines)


def mend_quoted_nulls(lines: Iterable[str], separator: str) -> Iterator[str]:
    """The lines with `\\N` for `"N`, which is MySQL's NULL under `ESCAPED BY '"'`."""
    mark = re.escape(separator)
    null = re.compile(rf'(?<![^{mark}])"N(?![^{mark}\r\n])|"(?:[^"]|"")*+"')
    return (null.sub(lambda found: "\\N" if found[0] == '"N' else found[0], line) for line in lines)


def unmasked(cell: str) -> str:
    return cell if cell.isascii() else cell.translate(_UNMASK)


def _masked(escape: re.Match[str]) -> str:
    character = _CONTROLS.get(escape[1], escape[1])
    return escape[0] if character == "N" or not character.isascii() else chr(_MASK + ord(character))
