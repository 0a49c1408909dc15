"""Finds a benchmark's questions, queries and tables in a corpus.

An item that any data could give, such as `SELECT count(*) FROM t`, counts only where its database is known to
be the task's: by its name, or by another of its items.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import polars as pl

from taskmill.corpora.audit.benchmark import (
    BenchmarkTable,
    Item,
    Query,
    Question,
    Unread,
    question_hash,
    squeezed,
)
from taskmill.corpora.audit.canonical_sql import CanonicalQuery, canonical, keys_in_any_dialect
from taskmill.corpora.audit.same_data import CorpusData, Part, marks_of
from taskmill.corpora.audit.task_facts import TaskFacts
from taskmill.engines.bm25_search import terms
from taskmill.schemas.manifest import Manifest

MIN_QUESTION_BYTES = 10  # of letters and digits
TELLING_QUESTION_BYTES = 24
TELLING_QUERY_SIZE = 4  # its steps, constants and uncommon names
TELLING_PROBE_SIZE = 7  # for a query that a reference only runs on its way to the last
MIN_SHARED_COLUMNS = 0.75  # of the wider table's; or else all of the narrower's, and half of the wider's
TELLING_COLUMNS = 3  # besides those that any table has
_COMMON_COLUMNS = {"id", "name", "code", "type", "title", "description", "value", "date", "status"}
_PROMPTS_AT_ONCE = 10_000
_STRING = re.compile(r"'((?:[^'%]|'')*)'|'[^']*'")  # the group is empty for a pattern or a date's format


@dataclass(frozen=True)
class Match:
    """One item of a benchmark, and where the corpus has it."""

    kind: str  # question, query or table
    item: str  # its place in the benchmark
    text: str
    how: str
    environments: tuple[str, ...]
    tasks: tuple[str, ...]  # none for a table, since all its environment's tasks hold it


@dataclass(frozen=True)
class Overlap:
    """What was compared of one benchmark, and what was found."""

    benchmark: str
    compared: dict[str, int]  # by kind
    matches: list[Match]
    warnings: list[str]


@dataclass(frozen=True)
class _Hit:
    kind: str
    place: str
    database: str
    text: str
    how: str
    environment: str
    task: str | None
    telling: bool


def find_overlap(
    name: str,
    items: Iterable[Item | Unread],
    tasks: Sequence[TaskFacts],
    data: CorpusData,
    manifest: Manifest,
) -> Overlap:
    """Compares a benchmark's items with the tasks. A table is let go as soon as it has been compared."""
    questions, queries, warnings, hits, tables = [], [], [], list[_Hit](), 0
    by_name = defaultdict(list)
    for part in data.parts:
        by_name[squeezed(part.table)].append(part)
    for item in items:
        if isinstance(item, Unread):
            warnings.append(item.sentence)
        elif isinstance(item, BenchmarkTable):
            hits += _table_hits(item, by_name.get(squeezed(item.text), ()), data)
            tables += 1
        elif isinstance(item, Question):
            questions.append(item)
        elif isinstance(item, Query):
            queries.append(item)
    forms = {text: canonical(text) for text in {query.text for query in queries}}
    parsed = [(query, form) for query in queries if (form := forms[query.text])]
    if unparsed := [query.place for query in queries if not forms[query.text]]:
        warnings.append(f"Queries that do not parse were not compared: {len(unparsed):,}, as {unparsed[0]}.")
    hits = [
        *_prompt_hits(questions, tasks),
        *_seed_hits(questions, tasks, manifest),
        *_query_hits(parsed, tasks),
        *hits,
    ]
    compared = {"questions": len(questions), "queries": len(parsed), "tables": tables}
    return Overlap(name, compared, _matches(hits), warnings)


def _matches(hits: Sequence[_Hit]) -> list[Match]:
    related = {(hit.database, hit.environment) for hit in hits if hit.telling}
    found = defaultdict(list)
    for hit in hits:
        if (hit.database, hit.environment) in related or squeezed(hit.database) == squeezed(hit.environment):
            found[hit.kind, hit.place, hit.text].append(hit)
    return [
        Match(
            *item,
            how=own[0].how,
            environments=tuple(dict.fromkeys(hit.environment for hit in own)),
            tasks=tuple(dict.fromkeys(hit.task for hit in own if hit.task)),
        )
        for item, own in found.items()
    ]


