"""The server's open episodes: how many there may be, and for how long."""

import math
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from cachetools import TTLCache
from fastapi import HTTPException

from taskmill.engines.sandbox.session import MEMORY_VARIABLE, memory_budget, memory_held
from taskmill.episodes.episode import Episode
from taskmill.schemas.task import Json
from taskmill.trainers.server.protocol import HEARTBEAT_SECONDS

# When the server is full, an episode makes room if it has been idle for this long,
SILENT_CLIENT_SECONDS = 5 * HEARTBEAT_SECONDS  # and its client's heartbeats have stopped for as long;
UNKNOWN_CLIENT_SECONDS = 300  # or its client never sent any.
_FULL_SHARE = 0.9  # of the memory budget. Past all of it, open episodes would have to be restored.


@dataclass
class _OpenEpisode:
    episode: Episode
    client: str | None
    last_used: float
    lock: threading.Lock = field(default_factory=threading.Lock)
    last_turn: tuple[int, Json] | None = None  # the newest numbered turn, and the reply to it


class OpenEpisodes:
    """The episodes that clients are playing, by id. Safe among threads; refusals are HTTP errors."""

    def __init__(
        self, max_episodes: int, idle_seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.max_episodes, self.idle_seconds, self._clock = max_episodes, idle_seconds, clock
        self._max_bytes = _FULL_SHARE * memory_budget()
        self._entries: dict[str, _OpenEpisode] = {}
        self._slots = threading.Semaphore(max_episodes)
        self._live_clients: TTLCache[str, bool] = TTLCache(math.inf, SILENT_CLIENT_SECONDS, clock)
        self._clients_lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def heard_from(self, client: str) -> None:
        with self._clients_lock:
            self._live_clients[client] = True

    def open(self, start: Callable[[], Episode], client: str | None = None) -> Json:
        """Opens the episode that `start` makes, and returns its id, messages, tools and budget.

        At a limit it first closes episodes that are finished or abandoned, and then refuses with 429.
        """
        if self._try_to_take_slot():
            self._close_where(lambda entry: entry.episode.done or self._is_abandoned(entry))
            if why_not := self._try_to_take_slot():
                raise HTTPException(429, why_not, {"Retry-After": "1"})
        try:
            episode = start()
        except BaseException:
            self._slots.release()
            raise
        id = secrets.token_hex(16)
        self._entries[id] = _OpenEpisode(episode, client, self._clock())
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
            why = f"it was closed, was idle for {self.idle_seconds:g} seconds, or seemed abandoned"
            raise HTTPException(404, f"There is no such episode: {why}.")
        with entry.lock:
            episode, entry.last_used = entry.episode, self._clock()
            if entry.last_turn and entry.last_turn[0] == turn:
                return entry.last_turn[1]
            if turn not in (None, episode.turns + 1):
                raise HTTPException(409, f"The next turn is number {episode.turns + 1}.")
            replies = episode.step(message)
            score = asdict(episode.score()) if episode.done else None
            reply = {"replies": replies, "turns": episode.turns, "score": score}
            entry.last_used, entry.last_turn = self._clock(), (turn, reply) if turn else None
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
        self._close_where(lambda entry: self._clock() - entry.last_used > self.idle_seconds)

    def _try_to_take_slot(self) -> str | None:
        """Takes one and returns None, or returns why there is none."""
        if memory_held() > self._max_bytes:
            return f"The open episodes take all the memory allowed. Close some, or raise {MEMORY_VARIABLE}."
        if not self._slots.acquire(blocking=False):
            return f"{self.max_episodes:,} episodes are open already. Close some, or raise --max-episodes."
        return None

    def _is_abandoned(self, entry: _OpenEpisode) -> bool:
        idle = self._clock() - entry.last_used
        if entry.client is None:
            return idle > UNKNOWN_CLIENT_SECONDS
        with self._clients_lock:
            return idle > SILENT_CLIENT_SECONDS and entry.client not in self._live_clients

    def _close_where(self, should_close: Callable[[_OpenEpisode], bool]) -> None:
        for id, entry in self._entries.copy().items():
            if not entry.lock.locked() and should_close(entry):
                self.close(id)
