"""Writes to the terminal. Everything is plain text: data can hold anything, and must never be obeyed."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from taskmill.schemas.variables import without_password

LOG_SECONDS = 10  # between lines of progress, where there is no terminal to draw a bar on
ShowProgress = Callable[[str, int, int], None]  # takes a stage, how much of it is done, and its total or 0

# Control characters but for tab and newline, and those that turn the direction of text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def safe(text: str) -> str:
    """The text with control characters as escapes, so that a terminal does not obey them."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str) -> None:
    """Prints to standard output."""
    print(safe(text), flush=True)


def note(text: str) -> None:
    """Prints to standard error. A message may repeat an argument, and that may be a URL with a password."""
    print(safe(without_password(text)), file=sys.stderr, flush=True)


def say_json(document: object) -> None:
    print(json.dumps(document, indent=1))


def say_result(as_json: bool, document: object, lines: Iterable[str]) -> None:
    """Prints a command's result: `document` with --json, and otherwise `lines`, if there are any."""
    if as_json:
        say_json(document)
    elif text := "\n".join(lines):
        say(text)


def table(header: Sequence[str], rows: Sequence[Sequence[str | int]]) -> str:
    """Rows as aligned text under a header. Numbers go to the right of their column, and text to the left."""
    numeric = [any(isinstance(row[index], int) for row in rows) for index in range(len(header))]
    lines = [
        [f"{cell:,}" if isinstance(cell, int) else one_line(cell) for cell in row] for row in [header, *rows]
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, right: bool) -> str:
        return cell.rjust(width) if right else cell.ljust(width)

    return "\n".join("  " + "  ".join(map(padded, line, widths, numeric)).rstrip() for line in lines)


def one_line(text: str) -> str:
    """The text made `safe`, with each run of white space as one space."""
    return safe(" ".join(text.split()))


@contextmanager
def progress_bar() -> Iterator[ShowProgress]:
    """Gives a function that shows progress on standard error: as a bar on a terminal, or else as lines."""
    if not sys.stderr.isatty():
        yield _progress_log()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), "{task.fields[count]}", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:

        def update(stage: str, done: int, total: int) -> None:
            if not bar.tasks or bar.tasks[0].description != stage:
                for earlier in bar.task_ids:
                    bar.remove_task(earlier)
                bar.add_task(stage, total=total or None, count="")
            bar.update(bar.task_ids[0], completed=done, count=_count(done, total))

        yield update


def _progress_log() -> ShowProgress:
    logged: dict[str, float] = {}

    def update(stage: str, done: int, total: int) -> None:
        if stage not in logged or time.monotonic() - logged[stage] > LOG_SECONDS:
            logged[stage] = time.monotonic()
            note(f"{stage} {_count(done, total)}".rstrip())

    return update


def _count(done: int, total: int) -> str:
    return f"{done:,}/{total:,}" if total else ""
