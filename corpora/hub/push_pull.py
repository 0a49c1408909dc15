"""Copies a version to the Hugging Face Hub, and back."""

from collections.abc import Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from taskmill.corpora.atomic_io import write_file
from taskmill.corpora.history.tags import tags_on
from taskmill.corpora.hub import client, push_plan
from taskmill.corpora.hub.card_settings import listing_card
from taskmill.corpora.hub.client import HubCommit, check_repo
from taskmill.corpora.hub.pull_request import moved_meanwhile, push_in_parts
from taskmill.corpora.hub.push_plan import manifest_at, plan_push, require_within_limits
from taskmill.corpora.hub.retries import NoSuchRepository, RetryPolicy, address, hf, translate_hub_errors
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.read.file_store import FolderStore, Location
from taskmill.corpora.release.commit_version import Released, publish, reuse, staging
from taskmill.corpora.verify import require_intact
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import CARD, MANIFEST, Manifest
from taskmill.schemas.recipe import licence_id

PULL_THREADS = 8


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
    licence: str | None = None  # as the card on the Hub gives it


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
    licence: str | None = None,
    retries: RetryPolicy = client.RETRIES,
) -> Pushed:
    """Uploads a local version to `repo`, and then tags it. Makes the repository if need be.

    Readers see the whole old version or the whole new one. Each step first reads what the Hub holds, so it is
    safe to repeat even if its last request did land. `licence` replaces the card's.
    """
    check_repo(repo)
    try:
        licence = None if licence is None else licence_id(licence)
    except ValueError as error:
        raise InputError(f"{licence!r:.80}: {error}.") from None
    corpus = _load_pushable(location)
    manifest = corpus.manifest
    if not dry_run:
        require_token()
    head = retries.run(_head, repo)
    if head is None and not dry_run:
        head = retries.run(_create, repo, public)
    plan = retries.run(plan_push, corpus, head, licence)
    uploaded, deleted = retries.run(plan.uploads, head), retries.run(plan.deletions, head)
    names = (manifest.version, *tags_on(Path(corpus.location)))
    taken = retries.run(lambda: _taken(repo, names, client.tag_targets(repo), manifest)) if head else ()
    commit = None
    if head and not dry_run:
        if len(uploaded + deleted) > push_plan.MAX_COMMIT_FILES:
            push_in_parts(plan, head, retries)
        commit = retries.run(_commit, repo, corpus, licence, plan.theirs)
        taken = retries.run(_tag, repo, commit, names, manifest)
    return Pushed(
        manifest.version,
        f"{address(repo)}@{manifest.version}",
        commit,
        not public if head is None or head.private is None else head.private,
        uploaded,
        deleted,
        tags=tuple(name for name in names if name not in taken),
        tags_elsewhere=taken,
        licence=plan.licence,
    )


def pull(location: Location, out: Path) -> Released:
    """Copies a version into an output folder, and makes it the latest there."""
    corpus = load(location)
    with staging(out) as folder:
        if released := reuse(out, corpus.version):
            return released
        paths = [path for path in corpus.manifest.files if path != CARD]
        with ThreadPoolExecutor(PULL_THREADS) as threads:
            list(threads.map(lambda path: write_file(folder / path, corpus.read(path)), paths))
        card = corpus.card()
        write_file(folder / CARD, card)
        write_file(folder / MANIFEST, listing_card(corpus.store.read(MANIFEST), card))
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
    require_within_limits(corpus)
    require_intact(corpus)
    return corpus


def _head(repo: str) -> HubCommit | None:
    try:
        return client.commit_at(repo, "main")
    except NoSuchRepository:
        return None


def _create(repo: str, public: bool) -> HubCommit:
    with translate_hub_errors(repo):
        hf.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
    return client.commit_at(repo, "main")


def _commit(repo: str, ours: Corpus, licence: str | None, replaced: Manifest | None) -> str:
    """Commits what the branch still lacks, and returns its hash.

    Raises if someone has pushed another version since `replaced`.
    """
    head = client.commit_at(repo, "main")
    plan = plan_push(ours, head, licence)
    if plan.theirs and plan.theirs.version not in (ours.version, replaced and replaced.version):
        raise TaskmillError(
            f"{address(repo)}: {plan.theirs.version} was pushed there meanwhile. Push again to replace it."
        )
    if not (changes := plan.changes(head)):
        return head.sha
    if len(changes) > push_plan.MAX_COMMIT_FILES:
        raise moved_meanwhile(repo)
    with translate_hub_errors(repo):
        return hf.create_commit(
            repo,
            plan.operations(changes),
            repo_type="dataset",
            commit_message=f"Release {ours.version}",
            parent_commit=head.sha,
        ).oid


def _tag(repo: str, commit: str, names: Sequence[str], ours: Manifest) -> tuple[str, ...]:
    """Makes the tags that are missing, and gives those that name something else."""
    # The Hub silently drops the files that a .gitignore covers.
    if not _holds_version(HubCommit(repo, commit), ours):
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
    theirs = manifest_at(commit)
    return theirs is not None and theirs.digest == ours.digest and set(theirs.files) <= set(commit.listing)
