"""Writes the shell commands that view, create and edit a file. Text that goes into one stays text."""

import posixpath
import shlex


def view(path: str, first: int = 1, last: int | None = None) -> str:
    if first <= 1 and last is None:
        return f"cat {quoted(path)}"
    return f"sed -n '{max(first, 1)},{last or '$'}p' {quoted(path)}"


def create(path: str, text: str) -> str:
    if text.endswith("\n") and text != "\n":
        return with_folder(path, here_document(f"cat > {quoted(path)}", text[:-1]))
    printing = "echo" if text == "\n" else f"printf %s {shlex.quote(text)}"
    return with_folder(path, f"{printing} > {quoted(path)}")


def with_folder(path: str, command: str) -> str:
    """The command, after one that makes the file's folder."""
    folder = posixpath.dirname(path)
    return f"mkdir -p {quoted(folder)} && {command}" if folder else command


def edit(path: str, *changes: str) -> str:
    """A command that runs Python statements on a file's `text`, and writes it back if none fails."""
    writing = "open(file.name, 'w', newline=file.newlines).write(text)"  # a CRLF file stays one
    return python("\n".join([f"file = open({path!r})", "text = file.read()", *changes, writing]))


def replacement(old: str, new: str, *, everywhere: bool = False) -> str:
    """The change that puts `new` in place of the only `old`, or of each."""
    check = "old in text, 'no match'" if everywhere else "text.count(old) == 1, 'no single match'"
    return f"{_old_and_new(old, new)}\nassert {check}\ntext = text.replace(old, new)"


def replacement_from(line: int, old: str, new: str) -> str:
    """The change that puts `new` in place of the first `old` from a line on."""
    return (
        f"{_old_and_new(old, new)}\n"
        f"at = text.index(old, len(text) - len(text.split('\\n', {line - 1})[-1]))  # from line {line} on\n"
        "text = text[:at] + new + text[at + len(old):]"
    )


def line_replacement(first: int, last: int, new: str | None) -> str:
    """The change that puts `new` in place of these lines. With `last` before `first`, it inserts."""
    lines = "[]" if new is None else f"[{literal(new)}]"
    return f"lines = text.split('\\n')\nlines[{first - 1}:{last}] = {lines}\ntext = '\\n'.join(lines)"


def _old_and_new(old: str, new: str) -> str:
    old, new = (literal(text.replace("\r\n", "\n")) for text in (old, new))
    return f"old = {old}\nnew = {new}"


def python(script: str) -> str:
    return here_document("python3 -", script)


def here_document(command: str, text: str) -> str:
    end, lines = "EOF", set(text.split("\n"))
    while end in lines:
        end += "_"
    return f"{command} <<'{end}'\n{text}\n{end}"


def literal(text: str) -> str:
    """Python's spelling of a text, in which several lines stay several lines."""
    if "\n" not in text.rstrip("\n"):
        return repr(text)
    body = "".join(c if c in "\n\t" or (c.isprintable() and c != "\\") else repr(c)[1:-1] for c in text)
    inner = body.rstrip("'")
    return "'''\\\n" + inner.replace("'''", "''\\'") + "\\'" * (len(body) - len(inner)) + "'''"


def quoted(path: str) -> str:
    """A path as one word, which no program takes for an option."""
    return shlex.quote(f"./{path}" if path.startswith("-") else path)
