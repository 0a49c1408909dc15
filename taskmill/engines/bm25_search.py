"""Keyword search over a task's documents, ranked by BM25.

The agent's tool and the retrieval gates share it.
"""

import json
import re
import textwrap
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from taskmill.schemas.hashing import to_json
from taskmill.schemas.task import Asset

TOP = 10
MAX_QUERY_TERMS = 400
SNIPPET_CHARS = 200

# Not after an initial or "St.", nor inside a quotation.
_SENTENCE_END = re.compile(
    r"(?:(?<=[^\s.]{2}[.!?])(?<!\b[A-Z][a-z]\.)|(?<=[.!?][”\"])|(?<=”\.))\s+(?=[A-Z])(?![^“]*”)|\n"
)
_PLURAL = re.compile(r"(?:ies|es|(?<!s)s|e|y)$")


@dataclass(frozen=True)
class Document:
    id: str
    title: str
    text: str

    @property
    def heading(self) -> str:
        return self.text.partition("\n")[0]


def pack_documents(documents: Iterable[Document]) -> Asset:
    """Packs documents into one asset, sorted by id so that their order reveals nothing."""
    return Asset(
        to_json(sorted([document.id, document.title, document.text] for document in documents)).encode()
    )


def terms(text: str) -> list[str]:
    """A text's words without case or accents: "Café 12" -> ["cafe", "12"]."""
    return re.findall(
        r"[^\W_]+", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    )


def sentences(text: str) -> list[str]:
    """Splits a text at the ends of sentences and lines."""
    return _SENTENCE_END.split(text)


def _singulars(words: Iterable[str]) -> set[str]:
    """Stems that a word and its regular plural share."""
    return {_PLURAL.sub("", word) if len(word) > 3 else word for word in words}


class DocumentPool:
    """A BM25 index over the documents that `pack_documents` packed."""

    def __init__(self, packed: Asset) -> None:
        from rank_bm25 import BM25Okapi  # brings numpy, which other families' episodes do without

        self.documents = {fields[0]: Document(*fields) for fields in json.loads(packed.data)}
        self._index = BM25Okapi(
            [terms(f"{document.title} {document.text}") for document in self.documents.values()]
        )

    def scores(self, query: str) -> dict[str, float]:
        """The score of each document that shares a term with the query, by id.

        Scores are rounded, so that ties are the same on every machine.
        """
        known = [term for term in dict.fromkeys(terms(query)) if term in self._index.idf][:MAX_QUERY_TERMS]
        scored = zip(self.documents, self._index.get_scores(known), self._index.doc_freqs, strict=True)
        return {
            id: round(float(score), 6) for id, score, counts in scored if not counts.keys().isdisjoint(known)
        }

    def search(self, query: str) -> list[Document]:
        """The `TOP` documents for a query, the best first."""
        scores = self.scores(query)
        return [self.documents[id] for id in sorted(scores, key=lambda id: -scores[id])[:TOP]]

    def holding_all(self, query: str) -> list[Document]:
        """Every document that holds each of the query's words, singular or plural. The best come first."""
        wanted, scores = _singulars(terms(query)), self.scores(query)
        found = [id for id, words in self._words.items() if wanted and wanted <= words]
        named = {id: wanted <= _singulars(terms(f"{id} {self.documents[id].title}")) for id in found}
        return [
            self.documents[id] for id in sorted(found, key=lambda id: (not named[id], -scores.get(id, 0)))
        ]

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        return dict(zip(self.documents, map(_singulars, self._index.doc_freqs), strict=True))

    def snippet(self, document: Document, query: str) -> str:
        """The document's sentence that holds most of the query's terms, shortened."""
        wanted = set(terms(query))
        best = max(sentences(document.text), key=lambda text: len(wanted.intersection(terms(text))))
        return textwrap.shorten(best, SNIPPET_CHARS, placeholder=" …")


@lru_cache(maxsize=64)
def open_pool(packed: Asset) -> DocumentPool:
    """The index of packed documents, cached across episodes."""
    return DocumentPool(packed)
