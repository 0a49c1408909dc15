"""Builds a version from a recipe. Prefect's server, the workers and the sources all get ready at once."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from taskmill.flows.server import flush_reports, prefect_server
from taskmill.flows.workers import Progress, Workers
from taskmill.schemas.recipe import Recipe

if TYPE_CHECKING:
    from taskmill.flows.job import Built
    from taskmill.generators.ledger import Ledger


def build(recipe: Recipe, base: Path, out: Path, workers: int | None, progress: Progress) -> "Built":
    """The recipe's paths are taken from `base`."""
    with (
        tempfile.TemporaryDirectory(prefix="taskmill-", ignore_cleanup_errors=True) as scratch,
        prefect_server(Path(scratch, "prefect")) as wait_for_server,
        Workers(workers) as pool,
    ):
        # Imported only now, while the server and the workers are starting.
        from taskmill.flows.job import Job
        from taskmill.generators.spool import Spool

        progress("Reading sources", 0, 0)
        job = Job(_open_ledger(recipe, base, out), Spool(Path(scratch)), pool, out, progress)
        job.start_round()
        progress("Making tasks", 0, sum(job.ledger.wanted.values()))

        from taskmill.flows.flow import run_flow

        wait_for_server()
        try:
            return run_flow(job)
        finally:
            flush_reports()


def _open_ledger(recipe: Recipe, base: Path, out: Path) -> "Ledger":
    """Whatever can be refused before any work is refused here."""
    from taskmill.corpora.publish import check_writable
    from taskmill.corpora.release import check_splits
    from taskmill.generators.ledger import Ledger
    from taskmill.generators.sources import read_sources

    check_writable(out)
    if recipe.publish:
        from taskmill.corpora.hub import check_repo, require_token

        check_repo(recipe.publish.repo)
        require_token()
    sources = read_sources(recipe, base)
    check_splits(recipe, sources)
    return Ledger(recipe, sources)
