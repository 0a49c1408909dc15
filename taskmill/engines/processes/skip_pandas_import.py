"""Keeps DuckDB and Arrow from importing pandas, which they do if they can, at half a second a process."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _PandasBlocker:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def pandas_hidden() -> Iterator[None]:
    """Makes `import pandas` fail within the block."""
    finder = _PandasBlocker()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def keep_arrow_from_pandas() -> None:
    """Makes Arrow treat pandas as absent for the rest of the process, which must need no data frame.

    Arrow looks for pandas once, when it makes its first array.
    """
    import pyarrow as pa

    with pandas_hidden():
        pa.array([])
