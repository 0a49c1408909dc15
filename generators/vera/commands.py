"""Reads recorded commands as syntax trees: their parts, their programs, and the state that they leave."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from taskmill.schemas.trajectory import Step

_BASH = Language(tree_sitter_bash.language())
_STATE = re.compile(r"(?:cd|export|source|\.)(?:\s[^\n]*)?|\w+=(?:[^\s`(]*|\"[^\"`(]*\"|'[^']*')")
_TESTS = re.compile(
    r"\b(?:pytest|py\.test|unittest|doctest|nosetests|tox|bats|ctest|jest|rspec|prove)\b"
    r"|\b(?:make|npm|yarn|go|cargo|mvn)(?: run)? (?:test|check)\b|node --test"
    r"|(?:python3?|bash|sh|node|\.)[ /]\S*(?:test|check)\w*\.(?:py|sh|js)\b"
)
_RUNNERS = re.compile(r"python[\d.]*|bash|sh|node|ruby|perl|php|make|sqlite3|gcc|cc|g\+\+|go|java|\.{0,2}/.*")


def segments(command: str) -> list[str]:
    """The commands that are joined by `;`, `&&` or a new line. Pipelines and loops stay whole."""
    source = command.encode()
    root = Parser(_BASH).parse(source).root_node
    if root.has_error:
        return [command]
    return [source[start:end].decode() for node in root.named_children for start, end in _spans(node)]


def _spans(node: Node) -> list[tuple[int, int]]:
    if node.type == "list" and all(child.type != "||" for child in node.children):
        return [span for child in node.named_children for span in _spans(child)]
    # The grammar hangs a redirection, or a pipe after one, on the whole list before it.
    if node.type in ("redirected_statement", "pipeline") and (spans := _spans(node.named_children[0])):
        return [*spans[:-1], (spans[-1][0], node.end_byte)]
    return [] if node.type == "comment" else [(node.start_byte, node.end_byte)]


def programs(command: str) -> set[str]:
    def names(node: Node) -> Iterator[str]:
        waiting = [node]
        while waiting:
            node = waiting.pop()
            waiting += node.named_children
            if node.type == "command_name" and node.text:
                yield node.text.decode()

    return set(names(Parser(_BASH).parse(command.encode()).root_node))


def runs_tests(command: str) -> bool:
    return bool(_TESTS.search(command)) and not programs(command) <= {
        "cat",
        "grep",
        "ls",
        "echo",
        "head",
        "sed",
    }


def runs_code(command: str) -> bool:
    return runs_tests(command) or any(map(_RUNNERS.fullmatch, programs(command))) or " -f " in command


def sets_state(segment: str) -> bool:
    return bool(_STATE.fullmatch(segment))


def runnable_parts(command: str) -> Iterator[str]:
    """Each part of a command that runs code, with the folder and the variables that it had."""
    state: list[str] = []
    for segment in segments(command):
        if sets_state(segment):
            state.append(segment)
        elif runs_code(segment):
            yield " && ".join([*state, re.sub(r"(?: 2>&1)? *\| *(?:tail|head)\b[^|\n]*\Z", "", segment)])


def with_carried_state(steps: Sequence[Step], mount: str) -> tuple[Step, ...]:
    """Steps from one long-lived shell, each made to begin where the one before it left off."""
    carried, folder, settings = [], mount, list[str]()
    for step in steps:
        moves = [f"cd {posixpath.relpath(folder, mount)!r}"] if folder != mount else []
        carried.append(replace(step, command="\n".join([*settings, *moves, step.command])))
        for segment in filter(sets_state, segments(step.command)):
            if segment.split()[0] != "cd":
                here = posixpath.relpath(folder, mount)
                settings.append(re.sub(r"^(source|\.) (?![/~$])", rf"\1 {here}/", segment))
            elif "No such file" not in (step.output or ""):
                folder = posixpath.normpath(posixpath.join(folder, segment[2:].strip(" '\"") or mount))
    return tuple(carried)
