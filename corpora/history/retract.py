"""Makes a version without some of the latest one's environments or tasks, and says where they still lie."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from taskmill.corpora.history.left_out import environments_of
from taskmill.corpora.history.parent_version import HASH_DIGITS, programs_by_id
from taskmill.corpora.history.retracted import retracted_environment, was_retracted
from taskmill.corpora.history.retracted_manifest import manifest_without
from taskmill.corpora.history.versions_and_diff import versions
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.read.file_store import FolderStore, Location
from taskmill.corpora.read.task_data import seed_of, seed_source
from taskmill.corpora.release.commit_version import SPOOL, build_lock, staging
from taskmill.corpora.release.release_version import check_and_publish
from taskmill.corpora.release.write_parquet import Removal, VersionWriter
from taskmill.corpora.verify import require_intact
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.hashing import digest
from taskmill.schemas.manifest import LATEST, Retracted, some_names
from taskmill.schemas.task import Json

_TASK_ID = re.compile(r"\w+-[0-9a-f]{24}")


@dataclass(frozen=True)
class Retraction:
    """What was retracted, and what is left of it elsewhere."""

    version: str
    folder: str
    parent: str
    environments: dict[str, int]  # how many tasks each lost
    removed: int
    remaining: int
    same_data: dict[str, int]  # the environments that stay and hold some of the data, with their tasks
    same_seed: list[str]  # the tasks that stay and were made from a retracted task's source question
    older_versions: list[str]  # those in the output folder that still hold some of it
    tags: list[str]  # on those versions
    repo: str | None  # on the Hub, if the recipe names one


@dataclass(frozen=True)
class _TaskOrigin:
    id: str
    environment: str
    seed: str | None
    seed_source: str


def retract(location: Location, environments: Sequence[str] = (), tasks: Sequence[str] = ()) -> Retraction:
    """Releases a new latest version that lacks these environments and tasks, and the assets of theirs alone.

    Nothing is replayed, since the tasks that stay are unchanged.
    """
    if not environments and not tasks:
        raise InputError("Say what to retract, with --environment E or --task ID.")
    out = _output_folder(location)
    with build_lock(out), staging(out) as folder:
        parent = load(out)
        require_intact(parent)
        origins = _origins(parent)
        names = _known_environments(parent, environments, {origin.environment for origin in origins})
        chosen = parent.find(tasks)
        gone = [o for o in origins if {o.environment, o.seed_source} & names or o.id in set(tasks)]
        ids, before = {origin.id for origin in gone}, parent.manifest.retracted
        programs = (program for id, program in programs_by_id(parent) if id in set(tasks))
        retracted = Retracted(
            environments=(*before.environments, *(retracted_environment(parent, n) for n in sorted(names))),
            tasks=(*before.tasks, *programs, *(digest(task.prompt)[:HASH_DIGITS] for task in chosen)),
        )
        touched = {origin.environment for origin in gone}
        removal = Removal(ids, lambda row: _rejection_without(row, ids, names, touched))
        writer = VersionWriter(folder, parent, removal)
        manifest = manifest_without(parent.manifest, names, touched, retracted, writer)
        released = check_and_publish(manifest, writer, out, verify=lambda made: require_intact(load(made)))
        shutil.rmtree(out / SPOOL, ignore_errors=True)  # a held or killed build's shards hold the data too

    staying = [origin for origin in origins if origin.id not in ids]
    seeds = {origin.seed for origin in gone} - {None}
    holders = _sharing_data(parent, names) | touched.intersection(task.environment for task in chosen)
    older = [v for v in versions(out) if not v.latest and _holds_any(v.location, names, ids)]
    return Retraction(
        released.version,
        str(released.folder),
        parent.version,
        dict.fromkeys(sorted(names), 0) | Counter(origin.environment for origin in gone),
        len(gone),
        len(staying),
        same_data=dict(Counter(origin.environment for origin in staying if origin.environment in holders)),
        same_seed=[origin.id for origin in staying if origin.seed in seeds],
        older_versions=[version.name for version in older],
        tags=[tag for version in older for tag in version.tags],
        repo=parent.manifest.recipe.get("publish", {}).get("repo"),
    )


def _output_folder(location: Location) -> Path:
    store = load(location).store
    if not isinstance(store, FolderStore) or not (store.root.parent / LATEST).is_file():
        raise InputError(
            f"{location}: retracting makes a version in an output folder, and this is none. "
            "Copy it into one with `taskmill pull`, and retract there."
        )
    out = store.root.parent
    if load(out).location != store.location:
        raise InputError(f"{location}: only the latest version can be retracted from. Give {out}.")
    return out


def _origins(corpus: Corpus) -> list[_TaskOrigin]:
    origins = []
    for path in corpus.manifest.shards():
        for row in corpus.table(path, ["id", "environment", "evidence"]).to_pylist():
            evidence = json.loads(row["evidence"])
            seed = seed_of(evidence).get("id")
            origins.append(_TaskOrigin(row["id"], row["environment"], seed, seed_source(evidence)))
    return origins


def _known_environments(corpus: Corpus, typed: Iterable[str], with_tasks: set[str]) -> set[str]:
    """The names as the version spells them. Like a recipe's, they may be typed in any case."""
    known, names = sorted(environments_of(corpus.manifest) | with_tasks), set()
    for name in typed:
        found = [name] if name in known else [each for each in known if each.casefold() == name.casefold()]
        if not found:
            near = get_close_matches(name, known, n=1)
            fix = f"Did you mean {near[0]!r}?" if near else f"It has {some_names(known) or 'none'}."
            fix = "It was retracted already." if was_retracted(corpus.manifest, name) else fix
            raise InputError(f"{corpus.location}: there is no environment {name!r:.80}. {fix}")
        names.update(found)
    return names


def _rejection_without(row: Json, ids: set[str], names: set[str], touched: set[str]) -> Json | None:
    """A rejection as it may stay. One that could show what was retracted still counts, but says no more."""
    if row["environment"] in names:
        return None
    about = row["detail"].partition("#")[0] in names or not ids.isdisjoint(_TASK_ID.findall(row["detail"]))
    return row | {"detail": "", "candidate": None} if about or row["environment"] in touched else row


def _sharing_data(corpus: Corpus, names: Collection[str]) -> set[str]:
    from taskmill.corpora.audit.same_data import CorpusData  # it reads every database and workspace

    hashes = {source.sha256 for source in corpus.manifest.sources if source.name in names}
    copies = {source.name for source in corpus.manifest.sources if source.sha256 in hashes}
    return copies | (CorpusData(corpus).sharing_with(names) if names else set())


def _holds_any(location: str, names: set[str], ids: set[str]) -> bool:
    try:
        corpus = load(location)
        held = corpus.columns("id")["id"].to_pylist()
    except TaskmillError:
        return True  # there is no telling
    return bool(names & environments_of(corpus.manifest)) or not ids.isdisjoint(held)
