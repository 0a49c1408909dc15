"""A job that shows whether a back end works on this machine."""

import os
from pathlib import Path

from taskmill.engines.processes.ipc import Channel
from taskmill.engines.processes.limits import Limits
from taskmill.engines.sandbox.inside.fork_server import serve_sandboxes
from taskmill.engines.sandbox.protocol import PYTHON, WORKSPACE, Isolation


def main(limits: Limits, isolation: Isolation) -> None:
    """The fork server's entry point. It never returns."""
    serve_sandboxes(_report, limits, isolation)


def _report(caller: Channel) -> None:
    """Sends what went wrong, or nothing if a job can write and run a script, and can start Python."""
    script, problem = Path(WORKSPACE, "trial"), ""
    try:
        script.write_text(f"#!{PYTHON} -S\n")
        script.chmod(0o700)
        if status := os.waitpid(os.posix_spawn(script, ["trial"], os.environ), 0)[1]:
            problem = f"Python ended with the code {os.waitstatus_to_exitcode(status)}"
    except OSError as error:
        problem = str(error)
    caller.send(problem.encode(errors="replace"))
