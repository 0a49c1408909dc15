"""Finds and reads the two kinds of source that hold hybrid's source questions: `text2sql` and `search`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from taskmill.generators.sources.expand_paths import sha256_of
from taskmill.generators.sources.questions.benchmark_formats import kind_of, to_question
from taskmill.generators.sources.questions.read_records import read_records
from taskmill.generators.sources.raw_table import UnusableSource, counted
from taskmill.generators.sources.readers.decode_text import SourceFile, with_encodings
from taskmill.generators.sources.readers.detect_format import DATABASES, detect_format, unzipped_name
from taskmill.generators.sources.unread_source import PendingSource, named_files
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.recipe import TextSourceEntry
from taskmill.schemas.source import Source
from taskmill.schemas.source_questions import BrokenQuestion

MAX_QUESTIONS = {"text2sql": 50_000, "search": 5_000}  # of one file; every shard is sent its questions
_SNIFFED_RECORDS, _SNIFFED_BYTES = 20, 1 << 20
_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx"}
_NEEDS = {
    "text2sql": "db_id, question and query",
    "search": "question, answer and paragraphs, as in HotpotQA, 2WikiMultihopQA or MuSiQue",
}


def is_source(kind: str, path: Path, *, named: bool = False) -> bool:
    """Whether one of a file's first records has the fields of this kind of question."""
    has_suffix = unzipped_name(path).suffix.lower() in _SUFFIXES
    if not (named or has_suffix) or detect_format(path, named=False) in DATABASES:
        return False
    try:
        records = read_records(SourceFile(path, peek=True), _SNIFFED_BYTES)
        return kind in map(kind_of, islice(records, _SNIFFED_RECORDS))
    except UnusableSource:
        return False


def find(kind: str, entry: TextSourceEntry, base: Path) -> Iterator[PendingSource]:
    """A source for each file of the entry. Its content is a tuple of questions, broken ones included."""
    noun = f"file of records with {_NEEDS[kind]}"
    for name, path in named_files(entry, base, partial(is_source, kind), noun):
        # Questions on shop.sqlite are often in shop.json, and no two sources may share a name.
        own = f"{name}.{kind}" if kind == "text2sql" and not entry.name else name
        yield PendingSource(own, path, partial(_read, kind, own, path, entry), files=[path])


def _read(kind: str, name: str, path: Path, entry: TextSourceEntry, excluded: NamePatterns) -> Source:
    file, limit = SourceFile(path, entry.encoding), MAX_QUESTIONS[kind]
    records = islice(read_records(file), limit + 1)
    questions = [to_question(kind, f"{name}#{number}", record) for number, record in enumerate(records, 1)]
    broken = [question for question in questions if isinstance(question, BrokenQuestion)]
    if len(broken) == len(questions):
        first = f" (the first: {broken[0].reason})" if broken else ""
        raise UnusableSource(
            f"it holds no record with {_NEEDS[kind]}{first}; check its fields, or list it under another kind"
        )
    notes = [f"Read only the first {limit:,} records."] if questions[limit:] else []
    if broken:
        notes.append(
            f"Left out {counted(len(broken), 'record')}, such as {broken[0].id}: {broken[0].reason}."
        )
    content = tuple(questions[:limit])
    source = Source(name, kind, path.name, sha256_of([path]), content, entry.licence, tuple(notes))
    return with_encodings(source, [file])
