"""The episode server's client: a corpus and episodes with the methods of local ones."""

import http.client
import json
import re
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from taskmill.episodes.episode import FAILED, OVER, Episode, read_turn, tool_message
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.levels import LevelChoice, level_filter, levels_text
from taskmill.schemas.score import Reward, Score
from taskmill.schemas.task import Json, Task
from taskmill.trainers.server.heartbeat import HEARTBEAT
from taskmill.trainers.server.protocol import CLIENT_HEADER, MAX_REQUEST_BYTES, configured_token, from_public

REPLY_SECONDS = 3600  # a turn may queue, and then be graded by a model
RETRY_SECONDS = 30  # for a server that cannot be reached
FULL_SECONDS = 600  # for one that has no room
_GATEWAY_FAULTS = (502, 503, 504)
_ADDRESS = re.compile(r"https?://(\[[\da-f:.]+\]|\w[\w-]{0,62}(\.[\w-]{1,63})*)(:\d{1,5})?(/[\w./~-]*)?")


@dataclass(frozen=True)
class HttpClient:
    """Sends JSON to one server.

    Each request has its own connection, so it is safe across threads and forks, and no proxy sees the token.
    """

    address: str
    token: str | None = field(repr=False)

    def request(self, method: str, path: str, body: Json | None = None, *, retry: bool = True) -> Any:
        """Returns the server's JSON. With `retry`, it waits for a server that is full or unreachable."""
        data = None if body is None else json.dumps(body, default=repr).encode()
        if data and len(data) > MAX_REQUEST_BYTES:
            raise InputError(f"{self.address}: a request may hold at most {MAX_REQUEST_BYTES:,} bytes.")
        start, pause = time.monotonic(), 0.05
        while True:
            status, reply = self._send(method, path, data)
            if status == 200:
                return reply
            max_wait = FULL_SECONDS if status == 429 else RETRY_SECONDS * (status in _GATEWAY_FAULTS)
            if not retry or time.monotonic() - start >= max_wait:
                raise (InputError if status in (400, 401) else TaskmillError)(f"{self.address}: {reply}")
            time.sleep(pause := min(2 * pause, 2))

    def beat(self) -> None:
        """Says that this process is alive. An earlier taskmill's server has no use for that."""
        self._send("POST", f"/clients/{HEARTBEAT.client_id}", None, RETRY_SECONDS)

    def _send(
        self, method: str, path: str, data: bytes | None, seconds: float = REPLY_SECONDS
    ) -> tuple[int, Any]:
        """The status, with the document if that is 200, and otherwise with what went wrong."""
        parts = urlsplit(self.address)
        connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self.token or ''}".strip()}
        headers[CLIENT_HEADER] = HEARTBEAT.client_id
        try:
            with closing(connect(parts.netloc, timeout=seconds)) as connection:
                connection.request(method, parts.path + path, data, headers)
                response = connection.getresponse()
                status, text = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            return 503, f"cannot be reached ({error}). Check that `taskmill serve` is running there."
        with suppress(ValueError, KeyError, TypeError):
            return status, json.loads(text) if status == 200 else json.loads(text)["error"]
        return max(status, 404), f"answered {status}, and not as `taskmill serve` would. Check the address."


class ServedEpisode(Episode):
    """An episode that is played on the server. Losing the server ends it with the status `error`."""

    def __init__(self, client: HttpClient, opening: Json) -> None:
        opened = client.request("POST", "/episodes", opening)
        self.tools, self.max_turns, self.turns = opened["tools"], opened["max_turns"], 0
        self._client, self._path = client, f"/episodes/{opened['id']}"
        self._messages = opened["messages"]
        self._score = None
        self._lock = threading.RLock()
        HEARTBEAT.add(self, client.beat)

    def step(self, message: Any) -> list[Json]:
        message, tool_calls = read_turn(message)
        with self._lock:
            if self.done:
                return [tool_message(call, OVER) for call in tool_calls]
            self.turns += 1
            try:
                turn = {"message": message, "turn": self.turns}
                played = self._client.request("POST", f"{self._path}/turns", turn)
            except TaskmillError as fault:
                replies = [tool_message(call, FAILED) for call in tool_calls]
                replies = replies or [{"role": "user", "content": FAILED}]
                self._end(Score(False, 0.0, "error", {"reason": str(fault)}))
            else:
                replies = played["replies"]
                if played["score"]:
                    self._end(Score(**played["score"]))
            self._messages += [message, *replies]
            return replies

    def _end(self, score: Score) -> None:
        self._score = score
        HEARTBEAT.discard(self)
        with suppress(TaskmillError):  # then it expires
            self._client.request("DELETE", self._path, retry=False)


class ServedCorpus:
    """A corpus at a `taskmill serve`, with `Corpus`'s methods for finding and playing tasks.

    Its tasks have an empty `reference`, `assets`, `spec` and `evidence`: those never leave the server.
    """

    def __init__(self, address: str, token: str | None = None) -> None:
        if not _ADDRESS.fullmatch(address):
            raise InputError("That is not a server's address. Write http://HOST:PORT, with no token in it.")
        self.location = address.rstrip("/")
        self._client = HttpClient(self.location, configured_token(token))
        described = self._client.request("GET", "/corpus", retry=False)
        if not isinstance(described, dict) or "version" not in described:
            raise TaskmillError(f"{self.location}: this is not `taskmill serve`. Check the address.")
        self.version: str = described["version"]

    def tasks(
        self,
        family: str | None = None,
        split: str | None = None,
        *,
        kind: str | None = None,
        environment: str | None = None,
        difficulty: str | None = None,
        level: LevelChoice | None = None,
    ) -> list[Task]:
        wanted = {"family": family, "split": split}
        wanted |= {"kind": kind, "environment": environment, "difficulty": difficulty}
        if level is not None:
            if not (levels := level_filter(level)):
                return []
            wanted["level"] = levels_text(levels)
        query = urlencode({name: value for name, value in wanted.items() if value is not None})
        return [from_public(row) for row in self._client.request("GET", f"/tasks?{query}")]

    def task(self, id: str) -> Task:
        return from_public(self._client.request("GET", f"/tasks/{quote(id, safe='')}"))

    def find(self, ids: Sequence[str]) -> list[Task]:
        return [self.task(id) for id in ids]

    def episode(
        self, task: Task | str, *, reward: Reward = "binary", max_turns: int | None = None
    ) -> Episode:
        id = task if isinstance(task, str) else task.id
        return ServedEpisode(self._client, {"task": id, "reward": reward, "max_turns": max_turns})

    def __repr__(self) -> str:
        return f"<Corpus {self.version} at {self.location}>"
