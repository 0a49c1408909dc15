"""Expands a recipe's paths, folders and globs into files, and takes their checksums."""

import glob
import hashlib
import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from taskmill.schemas.errors import InputError
from taskmill.schemas.hashing import digest

# What Spark, Hive and pyarrow keep beside a table's files: unfinished output, logs and summaries.
_BOOKKEEPING = frozenset(
    {"_temporary", "_delta_log", "_spark_metadata", "_metadata", "_common_metadata", "_SUCCESS"}
)


def local_spelling(written: str, base: Path) -> str:
    """A path as this machine writes it, whether it has a ~, Windows's backslashes or macOS's accents."""
    expanded = os.path.expanduser(written)  # noqa: PTH111 - pathlib's raises on a name such as ~draft.csv
    slashed = expanded.replace("\\", "/")
    forms = (expanded, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed))
    return next((form for form in forms if os.path.lexists(base / form)), slashed)


def matching_paths(written: str, base: Path) -> list[Path]:
    """The files and folders that a path or a glob stands for. There is at least one."""
    expanded = local_spelling(written, base)
    if os.path.exists(base / expanded):  # noqa: PTH110 - pathlib's raises on a name that is too long
        return [base / expanded]
    if not any(sign in written for sign in "*?["):
        raise InputError(
            f"{base / expanded} does not exist. Correct the path (a recipe's paths start at its folder)."
        )
    found = map(Path, sorted(glob.glob(expanded, root_dir=base, recursive=True)))  # noqa: PTH207
    visible = [
        base / path for path in found if not _is_clutter(path.name) and _BOOKKEEPING.isdisjoint(path.parts)
    ]
    if not visible:
        raise InputError(f"{written} matches no file in {base}. Correct the pattern.")
    return visible


def expand_to_files(written: str, base: Path, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """The files under a path or a glob that `is_wanted`. If none is, the files that it names directly."""
    found = matching_paths(written, base)
    files = list(dict.fromkeys(file for path in found for file in (walk(path) if path.is_dir() else [path])))
    return [file for file in files if is_wanted(file)] or [path for path in found if path.is_file()]


def walk(folder: Path) -> Iterator[Path]:
    """The files at any depth, in order, without the hidden ones and their like."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        real = Path(parent).resolve()
        folders[:] = [] if real in visited else sorted(name for name in folders if not _is_clutter(name))
        if real not in visited:
            files = (Path(parent, name) for name in sorted(names) if not _is_clutter(name))
            yield from (file for file in files if file.is_file() or not file.exists())  # no pipes or devices
        visited.add(real)


def _refuse(error: OSError) -> None:
    raise InputError(
        f"{error.filename} cannot be listed: {error.strerror}. Change its mode, or move it away."
    )


def _is_clutter(name: str) -> bool:
    """Whether this is a hidden file, an Office lock file or what an archiver or a job left behind."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "lost+found") or name in _BOOKKEEPING


def sha256_of(files: Sequence[Path]) -> str:
    """One file's SHA-256, or one digest over those of several."""
    hashes = []
    for path in files:
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashes[0] if len(hashes) == 1 else digest(*hashes)
