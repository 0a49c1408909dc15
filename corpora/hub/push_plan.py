"""Works out what a push must upload and delete, and refuses a version that a repository cannot hold."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from taskmill.corpora.hub.card_settings import card_header, listing_card, merge_cards
from taskmill.corpora.hub.client import HubCommit
from taskmill.corpora.hub.retries import hf
from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.errors import InputError
from taskmill.schemas.manifest import CARD, DATA_FILE, MANIFEST, DamagedFile, Manifest

# The Hub's advice: https://huggingface.co/docs/hub/storage-limits
MAX_COMMIT_FILES = 100
MAX_FOLDER_ENTRIES = 10_000
MAX_FILES = 100_000


@dataclass(frozen=True)
class PushPlan:
    """The files that a repository is to hold, and the version that they replace."""

    ours: Corpus
    theirs: Manifest | None
    card: bytes = field(repr=False)
    manifest: bytes = field(repr=False)

    @property
    def licence(self) -> str | None:
        licence = card_header(self.card).get("license")
        return ", ".join(map(str, licence)) if isinstance(licence, list) else licence

    def uploads(self, commit: HubCommit | None) -> tuple[str, ...]:
        """The files that `commit` lacks, or holds with other content, as after an edit on the Hub."""
        # The card goes first, since the Hub may refuse its licence.
        paths = dict.fromkeys([CARD, *self.ours.manifest.files, MANIFEST])
        return tuple(path for path in paths if not (commit and self._is_in(commit, path)))

    def deletions(self, commit: HubCommit | None) -> tuple[str, ...]:
        """An older version's data files. Those outside a version's layout are the user's, and stay."""
        data = filter(DATA_FILE.fullmatch, commit.listing if commit else ())
        return tuple(sorted(path for path in data if path not in self.ours.manifest.files))

    def changes(self, commit: HubCommit | None) -> tuple[str, ...]:
        """Every path to upload or delete."""
        return self.uploads(commit) + self.deletions(commit)

    def is_deleted(self, path: str) -> bool:
        return path not in self.ours.manifest.files and path not in self._rewritten

    def operations(self, paths: Iterable[str]) -> list[hf.CommitOperationAdd | hf.CommitOperationDelete]:
        """What `create_commit` takes for some of the changes. It can use them only once."""
        return [
            hf.CommitOperationDelete(path)
            if self.is_deleted(path)
            else hf.CommitOperationAdd(path, self._rewritten.get(path) or Path(self.ours.where(path)))
            for path in paths
        ]

    @property
    def _rewritten(self) -> Mapping[str, bytes]:
        return {CARD: self.card, MANIFEST: self.manifest}

    def _is_in(self, commit: HubCommit, path: str) -> bool:
        if path not in commit.listing:
            return False
        listed = commit.sha256(path)
        if listed and path not in self._rewritten:
            return listed == self.ours.manifest.files[path].sha256
        data = self._rewritten.get(path) or self.ours.read(path)
        if listed:
            return listed == hashlib.sha256(data).hexdigest()
        git_hash = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False)
        return commit.listing[path].blob_id == git_hash.hexdigest()


def plan_push(ours: Corpus, head: HubCommit | None, licence: str | None) -> PushPlan:
    """The plan for a repository whose branch is at `head`, or that does not exist yet."""
    theirs = manifest_at(head) if head else None
    their_card = head.read(CARD) if head and CARD in head.listing else b""
    card = merge_cards(ours.read(CARD), their_card, ours.manifest, theirs, licence)
    return PushPlan(ours, theirs, card, listing_card(ours.store.read(MANIFEST), card))


def manifest_at(commit: HubCommit) -> Manifest | None:
    """The manifest that a commit holds, unless it is missing or damaged."""
    try:
        return Corpus(commit).manifest if MANIFEST in commit.listing else None
    except DamagedFile:
        return None


def require_within_limits(corpus: Corpus) -> None:
    """Raises InputError if a version has too many files for a repository, or for one of its folders."""
    files = [PurePosixPath(path) for path in (*corpus.manifest.files, MANIFEST)]
    fix = "Divide its sources among several recipes, and push each to a repository of its own."
    if len(files) > MAX_FILES:
        raise InputError(
            f"{corpus.location}: {len(files):,} files, and a repository on the Hub should hold "
            f"at most {MAX_FILES:,}. {fix}"
        )
    entries = {entry for file in files for entry in (file, *file.parents[:-1])}
    [(folder, count)] = Counter(entry.parent for entry in entries).most_common(1)
    if count > MAX_FOLDER_ENTRIES:
        raise InputError(
            f"{corpus.where(str(folder))}: {count:,} entries, and a folder on the Hub holds "
            f"at most {MAX_FOLDER_ENTRIES:,}. {fix}"
        )
