"""Loads tables along every key that can be found, and warns where sampling has still parted rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import polars as pl

from taskmill.generators.common.column_names import names_an_id
from taskmill.generators.sources.tables.downsample import Loaded
from taskmill.generators.sources.tables.infer_keys import (
    Frames,
    describe,
    has_parent,
    own_ids,
    suggested_links,
)
from taskmill.generators.sources.tables.links_from_values import links_from_values
from taskmill.schemas.database import ForeignKey

Keys = Mapping[str, tuple[str, ...]]


def load_along_keys(
    load: Callable[[Sequence[ForeignKey]], Loaded],
    columns: Mapping[str, Sequence[str]],
    keys: Keys,
    declared: Sequence[ForeignKey],
) -> tuple[Loaded, list[ForeignKey]]:
    """The tables, and the links that their values suggest. To follow those, it may load twice."""
    taken = {(link.table, link.columns) for link in declared}
    named = [link for link in suggested_links(columns, keys) if (link.table, link.columns) not in taken]
    links = list(dict.fromkeys([*declared, *named]))
    loaded = load(links)
    found = [link for link in links_from_values(loaded, keys) if (link.table, link.columns) not in taken]
    # A customer's phone, copied into each order, is no second route to the customer.
    by_key = [link for link in found if keys[link.parent] in ((), link.parent_columns)]
    routes = {(link.table, link.parent) for link in (*declared, *by_key)}
    found = [link for link in found if link in by_key or (link.table, link.parent) not in routes]
    if any(loaded.share(link.parent) < 1 and link not in links for link in found):
        loaded = load([*found, *(link for link in links if link not in found)])
    return loaded, found


def orphan_warnings(
    frames: Frames,
    keys: Keys,
    links: Sequence[ForeignKey],
    declared: Sequence[ForeignKey],
    sampled: Sequence[str],
) -> Iterator[str]:
    """Where rows may have lost their parent to sampling. `links` are the keys that hold."""
    for link in dict.fromkeys([*links, *declared]):
        if link.parent in sampled and (orphans := (~has_parent(frames, link)).sum()):
            yield (
                f"{orphans:,} of {frames[link.table].height:,} rows have no parent along {describe(link)}, "
                f"and {link.parent} was sampled. A `where` that leaves it under the limit keeps every parent."
            )
    linked = {(link.table, name) for link in (*links, *declared) for name in link.columns}
    parents = [name for name in sampled if keys.get(name)]
    loose = [
        (table, name)
        for table, frame in frames.items()
        for name in frame.columns
        if names_an_id(name) and (table, name) not in linked and set(parents) - {table}
        if keys[table] != (name,) and name not in own_ids(table, ["", name])
        if frame[name].cast(pl.String).str.contains(r"\d").any()
    ]
    if loose:
        names = ", ".join(map(".".join, loose[:5])) + (" and others" if loose[5:] else "")
        others = [name for name in parents if any(table != name for table, _ in loose)]
        yield (
            f"No parent was found for {names}. If one refers to a table that was sampled "
            f"({', '.join(others[:5])}), give the key under `keys`, or sampling orphans its rows."
        )
