"""Makes, measures and deletes the folders that sandboxes have on the host."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_BLOCK_BYTES = 512


def new_folder(parent: str) -> str:
    """Makes a folder whose name cannot be guessed. (`tempfile` brings `random`, which slows every fork.)"""
    folder = Path(parent, os.urandom(8).hex())
    folder.mkdir(0o700)
    return str(folder)


def link_all(root: str, targets: Mapping[str, str]) -> None:
    """Makes a link beneath `root` for each absolute path, to its target."""
    for path, target in targets.items():
        link = Path(root + path)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)


def measure(folder: str) -> tuple[int, int]:
    """The bytes that the files beneath a folder take, and the number of entries that can be listed."""
    size, count, unread = 0, 0, [folder]
    while unread:
        with suppress(OSError), os.scandir(unread.pop()) as entries:
            for entry in entries:
                count += 1
                if entry.is_dir(follow_symlinks=False):
                    unread.append(entry.path)
                else:
                    size += entry.stat(follow_symlinks=False).st_blocks * _BLOCK_BYTES
    return size, count


def remove(folder: str) -> None:
    """Deletes a folder that no job is using any more, whatever modes a job gave its parts."""
    with suppress(OSError, RecursionError):
        for parent, names, _ in os.walk(folder):
            for part in (Path(parent, name) for name in names):
                if not part.is_symlink():
                    part.chmod(0o700)
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
