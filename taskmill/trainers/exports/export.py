"""Every format that a corpus can be exported in."""

import json
from collections.abc import Callable
from pathlib import Path

from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Json
from taskmill.trainers.exports import chat_sft, harbor, trl_and_verl
from taskmill.trainers.exports.export_folder import RECORD, Export, Written, new_folder, write_text

EXPORTERS: dict[str, Callable[[Export, Path], Written]] = {
    "trl": trl_and_verl.write_trl,
    "verl": trl_and_verl.write_verl,
    "harbor": harbor.write,
    "chat": chat_sft.write,
}


def export(request: Export, to: str, out: Path) -> Json:
    """Returns the record that it wrote."""
    corpus = request.corpus
    with new_folder(out) as folder:
        written = EXPORTERS[to](request, folder)
        if not written.splits:
            reasons = "; ".join(f"{count:,}: {reason}" for reason, count in written.left_out.most_common())
            raise TaskmillError(f"{corpus.location}: nothing could be exported to {to} ({reasons}).")
        record = {
            "to": to,
            "corpus": corpus.location,
            "version": corpus.version,
            "reward": request.reward,
            "splits": dict(written.splits),
            "left_out": dict(written.left_out),
            **written.settings,
        }
        write_text(folder / RECORD, json.dumps(record, indent=1) + "\n")
    return record
