"""Hashes the pairs of values that stand in one row, by which a table is known under other names."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

_COLUMNS = 6  # of each table

Hashes = NDArray[np.uint64]  # only ever compared


def most_varied(columns: Iterable[pl.Series]) -> list[pl.Series]:
    return sorted(columns, key=lambda values: -values.n_unique())[:_COLUMNS]


def pair_hashes(columns: Sequence[pl.Series]) -> list[Hashes]:
    """For each two columns, in either order, a hash for each row in which both values are distinctive."""
    hashed = list(map(_hashed, columns))
    return [(a + b)[has_a & has_b] for (a, has_a), (b, has_b) in combinations(hashed, 2)]


def distinct(arrays: Iterable[Hashes]) -> Hashes:
    """All the hashes, sorted, and each once."""
    hashes = np.sort(np.concatenate([np.empty(0, np.uint64), *arrays]))
    return np.append(hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]])  # several times as fast as np.unique


def _hashed(values: pl.Series) -> tuple[Hashes, NDArray[np.bool_]]:
    """Each value's hash, and whether it is distinctive: short codes and digits occur in any data."""
    least = 4 if values.dtype == pl.String else 2
    texts = values.cast(pl.String)
    return texts.hash().to_numpy(), texts.str.len_chars().to_numpy() >= least  # NULL is NaN, so never
