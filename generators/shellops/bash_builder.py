"""Assembles a reference's bash program. Records flow through it as lines of tab-separated columns."""

import re
import shlex
from collections.abc import Sequence

from taskmill.generators.shellops.project import Collection, WorkspaceView

# Bytewise, every awk reads a file alike. `tsv` only ever follows a pipe, so it can exec.
_PRELUDE = "export LC_ALL=C\ntsv() { exec awk -F'\\t' -v OFS='\\t' \"$@\"; }"


class BashScript:
    """Collects the functions and variables that a pipeline needs. `render` puts them in front of it."""

    def __init__(self, view: WorkspaceView) -> None:
        self._scene = view
        self._readers: dict[str, str] = {}  # each function's name, by its body
        self._sources: dict[str, str] = {}  # each variable's name, by the command that fills it

    def reader(self, collection: Collection, columns: Sequence[str]) -> str:
        """Defines a bash function that prints these columns of every record, and returns its name."""
        held = self._scene.paths(collection, skipped_too=True)
        skips = [skip for skip in self._scene.skips if any(map(skip.covers, held))]
        tests = "".join(f" ! -path {shlex.quote(f'./{skip.glob}')}" for skip in skips)
        start = shlex.quote(f"./{collection.folder}") if collection.folder else "."
        body = "\n".join(
            f"  find {start} -type f -name {shlex.quote(glob)}{tests} {fmt.action(columns)}"
            for glob, fmt in collection.formats.items()
        )
        if body not in self._readers:
            name = "read_" + re.sub(r"\W+", "_", collection.plural.lower())
            taken = sum(other.rstrip("0123456789") == name for other in self._readers.values())
            self._readers[body] = f"{name}{taken + 1}" if taken else name
        return self._readers[body]

    def lookup_stage(self, source: str, load: str, program: str) -> str:
        """An awk stage that runs `load` on each line of the command `source`, then `program` on its input.

        Sources run one after another, beforehand, so that nested joins need no more processes than one join.
        """
        name = self._sources.setdefault(source, f"lookup{len(self._sources) + 1}")
        return f'{tsv(f"FILENAME == ARGV[1] {{ {load}; next }} {program}")} /dev/fd/3 - 3<<<"${name}"'

    def render(self, commands: str) -> str:
        """The whole program: the definitions collected so far, then `commands`."""
        functions = (f"{name}() {{\n{body}\n}}" for body, name in self._readers.items())
        sources = (f"{name}=$({source})" for source, name in self._sources.items())
        return "\n".join([_PRELUDE, *functions, *sources, commands])


def tsv(program: str) -> str:
    """A command that runs an awk program on tab-separated lines."""
    return f"tsv {shlex.quote(program)}"


def literal(text: str) -> str:
    """The text as an awk string, in quotes."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
