"""The supervisor without isolation: a job is a session of processes, in a temporary folder."""

import os
from contextlib import suppress

from taskmill.engines.sandbox.inside import folders, usage
from taskmill.engines.sandbox.inside.supervisor import Supervisor


class FolderSupervisor(Supervisor):
    def prepare(self) -> list[str]:
        folder = os.environ["HOME"] = os.environ["TMPDIR"] = folders.new_folder(self.isolation.folder)
        os.chdir(folder)
        return [folder]

    def pids(self) -> list[int]:
        found = []
        for pid in usage.all_pids():
            with suppress(OSError):
                if os.getsid(pid) == self.job:
                    found.append(pid)
        return found

    def signal_jobs(self, number: int) -> None:
        for send in (os.kill, os.killpg):  # a job that has only just been forked leads no group yet
            with suppress(ProcessLookupError, PermissionError):
                if self.job:
                    send(self.job, number)

    def folder_use(self) -> list[tuple[int, int]]:
        """Nothing: a job that can write anywhere is not held to a total."""
        return []

    def finish(self) -> None:
        super().finish()
        os.chmod(self.folders[0], 0o700)  # noqa: PTH101
        folders.remove(self.folders[0])


SUPERVISOR = FolderSupervisor
