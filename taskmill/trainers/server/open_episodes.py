"""The server's open episodes: how many there may be, and for how long."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from fastapi import HTTPException

from taskmill.episodes.episode import Episode
from taskmill.schemas.task import Json


@dataclass
class _Seat:
    episode: Episode
    used: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)
    last: tuple[int, Json] | None = None  # the newest numbered turn, and the reply to it


class Table:
    """Safe among threads."""

    def __init__(self, max_episodes: int, idle_seconds: float) -> None:
        self.max_episodes, self.idle_seconds = max_episodes, idle_seconds
        self._seats: dict[str, _Seat] = {}
        self._room = threading.Semaphore(max_episodes)

    def __len__(self) -> int:
        return len(self._seats)

    def open(self, start: Callable[[], Episode]) -> Json:
        if not self._room.acquire(blocking=False):
            self._close_where(lambda seat: seat.episode.done)
            if not self._room.acquire(blocking=False):
                raise HTTPException(
                    429,
                    f"{self.max_episodes:,} episodes are open already. Close some, or raise --max-episodes.",
                    {"Retry-After": "1"},
                )
        try:
            episode = start()
        except BaseException:
            self._room.release()
            raise
        id = secrets.token_hex(16)
        self._seats[id] = _Seat(episode)
        return {
            "id": id,
            "messages": episode.messages,
            "tools": episode.tools,
            "max_turns": episode.max_turns,
        }

    def step(self, id: str, message: Json, turn: int | None) -> Json:
        """A turn that is sent again under the same number gets the same reply, and is not played twice."""
        seat = self._seats.get(id)
        if seat is None:
            raise HTTPException(
                404,
                f"There is no such episode: it was closed, or was idle for {self.idle_seconds:g} seconds.",
            )
        with seat.lock:
            episode, seat.used = seat.episode, time.monotonic()
            if seat.last and seat.last[0] == turn:
                return seat.last[1]
            if turn not in (None, episode.turns + 1):
                raise HTTPException(409, f"The next turn is number {episode.turns + 1}.")
            replies = episode.step(message)
            score = asdict(episode.score()) if episode.done else None
            reply = {"replies": replies, "turns": episode.turns, "score": score}
            seat.used, seat.last = time.monotonic(), (turn, reply) if turn else None
            return reply

    def close(self, id: str) -> None:
        if seat := self._seats.pop(id, None):
            try:
                seat.episode.close()
            finally:
                self._room.release()

    def expire(self) -> None:
        self._close_where(lambda seat: time.monotonic() - seat.used > self.idle_seconds)

    def _close_where(self, over: Callable[[_Seat], bool]) -> None:
        for id, seat in self._seats.copy().items():
            if not seat.lock.locked() and over(seat):
                self.close(id)