def _hit(kind: str, item: Item, how: str, task: TaskFacts, telling: bool = True) -> _Hit:
    return _Hit(kind, item.place, item.database, item.text, how, task.environment, task.id, telling)


def _prompt_hits(questions: Sequence[Question], tasks: Sequence[TaskFacts]) -> Iterator[_Hit]:
    """Questions that stand in a prompt. A short one is telling only as a line of its own."""
    by_letters = defaultdict(list)
    for question in questions:
        if len((letters := squeezed(question.text)).encode()) >= MIN_QUESTION_BYTES:
            by_letters[letters].append(question)
    for start in range(0, len(tasks), _PROMPTS_AT_ONCE) if by_letters else ():
        batch, letters_of = tasks[start : start + _PROMPTS_AT_ONCE], cache(squeezed)
        prompts = pl.Series(["".join(map(letters_of, task.paragraphs)) for task in batch])
        found = prompts.str.extract_many(list(by_letters), overlapping=True).to_list()
        for task, contained in zip(batch, found, strict=True):
            for letters in dict.fromkeys(contained):
                lines = (squeezed(line) for text in task.paragraphs for line in text.splitlines())
                telling = len(letters.encode()) >= TELLING_QUESTION_BYTES or letters in lines
                yield from (_hit("question", q, "in the prompt", task, telling) for q in by_letters[letters])


def _seed_hits(
    questions: Sequence[Question], tasks: Sequence[TaskFacts], manifest: Manifest
) -> Iterator[_Hit]:
    """Questions that tasks were made from. A task that has no hash of its own is known by file and number."""
    known: defaultdict[object, list[Question]] = defaultdict(list)
    for question in questions:
        known[question_hash(question.text)].append(question)
        known[question.record].append(question)
    files = {source.name: source.sha256 for source in manifest.sources}
    for task in tasks:
        source, _, number = task.seed.get("id", "").rpartition("#")
        record = files.get(source), int(number) if number.isdecimal() else 0
        for question in known.get(task.seed.get("question") or record, ()):
            yield _hit("question", question, "the source question", task)


def _query_hits(
    queries: Sequence[tuple[Query, CanonicalQuery]], tasks: Sequence[TaskFacts]
) -> Iterator[_Hit]:
    """Parsing is slow, so a reference's query is parsed only if it has the words of one of these."""
    by_key, by_word, users = defaultdict(list), defaultdict(set), defaultdict(list)
    outlines = {(_words(" ".join(form.names)), _words(query.text)) for query, form in queries}
    uses = Counter(word for names, _ in outlines for word in names)
    for names, words in outlines:
        by_word[min(names, key=uses.__getitem__, default="select")].add((names, words))
    for query, form in queries:
        by_key[form.key].append((query, form.steps + len((form.names - _COMMON_COLUMNS) | form.constants)))
    for task in tasks if queries else ():
        for text in task.queries:
            users[text].append(task)
    for text, own in users.items():
        words, strings = _words(text), _words(" ".join(_STRING.findall(text)))
        if any(names <= words and strings <= all_ for word in words for names, all_ in by_word.get(word, ())):
            found = [each for key in sorted(keys_in_any_dialect(text)) for each in by_key[key]]
            for (query, size), task in product(found, own):
                least = TELLING_QUERY_SIZE if text == task.queries[-1] else TELLING_PROBE_SIZE
                yield _hit("query", query, "in the reference", task, size >= least)


def _words(text: str) -> frozenset[str]:
    """Without numbers, which have several spellings."""
    return frozenset(word for word in terms(text) if not word.isdecimal())


def _table_hits(table: BenchmarkTable, namesakes: Iterable[Part], data: CorpusData) -> Iterator[_Hit]:
    def hit(part: Part, how: str, telling: bool) -> _Hit:
        where = f"{how} of {part.environment}.{part.table}"
        return _Hit("table", table.place, table.database, table.text, where, part.environment, None, telling)

    if table.rows is not None:
        yield from (hit(part, "the rows", True) for part in data.with_rows_of(marks_of(table.rows)))
    for part in namesakes if table.text else ():
        ours, theirs = set(map(squeezed, part.columns)), set(map(squeezed, table.columns))
        shared, (narrower, wider) = ours & theirs, sorted([len(ours), len(theirs)])
        if len(shared) >= MIN_SHARED_COLUMNS * wider or len(shared) == narrower >= wider / 2:
            yield hit(part, "the name and columns", len(shared - _COMMON_COLUMNS) >= TELLING_COLUMNS)
