"""Reads recorded commands as syntax trees: their parts, and the programs that they run."""

import posixpath
import re

from taskmill.engines.shell.parse_bash import BashTree, descendants

VIEWERS = {
    *("[", "cat", "cmp", "cut", "diff", "echo", "file", "find", "git", "grep", "head", "ls", "md5sum", "nl"),
    *("printf", "rg", "sed", "sha256sum", "sort", "stat", "tail", "test", "tree", "uniq", "wc"),
}

_TEST_RUNNER = re.compile(
    r"(?:\w+=\S* )*(?:(?:python[\d.]*(?: -\w)* -m )(?:pytest|unittest)|pytest|node --test)(?: |$)"
)


def segments(command: str) -> list[str]:
    """The commands that are joined by `;`, `&&` or a new line. Pipelines and loops stay whole."""
    tree = BashTree(command)
    if tree.root.has_error:
        return [command]
    parts, waiting = [], [(node, node) for node in reversed(tree.root.named_children)]
    while waiting:
        node, last = waiting.pop()
        if node.type == "list" and all(child.type != "||" for child in node.children):
            *earlier, final = node.named_children
            waiting += [(final, last), *((child, child) for child in reversed(earlier))]
        elif node.type in ("redirected_statement", "pipeline"):
            # The grammar hangs a redirection, or a pipe after one, on the whole list before it.
            waiting.append((node.named_children[0], last))
        elif node.type != "comment":
            parts.append(tree.text(node, last))
    return parts


def simple_commands(command: str) -> list[str]:
    """Each program with its arguments, wherever it stands, and without its redirections."""
    tree = BashTree(command)
    return [tree.text(node) for node in descendants(tree.root) if node.type == "command"]


def programs(command: str) -> set[str]:
    tree = BashTree(command)
    names = (tree.text(node) for node in descendants(tree.root) if node.type == "command_name")
    return set(map(posixpath.basename, names)) - {""}


def suite_commands(command: str) -> list[str]:
    """The parts of a command that run pytest, unittest or `node --test`."""
    return [part for part in simple_commands(command) if _TEST_RUNNER.match(part)]
