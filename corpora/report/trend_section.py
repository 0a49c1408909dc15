"""Size and yield over the versions up to this one."""

from contextlib import suppress

from taskmill.corpora.history.versions_and_diff import Version, yields
from taskmill.corpora.read.corpus import load
from taskmill.corpora.report.context import Subject, total
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Json

VERSIONS = 30


def trend(subject: Subject) -> list[Json]:
    names = [version.name for version in subject.versions]
    end = names.index(subject.corpus.version) + 1 if subject.corpus.version in names else len(names)
    points = []
    for version in subject.versions[:end][-VERSIONS:]:
        with suppress(TaskmillError):  # a damaged old version must not keep this one from being explained
            points.append(_point(version))
    return points


def _point(version: Version) -> Json:
    corpus = load(version.location)
    manifest, found = corpus.manifest, yields(corpus)
    families = {family: total(found, family) for family in manifest.families}
    return {
        "version": version,
        "tasks": manifest.rows(manifest.shards()),
        "own": total(found),
        "yields": {family: own.share(own.accepted) for family, own in families.items() if own.proposed},
    }
