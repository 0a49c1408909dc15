"""Turns a record of Spider, BIRD, HotpotQA, 2WikiMultihopQA, MuSiQue or a plain table into a seed."""

import json
import re
import unicodedata
from typing import Any

from taskmill.generators.sources.questions.read_records import Record
from taskmill.schemas.source_questions import BrokenSeed, Paragraph, SearchSeed, Seed, SqlSeed

MAX_FIELD_CHARS = 10_000
DISTRACTORS = 4  # kept of each record

# Spider also has `sql`, which holds a parse tree, so `query` comes first.
_QUERY = ("query", "sql", "gold_sql", "sql_query")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f]")  # colour codes too
_DATABASE = ("db_id", "database", "db", "db_name")


class _Broken(Exception):
    """The message is a short fixed phrase, by which such records are counted."""


def kind_of(record: Record) -> str | None:
    if not record or "question" not in record:
        return None
    if record.keys() & _QUERY and record.keys() & _DATABASE:
        return "text2sql"
    return "search" if "answer" in record and record.keys() & {"supporting_facts", "paragraphs"} else None


def to_seed(kind: str, id: str, record: Record) -> Seed:
    if record is None:
        return BrokenSeed(id, "not a JSON object")
    try:
        return _sql_seed(id, record) if kind == "text2sql" else _search_seed(id, record)
    except _Broken as fault:
        return BrokenSeed(id, str(fault))


def _sql_seed(id: str, record: dict[str, Any]) -> SqlSeed:
    question, hint = _tidy(_field(record, "question")), record.get("evidence")
    database, query = _tidy(_field(record, *_DATABASE)), _field(record, *_QUERY)
    return SqlSeed(id, database, question, query, _tidy(hint) if isinstance(hint, str) else "")


def _search_seed(id: str, record: dict[str, Any]) -> SearchSeed:
    question, answer = _tidy(_field(record, "question")), _tidy(_field(record, "answer"))
    if record.get("answerable") is False:
        raise _Broken("marked unanswerable")
    try:
        marked, stops = _musique(record) if record.get("paragraphs") else _hotpot(record)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise _Broken("malformed paragraphs") from None
    usable = {
        paragraph: supports for paragraph, supports in marked if 0 < len(paragraph.text) < MAX_FIELD_CHARS
    }
    supporting = tuple(paragraph for paragraph, supports in marked if supports)
    if not supporting or not usable.keys() >= set(supporting):
        raise _Broken("no supporting paragraph")
    distracting = [paragraph for paragraph in usable if paragraph not in supporting][:DISTRACTORS]
    return SearchSeed(
        id, question, answer, tuple(dict.fromkeys(supporting)), tuple(distracting), tuple(stops)
    )


def _hotpot(record: dict[str, Any]) -> tuple[list[tuple[Paragraph, bool]], list[str]]:
    """2WikiMultihopQA has the same form, and adds triples of evidence."""
    titles = {_tidy(title) for title, _ in _pairs(record["supporting_facts"], "title", "sent_id")}
    marked = [
        (
            Paragraph(_tidy(title), _tidy(text if isinstance(text, str) else " ".join(text))),
            _tidy(title) in titles,
        )
        for title, text in _pairs(record["context"], "title", "sentences", "content")
    ]
    if len(titles) > sum(supports for _, supports in marked):
        raise _Broken("no supporting paragraph")
    triples = _nested(record.get("evidences") or [])
    return marked, [_tidy(triple[2]) for triple in triples if isinstance(triple, list)]


def _musique(record: dict[str, Any]) -> tuple[list[tuple[Paragraph, bool]], list[str]]:
    marked = [
        (
            Paragraph(_tidy(each["title"]), _tidy(each["paragraph_text"])),
            each["is_supporting"] in (True, "true"),
        )
        for each in _nested(record["paragraphs"])
    ]
    return marked, [_tidy(step["answer"]) for step in _nested(record.get("question_decomposition") or [])]


def _pairs(value: Any, first: str, *seconds: str) -> list[Any]:
    """A list of pairs, which the Hub's export turns into two columns."""
    value = _nested(value)
    if not isinstance(value, dict):
        return list(value)
    second = next((value[name] for name in seconds if name in value), None)
    return list(zip(value[first], second or [], strict=True))


def _nested(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _field(record: dict[str, Any], *names: str) -> str:
    for value in map(record.get, names):
        if type(value) in (str, int, float) and _tidy(text := str(value).strip()):
            if len(text) > MAX_FIELD_CHARS:
                raise _Broken(f"{names[0]} too long")
            return text.encode(errors="replace").decode()
    raise _Broken(f"no {names[0]}")


def _tidy(text: str) -> str:
    composed = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    return " ".join(_CONTROLS.sub("", composed).split())
