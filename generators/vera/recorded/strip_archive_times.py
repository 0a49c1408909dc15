"""Takes the clock out of the archives that a run made, so that a task is the same whenever it is built."""

import gzip
import io
import tarfile
import time
import zipfile
import zlib
from functools import lru_cache

from taskmill.engines.compare.file_contents import MAX_UNPACKED
from taskmill.engines.shell.workspace_io import MODIFIED
from taskmill.schemas.workspace import Workspace

_DAY = 24 * 3600


def timeless(state: Workspace, start: Workspace) -> Workspace:
    originals = {entry.data for entry in start.values()}
    made = {path: entry for path, entry in state.files.items() if entry.data not in originals}
    changes = {path: entry._replace(data=_settled(entry.data)) for path, entry in made.items()}
    return state if changes == made else state.changed(changes)


@lru_cache(maxsize=16)
def _settled(data: bytes) -> bytes:
    """The same bytes, unless they are an archive that bears today's date."""
    try:
        if data.startswith(b"\x1f\x8b"):
            inner = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED + 1)
            settled = _settled(inner) if inner[257:262] == b"ustar" else inner
            dated = settled != inner or _recent(int.from_bytes(data[4:8], "little"))
            return gzip.compress(settled, mtime=0) if dated and len(inner) <= MAX_UNPACKED else data
        return _tar(data) if data[257:262] == b"ustar" else _zip(data) if data.startswith(b"PK\3\4") else data
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, tarfile.TarError, zipfile.BadZipFile):
        return data  # a run may well have made a broken one


def _recent(seconds: float) -> bool:
    return abs(time.time() - seconds) < _DAY


def _tar(data: bytes) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(data)) as old, tarfile.open(fileobj=packed, mode="w") as new:
        if (
            not any(_recent(member.mtime) for member in old)
            or sum(member.size for member in old) > MAX_UNPACKED
        ):
            return data
        for member in old:
            member.mtime, member.pax_headers = MODIFIED if _recent(member.mtime) else member.mtime, {}
            new.addfile(member, old.extractfile(member) if member.isfile() else None)
    return packed.getvalue()


def _zip(data: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        members = old.infolist()
        dated = any(_recent(time.mktime((*member.date_time, 0, 0, 0))) for member in members)
        # Info-ZIP also notes when each member was last read, in an extra field.
        if not (dated or any(m.extra for m in members)) or sum(m.file_size for m in members) > MAX_UNPACKED:
            return data
        for member in members:
            recent = _recent(time.mktime((*member.date_time, 0, 0, 0)))
            copy = zipfile.ZipInfo(member.filename, time.gmtime(MODIFIED)[:6] if recent else member.date_time)
            copy.external_attr = member.external_attr
            new.writestr(copy, old.read(member), member.compress_type)
    return packed.getvalue()
