"""An output folder's versions, what each one added, and how two of them differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from taskmill.corpora.corpus import Corpus
from taskmill.schemas.task import Json


@dataclass
class Yield:
    """What became of some candidates."""

    accepted: int = 0
    rejections: Counter[str] = field(default_factory=Counter)  # by gate; crashes are under CRASH

    @property
    def proposed(self) -> int:
        return self.accepted + self.rejections.total()

    def to_json(self) -> Json:
        return {"proposed": self.proposed, "accepted": self.accepted, "rejections": dict(self.rejections)}


Yields = dict[tuple[str, str], Yield]  # by family and environment


def yields(corpus: Corpus) -> Yields:
    """Of the version's own additions: the files in the manifest's `inherited` are left out."""
    found: defaultdict[tuple[str, str], Yield] = defaultdict(Yield)
    for family, environment in _own_rows(corpus, "tasks/", "family", "environment"):
        found[family, environment].accepted += 1
    for family, environment, gate in _own_rows(corpus, "rejections/", "family", "environment", "gate"):
        found[family, environment].rejections[gate] += 1
    return dict(sorted(found.items()))


def _own_rows(corpus: Corpus, prefix: str, *columns: str) -> Iterable[tuple[str, ...]]:
    for path in corpus.manifest.own(prefix):
        yield from zip(*corpus.table(path).select(columns).to_pydict().values(), strict=True)
