"""Makes the faults of `repair` in any file, with no tests to place them."""

from collections.abc import Collection

from taskmill.generators.shellops.whole.codebase import GRAMMARS
from taskmill.generators.shellops.whole.fault_sites import NOT_EDITED
from taskmill.generators.shellops.whole.syntax import ancestors_of, descendants, first_line, parse
from taskmill.schemas.suite import SUFFIXES

_NEED_A_FUNCTION = ("missing step", "similar name")


def faulty_versions(path: str, source: bytes, lines: Collection[int]) -> list[tuple[int, str]] | None:
    """Each fault on one of these lines, as its line and the file's text. None for another language."""
    grammar = next((GRAMMARS[name] for name, suffixes in SUFFIXES.items() if path.endswith(suffixes)), None)
    if grammar is None:
        return None
    functions = grammar.functions.split()
    return [
        (first_line(node), (source[:start] + text.encode() + source[end:]).decode(errors="surrogateescape"))
        for node in descendants(parse(grammar, source), NOT_EDITED)
        if first_line(node) in lines
        for edit in grammar.edits
        if node.type in edit.types.split()
        and (edit.name not in _NEED_A_FUNCTION or any(each.type in functions for each in ancestors_of(node)))
        for start, end, text in edit.apply(node)
    ]
