"""One self-contained HTML page that explains a version. It is kept beside the versions, never in one."""

from pathlib import Path

from taskmill.corpora.atomic_io import is_version, write_file
from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.read.file_store import FolderStore
from taskmill.corpora.report.page import render_report
from taskmill.schemas.errors import InputError
from taskmill.schemas.manifest import VERSION_NAME
from taskmill.schemas.task import Json


def report_file(out: Path, version: str) -> Path:
    """Where an output folder keeps a version's report."""
    return out / "reports" / f"{version}.html"


def write_report(corpus: Corpus, to: Path | None = None, signals: Json | None = None) -> Path:
    """Writes a version's report, and returns the file. `signals` are as for `render_report`.

    `to` is a file or a folder. By default it is the output folder's reports/, or the current folder for a
    version that is in no output folder.
    """
    store = corpus.store
    if to is None and isinstance(store, FolderStore) and VERSION_NAME.fullmatch(store.root.name):
        to = report_file(store.root.parent, corpus.version)
    file = to or Path()
    if file.is_dir():
        file /= f"{corpus.version}.html"
    if any(map(is_version, file.resolve().parents)):
        raise InputError(f"{file}: this is inside a version, and versions never change. Give another --out.")
    write_file(file, render_report(corpus, signals).encode())
    return file
