"""Checks a whole version, with its tasks replayed in worker processes."""

from taskmill.corpora.corpus import Corpus
from taskmill.corpora.verify import Problem, batches, check_files, check_tasks
from taskmill.flows.workers import Progress, Workers

BATCH_SIZE = 40


def audit(corpus: Corpus, workers: Workers, progress: Progress, *, trusted: bool) -> list[Problem]:
    if problems := check_files(corpus):
        return problems
    work = batches(corpus, BATCH_SIZE)
    jobs = [workers.submit(check_tasks, corpus.location, ids, trusted=trusted) for ids in work]
    done, total = 0, sum(map(len, work))
    for ids, job in zip(work, jobs, strict=True):
        progress("Verifying", done, total)
        problems += workers.result(job)
        done += len(ids)
    return problems
