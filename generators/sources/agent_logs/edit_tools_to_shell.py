"""Rewrites an agent's calls to file tools (view, create, insert, replace) as shell commands."""

import posixpath
import re
import shlex
from typing import Any

from taskmill.schemas.task import Json

_EDITORS = {"str_replace_editor", "str_replace_based_edit_tool", "file_editor", "text_editor"}
_VERBS = {
    **dict.fromkeys(("read", "read_file", "view", "view_file"), "view"),
    **dict.fromkeys(("ls", "list_dir", "list_directory", "list_files"), "view"),
    **dict.fromkeys(("write", "write_file", "create_file", "write_to_file"), "create"),
    **dict.fromkeys(("edit", "edit_file", "patch", "replace", "str_replace", "multiedit"), "str_replace"),
}


def as_command(tool: str, arguments: Json) -> str | None:
    """The command that does what the call did, or None if it is no file tool or has no equal in a shell."""
    if tool.startswith("swe-agent str_replace_editor"):
        tool, arguments = "str_replace_editor", _from_command_line(arguments["command"])
    verb = arguments.get("command") if tool in _EDITORS else _VERBS.get(tool)
    path = _first(arguments, "path", "file_path", "filename")
    if not isinstance(path, str):
        return None
    if verb == "view":
        return _view(shlex.quote(path), arguments.get("view_range"))
    if verb == "create" and (text := _first(arguments, "file_text", "content", "text")) is not None:
        return _create(path, text)
    if verb == "insert" and (text := _first(arguments, "insert_text", "new_str")) is not None:
        line, text = int(arguments["insert_line"]), text.removesuffix("\n") + "\n"
        return _edit(
            path,
            f"lines = text.splitlines(True)\ntext = ''.join([*lines[:{line}], {text!r}, *lines[{line}:]])",
        )
    if verb == "str_replace":
        edits = [_replacement(edit) for edit in arguments.get("edits") or [arguments]]
        return _edit(path, "\n".join(edits)) if all(edits) else None
    return None


def _first(arguments: Json, *names: str) -> Any:
    return next((arguments[name] for name in names if arguments.get(name) is not None), None)


def _from_command_line(line: str) -> Json:
    """The arguments in SWE-agent's `str_replace_editor VERB PATH --option VALUE`."""
    _, verb, path, *rest = shlex.split(line)
    options = {
        word[2:]: rest[place + 1] for place, word in enumerate(rest[:-1]) if re.fullmatch(r"--\w+", word)
    }
    return options | {"command": verb, "path": path, "view_range": None}


def _view(path: str, lines: list[int] | None) -> str:
    if lines:
        return f"sed -n '{int(lines[0])},{'$' if lines[1] < 0 else int(lines[1])}p' {path}"
    return f"if [ -d {path} ]; then ls {path}; else cat {path}; fi"


def _create(path: str, text: str) -> str:
    folder = posixpath.dirname(path)
    opening = f"mkdir -p {shlex.quote(folder)} && " if folder else ""
    if text.endswith("\n") and "EOF" not in text.split("\n"):
        return f"{opening}cat > {shlex.quote(path)} <<'EOF'\n{text}EOF"
    return f"{opening}printf %s {shlex.quote(text)} > {shlex.quote(path)}"


def _replacement(edit: Json) -> str:
    """Python code for one replacement in `text`; empty if the edit names no old text."""
    old, new = _first(edit, "old_str", "old_string"), _first(edit, "new_str", "new_string") or ""
    if not old:
        return ""
    count = "text.count(old) >= 1" if edit.get("replace_all") else "text.count(old) == 1"
    return f"old = {old!r}\nassert {count}, 'no single match'\ntext = text.replace(old, {new!r})"


def _edit(path: str, change: str) -> str:
    """A command that runs Python code on a file's `text`. Strings are reprs, so none can end the script."""
    return (
        f"python3 - <<'EOF'\npath = {path!r}\ntext = open(path, newline='').read()\n{change}\n"
        "open(path, 'w', newline='').write(text)\nEOF"
    )
