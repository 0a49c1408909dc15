"""Builds the command line that starts a fork server in bubblewrap, with options that 0.6 has."""

import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from taskmill.engines.sandbox import layout
from taskmill.engines.sandbox.protocol import PYTHON, SCRATCH_FOLDERS
from taskmill.schemas.errors import EngineError

_NOBODY = 65534
_STAGE = "/sys"  # exists on every host, and holds nothing that a sandbox is given
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--as-pid-1"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox"),
)


def python_command(mounts: Mapping[str, Path], workspace: str) -> list[str]:
    """The command that runs this interpreter as process 1 of new namespaces, where nothing is writable.

    It sees the system's programs, `mounts`, and empty folders for sandboxes to mount their own on.
    """
    if not (found := shutil.which("bwrap")):
        raise EngineError("bwrap is not on the PATH")
    bwrap = Path(found).resolve()
    launcher, reachable = _as_plain_user([bwrap, *mounts.values()])
    options = [*_ISOLATION, *_system_options()]
    for inside, source in mounts.items():
        options += ["--ro-bind", reachable[source], inside]
    options += ["--symlink", "python3", PYTHON.removesuffix("3"), "--proc", "/proc", "--dev", "/dev"]
    for hidden in (*layout.installed_packages(), "/dev/pts"):  # sandboxes would share terminals
        options += ["--tmpfs", hidden, "--remount-ro", hidden]
    for folder in (*SCRATCH_FOLDERS, workspace):
        options += ["--dir", folder]
    options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]
    for name, value in layout.VARIABLES.items():
        options += ["--setenv", name, value]
    return [*launcher, reachable[bwrap], *options, "--", PYTHON]


def _system_options() -> list[str]:
    options = []
    for path in map(Path, layout.SYSTEM):
        if path.is_symlink():
            options += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            options += ["--ro-bind", str(path), str(path)]
    return options


def _as_plain_user(paths: Sequence[Path]) -> tuple[list[str], Mapping[Path, str]]:
    """A prefix for the command, and where each path is found after it.

    The kernel does not limit root's processes, even in a user namespace, so root becomes nobody. An outer
    bubblewrap mounts what that user cannot reach, such as an interpreter under /root, where it can.
    """
    reachable = {path: str(path) for path in paths}
    if os.geteuid() != 0 or not _nobody_exists():
        return [], reachable
    setpriv = ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
    stage = []
    for number, path in enumerate(paths):
        if not path.stat().st_mode & stat.S_IROTH:
            raise EngineError(
                f"Root's sandboxes run as the user nobody, who cannot read {path}. "
                "Make the installation readable (chmod -R o+rX), or run as a plain user."
            )
        if not all(folder.stat().st_mode & stat.S_IXOTH for folder in path.parents):
            reachable[path] = f"{_STAGE}/{number}"
            stage += ["--ro-bind", str(path), reachable[path]]
    if not stage:
        return setpriv, reachable
    return [str(paths[0]), "--dev-bind", "/", "/", "--tmpfs", _STAGE, *stage, "--", *setpriv], reachable


def _nobody_exists() -> bool:
    """False in a container with a single user, whose root is a plain user of the host."""
    ranges = (map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines())
    return any(first <= _NOBODY < first + count for first, _, count in ranges)
