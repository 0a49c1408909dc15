"""Reads from the Hugging Face Hub, and puts its client's failures in plain words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from taskmill import telemetry
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import MANIFEST, damaged

telemetry.switch_off()

import huggingface_hub as hf  # noqa: E402 (it reads the telemetry settings on import)
from huggingface_hub import constants, errors  # noqa: E402
from huggingface_hub.utils import validate_repo_id  # noqa: E402

TIMEOUT_SECONDS = 30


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


@contextmanager
def reaching(repo: str) -> Iterator[None]:
    where = address(repo)
    try:
        yield
    except TaskmillError:
        raise
    except errors.RepositoryNotFoundError:
        raise NoSuchRepository(
            f"{where}: no such dataset, or it is private. Check the name, and set HF_TOKEN if it is private."
        ) from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        said = " ".join((error.server_message or error.response.reason_phrase).split())[:200]
        fix = "Set HF_TOKEN to a token that has access." if status in (401, 403) else "Try again."
        raise TaskmillError(f"{where}: the Hub answered {status} ({said}). {fix}") from None
    except Exception as error:
        # The client's network errors share no base class, and differ between its major versions.
        if isinstance(error, OSError) and error.filename:
            raise TaskmillError(
                f"{error.filename}: {error.strerror}. Free some space, or set HF_HOME."
            ) from None
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise TaskmillError(
            f"{where}: cannot reach the Hub at {constants.ENDPOINT} ({cause}). Check the connection."
        ) from error
