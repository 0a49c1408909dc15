"""Checks a whole version, with its tasks replayed in worker processes."""

from collections.abc import Sequence

from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.read.file_store import Location
from taskmill.corpora.verify import BATCH_SIZE, Problem, batches, check_files, check_tasks
from taskmill.flows.process_pool import Progress, Workers
from taskmill.generators.base import generator_of
from taskmill.schemas.family_registry import installed_families

_BATCHES_PER_WORKER = 8  # tasks differ a hundredfold in cost, and no worker should be left with the slow ones


def verify_corpus(
    corpus: Corpus, workers: Workers, progress: Progress, *, trusted: bool, inherited: bool = True
) -> list[Problem]:
    """Checks the files, replays the tasks, and gives every problem found.

    Without `inherited`, the parent's tasks are not replayed: they were at its release.
    """
    if problems := check_files(corpus):
        return problems
    shards = corpus.manifest.shards() if inherited else corpus.manifest.own("tasks/")
    chosen = {name for path in shards for name in corpus.table(path)["id"].to_pylist()}
    size = min(BATCH_SIZE, max(1, len(chosen) // (_BATCHES_PER_WORKER * workers.count)))
    work = [ids for batch in batches(corpus, size) if (ids := [n for n in batch if n in chosen])]
    jobs = [workers.submit(check_tasks, corpus.location, ids, trusted=trusted) for ids in work]
    done, total = 0, sum(map(len, work))
    for ids, job in zip(work, jobs, strict=True):
        progress("Verifying", done, total)
        problems += workers.result(job)
        done += len(ids)
    return problems


def doubted_tasks(corpus: Corpus, workers: Workers) -> list[Problem]:
    """The stored tasks that today's gates would refuse. They keep their grader all the same."""
    rows = corpus.columns("id", "family").to_pylist()
    families = {
        name for name in corpus.manifest.families.keys() & installed_families() if generator_of(name).doubt
    }
    ids = [row["id"] for row in rows if row["family"] in families]
    jobs = [
        workers.submit(_doubts, corpus.location, ids[at : at + BATCH_SIZE])
        for at in range(0, len(ids), BATCH_SIZE)
    ]
    return [problem for job in jobs for problem in workers.result(job)]


def _doubts(location: Location, ids: Sequence[str]) -> list[Problem]:
    corpus = load(location)
    return [
        Problem(task.id, f"{task.id}: {reason}")
        for task in corpus.find(ids)
        if (doubt := generator_of(task.family).doubt) and (reason := doubt(task, corpus.assets(task)))
    ]
