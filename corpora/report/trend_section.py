"""The report's section on the trend: size and yield over the versions up to this one."""

from contextlib import suppress

from taskmill.corpora.history.versions_and_diff import Version, yields
from taskmill.corpora.read.corpus import load
from taskmill.corpora.report.context import ReportContext, total_yield
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Json

VERSIONS = 30


def trend(context: ReportContext) -> list[Json]:
    """The number of tasks and the yields of the last `VERSIONS` versions, oldest first."""
    names = [version.name for version in context.versions]
    end = names.index(context.corpus.version) + 1 if context.corpus.version in names else len(names)
    points = []
    for version in context.versions[:end][-VERSIONS:]:
        with suppress(TaskmillError):  # a damaged old version must not keep this one from being explained
            points.append(_point(version))
    return points


def _point(version: Version) -> Json:
    corpus = load(version.location)
    manifest, found = corpus.manifest, yields(corpus)
    families = {family: total_yield(found, family) for family in manifest.families}
    return {
        "version": version,
        "tasks": manifest.rows(manifest.shards()),
        "own": total_yield(found),
        "yields": {family: total.rate for family, total in families.items() if total.proposed},
    }
