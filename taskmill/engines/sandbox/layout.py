"""What a sandbox sees of the host, and where: the same under both back ends."""

import importlib.util
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from taskmill.engines.sandbox.protocol import PYTHON, SCRATCH_FOLDERS
from taskmill.schemas.errors import EngineError

MODULES = "/opt/modules"

LIBRARY = f"/opt/python/{sys.platlibdir}"
VARIABLES = {
    "PATH": "/opt/python/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "PYTHONPATH": MODULES,
    "LD_LIBRARY_PATH": LIBRARY,
}

# Programs and what they load. Not all of /usr: projects live in /usr/src, /usr/local and /usr/share.
SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/usr/share/zoneinfo"),
)
_IN_EVERY_SANDBOX = (
    *("taskmill.engines.sandbox.inside", "taskmill.engines.sandbox.protocol"),
    *("taskmill.engines.processes.ipc", "taskmill.engines.processes.limits"),
    *("taskmill.engines.results.cell_values", "taskmill.engines.results.records"),
)
_STDLIB = Path(sysconfig.get_path("stdlib")).resolve()


@lru_cache(maxsize=64)
def can_mount(folder: str) -> bool:
    """Whether a workspace can be mounted at `folder`: a plain absolute path, clear of the sandbox's own."""
    path = Path(folder)
    if not path.is_absolute() or str(path) != folder or ".." in path.parts or folder.startswith("//"):
        return False
    taken = map(Path, (*SYSTEM, "/opt/python", MODULES, "/proc", "/dev"))
    return (
        folder.isprintable()
        and folder not in SCRATCH_FOLDERS
        and not any(path.is_relative_to(other) or other.is_relative_to(path) for other in taken)
    )


def python_mounts(modules: Iterable[str]) -> dict[str, Path]:
    """The host's path of this interpreter, its library and each module, by its path in the sandbox.

    Modules are mounted one by one, since the folder around them may hold graders and corpora. Raises if one
    is not installed.
    """
    mounts = {PYTHON: Path(sys.executable).resolve(), LIBRARY: _STDLIB.parent}
    for name in (*_IN_EVERY_SANDBOX, *modules):
        spec = None
        with suppress(ModuleNotFoundError):  # the package above it is missing
            spec = importlib.util.find_spec(name)
        if spec is None or spec.origin is None:
            raise EngineError(
                f"The sandbox needs the module {name}, which is missing. Install taskmill again."
            )
        origin, inside = Path(spec.origin), f"{MODULES}/{name.replace('.', '/')}"
        if origin.stem != "__init__":
            mounts[inside + origin.suffix] = origin.resolve()
            continue
        mounts[inside] = origin.parent.resolve()
        libraries = origin.parent.with_suffix(".libs")  # where a wheel keeps its shared libraries
        if libraries.is_dir():
            mounts[f"{inside}.libs"] = libraries.resolve()
    return mounts


def installed_packages() -> dict[str, Path]:
    """The folders of installed packages within the interpreter's library, which a sandbox must not see."""
    # Debian keeps packages beside the standard library too.
    folders = (*_STDLIB.glob("*-packages"), *_STDLIB.parent.glob("python3/dist-packages"))
    return {f"{LIBRARY}/{folder.relative_to(_STDLIB.parent)}": folder for folder in folders}
