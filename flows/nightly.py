"""What prefect.yaml deploys: a build that extends the latest version, and tags the new one with the date."""

from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from prefect import flow, get_run_logger

from taskmill.corpora.history.tags import tags_of
from taskmill.flows.build_request import BuildRequest
from taskmill.flows.build_run import open_build_run
from taskmill.flows.prefect_flow import run_job
from taskmill.flows.process_pool import Workers
from taskmill.schemas.recipe_yaml import load_recipe


@flow(name="build", persist_result=False)
def nightly(recipe: str, out: str, workers: int | None = None, accept: bool = False) -> str:
    """Adds the recipe's counts to the latest version in `out`. `accept` releases one that would be held."""
    file, folder = Path(recipe).expanduser(), Path(out).expanduser()
    request = BuildRequest(
        load_recipe(file), file.parent, folder, extend=True, tag=tonight(folder), accept=accept
    )
    log, stages = get_run_logger(), set()

    def progress(stage: str, done: int, total: int) -> None:
        if stage not in stages:
            stages.add(stage)
            log.info(stage)

    with Workers(workers) as pool, open_build_run(request, pool, progress) as job:
        released = run_job(job).released
    log.info(
        "%s %s as %s", "Released" if released.new else "Nothing to add to", released.version, request.tag
    )
    return released.version


def tonight(out: Path) -> str:
    """The date in UTC, with a number from a day's second run on, so that no tag ever moves."""
    date, taken = datetime.now(UTC).date().isoformat(), tags_of(out)
    return next(tag for n in count(1) if (tag := f"{date}.{n}" if n > 1 else date) not in taken)
