"""What `taskmill build` runs: starts a Prefect server and the worker processes, then the build flow."""

import atexit
import os
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from taskmill.flows.build_request import BuildRequest
from taskmill.flows.prefect_server import prefect_server
from taskmill.flows.process_pool import Progress, Workers, collect_seldom

if TYPE_CHECKING:
    from taskmill.flows.prefect_flow import BuildResult


def build(request: BuildRequest, workers: int | None, progress: Progress) -> "BuildResult":
    """Builds a version. Call it once in a process, before Prefect is imported."""
    collect_seldom()
    request.check()
    temporary = not os.environ.get("PREFECT_API_URL")
    # Prefect sends its last events as Python exits, so the server must last until then.
    until_exit = ExitStack()
    scratch = until_exit.enter_context(TemporaryDirectory(prefix="taskmill-", ignore_cleanup_errors=True))
    wait_for_server = until_exit.enter_context(prefect_server(Path(scratch, "prefect")))
    atexit.register(until_exit.close)
    with Workers(workers) as pool:
        progress("Starting", 0, 0)
        from taskmill.corpora.release.expectations import great_expectations
        from taskmill.flows.prefect_flow import run_flow

        if temporary:  # the release needs it, and it loads in the time that the server takes to start
            great_expectations()
        wait_for_server()
        return run_flow(request, pool, progress)
