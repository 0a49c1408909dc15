"""Reads from the Hugging Face Hub, and puts its client's failures in plain words."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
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
_PASSING = (408, 409, 412, 429)  # a timeout, a race for a tag or for the branch, and too many requests

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Patience:
    waits: tuple[float, ...] = (1, 3, 9, 27)  # seconds before each further attempt
    timeout: float = 120  # seconds of silence that end a request; the Hub gives up on a commit after 60


class Setback(TaskmillError):
    """A failure that may pass. `wait` is the number of seconds that the Hub asked for."""

    def __init__(self, cause: str, fix: str, wait: int = 0) -> None:
        super().__init__(cause, fix, wait)
        self.cause, self.fix, self.wait = cause, fix, wait

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}"


class NoSuchRepository(InputError):
    pass


@dataclass(frozen=True)
class Commit:
    """One commit of a dataset repository. Files are fetched when read, into the client's own cache."""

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
        with reaching(self.repo):
            return Path(
                hf.hf_hub_download(
                    self.repo, path, repo_type="dataset", revision=self.sha, force_download=afresh
                )
            ).read_bytes()

    def paths(self) -> list[str]:
        return list(self.listing)


def address(repo: str) -> str:
    return f"hf://datasets/{repo}"


def check_repo(repo: str) -> None:
    try:
        validate_repo_id(repo)
        named = repo.count("/") == 1
    except errors.HFValidationError:
        named = False
    if not named:
        raise InputError(
            f"{repo!r} is not a repository's name. Write org/name, in letters, digits, '-', '_' and '.'."
        )


def open_commit(path: str) -> Commit:
    """`path` is what follows hf:// in an address."""
    parts = re.fullmatch(r"datasets/([^@]*?)/?(?:@(\S+))?", path)
    if not parts:
        raise InputError(f"hf://{path}: not a corpus's address. Write hf://datasets/org/name[@VERSION].")
    check_repo(parts[1])
    commit = pin(parts[1], parts[2] or "main")
    if MANIFEST not in commit.listing:
        raise InputError(f"hf://{path}: not a corpus, having no {MANIFEST}. Push one there first.")
    return commit


def pin(repo: str, revision: str) -> Commit:
    with reaching(repo):
        try:
            info = hf.HfApi().dataset_info(repo, revision=revision, timeout=TIMEOUT_SECONDS)
        except errors.RevisionNotFoundError:
            raise InputError(
                f"{address(repo)}: there is no version {revision!r}. Check the repository's tags."
            ) from None
    return Commit(repo, str(info.sha), info.private, tuple(file.rfilename for file in info.siblings or ()))


def tag_targets(repo: str) -> dict[str, str]:
    """The commit that each of the repository's tags names."""
    with reaching(repo):
        return {tag.name: tag.target_commit for tag in hf.list_repo_refs(repo, repo_type="dataset").tags}


def persist(attempt: Callable[[], T], patience: Patience) -> T:
    """Repeats an attempt that is safe to repeat, for as long as its failures may pass."""
    for wait in patience.waits:
        try:
            with _timeout(patience.timeout):
                return attempt()
        except Setback as setback:
            if setback.wait > LONGEST_WAIT_SECONDS:
                raise
            seconds = max(wait, setback.wait)
            _log.warning("%s Trying again in %g s.", setback.cause, seconds)
            time.sleep(seconds)
    with _timeout(patience.timeout):
        return attempt()


@contextmanager
def _timeout(seconds: float) -> Iterator[None]:
    """Left to itself, the client waits for ever on a Hub that has gone silent."""
    session = hf.get_session()
    before = session.timeout
    session.timeout = seconds
    try:
        yield
    finally:
        session.timeout = before


@contextmanager
def reaching(repo: str) -> Iterator[None]:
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
        raise _explained(error, address(repo)) from error


def _explained(error: Exception, where: str) -> TaskmillError:
    for answer in (error, error.__cause__):  # uploads and downloads wrap the Hub's answer
        if isinstance(answer, errors.HfHubHTTPError):
            return _refusal(answer, where)
    if isinstance(error, OSError) and error.filename:
        return TaskmillError(f"{error.filename}: {error.strerror}. Free some space, or set HF_HOME.")
    # The client's network errors share no base class, and differ between its major versions.
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    return Setback(
        f"{where}: cannot reach the Hub at {constants.ENDPOINT} ({cause}).", "Check the connection."
    )


def _refusal(error: errors.HfHubHTTPError, where: str) -> TaskmillError:
    response = error.response
    said = " ".join((error.server_message or response.reason_phrase).split())[:200]
    cause = f"{where}: the Hub answered {response.status_code} ({said})."
    if response.status_code in _PASSING or response.is_server_error:
        return Setback(cause, "Try again later.", _asked_wait(response.headers))
    fix = "Set HF_TOKEN to a token that has access." if response.status_code in (401, 403) else "Try again."
    return TaskmillError(f"{cause} {fix}")


def _asked_wait(headers: Mapping[str, str]) -> int:
    # RateLimit comes with every answer, and asks for a wait only when no request remains.
    asked = re.fullmatch(r"(\d+)", headers.get("Retry-After", "")) or re.search(
        r"\br=0;\s*t=(\d+)", headers.get("RateLimit", "")
    )
    return int(asked[1]) if asked else 0
