"""Reads recorded commands as syntax trees: their parts, their programs, and the state that they leave."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from taskmill.engines.shell.parse_bash import BashTree, descendants
from taskmill.schemas.trajectory import Step

_STATE = re.compile(r"(?:cd|export|source|\.)(?:\s[^\n]*)?|\w+=(?:[^\s`(]*|\"[^\"`(]*\"|'[^']*')")
_TESTS = re.compile(
    r"\b(?:pytest|py\.test|unittest|doctest|nosetests|tox|bats|ctest|jest|rspec|prove)\b"
    r"|\b(?:make|npm|yarn|go|cargo|mvn)(?: run)? (?:test|check)\b|node --test"
    r"|(?:python3?|bash|sh|node|\.)[ /]\S*(?:test|check)\w*\.(?:py|sh|js)\b"
)
_VIEWERS = {"cat", "echo", "grep", "head", "ls", "sed"}
_RUNNERS = re.compile(r"python[\d.]*|bash|sh|node|ruby|perl|php|make|sqlite3|gcc|cc|g\+\+|go|java|\.{0,2}/.*")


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


def programs(command: str) -> set[str]:
    tree = BashTree(command)
    return {tree.text(node) for node in descendants(tree.root) if node.type == "command_name"} - {""}


def runs_tests(command: str) -> bool:
    return bool(_TESTS.search(command)) and not programs(command) <= _VIEWERS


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
