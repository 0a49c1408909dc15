"""Length-prefixed messages between a caller and its worker processes, and the encoding of results in them."""

import json
import select
import socket
import struct
import time
from collections.abc import Sequence
from typing import Any

from taskmill.engines.processes.limits import Limits
from taskmill.engines.results.cell_values import TooLargeError, to_cell, to_result
from taskmill.engines.results.records import Failure, Result

# Or a dead worker would kill a caller that has restored SIGPIPE's default.
NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
READY = b"ready"  # a worker's first message. Any other is why it cannot work.

_MAX_RESULTS = 4  # `value_to_table` never reads a value as more tables
_NESTED = frozenset({list, dict})
_LENGTH = struct.Struct("!Q")


class Channel:
    """One end of a socket pair. A deadline is a time on the monotonic clock.

    Raises TimeoutError at the deadline, and ConnectionError when the other end is gone or talks nonsense.
    """

    def __init__(self, end: socket.socket) -> None:
        self.socket = end

    def send(self, data: bytes, deadline: float | None = None) -> None:
        unsent = memoryview(_LENGTH.pack(len(data)) + data)
        while unsent:
            self._prepare(select.POLLOUT, deadline)
            unsent = unsent[self.socket.send(unsent, NO_SIGPIPE) :]

    def receive(self, deadline: float | None = None, max_bytes: int | None = None) -> bytes:
        """The next message. One longer than `max_bytes` is refused unread."""
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size, deadline))
        if max_bytes is not None and length > max_bytes:
            raise ConnectionError("the message is too long")
        return self._read(length, deadline)

    def send_json(self, message: object, deadline: float | None = None) -> None:
        self.send(json.dumps(message).encode(), deadline)

    def receive_json(self) -> Any:
        """The next message, as JSON of any size. Only for workers, which trust their caller."""
        return json.loads(self.receive())

    def _read(self, length: int, deadline: float | None) -> bytes:
        chunks = []
        while length:
            self._prepare(select.POLLIN, deadline)
            if not (chunk := self.socket.recv(min(length, 1 << 18))):
                raise ConnectionError("the other end has closed")
            chunks.append(chunk)
            length -= len(chunk)
        return b"".join(chunks)

    def _prepare(self, event: int, deadline: float | None) -> None:
        """Comes before each read or write. Past the deadline, what is there to be read is still taken."""
        self.socket.settimeout(None if deadline is None else max(deadline - time.monotonic(), 0.001))


def encode_outcome(outcome: Sequence[Result] | Failure, limits: Limits) -> bytes:
    """A worker's tables, or its failure, as JSON. Raises TooLargeError past `limits.reply`."""
    if isinstance(outcome, Failure):
        return json.dumps(outcome.message[: limits.output]).encode()
    data = json.dumps([[result.columns, result.rows, result.cut] for result in outcome]).encode()
    if len(data) > limits.reply:
        raise TooLargeError(f"The result is larger than {limits.reply:,} bytes.")
    return data


def decode_outcome(data: bytes, max_rows: int, limits: Limits) -> list[Result] | Failure:
    """The inverse of `encode_outcome`. Malformed bytes give a Failure.

    Every size and shape is checked, since the bytes come from a process in which an agent's code has run.
    """
    try:
        match json.loads(data):
            case str(message):
                return Failure(str(to_cell(message[: limits.output])))
            case [_, *_] as results if len(results) <= _MAX_RESULTS:
                return _drop_alternative_answers([_checked(result, max_rows, limits) for result in results])
    except (ValueError, RecursionError, TooLargeError):
        pass
    return Failure("The result could not be read.")


def _drop_alternative_answers(results: list[Result]) -> list[Result]:
    """Keeps one table of each width, so that code which forges its reply cannot offer several answers.

    Honest tables share a width only when one is the other transposed, apart from leading key columns.
    """

    def transposed(a: Result, b: Result) -> bool:
        a_block, b_block = [row[-len(b.rows) :] for row in a.rows], [row[-len(a.rows) :] for row in b.rows]
        return len(a.rows) * len(b.rows) > 1 and list(zip(*a_block, strict=True)) == b_block

    kept: list[Result] = []
    for result in results:
        if all(len(other.columns) != len(result.columns) or transposed(result, other) for other in kept):
            kept.append(result)
    return kept


def _checked(result: object, max_rows: int, limits: Limits) -> Result:
    def is_row(row: object, width: int) -> bool:
        return isinstance(row, list) and len(row) == width and _NESTED.isdisjoint(map(type, row))

    match result:
        case [list(columns), list(rows), bool(cut)] if len(rows) <= max_rows:
            if all(is_row(row, len(columns)) for row in (columns, *rows)):
                checked = to_result(columns, rows, max_rows, limits)
                return Result(checked.columns, checked.rows, cut)
    raise ValueError("not a result")
