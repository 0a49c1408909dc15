"""A temporary folder that is removed even if its process is killed."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

# `read` returns when our end of the pipe closes. The pause lets our other children stop writing there.
_REMOVE_AFTER_PARENT = 'read -r _; sleep 1; rm -rf -- "$0"'


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder for the block. A small process waits beside it, to remove the folder after a `kill -9`."""
    folder = TemporaryDirectory(prefix="taskmill-", dir=parent, ignore_cleanup_errors=True)
    command = ["/bin/sh", "-c", _REMOVE_AFTER_PARENT, folder.name]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as remover:
        try:
            yield Path(folder.name)
        finally:
            folder.cleanup()
            remover.kill()
