"""Copies a version to the Hugging Face Hub, and back."""

from dataclasses import dataclass
from pathlib import Path

from taskmill.corpora.corpus import Corpus, load
from taskmill.corpora.publish import Released, publish, reuse, staging, write_file
from taskmill.corpora.remote import Commit, NoSuchRepository, address, check_repo, hf, pin, reaching
from taskmill.corpora.store import Folder, Location
from taskmill.corpora.verify import check_files
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import DATA_FILE, MANIFEST, DamagedFile, Manifest

__all__ = ["Pushed", "check_repo", "pull", "push", "require_token"]


@dataclass(frozen=True)
class Pushed:
    """What a push did or, in a dry run, would do."""

    version: str
    location: str  # what `load` takes
    commit: str | None  # None in a dry run
    private: bool  # as the repository is: one that exists keeps its visibility
    uploaded: tuple[str, ...]
    deleted: tuple[str, ...]


def require_token() -> None:
    if not hf.get_token():
        raise InputError("There is no Hugging Face token to push with. Set HF_TOKEN, or run `hf auth login`.")


def push(location: Location, repo: str, *, public: bool = False, dry_run: bool = False) -> Pushed:
    """One commit, so that readers see the whole old version or the whole new one; then a tag."""
    check_repo(repo)
    corpus = load(location)
    if not isinstance(corpus.store, Folder):
        raise InputError(f"{location}: only a local corpus can be pushed. Pull it first.")
    _require_sound(corpus)
    if not dry_run:
        require_token()
    head = _head(repo)
    if head is None and not dry_run:
        with reaching(repo):
            hf.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
        head = pin(repo, "main")
    tagged = head is not None and _is_tagged(repo, corpus.manifest)
    uploaded, deleted = _changes(corpus.manifest, head)
    commit = None
    if head and not dry_run:
        commit = _commit(corpus, corpus.store.root, head, deleted)
        if not tagged:
            with reaching(repo):
                hf.create_tag(repo, repo_type="dataset", tag=corpus.version, revision=commit)
    private = not public if head is None or head.private is None else head.private
    return Pushed(corpus.version, f"{address(repo)}@{corpus.version}", commit, private, uploaded, deleted)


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


def _is_tagged(repo: str, manifest: Manifest) -> bool:
    """A tag that is there already stays, since readers rely on it, but it must hold this very version."""
    with reaching(repo):
        tags = hf.list_repo_refs(repo, repo_type="dataset").tags
    if all(tag.name != manifest.version for tag in tags):
        return False
    theirs = _manifest_at(pin(repo, manifest.version))
    if theirs is None or theirs.digest != manifest.digest:
        raise TaskmillError(
            f"{address(repo)}: the tag {manifest.version} points at something else. Delete it and push again."
        )
    return True


def _changes(ours: Manifest, head: Commit | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files to upload and to delete. Files outside a version's layout are the user's, and stay."""
    listing = set(head.listing if head else ())
    theirs = _manifest_at(head) if head else None
    held = {path: entry for path, entry in theirs.files.items() if path in listing} if theirs else {}
    uploaded = [path for path, entry in ours.files.items() if held.get(path) != entry]
    if theirs != ours:
        uploaded.append(MANIFEST)
    deleted = sorted(path for path in listing if DATA_FILE.fullmatch(path) and path not in ours.files)
    return tuple(uploaded), tuple(deleted)


def _commit(corpus: Corpus, folder: Path, head: Commit, stale: tuple[str, ...]) -> str:
    # Every file is offered, which mends one that was edited on the Hub. The client drops the unchanged
    # ones, and makes no commit if that leaves none.
    additions = [hf.CommitOperationAdd(path, folder / path) for path in [*corpus.manifest.files, MANIFEST]]
    with reaching(head.repo):
        return hf.create_commit(
            head.repo,
            [*additions, *(hf.CommitOperationDelete(path) for path in stale)],
            repo_type="dataset",
            commit_message=f"Release {corpus.version}",
            parent_commit=head.sha,
        ).oid
