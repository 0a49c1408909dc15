"""Verifies a version: its files against the manifest, and its tasks by replaying references and cheats."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from taskmill.corpora.content_digest import corpus_digest, task_digest
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.read.file_store import Location
from taskmill.schemas.errors import EngineError, TaskmillError
from taskmill.schemas.manifest import CARD, DATA_FILE, MANIFEST, DamagedFile, id_hint
from taskmill.schemas.task import Task, task_from_row, task_id

BATCH_SIZE = 100


@dataclass(frozen=True)
class Problem:
    """One thing that verification found wrong."""

    subject: str  # a file's path within the version, or a task's id
    message: str  # a whole sentence, which names the subject

    def __str__(self) -> str:
        return self.message


def check_files(corpus: Corpus) -> list[Problem]:
    """Finds damaged and stray files; then, if there are none, wrong ids, counts and digests.

    Nothing is played.
    """
    return [*_file_problems(corpus)] or [*_content_problems(corpus)]


def require_intact(corpus: Corpus) -> None:
    """Raises with the first problem that `check_files` finds, if it finds any."""
    if problems := check_files(corpus):
        more = f"\n`taskmill verify` lists {len(problems) - 1} more." if problems[1:] else ""
        raise TaskmillError(f"{problems[0]}{more}")


def batches(corpus: Corpus, size: int = BATCH_SIZE) -> list[list[str]]:
    """Every task's id, in batches for `check_tasks`.

    A batch keeps to one environment, to load its assets once.
    """
    groups = defaultdict(list)
    for row in corpus.columns("id", "family", "environment").to_pylist():
        groups[row["environment"], row["family"]].append(row["id"])
    return [ids[at : at + size] for _, ids in sorted(groups.items()) for at in range(0, len(ids), size)]


def check_tasks(location: Location, ids: Sequence[str], *, trusted: bool) -> list[Problem]:
    """Replays these tasks from Parquet: each reference must succeed, and each cheat fail.

    `trusted` says that this taskmill wrote the tasks, so they may run where there is no sandbox.
    """
    corpus = load(location)
    return [
        Problem(task.id, f"{task.id}: {fault}")
        for task in corpus.find(ids)
        for fault in _replay_faults(corpus, task, trusted)
    ]


def _replay_faults(corpus: Corpus, task: Task, trusted: bool) -> Iterator[str]:
    from taskmill.episodes import replay_checks  # checking files needs no engine

    assets = corpus.assets(task)
    try:
        score = replay_checks.reference_score(task, assets, trusted=trusted)
        if not score.success:
            yield f"the reference fails: {score.parts}"
        for name, score in replay_checks.cheat_scores(task, assets, trusted=trusted).items():
            if score.success:
                yield f"the cheat {name!r} succeeds"
    except EngineError as error:
        yield str(error).removeprefix(f"{task.id}: ")


def _file_problems(corpus: Corpus) -> Iterator[Problem]:
    for path in corpus.manifest.files:
        try:
            if path == CARD:
                corpus.card()
            elif DATA_FILE.fullmatch(path):
                corpus.table(path)
            else:
                corpus.read(path)
        except DamagedFile as error:
            yield Problem(path, str(error))
    for path in corpus.store.paths():
        if DATA_FILE.fullmatch(path) and path not in corpus.manifest.files:
            yield _problem(corpus, path, "not in the manifest, yet other readers would load it. Remove it")


def _content_problems(corpus: Corpus) -> Iterator[Problem]:
    manifest = corpus.manifest
    stored = set()
    for path in manifest.parquet("assets/"):
        for sha256, asset in corpus.pack(path).items():
            stored.add((path, sha256))
            if asset.sha256 != sha256:
                yield _problem(corpus, path, f"the asset {sha256[:12]} does not match its hash")

    digests: list[str] = []
    ids, counts = Counter[str](), Counter[str]()
    for path in manifest.shards():
        try:
            tasks = [task_from_row(row) for row in corpus.table(path).to_pylist()]
        except (ValueError, TypeError):
            yield _problem(corpus, path, "a task's JSON cannot be read")
            continue
        digests += (task_digest(task, manifest.format) for task in tasks)
        ids.update(task.id for task in tasks)
        counts.update(task.family for task in tasks)
        if manifest.files[path].ids != " ".join(id_hint(task.id) for task in tasks):
            yield _problem(corpus, path, "holds other tasks than the manifest lists")
        for task in tasks:
            for fault in _row_faults(task, path, stored):
                yield _problem(corpus, path, f"{task.id} {fault}")

    yield from (Problem(name, f"{name}: is there {count} times") for name, count in ids.items() if count > 1)
    if counts != Counter({family: record.accepted for family, record in manifest.families.items()}):
        yield _problem(corpus, MANIFEST, "its counts of tasks are not those of the shards")
    if corpus_digest(digests, {sha256 for _, sha256 in stored}, manifest.parent) != manifest.digest:
        yield _problem(
            corpus, MANIFEST, "its digest is not that of the tasks and assets, so they were changed"
        )


def _row_faults(task: Task, path: str, stored: set[tuple[str, str]]) -> Iterator[str]:
    if task.id != task_id(task.family, task.prompt, task.tools, task.spec, task.assets):
        yield "does not match its id"
    if not path.startswith(f"tasks/{task.family}/{task.split}-"):
        yield "belongs to another family or split"
    for ref in task.assets:
        if (ref["file"], ref["sha256"]) not in stored:
            yield f"lacks its asset {ref['name']!r}"


def _problem(corpus: Corpus, path: str, cause: str) -> Problem:
    return Problem(path, f"{corpus.where(path)}: {cause}.")
