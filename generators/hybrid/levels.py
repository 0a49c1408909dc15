"""What each level means for the kinds of task that start from a source question."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DocumentLevel:
    """For a kind that invents the documents."""

    constraints: int  # that pick an entity out, besides the bridge
    hops: int  # documents to follow from that entity


@dataclass(frozen=True)
class QueryLevel:
    """For a kind that invents the database."""

    filters: int
    hops: range  # that the search question may have
    nested: bool = False  # one filter's value must itself be found by a query


_SHORT, _LONG = range(1, 3), range(2, 10)
_SEARCH = (
    QueryLevel(1, _SHORT),
    QueryLevel(2, _SHORT),
    QueryLevel(3, _LONG),
    QueryLevel(3, _LONG, nested=True),
)

# By kind: the parameters of level 1, level 2, and so on.
LEVELS: dict[str, tuple[DocumentLevel | QueryLevel, ...]] = {
    "sql2s": (DocumentLevel(1, 1), DocumentLevel(2, 2), DocumentLevel(3, 2), DocumentLevel(3, 3)),
    "s2sql": (DocumentLevel(2, 1), DocumentLevel(3, 2), DocumentLevel(4, 2), DocumentLevel(4, 3)),
    "search_sql2s": _SEARCH,
    "search_s2sql": _SEARCH,
    "parallel": (DocumentLevel(1, 0), DocumentLevel(2, 0), DocumentLevel(3, 0), DocumentLevel(4, 0)),
}
