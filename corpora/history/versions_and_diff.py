"""Lists a corpus's versions, counts what each one's build accepted and rejected, and compares two."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from operator import itemgetter
from pathlib import Path

from taskmill.corpora.history.tags import tags_of
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.read.file_store import FolderStore, Location, open_store, read_latest
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.manifest import VERSION_NAME, Manifest
from taskmill.schemas.task import Json


@dataclass
class Yield:
    """How many of some candidates were accepted, and how many each gate rejected."""

    accepted: int = 0
    rejections: Counter[str] = field(default_factory=Counter)  # by gate; crashes are under CRASH

    @property
    def proposed(self) -> int:
        return self.accepted + self.rejections.total()

    @property
    def rate(self) -> float:
        """Accepted over proposed."""
        return self.share(self.accepted)

    def share(self, count: int) -> float:
        """`count` as a share of the proposed candidates, or 0 if there were none."""
        return count / self.proposed if self.proposed else 0.0

    def __add__(self, other: "Yield") -> "Yield":
        return Yield(self.accepted + other.accepted, self.rejections + other.rejections)

    def to_json(self) -> Json:
        return {"proposed": self.proposed, "accepted": self.accepted, "rejections": dict(self.rejections)}


Yields = dict[tuple[str, str], Yield]  # by family and environment


def yields(corpus: Corpus) -> Yields:
    """The yield of each family and environment, in the build that made this version.

    Inherited rows are left out.
    """
    found: defaultdict[tuple[str, str], Yield] = defaultdict(Yield)
    for family, environment in _added_rows(corpus, "tasks/", "family", "environment"):
        found[family, environment].accepted += 1
    for family, environment, gate in _added_rows(corpus, "rejections/", "family", "environment", "gate"):
        found[family, environment].rejections[gate] += 1
    return dict(sorted(found.items()))


def _added_rows(corpus: Corpus, prefix: str, *columns: str) -> Iterable[tuple[str, ...]]:
    for path in corpus.manifest.own(prefix):
        yield from zip(*corpus.table(path, columns).to_pydict().values(), strict=True)


@dataclass(frozen=True)
class Version:
    """An entry in the list of a corpus's versions. It may be damaged."""

    name: str
    location: str  # what `load` takes
    latest: bool
    tags: tuple[str, ...]
    manifest: Manifest | None  # None if it cannot be read
    problem: str | None = None  # why not

    @property
    def held(self) -> bool:
        """Whether it was written without becoming `LATEST`, because a check on its yield failed."""
        return bool(self.manifest and self.manifest.holds)


def versions(location: Location) -> list[Version]:
    """All the versions in the folder or repository that a corpus is in, oldest first."""
    if _version_folders(out := Path(location).expanduser()):  # even if LATEST is damaged, or not there yet
        return _local_versions(out)
    store = open_store(location)
    if not isinstance(store, FolderStore):
        return _hub_versions(store.location)
    if VERSION_NAME.fullmatch(store.root.name):
        return _local_versions(store.root.parent)
    manifest = Corpus(store).manifest  # a version that was copied out under another name
    return [Version(manifest.version, store.location, False, (), manifest)]


def newest(location: Location) -> Corpus:
    """Opens a corpus as `load` does, but gives the newest version in place of `LATEST` if it was held."""
    found = _local_versions(Path(location).expanduser())
    return load(found[-1].location if found and found[-1].held else location)


def previous(corpus: Corpus, history: Sequence[Version]) -> Corpus | None:
    """The version's parent, or failing that the last one before it that was not held."""
    earlier = [*takewhile(lambda version: version.name != corpus.version, history)]
    parents = [version for version in history if version.name == corpus.manifest.parent]
    released = [version for version in reversed(earlier) if not version.held]
    return next((load(version.location) for version in parents + released if version.manifest), None)


def _version_folders(out: Path) -> list[Path]:
    return [folder for folder in out.glob("v*") if VERSION_NAME.fullmatch(folder.name) and folder.is_dir()]


def _local_versions(out: Path) -> list[Version]:
    latest = None
    with suppress(TaskmillError):
        latest = read_latest(out)
    tags = tags_of(out)
    # Versions made within one second keep the order in which their folders were written.
    folders = sorted(_version_folders(out), key=lambda folder: folder.stat().st_mtime_ns)
    return _by_age(
        _version(folder.name, str(folder), latest, [tag for tag in tags if tags[tag] == folder.name])
        for folder in folders
    )


