"""Writes a folder of rollouts. An episode is on disk the moment it ends, so a kill loses none."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from taskmill.corpora.atomic_io import check_writable, locked, translate_write_errors, write_atomically
from taskmill.corpora.parquet_bytes import to_parquet
from taskmill.schemas.errors import InputError
from taskmill.schemas.rollout import (
    CUT_BY_SETTING,
    SETTINGS,
    Rollout,
    Settings,
    rollout_to_row,
    rows_to_arrow,
)
from taskmill.schemas.sampling import token_limit
from taskmill.schemas.task import Json
from taskmill.trainers.rollouts.reader import EPISODES, ERRORS, JOURNAL, Rollouts, read_journal, read_rows

JOURNAL_BYTES = 32 << 20  # then its rows move into a Parquet file

Key = tuple[str, int]  # task id and sample


class RolloutWriter:
    """Appends episodes to a folder, from any thread. Get one from `open_writer`.

    Of the keys that the folder had when it was opened, `to_repeat` holds those that are worth playing again,
    and `settled` the others: finished, or cut off by a limit or a filter that still stands.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._closed = False
        self._flush_journal()  # whatever a killed run left, so that no line is added to half of one
        stored = Rollouts(folder)
        rows = list(stored.rows(["finish_reason", "max_tokens"]))
        self.any_finished = any(row["status"] != "error" for row in rows)
        self.to_repeat = {_key(row) for row in rows if _worth_repeating(row, stored.settings)}
        self.settled = set(map(_key, rows)) - self.to_repeat

    def add(self, rollout: Rollout) -> None:
        """Appends an episode to the journal, and syncs it to disk."""
        line = f"{json.dumps(rollout_to_row(rollout))}\n".encode()
        with self._lock:
            if self._closed:
                return  # it outlived an interrupted run
            with (self._folder / JOURNAL).open("ab") as journal:
                journal.write(line)
                journal.flush()
                os.fsync(journal.fileno())
                full = journal.tell() >= JOURNAL_BYTES
            if full:
                self._flush_journal()

    def close(self) -> None:
        """Moves the journal's episodes into Parquet. Any that are added later are dropped."""
        with self._lock:
            self._closed = True
            self._flush_journal()

    def _flush_journal(self) -> None:
        """Empties the journal into Parquet. If that is cut short, doing it again adds no row twice."""
        folder = self._folder
        rows = read_journal(folder)
        parts = sorted((folder / EPISODES).glob("[0-9]" * 5 + ".parquet"))
        flushed = {_key(row) for part in parts[-1:] for row in read_rows(part, ["task_id", "sample"])}
        if finished := [row for row in rows if row["status"] != "error" and _key(row) not in flushed]:
            number = int(parts[-1].stem) + 1 if parts else 0
            _write_rows(folder / EPISODES / f"{number:05}.parquet", sorted(finished, key=_key))
        latest = {_key(row): row for row in [*read_rows(folder / ERRORS), *rows]}
        if errors := [row for row in latest.values() if row["status"] == "error"]:
            _write_rows(folder / ERRORS, errors)
        else:
            (folder / ERRORS).unlink(missing_ok=True)
        (folder / JOURNAL).unlink(missing_ok=True)


@contextmanager
def open_writer(folder: Path, settings: Settings) -> Iterator[RolloutWriter]:
    """Locks a folder for writing: a new one, or one whose episodes were played with the same settings."""
    check_writable(folder)
    if not (folder / SETTINGS).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder}: this holds other files, and no rollouts. Give a new or an empty folder.")
    with locked(folder / ".lock", rival="run"), translate_write_errors(folder):
        _store_settings(folder, settings)
        with closing(RolloutWriter(folder)) as writer:
            yield writer


def _write_rows(file: Path, rows: list[Json]) -> None:
    write_atomically(file, to_parquet(rows_to_arrow(rows)))


def _store_settings(folder: Path, settings: Settings) -> None:
    """Writes the settings. Raises if the folder has finished episodes that were played with others.

    A limit that cut replies off may be raised, since no episode that finished had reached it.
    """
    if (folder / SETTINGS).exists():
        earlier = Rollouts(folder)
        if not (changes := earlier.settings.differences(settings)):
            return
        rows = list(earlier.rows(["finish_reason"]))
        if all(row["status"] == "error" for row in rows):
            for name in (ERRORS, JOURNAL):  # nothing has finished, so a mistyped setting may be put right
                (folder / name).unlink(missing_ok=True)
        elif not (
            settings.raises_limit_of(earlier.settings)
            and any(row["finish_reason"] == "length" for row in rows)
        ):
            listed = "; ".join(f"{name} {was!r:.60}, not {now!r:.60}" for name, (was, now) in changes.items())
            raise InputError(
                f"{folder}: its episodes were played with {listed}.\n"
                "Resume with what they were played with, or give another --out."
            )
    write_atomically(folder / SETTINGS, f"{settings.model_dump_json(indent=1)}\n".encode())


def _worth_repeating(row: Json, settings: Settings) -> bool:
    """Whether the episode ended in an error that need not come again.

    To repeat one until it fits the same limit or filter would hide the cut, and keep its bias.
    """
    if row["finish_reason"] == "length":
        return bool(row["max_tokens"] != token_limit(settings.sampling))
    return row["status"] == "error" and row["finish_reason"] not in CUT_BY_SETTING


def _key(row: Json) -> Key:
    return row["task_id"], row["sample"]
