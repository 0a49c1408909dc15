"""Rewrites OpenAI's `apply_patch` as shell commands: as a tool, as an API operation, or inside a command."""

import re
import shlex
from dataclasses import dataclass, field
from itertools import groupby

from taskmill.engines.shell.parse_bash import BashTree, descendants
from taskmill.generators.sources.agent_logs.editors import commands
from taskmill.generators.sources.agent_logs.log_events import first_of
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

NAMES = ("apply_patch", "applypatch", "apply-patch")

_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_OPERATIONS = {"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}
_NAME = f"(?:{'|'.join(NAMES)})"
_OPENING = r"""[ \t]*<<-?[ \t]*\\?(?P<quote>['"]?)(?P<end>\w+)(?P=quote)"""
_BODY = r"(?P<rest>[^\n]*)\n(?P<patch>.*?)(?:\n\t*(?P=end)(?![^\n])|\Z)"
_INVOCATIONS = (
    re.compile(rf"{_NAME}{_OPENING}{_BODY}", re.DOTALL),
    re.compile(rf"cat{_OPENING}[ \t]*\|[ \t]*{_NAME}{_BODY}", re.DOTALL),
    re.compile(rf"""{_NAME}[ \t]+(?P<word>(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.)+)(?P<rest>)""", re.DOTALL),
)
_ONLY_CD = re.compile(r"\s*(?:cd [^\n;&|]+(?:&&|;|\n)\s*)?")
# As Codex does it: the first match from `at` on, and if none is exact, the first that is but for spaces.
_APPLY = """\
def apply(hunk, at):
    rows = hunk.split('\\n')
    old = [row[1:] for row in rows if row[0] != '+']
    at = next(n for tidy in (str, str.rstrip, str.strip) for n in range(at, len(lines))
              if [*map(tidy, lines[n:n + len(old)])] == [*map(tidy, old)])
    for row in rows:
        if row[0] == '+': lines.insert(at, row[1:])
        if row[0] == '-': del lines[at]
        else: at += 1
    return at
"""


@dataclass
class _FileChange:
    verb: str
    path: str
    rows: list[str] = field(default_factory=list)
    moved_to: str | None = None


def as_command(arguments: Json) -> str:
    """The command that does what a call to the tool did. Raises `Reject` if it holds no patch."""
    operation = arguments.get("operation") or arguments
    if verb := _OPERATIONS.get(operation.get("type", "")):
        rows = (operation.get("diff") or "").splitlines()
        return _command([_FileChange(verb, operation["path"], rows, operation.get("move_to"))])
    return _command(_parse(str(first_of(arguments, "input", "patch", "patchText", "patch_text", "command"))))


def is_only_patch(command: str) -> bool:
    """Whether a shell command applies one patch and does nothing else, a `cd` aside."""
    found = _invocations(command)
    if len(found) != 1 or not _ONLY_CD.fullmatch(command[: found[0].start()]):
        return False
    return not (found[0]["rest"] + command[found[0].end() :]).strip()


def without_patches(command: str) -> str:
    """A shell command with plain commands in place of each `apply_patch`."""
    for found in reversed(_invocations(command)):
        patch = found["patch"] if "patch" in found.groupdict() else shlex.split(found["word"])[0]
        before, after = command[: found.start()], found["rest"] + command[found.end() :]
        applying = _command(_parse(patch))
        command = f"{before}(\n{applying}\n){after}" if (before + after).strip() else applying
    return command


def _invocations(command: str) -> list[re.Match[str]]:
    """Where the shell would run `apply_patch`, and not where it is only named, as in a quoted text."""
    if not re.search(_NAME, command):
        return []
    tree, found = BashTree(command), list[re.Match[str]]()
    source = command.encode(errors="replace")
    for node in descendants(tree.root):
        if node.type != "command_name" or (name := tree.text(node)) not in ("cat", *NAMES):
            continue
        start = len(source[: node.start_byte].decode())
        if found and start < found[-1].end():
            continue
        if match := next(filter(None, (form.match(command, start) for form in _INVOCATIONS)), None):
            found.append(match)
        elif name != "cat":
            raise Reject(
                "tool has no shell form", "it runs apply_patch on a patch that the command does not hold"
            )
    return found


def _parse(patch: str) -> list[_FileChange]:
    changes: list[_FileChange] = []
    for row in re.split(r"\r?\n", patch):
        if row.rstrip() == "*** End Patch":
            break
        if header := _HEADER.fullmatch(row.rstrip() if changes else row.strip()):
            changes.append(_FileChange(header[1], header[2]))
        elif changes and row.startswith("*** Move to: "):
            changes[-1].moved_to = row.removeprefix("*** Move to: ").strip()
        elif changes:
            changes[-1].rows.append(row)
    if not changes:
        raise Reject("invalid tool arguments", "its patch names no file")
    return changes


def _command(changes: list[_FileChange]) -> str:
    """One command for all the files. Updates that follow each other share a script."""
    parts = []
    for in_place, group in groupby(changes, lambda change: change.verb == "Update" and not change.moved_to):
        files = list(group)
        parts += [_update(files)] if in_place else [part for each in files for part in _whole_file(each)]
    return "\n".join(["set -e", *parts]) if len(parts) > 1 else parts[0]


def _whole_file(change: _FileChange) -> list[str]:
    path = commands.quoted(change.path)
    if change.moved_to:
        moving = commands.with_folder(change.moved_to, f"mv {path} {commands.quoted(change.moved_to)}")
        return [_update([change]), moving] if any(change.rows) else [moving]
    if change.verb == "Delete":
        return [f"rm {path}"]
    return [commands.create(change.path, "".join(f"{row[1:]}\n" for row in change.rows if row[:1] == "+"))]


def _update(changes: list[_FileChange]) -> str:
    script = [_APPLY]
    for change in changes:
        script += [
            f"file, at = open({change.path!r}), 0",
            "lines = [line.rstrip('\\n') for line in file] + ['']",
            *_hunk_calls(change.rows),
            "open(file.name, 'w', newline=file.newlines).write('\\n'.join(lines))",
        ]
    return commands.python("\n".join(script))


def _hunk_calls(rows: list[str]) -> list[str]:
    """A call of `apply` for each hunk. An anchor is a hunk of one unchanged line."""
    calls, hunk = [], list[str]()
    for row in [*rows, "@@"]:
        at_end = row.rstrip() == "*** End of File"
        if not (at_end or row.startswith("@@")):
            if row[:1] not in " +-":
                raise Reject("invalid tool arguments", f"its patch has the line {row!r:.60}")
            hunk.append(row or " ")
            continue
        old, text = sum(line[0] != "+" for line in hunk), commands.literal("\n".join(hunk))
        if any(line != " " for line in hunk):
            # Lines that are added with no context go to the end of the file.
            start = f"max(len(lines) - {old + 1}, 0)" if at_end else "at"
            calls.append(f"at = apply({text}, {start})" if old else f"apply({text}, len(lines) - 1)")
        hunk = []
        if not at_end and (anchor := re.sub(r"^@@(?: -\d[\d,]* \+\d[\d,]* @@)? ?", "", row)).strip():
            calls.append(f"at = apply({' ' + anchor!r}, at)")
    return calls
