"""Runs an export: picks the writer for a format, and records the result in export.json."""

import json
from collections.abc import Callable
from pathlib import Path

from taskmill.corpora.licences import licence_text, licences
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Json
from taskmill.trainers.exports import chat_sft, harbor, nemo_gym, trl_and_verl
from taskmill.trainers.exports.export_folder import (
    RECORD,
    ExportCounts,
    ExportRequest,
    new_folder,
    write_text,
)

LICENCE_FILE = "LICENSE"
EXPORTERS: dict[str, Callable[[ExportRequest, Path], ExportCounts]] = {
    "trl": trl_and_verl.write_trl,
    "verl": trl_and_verl.write_verl,
    "harbor": harbor.write_harbor,
    "nemo-gym": nemo_gym.write_nemo_gym,
    "chat": chat_sft.write_chat,
}


def export(request: ExportRequest, to: str, out: Path) -> Json:
    """Writes the format `to` into the new folder `out`, and returns the contents of its export.json."""
    corpus = request.corpus
    with new_folder(out) as folder:
        counts = EXPORTERS[to](request, folder)
        if not counts.splits:
            reasons = "; ".join(f"{count:,}: {reason}" for reason, count in counts.left_out.most_common())
            raise TaskmillError(f"{corpus.location}: nothing could be exported to {to} ({reasons}).")
        record = {
            "to": to,
            "corpus": corpus.location,
            "version": corpus.version,
            "reward": request.reward,
            "splits": dict(counts.splits),
            "left_out": dict(counts.left_out),
            "licences": licences(corpus.manifest),
            **counts.settings,
        }
        write_text(folder / LICENCE_FILE, licence_text(corpus.manifest))
        write_text(folder / RECORD, json.dumps(record, indent=1) + "\n")
    return record
