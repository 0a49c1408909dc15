"""What runs inside the sandbox for a shell: lays a workspace out, runs commands in it, and reads it back."""

import ctypes
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

from taskmill.engines.folders import MODIFIED, TreeTooLarge, read_tree, write_tree
from taskmill.engines.limits import Limits
from taskmill.engines.sandbox.supervisor import supervise
from taskmill.engines.wire import Channel
from taskmill.schemas.workspace import Workspace

_PR_SET_CHILD_SUBREAPER = 36
_YEAR = 365 * 24 * 3600
_SHIFTED = {"LANG": "C", "TZ": "FAR-13"}


def main(limits: Limits) -> None:
    supervise(partial(_work, limits=limits, isolated=os.getpid() == 1), limits)


def _work(caller: Channel, limits: Limits, isolated: bool) -> None:
    """Answers one request. The caller then has the job killed, with all that it started; the files stay."""
    os.umask(0o022)
    # Without isolation, the current folder is also the temporary one.
    root = Path.cwd() if isolated else Path.cwd() / "workspace"
    request = caller.receive_json()
    if request["do"] == "load":
        root.mkdir(exist_ok=True)
        shifted = request["shifted"]
        workspace = Workspace.unpack(caller.receive())
        write_tree(workspace, root, backwards=shifted, modified=MODIFIED - _YEAR * shifted)
        caller.send(os.fsencode(root))
    elif request["do"] == "run":
        caller.send_json(_run(request["command"], root, _variables(request["shifted"])))
    else:
        caller.send(_snapshot(root, limits))


def _variables(shifted: bool) -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not re.match("PYTHONPATH|.*ARROW", name)
    }
    path = dict.fromkeys([str(Path(sys.executable).parent), *os.environ["PATH"].split(":")])
    return (
        inherited | {"PATH": ":".join(path), "PYTHONDONTWRITEBYTECODE": "1"} | (_SHIFTED if shifted else {})
    )


def _run(command: str, root: Path, variables: dict[str, str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        shell = subprocess.Popen(["bash", "-c", command], cwd=root, env=variables)
    except (OSError, ValueError) as error:
        print(f"bash could not be started: {getattr(error, 'strerror', error)}", flush=True)
        return 126
    # Orphans are reaped as they end, or they would count against the limit on processes.
    while (ended := os.wait())[0] != shell.pid:
        continue
    code = shell.returncode = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _snapshot(root: Path, limits: Limits) -> bytes:
    """Empty if the tree cannot be read within the limits."""
    try:
        return read_tree(root, max_bytes=limits.disk, max_entries=limits.files, unlock=True).pack()
    except (TreeTooLarge, OSError):
        return b""
