"""Builds the bubblewrap command line: what a sandbox sees of the host, and which user runs it."""

import importlib.util
import os
import shutil
import stat
import sys
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from taskmill.engines.processes import ipc
from taskmill.engines.processes import limits as process_limits
from taskmill.engines.processes.limits import Limits
from taskmill.engines.results import cell_values, records
from taskmill.engines.sandbox import supervisor
from taskmill.schemas.errors import EngineError

PYTHON = "/opt/python/bin/python3"

_NOBODY = 65534
_LIBRARY = f"/opt/python/{sys.platlibdir}"
_MODULES = "/opt/modules"
_VARIABLES = {
    "PATH": "/opt/python/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "PYTHONPATH": _MODULES,
    "LD_LIBRARY_PATH": _LIBRARY,
}
_STAGE = "/sys"  # exists on every host, and holds nothing that a sandbox is given

# Programs and what they load. Not all of /usr: projects live in /usr/src, /usr/local and /usr/share.
_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/usr/share/zoneinfo"),
)
_SUPERVISOR_MODULES = (supervisor, ipc, process_limits, cell_values, records)  # in every sandbox
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--as-pid-1"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox"),
)


@lru_cache(maxsize=64)
def can_mount(folder: str) -> bool:
    """Whether a workspace can be mounted at `folder`: a plain absolute path, clear of the sandbox's own."""
    path = Path(folder)
    if not path.is_absolute() or str(path) != folder or ".." in path.parts or folder.startswith("//"):
        return False
    taken = map(Path, (*_SYSTEM, "/opt/python", _MODULES, "/proc", "/dev"))
    return folder not in supervisor.SCRATCH_FOLDERS and not any(
        path.is_relative_to(other) or other.is_relative_to(path) for other in taken
    )


def command(
    program: Sequence[str], modules: Iterable[str], limits: Limits, seccomp_fd: int, mount: str
) -> list[str]:
    """The command that runs `program` as process 1 of a new sandbox, with an empty workspace at `mount`.

    Inside, `PYTHON` is this interpreter, which can import only its standard library and `modules`.
    """
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    mounts = {PYTHON: Path(sys.executable).resolve(), _LIBRARY: stdlib.parent}
    mounts |= _module_mounts([*(module.__name__ for module in _SUPERVISOR_MODULES), *modules])
    bwrap = Path(shutil.which("bwrap") or "bwrap").resolve()
    launcher, reachable = _as_plain_user([bwrap, *mounts.values()])

    options = [*_ISOLATION, "--seccomp", str(seccomp_fd), *_system_options()]
    for inside, source in mounts.items():
        options += ["--ro-bind", reachable[source], inside]
    # Debian keeps packages beside the library too.
    for installed in (*stdlib.glob("*-packages"), *stdlib.parent.glob("python3/dist-packages")):
        hidden = f"{_LIBRARY}/{installed.relative_to(stdlib.parent)}"
        options += ["--tmpfs", hidden, "--remount-ro", hidden]
    options += ["--symlink", "python3", PYTHON.removesuffix("3")]
    options += ["--proc", "/proc", "--dev", "/dev"]
    for folder in (*supervisor.SCRATCH_FOLDERS, mount):
        options += ["--size", str(limits.disk), "--tmpfs", folder]
    options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", mount]
    for name, value in _VARIABLES.items():
        options += ["--setenv", name, value]
    return [*launcher, reachable[bwrap], *options, "--", *program]


def _system_options() -> list[str]:
    options = []
    for path in map(Path, _SYSTEM):
        if path.is_symlink():
            options += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            options += ["--ro-bind", str(path), str(path)]
    return options


def _module_mounts(modules: Iterable[str]) -> dict[str, Path]:
    """The host's path of each module, by its path in the sandbox. Raises if one is not installed.

    Modules are mounted one by one, since the folder around them may hold graders and corpora.
    """
    mounts = {}
    for name in modules:
        spec = None
        with suppress(ModuleNotFoundError):  # the package above it is missing
            spec = importlib.util.find_spec(name)
        if spec is None or spec.origin is None:
            raise EngineError(
                f"The sandbox needs the module {name}, which is missing. Install taskmill again."
            )
        origin, inside = Path(spec.origin), f"{_MODULES}/{name.replace('.', '/')}"
        if origin.stem != "__init__":
            mounts[inside + origin.suffix] = origin.resolve()
            continue
        mounts[inside] = origin.parent.resolve()
        libraries = origin.parent.with_suffix(".libs")  # where a wheel keeps its shared libraries
        if libraries.is_dir():
            mounts[f"{inside}.libs"] = libraries.resolve()
    return mounts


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
