"""A shell in a whole repository: it has the suite's packages, and keeps its folder and variables."""

import posixpath
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from taskmill.engines.processes.limits import MB
from taskmill.engines.sandbox.availability import choose_backend
from taskmill.engines.sandbox.protocol import WORKSPACE
from taskmill.engines.shell.session import SHELL_LIMITS, CommandResult, ShellSession
from taskmill.engines.suites.packages import installed_packages
from taskmill.schemas.errors import EngineError
from taskmill.schemas.suite import Suite
from taskmill.schemas.workspace import Workspace

PACKAGES = "/opt/packages"
LIMITS = replace(SHELL_LIMITS, memory=4096 * MB, processes=256, disk=128 * MB, files=40_000)

_USER_SITE = f"~/.local/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
_NODE = "/opt/node/node"
_DEBIAN_NODE_LIBRARY = Path("/usr/share/nodejs")
# Many projects make warnings errors, and then fail under any pytest that is newer than they are.
_PYTEST_OPTIONS = (
    "--continue-on-collection-errors -p no:cacheprovider -p no:randomly "
    "-W ignore::pytest.PytestDeprecationWarning"
)
_BASH_OWNS = (
    "BASH*|COMP_*|DIRSTACK|EPOCH*|*UID|FUNCNAME|GROUPS|HISTCMD|LINENO|PIPESTATUS|PPID|PWD|*RANDOM|SECONDS"
    "|SHELLOPTS|SHLVL|_|__*"
)
# On one line, so that bash's messages count the command's own lines.
_SAVE_STATE = (
    "__state=$HOME/.bash_state; __save() { { __code=$?; set +eux; local IFS=$' \\t\\n'; "
    f'for __name in $(compgen -v); do case $__name in {_BASH_OWNS}|IFS) ;; *) declare -p "$__name";; esac; '
    """done; declare -f; printf 'cd %q\\n' "$PWD"; } >| "$__state"; return $__code; } 2>/dev/null; """
    "trap __save EXIT"
)


def search_paths(suite: Suite, packages: str | None, mount: str = WORKSPACE) -> dict[str, str]:
    """The variables that let the tests find the project and the packages in the folder `packages`."""
    own = [posixpath.normpath(f"{mount}/{path}") for path in suite.import_paths]
    if suite.language != "python":
        return {}
    return {"PYTHONPATH": ":".join(filter(None, [*own, packages])), "PYTEST_ADDOPTS": _PYTEST_OPTIONS}


def host_paths(suite: Suite) -> dict[str, Path]:
    """What the suite needs of this machine, by its path in the sandbox. Raises EngineError."""
    if suite.language == "python":
        packages = installed_packages(suite)
        return {PACKAGES: packages} if packages else {}
    if not (node := shutil.which("node")):
        raise EngineError("The tests need Node.js 20.10 or later, and `node` is not on the PATH. Install it.")
    library = {str(_DEBIAN_NODE_LIBRARY): _DEBIAN_NODE_LIBRARY} if _DEBIAN_NODE_LIBRARY.is_dir() else {}
    return {_NODE: Path(node).resolve(), **library}


class RepositoryShell(ShellSession):
    """With `keeps_state`, the folder, variables and functions last between commands. Processes never do.

    `trusted` says that taskmill wrote the repository too, and so it may run where there is no sandbox.
    """

    def __init__(
        self,
        tree: Workspace,
        suite: Suite,
        *,
        trusted: bool,
        mount: str = WORKSPACE,
        keeps_state: bool = True,
    ) -> None:
        shown, isolated = host_paths(suite), choose_backend(trusted) != "none"
        super().__init__(
            tree, trusted=trusted, mount=mount, limits=replace(LIMITS, seconds=suite.seconds), read_only=shown
        )
        where = {inside: inside if isolated else str(path) for inside, path in shown.items()}
        variables = {"PYTHONHASHSEED": "0", **search_paths(suite, where.get(PACKAGES), mount)}
        exports = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        if PACKAGES in where:
            exports.append(f'PATH="$PATH":{shlex.quote(where[PACKAGES])}/bin')
        if _NODE in where:
            exports.append(f'PATH={shlex.quote(posixpath.dirname(where[_NODE]))}:"$PATH"')
        first = f"export {' '.join(exports)}"
        if PACKAGES in where:  # agents often set PYTHONPATH themselves, and must not lose the packages by it
            first += (
                f"; mkdir -p {_USER_SITE}; echo {shlex.quote(where[PACKAGES])} > {_USER_SITE}/packages.pth"
            )
        resume = f'{_SAVE_STATE}; if [ -f "$__state" ]; then . "$__state" 2>/dev/null; else {first}; fi'
        self._before, self._after = (resume, "; __save") if keeps_state else (first, "")

    def run(self, command: str) -> CommandResult:
        return super().run(f"{self._before}; eval {shlex.quote(command)}{self._after}")

    def _repeats(self, reply: CommandResult, again: CommandResult) -> bool:
        return reply.exit_code == again.exit_code  # test runners print how long they took
