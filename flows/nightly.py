"""The flow that prefect.yaml deploys: extends the latest version, and tags the new one with the date."""

from datetime import UTC, datetime
from functools import cache
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout
from prefect import flow, get_run_logger
from prefect.states import Cancelled, State

from taskmill.corpora.atomic_io import check_writable
from taskmill.corpora.history.tags import tags_of
from taskmill.corpora.read.corpus import load
from taskmill.flows.build_request import BuildRequest
from taskmill.flows.prefect_flow import run_build
from taskmill.flows.process_pool import Workers, start_validator
from taskmill.schemas.recipe_yaml import load_recipe


@flow(name="build", persist_result=False)
def nightly(recipe: str, out: str, workers: int | None = None, accept: bool = False) -> str | State:
    """Adds the recipe's counts to the latest version in `out`, and gives the new version's name.

    `accept` releases one that would be held. The run is cancelled if another is at work in `out`.
    """
    file, folder, log = Path(recipe).expanduser(), Path(out).expanduser(), get_run_logger()
    log_once = cache(log.info)
    check_writable(folder)
    # A file lock ends with its process. A slot of Prefect's concurrency limit outlives a killed run.
    try:
        lock = FileLock(folder / ".nightly.lock").acquire(blocking=False)
    except Timeout:
        return Cancelled(message=f"Another nightly run is at work in {folder}.")
    with lock, Workers(workers) as pool, start_validator() as validator:
        tag = _date_tag(folder)
        request = BuildRequest(load_recipe(file), file.parent, folder, extend=True, tag=tag, accept=accept)
        request.check()
        result = run_build(request, pool, validator, lambda stage, *_: log_once(stage))
    released = result.released
    for environment, note in result.notes:
        log.warning("%s: %s", environment, note)
    for expectation in load(released.folder).manifest.expectations:
        if expectation.warning:
            log.warning(expectation.warning)
    log.info("%s %s as %s", "Released" if released.new else "Nothing to add to", released.version, tag)
    return released.version


def _date_tag(out: Path) -> str:
    """The date in UTC, with a number from a day's second run on, so that no tag ever moves: 2026-03-01.2."""
    date, taken = datetime.now(UTC).date().isoformat(), tags_of(out)
    return next(tag for n in count(1) if (tag := f"{date}.{n}" if n > 1 else date) not in taken)
