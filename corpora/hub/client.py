"""Reads dataset repositories on the Hugging Face Hub, translates the client's errors, and retries."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from taskmill import telemetry
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import MANIFEST, damaged

telemetry.switch_off()

import huggingface_hub as hf  # noqa: E402 (it reads the telemetry settings on import)
from huggingface_hub import constants, errors  # noqa: E402
from huggingface_hub.utils import validate_repo_id  # noqa: E402

T = TypeVar("T")

TIMEOUT_SECONDS = 30
LONGEST_WAIT_SECONDS = 300  # the Hub counts requests by five minutes; asked to wait longer, we give up
_RETRYABLE_STATUSES = (408, 409, 412, 429)  # a timeout, races for a tag or the branch, too many requests

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RetryPolicy:
    """How often a request to the Hub is tried, and how long it may take."""

    waits: tuple[float, ...] = (1, 3, 9, 27)  # seconds before each further attempt
    timeout: float = 120  # seconds of silence that end a request; the Hub gives up on a commit after 60

    def run(self, step: Callable[..., T], *arguments: object) -> T:
        """Calls `step(*arguments)`, which must be safe to repeat, again after each RetryableHubError."""
        for wait in self.waits:
            try:
                with _timeout(self.timeout):  # each time, since the client may have replaced its session
                    return step(*arguments)
            except RetryableHubError as error:
                if error.wait > LONGEST_WAIT_SECONDS:
                    raise
                seconds = max(wait, error.wait)
                _log.warning("%s Trying again in %g s.", error.cause, seconds)
                time.sleep(seconds)
        with _timeout(self.timeout):
            return step(*arguments)


class RetryableHubError(TaskmillError):
    """A failure that a retry may mend. `wait` is the number of seconds that the Hub asked for."""

    def __init__(self, cause: str, fix: str, wait: int = 0) -> None:
        super().__init__(cause, fix, wait)
        self.cause, self.fix, self.wait = cause, fix, wait

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}"


class NoSuchRepository(InputError):
    """The repository does not exist, or the token cannot see it."""


@dataclass(frozen=True)
class HubCommit:
    """A `FileStore` for one commit of a dataset. Files are fetched when read, into the client's cache."""

    repo: str
    sha: str
    private: bool | None
    listing: tuple[str, ...] = field(repr=False)

    @property
    def location(self) -> str:
        return f"{address(self.repo)}@{self.sha}"

    def read(self, path: str, *, afresh: bool = False) -> bytes:
        if path not in self.listing:
            raise damaged(f"{self.location}/{path}", "the file is missing")
        with translate_hub_errors(self.repo):
            file = hf.hf_hub_download(
                self.repo, path, repo_type="dataset", revision=self.sha, force_download=afresh
            )
            return Path(file).read_bytes()

    def paths(self) -> list[str]:
        return list(self.listing)


def address(repo: str) -> str:
    """What `load` takes for a repository: "org/name" -> "hf://datasets/org/name"."""
    return f"hf://datasets/{repo}"


def check_repo(repo: str) -> None:
    """Raises InputError unless `repo` has the form org/name."""
    with suppress(errors.HFValidationError):
        validate_repo_id(repo)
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
    check_repo(parts[1])
    commit = commit_at(parts[1], parts[2] or "main")
    if MANIFEST not in commit.listing:
        raise InputError(f"hf://{path}: not a corpus, having no {MANIFEST}. Push one there first.")
    return commit


def commit_at(repo: str, revision: str) -> HubCommit:
    """The commit that a branch, a tag or a hash names now."""
    with translate_hub_errors(repo):
        try:
            info = hf.HfApi().dataset_info(repo, revision=revision, timeout=TIMEOUT_SECONDS)
        except errors.RevisionNotFoundError:
            raise InputError(
                f"{address(repo)}: there is no version {revision!r}. Check the repository's tags."
            ) from None
    return HubCommit(repo, str(info.sha), info.private, tuple(file.rfilename for file in info.siblings or ()))


def tag_targets(repo: str) -> dict[str, str]:
    """The commit that each of the repository's tags names."""
    with translate_hub_errors(repo):
        return {tag.name: tag.target_commit for tag in hf.list_repo_refs(repo, repo_type="dataset").tags}


@contextmanager
def _timeout(seconds: float) -> Iterator[None]:
    """Sets the client's timeout within the block. By default it waits for ever on a silent Hub."""
    session = hf.get_session()
    before = session.timeout
    session.timeout = seconds
    try:
        yield
    finally:
        session.timeout = before


@contextmanager
def translate_hub_errors(repo: str) -> Iterator[None]:
    """Turns whatever the Hub's client raises in the block into a TaskmillError that says what to do."""
    try:
        yield
    except TaskmillError:
        raise
    except errors.RepositoryNotFoundError:
        raise NoSuchRepository(
            f"{address(repo)}: no such dataset, or it is private. "
            "Check the name, and set HF_TOKEN if it is private."
        ) from None
    except Exception as error:
        raise _translated(error, address(repo)) from error


def _translated(error: Exception, where: str) -> TaskmillError:
    for answer in (error, error.__cause__):  # uploads and downloads wrap the Hub's answer
        if isinstance(answer, errors.HfHubHTTPError):
            return _translated_status(answer, where)
    if isinstance(error, OSError) and error.filename:
        return TaskmillError(f"{error.filename}: {error.strerror}. Free some space, or set HF_HOME.")
    # The client's network errors share no base class, and differ between its major versions.
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    return RetryableHubError(
        f"{where}: cannot reach the Hub at {constants.ENDPOINT} ({cause}).", "Check the connection."
    )


def _translated_status(error: errors.HfHubHTTPError, where: str) -> TaskmillError:
    response = error.response
    message = " ".join((error.server_message or response.reason_phrase).split())[:200]
    cause = f"{where}: the Hub answered {response.status_code} ({message})."
    if response.status_code in _RETRYABLE_STATUSES or response.is_server_error:
        return RetryableHubError(cause, "Try again later.", _asked_wait(response.headers))
    fix = "Set HF_TOKEN to a token that has access." if response.status_code in (401, 403) else "Try again."
    return TaskmillError(f"{cause} {fix}")


def _asked_wait(headers: Mapping[str, str]) -> int:
    """The seconds that a response's headers ask us to wait, or 0."""
    # RateLimit comes with every answer, and asks for a wait only when no request remains.
    asked = re.fullmatch(r"(\d+)", headers.get("Retry-After", "")) or re.search(
        r"\br=0;\s*t=(\d+)", headers.get("RateLimit", "")
    )
    return int(asked[1]) if asked else 0
