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
class _OpenEpisode:
    episode: Episode
    last_used: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)
    last_turn: tuple[int, Json] | None = None  # the newest numbered turn, and the reply to it


class OpenEpisodes:
    """The episodes that clients are playing, by id. Safe among threads; refusals are HTTP errors."""

    def __init__(self, max_episodes: int, idle_seconds: float) -> None:
        self.max_episodes, self.idle_seconds = max_episodes, idle_seconds
        self._entries: dict[str, _OpenEpisode] = {}
        self._slots = threading.Semaphore(max_episodes)

    def __len__(self) -> int:
        return len(self._entries)

    def open(self, start: Callable[[], Episode]) -> Json:
        """Opens the episode that `start` makes, and returns its id, messages, tools and budget.

        At the limit it first closes finished episodes, and then refuses with 429.
        """
        if not self._slots.acquire(blocking=False):
            self._close_where(lambda entry: entry.episode.done)
            if not self._slots.acquire(blocking=False):
                full = (
                    f"{self.max_episodes:,} episodes are open already. Close some, or raise --max-episodes."
                )
                raise HTTPException(429, full, {"Retry-After": "1"})
        try:
            episode = start()
        except BaseException:
            self._slots.release()
            raise
        id = secrets.token_hex(16)
        self._entries[id] = _OpenEpisode(episode)
        return {
            "id": id,
            "messages": episode.messages,
            "tools": episode.tools,
            "max_turns": episode.max_turns,
        }

    def step(self, id: str, message: Json, turn: int | None) -> Json:
        """Plays a turn, and returns the replies with the score if the episode is over.

        A turn that is sent again under the same number gets the same reply, and is not played twice.
        """
        if (entry := self._entries.get(id)) is None:
            why = f"it was closed, or was idle for {self.idle_seconds:g} seconds"
            raise HTTPException(404, f"There is no such episode: {why}.")
        with entry.lock:
            episode, entry.last_used = entry.episode, time.monotonic()
            if entry.last_turn and entry.last_turn[0] == turn:
                return entry.last_turn[1]
            if turn not in (None, episode.turns + 1):
                raise HTTPException(409, f"The next turn is number {episode.turns + 1}.")
            replies = episode.step(message)
            score = asdict(episode.score()) if episode.done else None
            reply = {"replies": replies, "turns": episode.turns, "score": score}
            entry.last_used, entry.last_turn = time.monotonic(), (turn, reply) if turn else None
            return reply

    def close(self, id: str) -> None:
        """Closes the episode, if it is still open."""
        if entry := self._entries.pop(id, None):
            try:
                entry.episode.close()
            finally:
                self._slots.release()

    def expire(self) -> None:
        """Closes the episodes that have been idle for too long."""
        self._close_where(lambda entry: time.monotonic() - entry.last_used > self.idle_seconds)

    def _close_where(self, should_close: Callable[[_OpenEpisode], bool]) -> None:
        for id, entry in self._entries.copy().items():
            if not entry.lock.locked() and should_close(entry):
                self.close(id)
