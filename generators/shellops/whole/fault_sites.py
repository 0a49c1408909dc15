"""Lists the faults that a language's edits can make in a function, each as a hunk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from tree_sitter import Node

from taskmill.generators.shellops.whole.change import Change
from taskmill.generators.shellops.whole.codebase import Codebase
from taskmill.generators.shellops.whole.syntax import (
    Edit,
    Function,
    Replacement,
    ancestors_of,
    descendants,
    first_line,
    last_line,
    line_bits,
    whole_lines,
)
from taskmill.schemas.patch import Hunk

MAX_REMOVED_LINES = 12

NOT_EDITED = ("raise_statement", "throw_statement", "assert_statement", "type", "decorator", "string")


@dataclass(frozen=True)
class Site:
    """A fault that has not been tried."""

    function: Function
    edit: Edit
    hunk: Hunk = field(hash=False)
    lines: int  # a test has to run one of these to meet it

    def change(self) -> Change:
        name = f"{self.edit.name} in {self.function.name}"
        return Change(name, {self.function.path: (self.hunk,)}, (self.function,))


@lru_cache(maxsize=2048)
def sites_in(code: Codebase, function: Function) -> list[Site]:
    lines, grammar = code.lines_of(function.path), code.grammar
    inner = grammar.functions.split() if grammar.nested_functions else []
    return [
        Site(function, edit, hunk, _deciding_lines(node, replacement, code.covered[function.path]))
        for node in descendants(function.node, [*NOT_EDITED, *inner])
        if first_line(node) >= function.first
        for edit in grammar.edits
        if node.type in edit.types.split()
        for replacement in edit.apply(node)
        for hunk in _hunk(node, replacement, code.base[function.path].data, lines)
        if hunk[1] - hunk[0] - len(hunk[2]) <= MAX_REMOVED_LINES
    ]


def _hunk(node: Node, replacement: Replacement, source: bytes, lines: Sequence[str]) -> Iterator[Hunk]:
    start, end, text = replacement
    before, after = source[source.rfind(b"\n", 0, start) + 1 : start], source[end:].partition(b"\n")
    if replacement != (node.start_byte, node.end_byte, ""):
        row = source.count(b"\n", 0, start)
        new = (before + text.encode() + after[0] + after[1]).decode()
        yield (
            row,
            row + 1 + source.count(b"\n", start, end),
            [f"{line}\n" for line in new.removesuffix("\n").split("\n")],
        )
    elif not before.strip() and after[0].strip()[:1] in (b"", b"#", b"/"):  # it has its lines to itself
        yield *whole_lines(node, lines), []


def _deciding_lines(node: Node, replacement: Replacement, covered: int) -> int:
    """For a branch that is removed, its body's lines. Otherwise the node's, or those of its statement."""
    body = node.child_by_field_name("consequence") or node.child_by_field_name("body")
    if body and not replacement[2]:
        return line_bits(
            min(first_line(body) + (body.type == "statement_block"), last_line(body)), last_line(body)
        )
    if own := line_bits(first_line(node), last_line(node)) & covered:
        return own
    statement = next(
        each for each in (node, *ancestors_of(node)) if each.type.endswith(("ment", "tion", "clause"))
    )
    return 1 << first_line(statement)
