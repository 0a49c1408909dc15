"""Keeps a seed's question and query in step with the tables, where a name is a single word."""

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from taskmill.generators.sources.privacy.mentions import Mentions, Reach
from taskmill.generators.sources.privacy.words import word_table
from taskmill.schemas.source import Source
from taskmill.schemas.source_questions import SqlQuestion

_TOKEN = re.compile(r"""'((?:[^']|'')*)'|"([^"]*)"|`([^`]*)`|\[([^\]]*)\]|(\w+)""")


def with_stand_ins(source: Source, mentions: Mentions, columns: Mapping[str, bool]) -> Source:
    """The source with stand-ins in its seeds. `columns` says by lower-case name which ones were changed."""

    def rewritten(seed: SqlQuestion) -> SqlQuestion:
        if not (compared := _compared_with_changed(seed.query, columns)):
            return seed
        texts = pl.Series([seed.question, seed.query, seed.hint])
        new = mentions.replaced(texts, Reach.JOINED, set(word_table(pl.Series(compared))["word"]))
        question, query, hint = (new.get(text, text) for text in texts)
        return replace(seed, question=question, query=query, hint=hint)

    if source.kind != "text2sql":
        return source
    seeds = (rewritten(seed) if isinstance(seed, SqlQuestion) else seed for seed in source.content)
    return replace(source, content=tuple(seeds))


def _compared_with_changed(query: str, columns: Mapping[str, bool]) -> list[str]:
    """The quoted texts whose nearest column before them was changed: 'May' in `first_name = 'May'`."""
    found, is_changed = [], False
    for token in _TOKEN.finditer(query):
        text = token[token.lastindex or 0]
        if token[1] is None and text.lower() in columns:
            is_changed = columns[text.lower()]
        elif is_changed and token[0][0] in "'\"":  # SQLite takes either quote
            found.append(text)
    return found
