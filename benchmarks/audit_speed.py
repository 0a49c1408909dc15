"""Times `audit` on a corpus that is blown up to 100,000 tasks, by drawing its tasks' numbers anew.

    python benchmarks/audit_speed.py CORPUS [BENCHMARK...]

The copies share their assets, and keep their originals' splits. It prints the CPU time of each stage.
"""

import random
import re
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from taskmill.corpora.audit.audit import audit
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.release.write_parquet import VersionWriter
from taskmill.generators.sources.benchmarks import read_benchmark
from taskmill.schemas.manifest import MANIFEST
from taskmill.schemas.task import Task

TASKS = 100_000


def copies(corpus: Corpus) -> Iterator[Task]:
    rng = random.Random(0)

    def redrawn(text: str) -> str:
        return re.sub(r"(?<![\w(.])\d+\b", lambda _: str(rng.randrange(10**5)), text)

    for number, task in enumerate(islice(cycle(corpus.tasks()), TASKS)):
        prompt = [*task.prompt[:-1], {"role": "user", "content": redrawn(task.prompt[-1]["content"])}]
        calls = [
            {**c, "arguments": {k: redrawn(v) for k, v in c["arguments"].items()}} for c in task.reference
        ]
        yield replace(task, id=f"{task.family}-{number:024}", prompt=prompt, reference=calls)  # type: ignore[arg-type]


def main(location: str, *benchmarks: str) -> None:
    corpus = load(location)
    assets = {
        sha256: a for path in corpus.manifest.parquet("assets/") for sha256, a in corpus.pack(path).items()
    }
    with tempfile.TemporaryDirectory() as folder:
        writer = VersionWriter(Path(folder))
        for task in corpus.tasks():
            writer.add_assets(task.environment, [ref["sha256"] for ref in task.assets], assets.__getitem__)
        writer.add_tasks(copies(corpus), {})
        writer.add_file(MANIFEST, corpus.manifest.model_copy(update={"files": writer.listing()}).to_bytes())
        start = time.process_time()

        def progress(stage: str, *_: int) -> None:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(f"{time.process_time() - start:6.1f} s, {peak:.1f} GB: {stage}", flush=True)

        found = audit(load(folder), {name: read_benchmark(name) for name in benchmarks}, progress)
        progress(f"Done, with {len(found['twins']):,} groups of twins")


if __name__ == "__main__":
    main(*sys.argv[1:])
