"""Keeps the files that a corpus read last, up to a size."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """Safe among threads. The newest value stays even if it alone is over the limit."""

    def __init__(self, size: Callable[[T], int], limit: int) -> None:
        self._size, self._limit = size, limit
        self._kept: OrderedDict[str, tuple[T, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._readers: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def get(self, path: str, read: Callable[[str], T]) -> T:
        """`read` is not kept: a cycle through its corpus would put off freeing all that is cached."""
        with self._lock:
            reader = self._readers[path]
        with reader:  # threads that want one file share a read, and hold up no others
            with self._lock:
                if path in self._kept:
                    self._kept.move_to_end(path)
                    return self._kept[path][0]
            value = read(path)
            self._keep(path, value)
            return value

    def _keep(self, path: str, value: T) -> None:
        with self._lock:
            self._kept[path] = value, self._size(value)
            total = sum(size for _, size in self._kept.values())
            while total > self._limit and len(self._kept) > 1:
                total -= self._kept.popitem(last=False)[1][1]
