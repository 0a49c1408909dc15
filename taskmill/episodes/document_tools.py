"""The tools that search and read a task's documents."""

from taskmill.engines.bm25_search import TOP, open_pool
from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.task import Asset

DOCUMENTS = "documents"  # the asset's name
NO_HIT = "No document holds any of these words."

SEARCH_ALL_WORDS = tool(
    "search",
    f"List the documents that hold all of your words, at most {TOP}, by id, title and heading.",
    query="A few words, or a document's number.",
)
OPEN_BY_NUMBER = tool("open_document", "Read one document in full.", id="The document's number.")


def search_any_word(documents: Asset, query: str) -> str:
    """The best documents for a query, each with its sentence that fits best."""
    pool = open_pool(documents)
    hits = [f"[{hit.id}] {hit.title}\n    {pool.snippet(hit, query)}" for hit in pool.search(query)]
    return "\n".join(hits) or NO_HIT


def search_all_words(documents: Asset, query: str) -> str:
    """The documents that hold every word, each with its first line, and whether the list is complete."""
    pool = open_pool(documents)
    found = pool.holding_all(query)
    hits = [f"[{hit.id}] {hit.title}\n    {hit.heading}" for hit in found[:TOP] or pool.search(query)]
    if not found:
        return (
            "\n".join(["No document holds all of these words. These hold some:", *hits]) if hits else NO_HIT
        )
    end = f"{TOP} of {len(found)} are shown; add a word." if found[TOP:] else "No other holds all the words."
    return "\n".join([*hits, end])


def open_document(documents: Asset, id: str) -> str:
    """The document's title and text, or an error."""
    stored, name = open_pool(documents).documents, id.strip(" []")
    document = stored.get(name) or stored.get(name.upper())
    if document is None:
        return f"Error: there is no document {id!r:.80}. Give an id that `search` has shown."
    return f"{document.title}\n\n{document.text}"
