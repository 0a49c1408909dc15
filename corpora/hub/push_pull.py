"""Copies a version to the Hugging Face Hub, and back."""

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from taskmill.corpora.atomic_io import write_file
from taskmill.corpora.history.tags import tags_on
from taskmill.corpora.hub import client
from taskmill.corpora.hub.client import HubCommit, RetryPolicy, address, check_repo, hf, translate_hub_errors
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.read.file_store import FolderStore, Location
from taskmill.corpora.release.commit_version import Released, publish, reuse, staging
from taskmill.corpora.verify import require_intact
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import DATA_FILE, MANIFEST, DamagedFile, Manifest

_RETRIES = RetryPolicy()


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
    """Raises InputError if no Hugging Face token is configured."""
    if not hf.get_token():
        raise InputError("There is no Hugging Face token to push with. Set HF_TOKEN, or run `hf auth login`.")


def push(
    location: Location,
    repo: str,
    *,
    public: bool = False,
    dry_run: bool = False,
    retries: RetryPolicy = _RETRIES,
) -> Pushed:
    """Uploads a local version to `repo` in one commit, and then tags it. Makes the repository if need be.

    Readers see the whole old version or the whole new one. Each step first reads what the Hub holds, so it is
    safe to repeat even if its last request did land.
    """
    check_repo(repo)
    corpus = _load_pushable(location)
    manifest, folder = corpus.manifest, Path(corpus.location)
    if not dry_run:
        require_token()
    head = retries.run(_head, repo)
    if head is None and not dry_run:
        head = retries.run(_create, repo, public)
    theirs = retries.run(_manifest_at, head) if head else None
    names = (manifest.version, *tags_on(folder))
    taken = retries.run(lambda: _taken(repo, names, client.tag_targets(repo), manifest)) if head else ()
    commit = None
    if not dry_run:
        commit = retries.run(_commit, repo, folder, manifest, theirs)
        taken = retries.run(_tag, repo, commit, names, manifest)
    listing = head.listing if head else ()
    return Pushed(
        manifest.version,
        f"{address(repo)}@{manifest.version}",
        commit,
        not public if head is None or head.private is None else head.private,
        uploaded=_changed_files(manifest, theirs, listing),
        deleted=_stale_files(manifest, listing),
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
        require_intact(load(folder))
        return publish(folder, out, corpus.version)


def _load_pushable(location: Location) -> Corpus:
    corpus = load(location)
    if not isinstance(corpus.store, FolderStore):
        raise InputError(f"{location}: only a local corpus can be pushed. Pull it first.")
    if corpus.manifest.holds and Path(location).expanduser().resolve() != corpus.store.root:
        raise TaskmillError(
            f"{location}: {corpus.version} is held. {corpus.manifest.holds[0].sentence}\n"
            f"To push it all the same, give its own folder: {corpus.location}"
        )
    require_intact(corpus)
    return corpus


def _head(repo: str) -> HubCommit | None:
    try:
        return client.commit_at(repo, "main")
    except client.NoSuchRepository:
        return None


def _manifest_at(commit: HubCommit) -> Manifest | None:
    try:
        return Corpus(commit).manifest
    except DamagedFile:
        return None


def _create(repo: str, public: bool) -> HubCommit:
    with translate_hub_errors(repo):
        hf.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
    return client.commit_at(repo, "main")


def _changed_files(ours: Manifest, theirs: Manifest | None, listing: Collection[str]) -> tuple[str, ...]:
    """The files to upload: those that the Hub lacks, or holds with other content."""
    there = {path: theirs.files.get(path) for path in listing} if theirs else {}
    changed = tuple(path for path, entry in ours.files.items() if there.get(path) != entry)
    return changed if theirs == ours else (*changed, MANIFEST)


def _stale_files(ours: Manifest, listing: Collection[str]) -> tuple[str, ...]:
    """The files to delete: an older version's data.

    Files outside a version's layout are the user's, and stay.
    """
    return tuple(sorted(path for path in listing if DATA_FILE.fullmatch(path) and path not in ours.files))


def _commit(repo: str, folder: Path, ours: Manifest, replaced: Manifest | None) -> str:
    """Commits our version and returns the hash. Raises if someone has pushed another since `replaced`."""
    head = client.commit_at(repo, "main")
    theirs = _manifest_at(head)
    if theirs and theirs.version not in (ours.version, replaced and replaced.version):
        raise TaskmillError(
            f"{address(repo)}: {theirs.version} was pushed there meanwhile. Push again to replace it."
        )
    # Every file is offered, which mends one that was edited on the Hub. The client drops the unchanged
    # ones, and makes no commit if that leaves none.
    additions = [hf.CommitOperationAdd(path, folder / path) for path in [*ours.files, MANIFEST]]
    with translate_hub_errors(repo):
        return hf.create_commit(
            repo,
            [*additions, *map(hf.CommitOperationDelete, _stale_files(ours, head.listing))],
            repo_type="dataset",
            commit_message=f"Release {ours.version}",
            parent_commit=head.sha,
        ).oid


def _tag(repo: str, commit: str, names: Sequence[str], ours: Manifest) -> tuple[str, ...]:
    """Makes the tags that are missing, and gives those that name something else."""
    # With nothing to commit, the client answers with whatever the branch has become. And the Hub
    # silently drops the files that a .gitignore covers.
    if not _holds_version(client.commit_at(repo, commit), ours):
        raise TaskmillError(
            f"{address(repo)}: commit {commit[:12]} lacks files of {ours.version}, so it was not tagged. "
            "Remove any .gitignore there, and push again."
        )
    present = client.tag_targets(repo)
    taken = _taken(repo, names, present, ours)
    with translate_hub_errors(repo):
        for name in names:
            if name not in present:
                hf.create_tag(repo, repo_type="dataset", tag=name, revision=present.get(ours.version, commit))
    return taken


def _taken(repo: str, names: Sequence[str], present: Container[str], ours: Manifest) -> tuple[str, ...]:
    """The tags that name something else. They are never moved, since readers rely on them."""
    commits = {name: client.commit_at(repo, name) for name in names if name in present}
    taken = tuple(name for name, commit in commits.items() if not _holds_version(commit, ours))
    if ours.version in taken:
        raise TaskmillError(
            f"{address(repo)}: the tag {ours.version} points at something else. Delete it and push again."
        )
    return taken


def _holds_version(commit: HubCommit, ours: Manifest) -> bool:
    theirs = _manifest_at(commit)
    return theirs is not None and theirs.digest == ours.digest and set(theirs.files) <= set(commit.listing)
