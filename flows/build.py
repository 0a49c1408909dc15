"""What `taskmill build` runs: starts a Prefect server and the worker processes, then the build flow."""

import atexit
from contextlib import ExitStack
from typing import TYPE_CHECKING

from taskmill.corpora.temporary_folder import temporary_folder
from taskmill.flows.build_request import BuildRequest
from taskmill.flows.prefect_server import prefect_server
from taskmill.flows.process_pool import Progress, Workers, collect_seldom, start_validator

if TYPE_CHECKING:
    from taskmill.flows.prefect_flow import BuildResult


def build(request: BuildRequest, workers: int | None, progress: Progress) -> "BuildResult":
    """Builds a version. Call it once in a process, before Prefect is imported."""
    collect_seldom()
    request.check()
    # Prefect sends its last events as Python exits, so the server must last until then.
    until_exit = ExitStack()
    scratch = until_exit.enter_context(temporary_folder())
    wait_for_server = until_exit.enter_context(prefect_server(scratch / "prefect"))
    atexit.register(until_exit.close)
    with Workers(workers) as pool, start_validator() as validator:
        progress("Starting", 0, 0)
        from taskmill.generators.sources import require_paths

        require_paths(request.recipe, request.base)  # a mistyped path should not wait for the server
        from taskmill.flows.prefect_flow import run_flow

        wait_for_server()
        return run_flow(request, pool, validator, progress)
