"""Lists the entries of a file tree that matter most to a task, in a budget of characters (Sigma-Reveal)."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taskmill.corpora.release.secret_patterns import find_secret, is_secret_path
from taskmill.schemas.errors import InputError
from taskmill.schemas.workspace import Workspace, ancestors

BUDGET = 2_400
MAX_ENTRIES = 50_000
MAX_CELLS = 200_000_000  # entries times budget: the size of the knapsack's table

_CITED, _DECAY, _PRIOR, _FOLDER_PRIOR = 4.0, 0.7, 0.8, 0.3
_PEEK_BYTES, _PEEK_CHARS = 400, 80
_SUFFIXES = (".csv .tsv .json .jsonl .txt .yaml .yml .log", ".py .c .cpp .h .hpp .sh .js .ts .go .rs .rb")
_CUES = (
    {"csv", "tsv", "json", "yaml", "dataset", "data", "table", "row", "column"},
    {"script", "function", "class", "module", "python", "py", "compile", "run"},
)


class ListingEntry(NamedTuple):
    """One file, folder or link of a listing, and what showing it is worth."""

    path: str
    line: str  # as shown, with its indentation and its newline
    value: float


def reveal(tree: str | os.PathLike[str] | Workspace, task: str, budget: int = BUDGET) -> str:
    """A listing of a folder or a workspace, in at most `budget` characters.

    An entry is worth 4 if the task cites it, plus 0.7 to the power of its depth, plus 0.8 times a prior for
    its extension. The listing is the set with the greatest worth that holds each entry's folders too.
    """
    if isinstance(budget, bool) or not isinstance(budget, int) or budget < 0:
        raise InputError(f"budget must be a whole number of characters, not {budget!r}")
    return "".join(entry.line for entry in best_view(list_entries(tree, task), budget))


def list_entries(tree: str | os.PathLike[str] | Workspace, task: str) -> list[ListingEntry]:
    """Every entry of the tree, valued for the task. A folder comes before what it holds."""
    labels = dict(_workspace_labels(tree) if isinstance(tree, Workspace) else _folder_labels(Path(tree)))
    cited, priors = _cited(list(labels), task), _priors(task)
    found = []
    for path in sorted(labels, key=lambda path: path.split("/")):
        depth, label = path.count("/"), labels[path]
        prior = _FOLDER_PRIOR if label == "/" else priors.get(posixpath.splitext(path)[1].lower(), 0.0)
        line = posixpath.basename(path) + label
        if not line.isprintable():
            line = "".join(sign if sign.isprintable() else " " for sign in line)
        value = _CITED * (path in cited) + _DECAY**depth + _PRIOR * prior
        found.append(ListingEntry(path, f"{'  ' * depth}{line}\n", value))
    return found


def best_view(listed: Sequence[ListingEntry], budget: int) -> list[ListingEntry]:
    """The most valuable entries that fit in the budget, each with the folders above it.

    It is an exact tree knapsack: going down the listing, an entry is taken, or skipped with all it holds.
    """
    if sum(len(entry.line) for entry in listed) <= budget:
        return list(listed)
    if len(listed) * budget > MAX_CELLS:
        raise InputError(f"A budget of {budget:,} is too large for {len(listed):,} entries. Lower either.")
    takes, ends = [np.zeros(0, np.uint8)] * len(listed), [0] * len(listed)
    # Entries that a skip might land on, the nearest last: depth, index, and the best worth from there on.
    later = [(-1, len(listed), np.zeros(budget + 1))]
    for index, entry in reversed(list(enumerate(listed))):
        depth, cost, following = entry.path.count("/"), len(entry.line), later[-1][2]
        while later[-1][0] > depth:
            later.pop()
        _, ends[index], passed = later.pop() if later[-1][0] == depth else later[-1]
        taken = np.full(budget + 1, -np.inf)
        taken[cost:] = following[: max(budget + 1 - cost, 0)] + entry.value
        takes[index] = np.packbits(taken > passed)
        later.append((depth, index, np.maximum(taken, passed)))
    view, index = [], 0
    while index < len(listed):
        if np.unpackbits(takes[index])[budget]:
            view.append(listed[index])
            budget, index = budget - len(listed[index].line), index + 1
        else:
            index = ends[index]
    return view


def _cited(paths: Sequence[str], task: str) -> set[str]:
    """The paths that the task mentions: by name, by stem, or by a path, which cites its folders too."""
    words = {word.rstrip(".") for word in re.findall(r"[\w./-]+", task)}
    words |= {quoted for _, quoted in re.findall(r"([`\"'])([^`\"'\n]+)\1", task)}  # these may hold spaces
    by_name = defaultdict(list)
    for path in paths:
        by_name[posixpath.basename(path).casefold()].append(path)
    names = {word.casefold() for word in words if "/" not in word}
    cited = {p for name, held in by_name.items() if {name, posixpath.splitext(name)[0]} & names for p in held}
    for written in (f"/{posixpath.normpath(word).casefold()}" for word in words if "/" in word):
        for path in by_name.get(posixpath.basename(written), ()):
            whole = f"/{path.casefold()}"
            if whole.endswith(written) or (written.startswith("//") and written.endswith(whole)):
                cited.update((path, *ancestors(path)))
    return cited


def _priors(task: str) -> Mapping[str, float]:
    """A prior for each extension. Data and code files share 1, as the task's words point to either."""
    words = re.findall(r"[a-z]+", task.lower())
    counts = [sum(word in cues or word.removesuffix("s") in cues for word in words) for cues in _CUES]
    shares = [count / sum(counts) if any(counts) else 0.5 for count in counts]
    return {suffix: share for group, share in zip(_SUFFIXES, shares, strict=True) for suffix in group.split()}


def _file_label(path: str, size: int, start: bytes) -> str:
    """What follows a file's name: its size, and its first line unless it is binary or may hold a secret."""
    if b"\0" in start or is_secret_path(path) or find_secret(start):
        return f" ({size} B)"
    first = start.partition(b"\n")[0].decode(errors="replace").strip()
    return f" ({size} B): {first[:_PEEK_CHARS]}" if first else f" ({size} B)"


def _workspace_labels(workspace: Workspace) -> Iterator[tuple[str, str]]:
    for path, entry in workspace.items():
        if entry.kind == "file":
            yield path, _file_label(path, len(entry.data), entry.data[:_PEEK_BYTES])
        else:
            yield path, "/" if entry.kind == "folder" else f" -> {entry.text}"


def _folder_labels(root: Path) -> Iterator[tuple[str, str]]:
    """Each path under the folder, and what follows its name. It follows no link, and leaves `.git` out."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the folder that the task is about.")
    count = 0
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        if (count := count + len(folders) + len(names)) > MAX_ENTRIES:
            raise InputError(f"{root} holds more than {MAX_ENTRIES:,} entries. Give a folder further down.")
        for entry in (Path(parent, name) for name in (*folders, *names)):
            path = entry.relative_to(root).as_posix()
            yield path, _label(entry, path)


def _label(entry: Path, path: str) -> str:
    try:
        if entry.is_symlink():
            return f" -> {entry.readlink()}"
        if not entry.is_file():
            return "/" if entry.is_dir() else ""
        with entry.open("rb") as file:
            return _file_label(path, entry.stat().st_size, file.read(_PEEK_BYTES))
    except OSError:
        return ""
