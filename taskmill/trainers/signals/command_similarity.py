"""A3's distance between bash commands, from the structure, verbs and literals of their syntax trees."""

try:
    from rapidfuzz.distance import Levenshtein
    from tree_sitter import Node

    from taskmill.engines.shell.parse_bash import BashTree, descendants
except ModuleNotFoundError as missing:
    missing.add_note("`taskmill-play[advantages]` and the full `taskmill` install it.")
    raise

MAX_COMMAND_CHARS = 8_192  # the rest is not read: a model stuck in a loop would keep the parser for minutes
MAX_LITERAL_CHARS = 96

_STRUCTURES = {"pipeline", "subshell", "list", "function_definition", "do_group", "negated_command"}
_STRUCTURES |= {"case_item", "elif_clause", "else_clause"}
_LITERALS = {"word", "string_content", "variable_name", "number"}
_NOOPS = {"true", "false", ":", ""}

Signature = tuple[str, ...]


def signature(command: str) -> Signature:
    """`ls | wc -l` gives K:pipeline V:ls V:wc W:-l. Text that is not valid bash gives what can be read."""
    tree = BashTree(command[:MAX_COMMAND_CHARS])
    tokens = []
    for node in descendants(tree.root):
        if node.type == "command":
            tokens += _command_tokens(node, tree)
        elif node.type in _STRUCTURES or node.type.endswith("_statement"):
            tokens.append(f"K:{node.type}")
    return tuple(tokens)


def distance(first: Signature, second: Signature) -> float:
    """The edit distance in whole tokens, over the longer length: from 0 to 1."""
    return Levenshtein.distance(first, second) / max(len(first), len(second), 1)


def _command_tokens(command: Node, tree: BashTree) -> list[str]:
    name = command.child_by_field_name("name")
    word = next((child for child in name.named_children if child.type == "word"), None) if name else None
    verb = _normalised(tree.text(word)) if word else "?"
    parts = descendants(command, closed=("command", "arithmetic_expansion"))
    literals = [
        f"W:{_normalised(tree.text(node))}" for node in parts if node.type in _LITERALS and node != word
    ]
    return [f"V:{':noop' if verb in _NOOPS else verb}", *literals]


def _normalised(text: str) -> str:
    return text.strip().strip("'\"").lower()[:MAX_LITERAL_CHARS]
