"""What runs inside the sandbox for a shell: lays a workspace out, runs commands in it, and reads it back.

Nothing here may import `subprocess`, `threading` or `random`, whose hooks would triple the cost of a fork.
"""

import os
import re
import shutil
import signal
import sys
from functools import partial
from pathlib import Path

from taskmill.engines.folders import MODIFIED, TreeTooLarge, read_tree, write_tree
from taskmill.engines.limits import Limits
from taskmill.engines.sandbox.supervisor import adopt_orphans, supervise
from taskmill.engines.wire import Channel
from taskmill.schemas.workspace import Workspace

_YEAR = 365 * 24 * 3600
_SHIFTED = {"LANG": "C", "TZ": "FAR-13"}
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def main(limits: Limits) -> None:
    os.umask(0o022)
    variables = _variables()
    bash = shutil.which("bash", path=variables["PATH"]) or "/bin/bash"
    supervise(partial(_work, limits, os.getpid() == 1, bash, variables), limits)


def _variables() -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not re.match("PYTHONPATH|.*ARROW", name)
    }
    path = dict.fromkeys([str(Path(sys.executable).parent), *os.environ["PATH"].split(":")])
    return inherited | {"PATH": ":".join(path), "PYTHONDONTWRITEBYTECODE": "1"}


def _work(limits: Limits, isolated: bool, bash: str, variables: dict[str, str], caller: Channel) -> None:
    """Answers requests until the caller has the job killed. The files stay, for the next job."""
    adopts = adopt_orphans()
    root = os.getcwd()  # noqa: PTH109 - a job pays for each page that it touches, and pathlib touches many
    if not isolated:  # then the current folder is also the temporary one
        variables = variables | {"HOME": root, "TMPDIR": root}
        root += "/workspace"
    while True:
        request = caller.receive_json()
        if request["do"] == "load":
            if not isolated:
                Path(root).mkdir()
            _load(caller.receive(), root, request["shifted"])
            caller.send(os.fsencode(root))
        elif request["do"] == "run":
            code = _run(bash, request["command"], root, variables | (_SHIFTED if request["shifted"] else {}))
            caller.send_json([code, adopts and _is_alone()])
        else:
            caller.send(_snapshot(root, limits))


def _load(packed: bytes, root: str, shifted: bool) -> None:
    write_tree(Workspace.unpack(packed), root, backwards=shifted, modified=MODIFIED - _YEAR * shifted)


def _run(bash: str, command: str, root: str, variables: dict[str, str]) -> int:
    try:
        os.chdir(root)
        shell = os.posix_spawn(bash, ["bash", "-c", command], variables, setsigdef=_IGNORED_BY_PYTHON)
    except (OSError, ValueError) as error:
        print(f"bash could not be started: {getattr(error, 'strerror', error)}", flush=True)
        return 126
    # Orphans are reaped as they end, or they would count against the limit on processes.
    while (ended := os.wait())[0] != shell:
        continue
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _is_alone() -> bool:
    """Whether the command left nothing running. Whatever it did leave is this process's child by now."""
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return True
    return False


def _snapshot(root: str, limits: Limits) -> bytes:
    """Empty if the tree cannot be read within the limits."""
    try:
        return read_tree(root, max_bytes=limits.disk, max_entries=limits.files, unlock=True).pack()
    except (TreeTooLarge, OSError):
        return b""
