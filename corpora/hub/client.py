"""Reads a commit of a dataset repository from the Hugging Face Hub, or from the cache where that will do."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from taskmill.corpora.hub import cache
from taskmill.corpora.hub.retries import (
    RetryableHubError,
    RetryPolicy,
    address,
    constants,
    errors,
    hf,
    hf_api,
    translate_hub_errors,
    utils,
)
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import MANIFEST, VERSION_NAME, DamagedFile, FileEntry, damaged

TIMEOUT_SECONDS = 30
RETRIES = RetryPolicy()

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HubCommit:
    """A `FileStore` for one commit of a dataset. Files are fetched when read, into the client's cache."""

    repo: str
    sha: str
    private: bool | None = None
    retries: RetryPolicy | None = field(default=None, repr=False)  # None where the caller retries

    @property
    def location(self) -> str:
        return f"{address(self.repo)}@{self.sha}"

    @cached_property
    def listing(self) -> dict[str, hf_api.RepoFile]:
        """Each file's size and hashes, as the Hub gives them."""
        return self.retries.run(self._list) if self.retries else self._list()

    def read(self, path: str, *, afresh: bool = False) -> bytes:
        if self.retries:
            return self.retries.repeat(self._download, path, afresh)
        return self._download(path, afresh)

    def paths(self) -> list[str]:
        return cache.snapshot(self.repo, self.sha).paths() if constants.HF_HUB_OFFLINE else list(self.listing)

    def suspect_files(self, files: Mapping[str, FileEntry]) -> list[str]:
        suspects = cache.snapshot(self.repo, self.sha).suspect_files(files)
        if constants.HF_HUB_OFFLINE:
            return suspects
        return [path for path in suspects if self.sha256(path) != files[path].sha256]

    def sha256(self, path: str) -> str | None:
        """A file's checksum, if the Hub lists one, as it does for Parquet files."""
        file = self.listing.get(path)
        return file.lfs.sha256 if file and file.lfs else None

    def _list(self) -> dict[str, hf_api.RepoFile]:
        # The files that come with `dataset_info` are cut short in a large repository.
        with translate_hub_errors(self.repo):
            entries = hf.list_repo_tree(self.repo, recursive=True, revision=self.sha, repo_type="dataset")
            return {entry.path: entry for entry in entries if isinstance(entry, hf_api.RepoFile)}

    def _download(self, path: str, afresh: bool) -> bytes:
        if constants.HF_HUB_OFFLINE:
            with suppress(DamagedFile):
                return cache.snapshot(self.repo, self.sha).read(path)
            raise _not_cached(f"{self.location}/{path}", self.repo, self.sha)
        with translate_hub_errors(self.repo):
            try:
                file = hf.hf_hub_download(
                    self.repo, path, repo_type="dataset", revision=self.sha, force_download=afresh
                )
            except errors.LocalEntryNotFoundError:
                raise  # the Hub was not reached
            except errors.EntryNotFoundError:
                raise damaged(f"{self.location}/{path}", "the file is missing") from None
            return Path(file).read_bytes()


def check_repo(repo: str) -> None:
    """Raises InputError unless `repo` has the form org/name."""
    with suppress(errors.HFValidationError):
        utils.validate_repo_id(repo)
        if repo.count("/") == 1:
            return
    raise InputError(
        f"{repo!r} is not a repository's name. Write org/name, in letters, digits, '-', '_' and '.'."
    )


def open_commit(path: str) -> HubCommit:
    """The commit that holds the corpus at hf://`path`, such as "datasets/org/name@stable"."""
    parts = re.fullmatch(r"datasets/([^@]*?)/?(?:@(\S+))?", path)
    if not parts:
        raise InputError(f"hf://{path}: not a corpus's address. Write hf://datasets/org/name[@VERSION].")
    repo, revision = parts[1], parts[2] or "main"
    check_repo(repo)
    commit = replace(RETRIES.repeat(_resolve, repo, revision), retries=RETRIES)
    try:
        commit.read(MANIFEST)
    except DamagedFile:
        raise InputError(f"hf://{path}: not a corpus, having no {MANIFEST}. Push one there first.") from None
    cache.remember(repo, revision, commit.sha)
    return commit


def _resolve(repo: str, revision: str) -> HubCommit:
    """As `commit_at`, but from the cache for a hash, for a version if the Hub fails, and when offline."""
    is_version = VERSION_NAME.fullmatch(revision)
    if not is_version and cache.cached_commit(repo, revision) == revision:
        return HubCommit(repo, revision)
    if constants.HF_HUB_OFFLINE:
        if not (cached := cache.cached_commit(repo, revision)):
            raise _not_cached(f"{address(repo)}@{revision}", repo, revision)
        if not is_version:
            _log.warning(
                "%s: HF_HUB_OFFLINE is set, so %s is the cached commit %s. The Hub may have a newer version.",
                *(address(repo), revision, cached),
            )
        return HubCommit(repo, cached)
    try:
        return commit_at(repo, revision)
    except RetryableHubError as error:
        if not (cached := cache.cached_commit(repo, revision)):
            raise
        if is_version:
            return HubCommit(repo, cached)
        fix = f"{error.fix} Or load the cached copy, which may be out of date: {address(repo)}@{cached}"
        raise RetryableHubError(error.cause, fix, error.wait) from error


def _not_cached(where: str, repo: str, revision: str) -> TaskmillError:
    return TaskmillError(
        f"{where}: not in the cache, and HF_HUB_OFFLINE is set. Where the Hub can be reached, "
        f"run `hf download {repo} --repo-type dataset --revision {revision}`."
    )


def commit_at(repo: str, revision: str) -> HubCommit:
    """The commit that a branch, a tag or a hash names now."""
    with translate_hub_errors(repo):
        try:
            info = hf.HfApi().dataset_info(repo, revision=revision, timeout=TIMEOUT_SECONDS)
        except errors.RevisionNotFoundError:
            raise InputError(
                f"{address(repo)}: there is no version {revision!r}. Check the repository's tags."
            ) from None
    return HubCommit(repo, str(info.sha), info.private)


def tag_targets(repo: str) -> dict[str, str]:
    """The commit that each of the repository's tags names."""
    with translate_hub_errors(repo):
        return {tag.name: tag.target_commit for tag in hf.list_repo_refs(repo, repo_type="dataset").tags}
