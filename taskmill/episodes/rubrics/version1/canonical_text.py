"""Text formats that can be laid out in several ways. Each is read as lines that leave the layout out."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from xml.etree import ElementTree

from taskmill.engines.compare.file_contents import is_overgrown, keeps_header, table

_CRONTAB = r"(?:(?:^|/)crontab(?:\.txt)?|\.cron)$"
RULE_LIST = re.compile(rf"(?:^|/)(?:\.\w+ignore|(?:requirements|constraints)[\w-]*\.txt)$|{_CRONTAB}")

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
_DIVIDER = re.compile(r"(?=.*\|)(?=.*-)[-|: ]+")


def same_reading(path: str, wanted: bytes, found: bytes, *, any_order: bool) -> bool:
    """False too where the recorded file is of no format that is known here."""
    if b"\0" in wanted or is_overgrown(wanted, found):
        return False
    if rows := table(path, wanted):
        loose = [place for place, column in enumerate(zip(*rows[1:], strict=False)) if _is_unpadded(column)]
        ours, theirs = (_by_value(each, loose) for each in (rows, table(path, found)))
    else:
        ours, theirs = reading(path, wanted), reading(path, found)
    if not ours or not any_order:
        return bool(ours) and ours == theirs
    return Counter(ours) == Counter(theirs) and keeps_header(path, wanted, found)


def reading(path: str, data: bytes) -> list[str]:
    """Empty if the file is malformed, or of no format that is known here."""
    reader = next((reader for names, reader in _READERS if re.search(names, path)), None)
    try:
        return reader(data.decode("utf-8-sig").replace("\r\n", "\n")) if reader else []
    except (ValueError, ElementTree.ParseError):
        return []


def decimals(column: Sequence[str]) -> set[int]:
    """How many decimal places a column's cells have. Empty unless it is one of numbers."""
    cells = list(filter(None, column))
    return {len(cell.partition(".")[2]) for cell in cells} if all(map(_NUMBER.fullmatch, cells)) else set()


def _is_unpadded(column: Sequence[str]) -> bool:
    """Written as they came, so no format was asked for. `1.10` may be a version, and is left as text."""
    return len(decimals(column)) > 1 and not any(re.search(r"\.\d+0$", cell) for cell in column)


def _by_value(rows: Sequence[Sequence[str]], loose: Sequence[int]) -> list[str]:
    def bare(cell: str) -> str:
        return cell.rstrip("0").rstrip(".") if "." in cell and _NUMBER.fullmatch(cell) else cell

    return [repr([bare(cell) if place in loose else cell for place, cell in enumerate(row)]) for row in rows]


def _xml(text: str) -> list[str]:
    if "<!DOCTYPE" in text:  # it may define entities, and the canonical form would lose it
        return []
    canonical = ElementTree.canonicalize(text, with_comments=True, rewrite_prefixes=True)
    return [re.sub(r">\s*\n\s*<", "><", canonical)]


def _markdown(text: str) -> list[str]:
    """Only tables are evened out: their padding, their outer bars and their dividers."""
    lines = text.strip("\n").split("\n")
    dividers = [place for place, line in enumerate(lines) if place and _DIVIDER.fullmatch(line)]
    for divider in dividers:
        place = divider - 1
        while place < len(lines) and "|" in lines[place]:
            cells = re.split(r"(?<!\\)\|", lines[place].strip().removeprefix("|").removesuffix("|"))
            lines[place] = "\0".join("-" if place == divider else cell.strip() for cell in cells)
            place += 1
    return lines if dividers else []


def _patch(text: str) -> list[str]:
    """Without what only says which tool made it, and when."""
    text = re.sub(r"(?m)^(?:diff|index) .*\n", "", text)
    text = re.sub(r"(?m)^--- (?:a/)?([^\t\n]+).*\n\+\+\+ (?:b/)?([^\t\n]+).*", r"--- \1\n+++ \2", text)
    return re.sub(r"(?m)^(@@ [-+,\d ]+ @@).*", r"\1", text).rstrip("\n").split("\n")


def _rules(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip() and not line.startswith("#")]


def _crontab(text: str) -> list[str]:
    jobs = (line.split(maxsplit=5) if line[0] in "*0123456789" else [line] for line in _rules(text))
    return [" ".join(re.sub(r"^0(?=\d$)", "", field) for field in job) for job in jobs]


def _paths(text: str) -> list[str]:
    """A list of files, with or without the `./` that `find` puts in front."""
    lines = text.rstrip("\n").split("\n")
    listed = all(re.fullmatch(r"[\w./-]+\.\w+", line) for line in lines)
    return [line.removeprefix("./") for line in lines] if listed else []


_READERS: tuple[tuple[str | re.Pattern[str], Callable[[str], list[str]]], ...] = (
    (r"\.(?:xml|svg|xsd|csproj)$", _xml),
    (r"\.md$", _markdown),
    (r"\.(?:patch|diff)$", _patch),
    (_CRONTAB, _crontab),
    (RULE_LIST, _rules),
    (r"\.txt$", _paths),
)