def _hub_versions(pinned: str) -> list[Version]:
    from taskmill.corpora.hub.client import RETRIES, tag_targets  # local corpora need no Hub client
    from taskmill.corpora.hub.retries import address

    repo = pinned.removeprefix(address("")).partition("@")[0]
    targets = RETRIES.run(tag_targets, repo)
    latest = load(address(repo)).version
    labels = [tag for tag in sorted(targets) if not VERSION_NAME.fullmatch(tag)]
    return _by_age(
        _version(name, f"{address(repo)}@{name}", latest, [tag for tag in labels if targets[tag] == commit])
        for name, commit in targets.items()
        if VERSION_NAME.fullmatch(name)
    )


def _version(name: str, location: str, latest: str | None, tags: Sequence[str]) -> Version:
    try:
        return Version(name, location, name == latest, tuple(tags), load(location).manifest)
    except TaskmillError as error:
        return Version(name, location, name == latest, tuple(tags), None, str(error))


def _by_age(found: Iterable[Version]) -> list[Version]:
    return sorted(found, key=lambda version: version.manifest.created if version.manifest else "")


def diff(old: Corpus, new: Corpus) -> Json:
    """What changed between two versions, as `taskmill diff --json` prints it.

    Tasks are compared over the whole of each version, and yields over each one's own additions.
    """
    before, after = old.manifest, new.manifest
    sources = _source_changes(before, after)
    return {
        "old": old.version,
        "new": new.version,
        "holds": [hold.model_dump() for hold in after.holds],
        "tasks": _task_changes(old, new),
        "yields": sorted(_yield_changes(yields(old), yields(new), sources), key=itemgetter("change")),
        "sources": sources,
        "recipe": _changed(_flattened(before.recipe), _flattened(after.recipe)),
        "tools": _changed(before.tools, after.tools),
    }


def _splits(corpus: Corpus) -> dict[tuple[str, str], str]:
    """Each task's split, by its family and id."""
    rows = corpus.columns("family", "id", "split").to_pylist()
    return {(row["family"], row["id"]): row["split"] for row in rows}


def _task_changes(old: Corpus, new: Corpus) -> Json:
    before, after = _splits(old), _splits(new)
    groups = {
        "added": after.keys() - before.keys(),
        "removed": before.keys() - after.keys(),
        "kept": before.keys() & after.keys(),
        "changed_split": [key for key, split in after.items() if before.get(key, split) != split],
    }
    counts = {name: Counter(family for family, _ in keys) for name, keys in groups.items()}
    families = {
        family: {name: count[family] for name, count in counts.items()}
        for family in {**old.manifest.families, **new.manifest.families}
    }
    return {name: len(keys) for name, keys in groups.items()} | {"families": families}


def _yield_changes(old: Yields, new: Yields, sources: Mapping[str, str]) -> Iterator[Json]:
    """Each environment's yield before and after. `gate` is the one that did most to cause the change."""
    for family, environment in sorted({*old, *new}):
        before, after = (side.get((family, environment), Yield()) for side in (old, new))
        change = after.rate - before.rate
        moves = {
            gate: after.share(after.rejections[gate]) - before.share(before.rejections[gate])
            for gate in sorted(before.rejections | after.rejections)
        }
        causes = [gate for gate, move in moves.items() if move * change < 0]
        yield {
            "family": family,
            "environment": environment,
            "old": before.to_json(),
            "new": after.to_json(),
            "change": change,
            "gate": max(causes, key=lambda gate: abs(moves[gate]), default=None),
            "source": sources.get(environment),
        }


def _source_changes(old: Manifest, new: Manifest) -> dict[str, str]:
    before, after = (
        {source.name: source.sha256 for source in side.sources if not source.retired} for side in (old, new)
    )
    skipped = {source.name: f"skipped: {source.reason}" for source in new.skipped}
    return {
        name: "added" if name not in before else "changed" if name in after else skipped.get(name, "removed")
        for name in _changed(before, after)
    }


def _changed(old: Json, new: Json) -> dict[str, Json]:
    keys = [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]
    return {key: {"old": old.get(key), "new": new.get(key)} for key in keys}


def _flattened(settings: Json, prefix: str = "") -> Json:
    """Nested settings under dotted keys: {"a": {"b": 1}} -> {"a.b": 1}."""
    flat: Json = {}
    for key, value in settings.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
