"""Builds a version from a recipe. Prefect's server, the workers and the sources all get ready at once."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from taskmill.flows.build_request import BuildRequest
from taskmill.flows.prefect_server import flush_reports, prefect_server
from taskmill.flows.process_pool import Progress, Workers, collect_seldom

if TYPE_CHECKING:
    from taskmill.flows.build_run import Built


def build(request: BuildRequest, workers: int | None, progress: Progress) -> "Built":
    collect_seldom()
    with (
        tempfile.TemporaryDirectory(prefix="taskmill-", ignore_cleanup_errors=True) as scratch,
        prefect_server(Path(scratch, "prefect")) as wait_for_server,
        Workers(workers) as pool,
    ):
        # Imported only now, while the server and the workers are starting.
        from taskmill.flows.build_run import open_build_run

        with open_build_run(request, pool, progress) as job:
            from taskmill.flows.prefect_flow import run_flow

            wait_for_server()
            try:
                return run_flow(job)
            finally:
                flush_reports()
