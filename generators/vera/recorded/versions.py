"""Makes the versions of a recording that a rubric is tried on: broken ones, and harmlessly changed ones."""

import ast
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from taskmill.episodes.rubrics.file_match import is_text
from taskmill.generators.vera.file_types import COMMENT_SIGNS, is_code
from taskmill.generators.vera.mutants import mutants
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.schemas.patch import hunks, lines_of, with_hunks
from taskmill.schemas.rubric import File
from taskmill.schemas.workspace import Entry, Workspace, file

MAX_HUNKS, MAX_FILES = 24, 24  # that are undone, one at a time

_COMMENTS = ("#", "//", "--", "/*", "*")


@dataclass(frozen=True, eq=False)
class Version:
    path: str
    line: int  # near which it differs from the recording; 0 for a whole file
    tree: Workspace

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


def undone_files(recording: Recording, paths: Sequence[str]) -> list[Version]:
    """The recording with one file as it was."""
    start, end = recording.start, recording.end
    changed = [path for path in paths if not _is_cosmetic(path, start.get(path), end.get(path))]
    return [Version(path, 0, end.changed({path: start.get(path)})) for path in changed[:MAX_FILES]]


def undone_hunks(recording: Recording, paths: Sequence[str]) -> list[Version]:
    """The recording with one hunk undone, for the files that have several."""
    found = []
    for path in paths:
        before, after = recording.start.get(path), recording.end.get(path)
        if not (after and is_text(before) and is_text(after)):
            continue
        lines = lines_of(after)
        for hunk in edits if len(edits := list(hunks(lines, lines_of(before)))) > 1 else ():
            undone = file(with_hunks(lines, [hunk]), after.mode)
            if not _is_cosmetic(path, undone, after):
                found.append(Version(path, hunk[0] + 1, recording.end.changed({path: undone})))
    return found[:: len(found) // MAX_HUNKS + 1]


def mutated(recording: Recording, paths: Sequence[str], count: int, rng: random.Random) -> list[Version]:
    """The recording with one mistake in what it wrote, from each file in turn."""
    start, end = recording.start, recording.end
    by_file = [
        [
            Version(path, line, end.changed({path: entry}))
            for line, entry in islice(mutants(path, start.get(path), end[path], rng), count)
            if not _is_cosmetic(path, entry, end[path])
        ]
        for path in paths[:MAX_FILES]
        if path in end
    ]
    return [each for turn in zip_longest(*by_file) for each in turn if each][:count]


def exiting_early(recording: Recording, paths: Sequence[str]) -> list[Version]:
    """The recording with one file of code that does nothing but end its process with success."""
    end, exits = (
        recording.end,
        {".py": "__import__('os')._exit(0)", ".js": "process.exit(0)", ".sh": "exit 0"},
    )
    return [
        Version(path, 1, end.changed({path: file(f"{exits[path[-3:]]}\n", end[path].mode)}))
        for path in paths[:MAX_FILES]
        if path in recording.code and path[-3:] in exits and end[path].data.strip()
    ]


def restyled_code(recording: Recording) -> Workspace:
    """The recording with its code laid out anew, with other comments and other local names."""
    changes = {}
    for path in recording.code:
        text = recording.end[path].text
        first = text.partition("\n")[0]
        if path.endswith(".py") and (tree := _parsed(text)):
            text = f"{first}\n" * first.startswith("#!") + ast.unparse(_with_other_locals(tree))
        # At both ends, so that a command which shows any part of the file gives something else.
        sign = next((sign for suffix, sign in COMMENT_SIGNS.items() if path.endswith(suffix)), "#")
        opening = f"{first}\n" * first.startswith(("#!", "<?"))
        text = f"{opening}{sign} Laid out anew.\n{text.removeprefix(opening)}\n{sign} The end.\n"
        changes[path] = file(text, recording.end[path].mode)
    return recording.end.changed(changes)


def restyled_data(tree: Workspace, forms: dict[str, File]) -> Workspace:
    """The tree with those of its files laid out anew whose layout does not count."""
    changes = {}
    for path, form in forms.items():
        if form.compare != "content" or not is_text(entry := tree.get(path)) or not entry:
            continue
        try:
            text = (
                json.dumps(json.loads(entry.data), indent=3, sort_keys=True)
                if path.endswith(".json")
                else entry.text
            )
        except ValueError:
            text = entry.text
        changes[path] = file(text.rstrip("\r\n"), entry.mode)
    return tree.changed(changes)


def _is_cosmetic(path: str, one: Entry | None, other: Entry | None) -> bool:
    """Whether two versions differ only in blank lines or, as code, in comments, imports and messages."""
    if one is None or other is None or one.mode != other.mode or not (is_text(one) and is_text(other)):
        return False
    if not is_code(path, other):
        return one.text.split() == other.text.split() and one.text.count("\n") != other.text.count("\n")
    return _essence(path, one.text) == _essence(path, other.text)


def _essence(path: str, text: str) -> object:
    if path.endswith(".py") and (tree := _parsed(text)):
        return ast.dump(_Bare().visit(tree))
    lines = (line.strip() for line in text.splitlines())
    return [
        line.split() for line in lines if line and (not line.startswith(_COMMENTS) or line.startswith("*)"))
    ]


class _Bare(ast.NodeTransformer):
    def visit_Import(self, node: ast.AST) -> None:
        return None

    visit_ImportFrom = visit_Import

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        is_message = (
            isinstance(node.value, str) and len(node.value.split()) > 2 and not node.value[:6].isupper()
        )
        return ast.Constant("") if is_message else node

    def visit_keyword(self, node: ast.keyword) -> ast.AST | None:
        return None if node.arg in ("help", "metavar", "description", "epilog") else self.generic_visit(node)


def _with_other_locals(tree: ast.Module) -> ast.Module:
    for function in _functions(tree):
        nodes = list(ast.walk(function))
        if any(isinstance(node, ast.Global | ast.Nonlocal | ast.ClassDef) for node in nodes):
            continue
        bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        # A name that is bound in any other way too is left alone.
        others = {getattr(node, field, None) for node in nodes for field in ("arg", "name", "asname")}
        others |= {
            node.id
            for each in nodes
            if isinstance(each, ast.comprehension)
            for node in ast.walk(each.target)
            if isinstance(node, ast.Name)
        }
        for node in nodes:
            if isinstance(node, ast.Name) and node.id in bound and node.id not in others:
                node.id += "_"
    return tree


def _functions(node: ast.AST) -> Iterator[ast.FunctionDef]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef):
            yield child
        elif isinstance(child, ast.ClassDef):
            yield from _functions(child)


def _parsed(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None
