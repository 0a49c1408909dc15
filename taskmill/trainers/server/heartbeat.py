"""Tells servers that this process is alive while it has episodes open there, however long they are idle."""

import os
import secrets
import threading
import time
import weakref
from collections.abc import Callable

from taskmill.trainers.server.protocol import HEARTBEAT_SECONDS


class Heartbeat:
    """One thread for the process, which runs only while there is an episode to beat for."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.client_id = secrets.token_hex(16)
        self._beats: weakref.WeakKeyDictionary[object, Callable[[], None]] = weakref.WeakKeyDictionary()
        self._lock, self._running = threading.Lock(), False

    def add(self, episode: object, beat: Callable[[], None]) -> None:
        """Calls `beat` now and then until the episode is discarded or collected. Equal beats are one."""
        with self._lock:
            self._beats[episode] = beat
            if not self._running:
                threading.Thread(target=self._run, name="taskmill heartbeat", daemon=True).start()
                self._running = True

    def discard(self, episode: object) -> None:
        with self._lock:
            self._beats.pop(episode, None)

    def _run(self) -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            with self._lock:
                if not (beats := set(self._beats.values())):
                    self._running = False
                    return
            for beat in beats:
                beat()


HEARTBEAT = Heartbeat()
os.register_at_fork(after_in_child=HEARTBEAT.reset)
