"""`taskmill.load`, which opens a corpus on disk, on the Hub or at an episode server."""

from typing import TYPE_CHECKING, TypeAlias

from taskmill.corpora.read import corpus
from taskmill.corpora.read.file_store import Location

if TYPE_CHECKING:
    from taskmill.trainers.server.client import ServedCorpus

Playable: TypeAlias = "corpus.Corpus | ServedCorpus"


def load(location: Location, *, token: str | None = None) -> Playable:
    """Opens an output folder, a version's folder, hf://datasets/org/name[@VERSION], or a `serve`'s address.

    `token` is that server's, and defaults to the variable TASKMILL_TOKEN.
    """
    if str(location).startswith(("http://", "https://")):
        from taskmill.trainers.server.client import ServedCorpus  # reading a local corpus needs no engine

        return ServedCorpus(str(location), token)
    return corpus.load(location)
