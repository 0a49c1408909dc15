"""Writes a failing test as a ticket would quote it: the input, and what went wrong."""

import re
import textwrap

from taskmill.engines.suites.report import Report
from taskmill.generators.common.markdown import fenced
from taskmill.generators.shellops.whole.codebase import Codebase
from taskmill.generators.shellops.whole.syntax import first_line, last_line, parts_of, text_of

MAX_LINES, MAX_CHARS, MAX_ARGUMENT_CHARS, MAX_ERROR_CHARS = 35, 1600, 400, 400

_VARIES = re.compile(r"(?<=0x)[0-9a-f]{6,}|(?<=id=')\d{9,}|(?<=/tmp/)[^\s'\"]+")  # from run to run


def error_of(test: str, report: Report) -> str:
    """What a failed test raised, cut short. Empty if it did not get to run."""
    message = _VARIES.sub("...", report.results[test].message if test in report.results else "")
    message = re.sub(r"\n\s*Use -v+ to get.*|\x1b\[[\d;]*m", "", message).encode(errors="replace").decode()
    message = re.sub(r"\n\s*\n", "\n", message.strip())
    return message if len(message) <= MAX_ERROR_CHARS else f"{message[:MAX_ERROR_CHARS]} [...]"


def example_of(code: Codebase, test: str, report: Report) -> str | None:
    """The test's code, arguments and error. None if they are too long, or would not let it be run again."""
    function, result = code.test_function(test), report.results.get(test)
    if not (function.node and result and (error := error_of(test, report))):
        return None
    if len(result.arguments) > MAX_ARGUMENT_CHARS or _VARIES.search(result.arguments):
        return None
    all_cases = [part for part in parts_of(function.node) if re.match(r"@[\w.]*parametrize\b", text_of(part))]
    dropped = {line for part in all_cases for line in range(first_line(part), last_line(part) + 1)}
    lines, span = code.lines_of(function.path), range(first_line(function.node), last_line(function.node) + 1)
    quoted = [lines[line - 1] for line in span if line not in dropped]
    source = textwrap.dedent("".join(quoted)).rstrip()
    if len(quoted) > MAX_LINES or len(source) > MAX_CHARS:
        return None
    failed_at = [line for path, line in result.frames if path == function.path and line in span]
    several = failed_at and len(re.findall(r"assert|raises", source)) > 1
    where = f" at `{lines[failed_at[-1] - 1].strip():.100}`" if several else ""
    given = f"With {result.arguments}, it" if result.arguments else "It"
    return f"{fenced(source)}\n{given} fails{where}:\n{fenced(error)}".encode(errors="replace").decode()
