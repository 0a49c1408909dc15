"""Parses any text as bash, into a tree-sitter syntax tree. Nothing is run."""

from collections.abc import Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
# The grammar's scanner crashes the process on a high code point after a brace, so it is shown ASCII alone.
_ASCII = bytes(range(128)) + b"x" * 128


class BashTree:
    """A command's syntax tree, from `root`. Read nodes with `text`, since their own masks all but ASCII."""

    def __init__(self, command: str) -> None:
        self._source = command.encode(errors="replace")
        self.root = Parser(_BASH).parse(self._source.translate(_ASCII)).root_node

    def text(self, first: Node, last: Node | None = None) -> str:
        """What was written from the start of one node to its end, or to the end of another."""
        return self._source[first.start_byte : (last or first).end_byte].decode(errors="replace")


def descendants(root: Node, closed: Sequence[str] = ()) -> Iterator[Node]:
    """The named nodes under `root` in pre-order, without entering those whose type is in `closed`.

    It does not recurse, since a model can nest brackets as deep as it likes.
    """
    stack = root.named_children[::-1]
    while stack:
        node = stack.pop()
        yield node
        if node.type not in closed:
            stack += node.named_children[::-1]
