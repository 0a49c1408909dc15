"""DuckDB and Arrow import pandas if they can, which costs a process half a second."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _WithoutPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def pandas_hidden() -> Iterator[None]:
    finder = _WithoutPandas()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def keep_arrow_from_pandas() -> None:
    """For a process that makes no data frame. Arrow looks for pandas once, when it makes its first array."""
    import pyarrow as pa

    with pandas_hidden():
        pa.array([])
