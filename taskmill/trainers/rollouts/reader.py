"""Reads a folder of rollouts, whether its run ended, was killed, or is still going.

DIR/rollouts.json            the settings
DIR/episodes/00000.parquet   finished episodes; such a file is never rewritten
DIR/episodes/errors.parquet  those that ended in an error or were cut off, and may be played again
DIR/.journal                 episodes that are not in a Parquet file yet, one JSON row a line
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from taskmill.corpora.parquet_bytes import from_parquet
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.rollout import (
    FORMAT,
    ROLLOUT_SCHEMA,
    SETTINGS,
    Rollout,
    Settings,
    rollout_from_row,
    with_every_column,
)
from taskmill.schemas.task import Json

EPISODES = "episodes"
ERRORS = f"{EPISODES}/errors.parquet"
JOURNAL = ".journal"


class Rollouts:
    """A folder of rollouts.

    Iterating gives each (task, sample) once; a finished episode hides an earlier error.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self.settings = _read_settings(self.folder / SETTINGS)

    def __iter__(self) -> Iterator[Rollout]:
        return map(rollout_from_row, self.rows())

    def rows(self, columns: Sequence[str] = ROLLOUT_SCHEMA.names) -> Iterator[Json]:
        """Some columns, with JSON left as text. `task_id`, `sample` and `status` always come too."""
        columns = list(dict.fromkeys(["task_id", "sample", "status", *columns]))
        finished: set[tuple[str, int]] = set()
        failed: dict[tuple[str, int], Json] = {}
        for row in self._stored_rows(columns):
            key = row["task_id"], row["sample"]
            if row["status"] == "error":
                failed[key] = row
            elif key not in finished:
                finished.add(key)
                yield row
        yield from (row for key, row in failed.items() if key not in finished)

    def _stored_rows(self, columns: list[str]) -> Iterator[Json]:
        journal = read_journal(self.folder)  # first: a live run may move its rows into a new file
        for file in sorted((self.folder / EPISODES).glob("*.parquet")):
            yield from read_rows(file, columns)
        yield from ({name: row[name] for name in columns} for row in journal)


def read_rows(file: Path, columns: Sequence[str] = ROLLOUT_SCHEMA.names) -> list[Json]:
    """The rows of one Parquet file of rollouts, or none if it is missing."""
    try:
        table = from_parquet(file.read_bytes(), list(dict.fromkeys([*columns, "difficulty"])))
        return [{name: row[name] for name in columns} for row in map(with_every_column, table.to_pylist())]
    except FileNotFoundError:
        return []  # there is a file of errors only while there are errors
    except (ValueError, OSError, KeyError):
        raise TaskmillError(
            f"{file}: not a Parquet file of rollouts. Restore it, or remove it and run `rollout` again."
        ) from None


def read_journal(folder: Path) -> list[Json]:
    """The rows in a folder's journal. A line that a kill or a power cut left unfinished is skipped."""
    try:
        lines = (folder / JOURNAL).read_bytes().split(b"\n")
    except FileNotFoundError:
        return []
    rows = []
    for line in lines:
        with suppress(ValueError):
            rows.append(with_every_column(json.loads(line)))
    return rows


def _read_settings(file: Path) -> Settings:
    try:
        document = json.loads(file.read_bytes())
        if document["format"] != FORMAT:
            raise InputError(
                f"{file}: format {document['format']!r:.20} is unknown; this taskmill reads format {FORMAT}. "
                "Upgrade taskmill."
            )
        return Settings.model_validate(document)
    except OSError:
        raise InputError(
            f"{file.parent}: there is no {SETTINGS} here. Give a folder that `taskmill rollout` wrote."
        ) from None
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{file}: not the settings of a run. Restore the file.") from None
