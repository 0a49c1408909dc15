"""Finds a dataset's commits in the Hugging Face cache, by the layout that the Hub's client documents."""

from contextlib import suppress
from pathlib import Path

from taskmill.corpora.atomic_io import write_atomically
from taskmill.corpora.hub.retries import constants
from taskmill.corpora.read.file_store import FolderStore
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.manifest import MANIFEST, VERSION_NAME, parse_manifest


def snapshot(repo: str, sha: str) -> FolderStore:
    """The files of a commit that have been fetched so far."""
    return FolderStore(_folder(repo) / "snapshots" / sha)


def cached_commit(repo: str, revision: str) -> str | None:
    """The hash that a commit, a version, a tag or a branch had when it was last loaded, if it ever was."""
    shas = [file.parent.name for file in _folder(repo).glob(f"snapshots/*/{MANIFEST}")]
    if VERSION_NAME.fullmatch(revision):
        # It may have been loaded by another name, and at several commits that differ only in the card.
        holding = [sha for sha in shas if _version_in(snapshot(repo, sha)) == revision]
        return max(holding, key=lambda sha: len(snapshot(repo, sha).paths()), default=None)
    with suppress(OSError, ValueError):
        revision = (_folder(repo) / "refs" / revision).read_text()
    return revision if revision in shas else None


def remember(repo: str, revision: str, sha: str) -> None:
    """Records the commit that a tag or a branch names, which the client does not when asked by hash."""
    if not VERSION_NAME.fullmatch(revision) and cached_commit(repo, revision) != sha:
        with suppress(TaskmillError):  # a shared cache may be read-only
            write_atomically(_folder(repo) / "refs" / revision, sha.encode())


def _folder(repo: str) -> Path:
    return Path(constants.HF_HUB_CACHE, f"datasets--{repo.replace('/', '--')}").expanduser()


def _version_in(store: FolderStore) -> str | None:
    try:
        return parse_manifest(store.read(MANIFEST), store.location).version
    except TaskmillError:
        return None
