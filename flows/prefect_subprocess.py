"""Runs a `prefect` command as a child process that ends with its parent, even after `kill -9`."""

import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from taskmill.flows.process_pool import collect_seldom


@contextmanager
def prefect_command(*arguments: str, grace: float = 0, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Starts `prefect ARGUMENTS`, with `options` for Popen.

    On leaving, or if this process dies, it gets SIGTERM. After `grace` seconds its process group is killed.
    """
    command = [sys.executable, "-P", "-m", __name__, str(grace), *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _end_with_parent(grace: float) -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os.kill(os.getpid(), signal.SIGTERM)  # a worker's runs are in other groups, so it must stop them itself
    time.sleep(grace)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    collect_seldom()
    threading.Thread(target=_end_with_parent, args=[float(sys.argv.pop(1))], daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
