"""A3's view of a bash command: the structure, verbs and literals of its syntax tree. Nothing is run."""

from collections.abc import Iterator, Sequence

import tree_sitter_bash
from rapidfuzz.distance import Levenshtein
from tree_sitter import Language, Node, Parser

MAX_COMMAND_CHARS = 8_192  # the rest is not read: a model stuck in a loop would keep the parser for minutes
MAX_LITERAL_CHARS = 96

_BASH = Language(tree_sitter_bash.language())
_STRUCTURES = {"pipeline", "subshell", "list", "function_definition", "do_group", "negated_command"}
_STRUCTURES |= {"case_item", "elif_clause", "else_clause"}
_LITERALS = {"word", "string_content", "variable_name", "number"}
_NOOPS = {"true", "false", ":", ""}
# The grammar's scanner crashes the process on a high code point after a brace, so it is shown ASCII alone.
_ASCII = bytes(range(128)) + b"x" * 128

Signature = tuple[str, ...]


def signature(command: str) -> Signature:
    """`ls | wc -l` gives K:pipeline V:ls V:wc W:-l. Text that is not valid bash gives what can be read."""
    source = command[:MAX_COMMAND_CHARS].encode(errors="replace")
    tree = Parser(_BASH).parse(source.translate(_ASCII))
    tokens = []
    for node in _descendants(tree.root_node):
        if node.type == "command":
            tokens += _command_tokens(node, source)
        elif node.type in _STRUCTURES or node.type.endswith("_statement"):
            tokens.append(f"K:{node.type}")
    return tuple(tokens)


def distance(first: Signature, second: Signature) -> float:
    """Edits of whole tokens, over the longer length: from 0 to 1."""
    return Levenshtein.distance(first, second) / max(len(first), len(second), 1)


def _command_tokens(command: Node, source: bytes) -> list[str]:
    name = command.child_by_field_name("name")
    word = next((child for child in name.named_children if child.type == "word"), None) if name else None
    verb = _plain(word, source) if word else "?"
    parts = _descendants(command, closed=("command", "arithmetic_expansion"))
    literals = [f"W:{_plain(node, source)}" for node in parts if node.type in _LITERALS and node != word]
    return [f"V:{':noop' if verb in _NOOPS else verb}", *literals]


def _descendants(root: Node, closed: Sequence[str] = ()) -> Iterator[Node]:
    """In pre-order, and with no recursion: a model can nest brackets as deep as it likes."""
    waiting = root.named_children[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        if node.type not in closed:
            waiting += node.named_children[::-1]


def _plain(node: Node, source: bytes) -> str:
    text = source[node.start_byte : node.end_byte].decode(errors="replace")
    return text.strip().strip("'\"").lower()[:MAX_LITERAL_CHARS]
