"""Where a job is done, and what a task's checks know before any attempt."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from taskmill.engines.processes.limits import LIMITS
from taskmill.engines.sandbox.protocol import WORKSPACE
from taskmill.engines.shell.cached_session import Shell, open_shell
from taskmill.engines.shell.session import ShellSession
from taskmill.engines.suites.shell import RepositoryShell
from taskmill.schemas.errors import EngineError
from taskmill.schemas.rubric import Stored
from taskmill.schemas.suite import Suite
from taskmill.schemas.task import Asset
from taskmill.schemas.workspace import Entry, Workspace

# The objects lie outside the workspace, so that no snapshot holds them. Fixed dates give a fixed hash.
START_GIT = (
    'git init -q -b main --separate-git-dir "$HOME/.git-objects" && git config user.name agent '
    "&& git config user.email agent@example.invalid && git add -A "
    "&& GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000' git commit -q --allow-empty -m Start"
)
_NO_SUITE = Suite(language="python", command="", seconds=int(LIMITS.seconds))


@dataclass(frozen=True, kw_only=True)
class Environment:
    """The machine that a job's commands see."""

    mount: str = WORKSPACE
    suite: Suite | None = field(default=None, repr=False)  # for its packages and its time limit
    one_shell: bool = False  # the folder and the variables last from one command to the next
    git: bool = False  # the workspace is a repository with one commit
    trusted: bool = False  # taskmill wrote every command and every file

    def shell(self, tree: Workspace, *, shifted: bool = False) -> Shell:
        """For `shifted`, see `ShellSession`."""
        trusted, mount = self.trusted, self.mount
        if self.suite or self.one_shell:
            suite = self.suite or _NO_SUITE
            return RepositoryShell(tree, suite, trusted=trusted, mount=mount, keeps_state=self.one_shell)
        if shifted:
            return ShellSession(tree, trusted=trusted, mount=mount, shifted=True)
        return open_shell(tree, trusted=trusted, mount=mount)

    def agent_shell(self, tree: Workspace, *, shifted: bool = False) -> Shell:
        """As `shell`, with the repository that checks do without. Raises EngineError if git fails."""
        shell = self.shell(tree, shifted=shifted)
        if self.git and (started := shell.run(START_GIT)).exit_code:
            shell.close()
            raise EngineError(f"This task needs git 2.28 or later in the sandbox: {started.output:.200}")
        return shell


@dataclass(frozen=True)
class Setting:
    environment: Environment
    start: Workspace
    stored: Mapping[str, Entry]  # the entries that checks refer to, by name
    tree: Asset | None = None  # these two are as in a task on a whole repository
    suite: Asset | None = None
    built_in: bool = False  # taskmill wrote that repository

    def entry(self, name: Stored) -> Entry | None:
        return None if name is None else self.stored[name]
