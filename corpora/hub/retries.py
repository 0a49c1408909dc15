"""Imports the Hub's client, turns its errors into ones that say what to do, and retries."""

import http.client
import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from taskmill import telemetry
from taskmill.schemas.errors import InputError, TaskmillError

telemetry.switch_off()

import huggingface_hub as hf  # noqa: E402 (it reads the telemetry settings on import)
from huggingface_hub import constants, errors, hf_api, utils  # noqa: E402

__all__ = ["constants", "errors", "hf", "hf_api", "utils"]  # the others take the client from here

T = TypeVar("T")

LONGEST_WAIT_SECONDS = 300  # the Hub counts requests by five minutes; asked to wait longer, we give up
_RETRYABLE_STATUSES = (408, 409, 412, 429)  # a timeout, races for a tag or the branch, too many requests

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RetryPolicy:
    """How often a request to the Hub is tried, and how long it may take."""

    waits: tuple[float, ...] = (1, 3, 9, 27)  # seconds before each further attempt
    timeout: float = 120  # seconds of silence that end a request; the Hub gives up on a commit after 60

    def repeat(self, step: Callable[..., T], *arguments: object) -> T:
        """Calls `step(*arguments)`, which must be safe to repeat, again after each RetryableHubError."""
        for wait in self.waits:
            try:
                return step(*arguments)
            except RetryableHubError as error:
                if error.wait > LONGEST_WAIT_SECONDS:
                    raise
                seconds = max(wait, error.wait)
                _log.warning("%s Trying again in %g s.", error.cause, seconds)
                time.sleep(seconds)
        return step(*arguments)

    def run(self, step: Callable[..., T], *arguments: object) -> T:
        """As `repeat`, for requests that have no timeout of their own. Threads must not overlap in it."""
        return self.repeat(_timeout(self.timeout)(step), *arguments)


class RetryableHubError(TaskmillError):
    """A failure that a retry may mend. `wait` is the number of seconds that the Hub asked for."""

    def __init__(self, cause: str, fix: str, wait: int = 0) -> None:
        super().__init__(cause, fix, wait)
        self.cause, self.fix, self.wait = cause, fix, wait

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}"


class NoSuchRepository(InputError):
    """The repository does not exist, or the token cannot see it."""


def address(repo: str) -> str:
    """What `load` takes for a repository: "org/name" -> "hf://datasets/org/name"."""
    return f"hf://datasets/{repo}"


@contextmanager
def _timeout(seconds: float) -> Iterator[None]:
    """Sets the client's timeout within the block. By default it waits for ever on a silent Hub."""
    session = hf.get_session()
    before = getattr(session, "timeout", None)  # before 1.0, the client's session has none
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
    except errors.GatedRepoError:
        raise InputError(
            f"{address(repo)}: the dataset is gated. Ask for access at {constants.ENDPOINT}/datasets/{repo}, "
            "and set HF_TOKEN to a token of the account that is given it."
        ) from None
    except errors.RepositoryNotFoundError:
        raise NoSuchRepository(
            f"{address(repo)}: no such dataset, or it is private. "
            "Check the name, and set HF_TOKEN if it is private."
        ) from None
    except Exception as error:
        raise _translated(error, address(repo)) from error


def _translated(error: Exception, where: str) -> TaskmillError:
    for answer in (error, error.__cause__):  # uploads and downloads wrap the Hub's answer
        if isinstance(answer, errors.HfHubHTTPError) and answer.response is not None:
            return _translated_status(answer, where)
    if isinstance(error, OSError) and error.filename:
        return TaskmillError(f"{error.filename}: {error.strerror}. Free some space, or set HF_HOME.")
    if constants.HF_HUB_OFFLINE:
        return TaskmillError(f"{where}: this needs the Hub, and HF_HUB_OFFLINE is set. Unset it.")
    # The client's network errors share no base class, and differ between its major versions.
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    return RetryableHubError(
        f"{where}: cannot reach the Hub at {constants.ENDPOINT} ({cause}).", "Check the connection."
    )


def _translated_status(error: errors.HfHubHTTPError, where: str) -> TaskmillError:
    status = error.response.status_code
    message = " ".join((error.server_message or http.client.responses.get(status, "")).split())[:200]
    cause = f"{where}: the Hub answered {status} ({message})."
    if status in _RETRYABLE_STATUSES or status >= http.client.INTERNAL_SERVER_ERROR:
        wait = _asked_wait(error.response.headers)
        return RetryableHubError(cause, f"Try again in {wait:,} s." if wait else "Try again later.", wait)
    if "storage" in f"{message} {error.response.text}".lower():  # a full quota has no error code
        return TaskmillError(
            f"{cause} The account's storage is full: free some on the Hub or raise its plan, and push again."
        )
    fixes = {
        400: "Correct that, and try again.",
        401: "Set HF_TOKEN to a token that has access.",
        403: "Check that HF_TOKEN and the repository's settings allow this.",
    }
    return TaskmillError(f"{cause} {fixes.get(status, 'Try again.')}")


def _asked_wait(headers: Mapping[str, str]) -> int:
    """The seconds that a response's headers ask us to wait, or 0."""
    # RateLimit comes with every answer, and asks for a wait only when no request remains.
    asked = re.fullmatch(r"(\d+)", headers.get("Retry-After", "")) or re.search(
        r"\br=0;\s*t=(\d+)", headers.get("RateLimit", "")
    )
    return int(asked[1]) if asked else 0
