"""Audits a version: each section's findings, as `taskmill audit --json` prints them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict

from taskmill.corpora.audit.benchmark import Item, Unread
from taskmill.corpora.audit.overlap import Overlap, find_overlap
from taskmill.corpora.audit.same_data import CorpusData
from taskmill.corpora.audit.task_facts import task_facts
from taskmill.corpora.audit.twins import find_twins
from taskmill.corpora.licences import licences
from taskmill.corpora.personal_data.scan_corpus import scan_corpus
from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.task import Json


def audit(
    corpus: Corpus,
    benchmarks: Mapping[str, Iterable[Item | Unread]],
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> Json:
    """`benchmarks` gives each one's items, by its name. Licences only warn: they do not decide `passed`."""
    manifest = corpus.manifest
    progress("Reading tasks", 0, 0)
    tasks, data = task_facts(corpus), CorpusData(corpus)
    overlaps: list[Overlap] = []
    for name, items in benchmarks.items():
        progress("Comparing with benchmarks", len(overlaps), len(benchmarks))
        overlaps.append(find_overlap(name, items, tasks, data, manifest))
    progress("Looking for twins", 0, 0)
    twins = find_twins(tasks, data, manifest.splits)
    progress("Looking for personal data", 0, 0)
    personal = scan_corpus(corpus)
    return {
        "version": manifest.version,
        "tasks": len(tasks),
        "splits_by": manifest.splits.by,
        "passed": not (personal or twins or any(overlap.matches for overlap in overlaps)),
        "personal_data": [asdict(finding) | {"sentence": finding.sentence} for finding in personal],
        "twins": list(map(asdict, twins)),
        "overlap": list(map(asdict, overlaps)),
        "licences": licences(manifest),
    }
