"""Finds the data that each environment's tasks run on, and the sources that a task was made from."""

from collections import defaultdict
from collections.abc import Container, Iterator

from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.task import Json

_TABLES = b'[{"columns":['


def main_assets(corpus: Corpus, environments: Container[str] | None = None) -> Iterator[tuple[str, bytes]]:
    """Each environment with each of its tasks' first assets: a database or a workspace, not a hidden copy."""
    users: defaultdict[str, dict[tuple[str, str], None]] = defaultdict(dict)
    for path in corpus.manifest.shards():
        for row in corpus.table(path, ["environment", "assets"]).to_pylist():
            for ref in (
                row["assets"][:1] if environments is None or row["environment"] in environments else ()
            ):
                users[ref["file"]][row["environment"], ref["sha256"]] = None
    for path, used in users.items():
        pack = corpus.pack(path)
        yield from ((environment, pack[sha256].data) for environment, sha256 in used)


def holds_tables(data: bytes) -> bool:
    """Whether an asset was made by `pack_tables`."""
    return data.startswith(_TABLES)


def seed_of(evidence: Json) -> Json:
    """What a task's evidence says of the source question that it was made from; nothing if there was none."""
    seed = evidence.get("seed")
    return seed if isinstance(seed, dict) and isinstance(seed.get("id"), str) else {}


def seed_source(evidence: Json) -> str:
    """The source that held a task's source question, whose id is that name and a number; or else nothing."""
    return seed_of(evidence).get("id", "").rpartition("#")[0]
