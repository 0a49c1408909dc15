"""Rewrites calls to file tools (view, create, replace, insert, undo) as shell commands, under any name."""

import shlex
from typing import Any

from taskmill.generators.sources.agent_logs.editors import commands
from taskmill.generators.sources.agent_logs.log_events import first_of, from_json_text
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

# These take their verb as the argument `command`.
_EDITORS = {"str_replace_editor", "str_replace_based_edit_tool", "file_editor", "text_editor"}
_EDITORS |= {"text_editor_code_execution"}
_VERBS = {
    **dict.fromkeys(("read", "read_file", "view_file", "notebookread"), "read"),
    **dict.fromkeys(("ls", "list_dir", "list_directory", "list_files"), "list"),
    **dict.fromkeys(("write", "write_file", "create_file", "write_to_file"), "create"),
    **dict.fromkeys(("edit", "edit_file", "patch", "replace", "str_replace", "multiedit"), "str_replace"),
    "view": "view",
    "notebookedit": "edit_cell",
}
VIEWS = {"read", "list", "view"}
_OLD, _NEW = (
    ("old_str", "old_string", "oldText", "oldString"),
    ("new_str", "new_string", "newText", "newString"),
)
_NO_FORM = "tool has no shell form"


def verb_of(tool: str, arguments: Json) -> str | None:
    """What the call does to a file, or None if this is no file tool."""
    return str(arguments.get("command")) if tool in _EDITORS else _VERBS.get(tool)


def path_of(arguments: Json) -> str:
    """The file or folder that the call names, or else the current folder."""
    keys = ("path", "file_path", "filePath", "absolute_path", "notebook_path", "dir_path", "filename")
    return str(first_of(arguments, *keys) or ".")


def as_command(verb: str, arguments: Json, edits: dict[str, list[tuple[str, Json]]]) -> str:
    """The command that does what the call did. `edits` keeps the run's edits by path, for an undo.

    Raises `Reject` if there is no such command.
    """
    path = path_of(arguments)
    if verb in VIEWS:
        return _view(verb, path, arguments)
    if path == ".":
        raise Reject("invalid tool arguments", "it names no file")
    earlier = edits.setdefault(path, [])
    if verb == "undo_edit":
        return commands.edit(path, _undoing(*(earlier.pop() if earlier else ("", {}))))
    earlier.append((verb, arguments))
    if verb == "create":
        return commands.create(path, _text(arguments, "file_text", "content", "text"))
    if verb == "insert":
        line = int(arguments["insert_line"])
        return commands.edit(path, commands.line_replacement(line + 1, line, _inserted(arguments)))
    if verb == "str_replace":
        return _replace(path, from_json_text(arguments.get("edits")) or [arguments])
    if verb == "edit_cell":
        return _edit_cell(path, arguments)
    raise Reject(_NO_FORM, f"its command {verb!r:.40} is not known")


def _text(arguments: Json, *keys: str) -> str:
    if not isinstance(text := first_of(arguments, *keys), str):
        raise Reject("invalid tool arguments", f"it has no text under `{keys[0]}`")
    return text


def _inserted(arguments: Json) -> str:
    return _text(arguments, "insert_text", "new_str").removesuffix("\n")


def _view(verb: str, path: str, arguments: Json) -> str:
    first, last = from_json_text(arguments.get("view_range")) or (
        first_of(arguments, "offset", "start_line") or 1,
        arguments.get("end_line"),
    )
    if arguments.get("limit"):
        last = int(first) + int(arguments["limit"]) - 1
    reading = commands.view(path, int(first), int(last) if last and int(last) > 0 else None)
    listing = f"ls {commands.quoted(path)}"
    if verb == "view" and reading == commands.view(path):
        return f"if [ -d {commands.quoted(path)} ]; then {listing}; else {reading}; fi"
    return listing if verb == "list" else reading


def _replace(path: str, edits: list[Json]) -> str:
    pairs = [(_text(edit, *_OLD), first_of(edit, *_NEW) or "", _replaces_all(edit)) for edit in edits]
    if not pairs[0][0]:  # replacing nothing is how these tools make a file
        text = pairs[0][1]
        for old, new, _ in pairs[1:]:
            text = text.replace(old, new)
        return commands.create(path, text)
    return commands.edit(path, *(commands.replacement(old, new, everywhere=each) for old, new, each in pairs))


def _replaces_all(edit: Json) -> bool:
    flag = first_of(edit, "replace_all", "replaceAll", "allow_multiple")
    return str(flag).lower() == "true" or int(edit.get("expected_replacements") or 1) > 1


def _undoing(verb: str, arguments: Json) -> str:
    if verb == "str_replace" and (new := first_of(arguments, *_NEW)):
        return commands.replacement(new, _text(arguments, *_OLD))
    if verb == "insert":
        line = int(arguments["insert_line"])
        return commands.line_replacement(line + 1, line + 1 + _inserted(arguments).count("\n"), None)
    raise Reject(_NO_FORM, "the log does not show what the undone edit had replaced")


def _edit_cell(path: str, arguments: Json) -> str:
    mode, id = arguments.get("edit_mode") or "replace", arguments.get("cell_id")
    cell: dict[str, Any] = {"source": arguments.get("new_source") or ""}
    if kind := arguments.get("cell_type"):
        cell["cell_type"] = kind
    place = f"next(n for n, cell in enumerate(cells) if {id!r} in (cell.get('id'), f'cell-{{n}}'))"
    change = {
        "replace": f"cells[at].update({cell!r})",
        "insert": f"cells.insert(at := at + 1, {cell | {'metadata': {}}!r})",
        "delete": "del cells[at]",
    }[mode]
    clearing = "if cells[at]['cell_type'] == 'code':\n    cells[at].update(execution_count=None, outputs=[])"
    return commands.edit(
        path,
        "import json\ncells = (notebook := json.loads(text))['cells']",
        f"at = {place if id else -1 if mode == 'insert' else int(arguments['cell_number'])}",
        change if mode == "delete" else f"{change}\n{clearing}",
        "text = json.dumps(notebook, indent=1, ensure_ascii=False)",
    )


def from_command_line(line: str) -> Json:
    """The arguments in SWE-agent's `str_replace_editor VERB PATH --option VALUE`."""
    _, verb, path, *words = shlex.split(line)
    arguments: Json = {"command": verb, "path": path}
    while words:
        option = words.pop(0)
        if not option.startswith("--"):
            raise ValueError(option)
        arguments[option[2:]] = [words.pop(0), words.pop(0)] if option == "--view_range" else words.pop(0)
    return arguments
