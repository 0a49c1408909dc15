"""Assembles a bash program. Records flow through it as lines of tab-separated columns."""

import re
import shlex
from collections.abc import Sequence

from taskmill.generators.shellops.project import Collection, Scene

# Bytewise, every awk reads a file alike. `tsv` only ever follows a pipe, so it can exec.
_PRELUDE = "export LC_ALL=C\ntsv() { exec awk -F'\\t' -v OFS='\\t' \"$@\"; }"


class Script:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._readers: dict[str, str] = {}  # each function's name, by its body
        self._sources: dict[str, str] = {}  # each variable's name, by the command that fills it

    def reader(self, collection: Collection, columns: Sequence[str]) -> str:
        """The name of a function that prints these columns of every record."""
        held = self._scene.paths(collection, skipped_too=True)
        skips = [skip for skip in self._scene.skips if any(map(skip.covers, held))]
        tests = "".join(f" ! -path {shlex.quote(f'./{skip.glob}')}" for skip in skips)
        start = shlex.quote(f"./{collection.folder}") if collection.folder else "."
        body = "\n".join(
            f"  find {start} -type f -name {shlex.quote(glob)}{tests} {form.action(columns)}"
            for glob, form in collection.parts.items()
        )
        if body not in self._readers:
            name = "read_" + re.sub(r"\W+", "_", collection.many.lower())
            taken = sum(other.rstrip("0123456789") == name for other in self._readers.values())
            self._readers[body] = f"{name}{taken + 1}" if taken else name
        return self._readers[body]

    def looking_up(self, source: str, load: str, program: str) -> str:
        """A stage that first runs `load` on each line that the command `source` prints.

        Sources run one after another, beforehand, so that nested joins need no more processes than one.
        """
        name = self._sources.setdefault(source, f"lookup{len(self._sources) + 1}")
        return f'{tsv(f"FILENAME == ARGV[1] {{ {load}; next }} {program}")} /dev/fd/3 - 3<<<"${name}"'

    def around(self, commands: str) -> str:
        functions = (f"{name}() {{\n{body}\n}}" for body, name in self._readers.items())
        sources = (f"{name}=$({source})" for source, name in self._sources.items())
        return "\n".join([_PRELUDE, *functions, *sources, commands])


def tsv(program: str) -> str:
    return f"tsv {shlex.quote(program)}"


def literal(text: str) -> str:
    """An awk string."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
