"""The two kinds of source that hold seeds: `text2sql` and `search`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from taskmill.generators.sources.exclusions import Patterns
from taskmill.generators.sources.expand_paths import sha256_of
from taskmill.generators.sources.pending_source import Found, named_files
from taskmill.generators.sources.questions.benchmark_formats import kind_of, to_seed
from taskmill.generators.sources.questions.read_records import read_records
from taskmill.generators.sources.raw_table import Unusable, counted
from taskmill.generators.sources.readers.decode_text import SourceFile, with_encodings
from taskmill.generators.sources.readers.detect_format import DATABASES, meant_format, unzipped_name
from taskmill.schemas.recipe import TextSourceEntry
from taskmill.schemas.source import Source
from taskmill.schemas.source_questions import BrokenSeed

MAX_SEEDS = {"text2sql": 50_000, "search": 5_000}  # of one file; every shard is sent its seeds
_SNIFFED_RECORDS, _SNIFFED_BYTES = 20, 1 << 20
_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx"}
_NEEDS = {
    "text2sql": "db_id, question and query",
    "search": "question, answer and paragraphs, as in HotpotQA, 2WikiMultihopQA or MuSiQue",
}


def holds(kind: str, path: Path, *, named: bool = False) -> bool:
    """Goes by the fields of the first records."""
    if meant_format(path) in DATABASES or not (named or unzipped_name(path).suffix.lower() in _SUFFIXES):
        return False
    try:
        records = read_records(SourceFile(path, peek=True), _SNIFFED_BYTES)
        return kind in map(kind_of, islice(records, _SNIFFED_RECORDS))
    except Unusable:
        return False


def find(kind: str, entry: TextSourceEntry, base: Path) -> Iterator[Found]:
    for name, path in named_files(entry, base, partial(holds, kind), f"file of records with {_NEEDS[kind]}"):
        # Seeds for shop.sqlite are often in shop.json, and no two sources may share a name.
        own = f"{name}.{kind}" if kind == "text2sql" and not entry.name else name
        yield Found(own, path, partial(_read, kind, own, SourceFile(path, entry.encoding), entry.licence))


def _read(kind: str, name: str, file: SourceFile, licence: str | None, excluded: Patterns) -> Source:
    records = islice(read_records(file), MAX_SEEDS[kind] + 1)
    seeds = [to_seed(kind, f"{name}#{number}", record) for number, record in enumerate(records, 1)]
    broken = [seed for seed in seeds if isinstance(seed, BrokenSeed)]
    if len(broken) == len(seeds):
        first = f" (the first: {broken[0].reason})" if broken else ""
        raise Unusable(
            f"it holds no record with {_NEEDS[kind]}{first}; check its fields, or list it under another kind"
        )
    notes = [f"Read only the first {MAX_SEEDS[kind]:,} records."] if seeds[MAX_SEEDS[kind] :] else []
    if broken:
        notes.append(
            f"Left out {counted(len(broken), 'record')}, such as {broken[0].id}: {broken[0].reason}."
        )
    content = tuple(seeds[: MAX_SEEDS[kind]])
    source = Source(name, kind, file.path.name, sha256_of([file.path]), content, licence, tuple(notes))
    return with_encodings(source, [file])
