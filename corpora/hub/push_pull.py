"""Copies a version to the Hugging Face Hub, and back."""

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from taskmill.corpora.atomic_io import write_file
from taskmill.corpora.history.tags import tags_on
from taskmill.corpora.hub.client import (
    Commit,
    NoSuchRepository,
    Patience,
    address,
    check_repo,
    hf,
    persist,
    pin,
    reaching,
    tag_targets,
)
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.read.file_store import Folder, Location
from taskmill.corpora.release.commit_version import Released, publish, reuse, staging
from taskmill.corpora.verify import check_files
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import DATA_FILE, MANIFEST, DamagedFile, Manifest

__all__ = ["Pushed", "check_repo", "pull", "push", "require_token"]

PATIENCE = Patience()


@dataclass(frozen=True)
class Pushed:
    """What a push did or, in a dry run, would do."""

    version: str
    location: str  # what `load` takes
    commit: str | None  # None in a dry run
    private: bool  # as the repository is: one that exists keeps its visibility
    uploaded: tuple[str, ...]
    deleted: tuple[str, ...]
    tags: tuple[str, ...]  # those that name this version on the Hub, its own name first
    tags_elsewhere: tuple[str, ...]  # local tags that name something else on the Hub, and were left there


def require_token() -> None:
    if not hf.get_token():
        raise InputError("There is no Hugging Face token to push with. Set HF_TOKEN, or run `hf auth login`.")


def push(
    location: Location,
    repo: str,
    *,
    public: bool = False,
    dry_run: bool = False,
    patience: Patience = PATIENCE,
) -> Pushed:
    """One commit, so that readers see the whole old version or the whole new one; then its tags.

    Each step first reads what the Hub holds, so it is safe to repeat even if its last request did land.
    """
    check_repo(repo)
    corpus = _pushable(location)
    manifest, folder = corpus.manifest, Path(corpus.location)
    if not dry_run:
        require_token()
    head = persist(lambda: _head(repo), patience)
    if head is None and not dry_run:
        head = persist(lambda: _create(repo, public), patience)
    theirs = persist(lambda: _manifest_at(head), patience) if head else None
    names = (manifest.version, *tags_on(folder))
    taken = persist(lambda: _taken(repo, names, tag_targets(repo), manifest), patience) if head else ()
    commit = None
    if not dry_run:
        commit = persist(lambda: _commit(repo, folder, manifest, theirs), patience)
        taken = persist(lambda: _tag(repo, commit, names, manifest), patience)
    return Pushed(
        manifest.version,
        f"{address(repo)}@{manifest.version}",
        commit,
        not public if head is None or head.private is None else head.private,
        *_changes(manifest, theirs, head.listing if head else ()),
        tags=tuple(name for name in names if name not in taken),
        tags_elsewhere=taken,
    )


def pull(location: Location, out: Path) -> Released:
    """Copies a version into an output folder, and makes it the latest there."""
    corpus = load(location)
    with staging(out) as folder:
        if released := reuse(out, corpus.version):
            return released
        for path in corpus.manifest.files:
            write_file(folder / path, corpus.read(path))
        write_file(folder / MANIFEST, corpus.store.read(MANIFEST))
        _require_sound(load(folder))
        return publish(folder, out, corpus.version)


def _pushable(location: Location) -> Corpus:
    corpus = load(location)
    if not isinstance(corpus.store, Folder):
        raise InputError(f"{location}: only a local corpus can be pushed. Pull it first.")
    if corpus.manifest.holds and Path(location).expanduser().resolve() != corpus.store.root:
        raise TaskmillError(
            f"{location}: {corpus.version} is held. {corpus.manifest.holds[0].sentence}\n"
            f"To push it all the same, give its own folder: {corpus.location}"
        )
    _require_sound(corpus)
    return corpus


def _require_sound(corpus: Corpus) -> None:
    if problems := check_files(corpus):
        more = f"\n`taskmill verify` lists {len(problems) - 1} more." if problems[1:] else ""
        raise TaskmillError(f"{problems[0]}{more}")


def _head(repo: str) -> Commit | None:
    try:
        return pin(repo, "main")
    except NoSuchRepository:
        return None


def _manifest_at(commit: Commit) -> Manifest | None:
    try:
        return Corpus(commit).manifest
    except DamagedFile:
        return None


def _create(repo: str, public: bool) -> Commit:
    with reaching(repo):
        hf.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
    return pin(repo, "main")


def _changes(
    ours: Manifest, theirs: Manifest | None, listing: Collection[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files to upload, and those to delete."""
    there = {path: theirs.files.get(path) for path in listing} if theirs else {}
    uploaded = [path for path, entry in ours.files.items() if there.get(path) != entry]
    if theirs != ours:
        uploaded.append(MANIFEST)
    return tuple(uploaded), _stale(ours, listing)


def _stale(ours: Manifest, listing: Collection[str]) -> tuple[str, ...]:
    """Files outside a version's layout are the user's, and stay."""
    return tuple(sorted(path for path in listing if DATA_FILE.fullmatch(path) and path not in ours.files))


def _commit(repo: str, folder: Path, ours: Manifest, replaced: Manifest | None) -> str:
    head = pin(repo, "main")
    theirs = _manifest_at(head)
    if theirs and theirs.version not in (ours.version, replaced and replaced.version):
        raise TaskmillError(
            f"{address(repo)}: {theirs.version} was pushed there meanwhile. Push again to replace it."
        )
    # Every file is offered, which mends one that was edited on the Hub. The client drops the unchanged
    # ones, and makes no commit if that leaves none.
    additions = [hf.CommitOperationAdd(path, folder / path) for path in [*ours.files, MANIFEST]]
    with reaching(repo):
        return hf.create_commit(
            repo,
            [*additions, *map(hf.CommitOperationDelete, _stale(ours, head.listing))],
            repo_type="dataset",
            commit_message=f"Release {ours.version}",
            parent_commit=head.sha,
        ).oid


def _tag(repo: str, commit: str, names: Sequence[str], ours: Manifest) -> tuple[str, ...]:
    """Makes the tags that are missing, and gives those that name something else."""
    # With nothing to commit, the client answers with whatever the branch has become. And the Hub
    # silently drops the files that a .gitignore covers.
    if not _has(pin(repo, commit), ours):
        raise TaskmillError(
            f"{address(repo)}: commit {commit[:12]} lacks files of {ours.version}, so it was not tagged. "
            "Remove any .gitignore there, and push again."
        )
    present = tag_targets(repo)
    taken = _taken(repo, names, present, ours)
    with reaching(repo):
        for name in names:
            if name not in present:
                hf.create_tag(repo, repo_type="dataset", tag=name, revision=present.get(ours.version, commit))
    return taken


def _taken(repo: str, names: Sequence[str], present: Container[str], ours: Manifest) -> tuple[str, ...]:
    """The tags that name something else. They are never moved, since readers rely on them."""
    taken = tuple(name for name in names if name in present and not _has(pin(repo, name), ours))
    if ours.version in taken:
        raise TaskmillError(
            f"{address(repo)}: the tag {ours.version} points at something else. Delete it and push again."
        )
    return taken


def _has(commit: Commit, ours: Manifest) -> bool:
    theirs = _manifest_at(commit)
    return theirs is not None and theirs.digest == ours.digest and set(theirs.files) <= set(commit.listing)
