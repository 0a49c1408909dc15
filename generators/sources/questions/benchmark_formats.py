"""Reads a source question from a record of Spider, BIRD, HotpotQA, 2WikiMultihopQA or MuSiQue."""

import json
import re
import unicodedata
from typing import Any

from taskmill.generators.sources.questions.read_records import QuestionRecord
from taskmill.schemas.source_questions import (
    BrokenQuestion,
    Paragraph,
    SearchQuestion,
    SourceQuestion,
    SqlQuestion,
)

MAX_FIELD_CHARS = 10_000
DISTRACTORS = 4  # kept of each record

# Spider also has `sql`, which holds a parse tree, so `query` comes first.
_QUERY = ("query", "sql", "gold_sql", "sql_query")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f]")  # colour codes too
_DATABASE = ("db_id", "database", "db", "db_name")


class _BrokenRecord(Exception):
    """The message is a short fixed phrase, by which such records are counted."""


def kind_of(record: QuestionRecord) -> str | None:
    """`text2sql` or `search`, by the record's fields, or None if it has those of neither."""
    if not record or "question" not in record:
        return None
    if record.keys() & _QUERY and record.keys() & _DATABASE:
        return "text2sql"
    return "search" if "answer" in record and record.keys() & {"supporting_facts", "paragraphs"} else None


def to_question(kind: str, id: str, record: QuestionRecord) -> SourceQuestion:
    """The record as a question of this kind, or as a broken one that says what it lacks."""
    if record is None:
        return BrokenQuestion(id, "not a JSON object")
    try:
        return _sql_question(id, record) if kind == "text2sql" else _search_question(id, record)
    except _BrokenRecord as fault:
        return BrokenQuestion(id, str(fault))


def _sql_question(id: str, record: dict[str, Any]) -> SqlQuestion:
    question, hint = _tidy(_field(record, "question")), record.get("evidence")
    database, query = _tidy(_field(record, *_DATABASE)), _field(record, *_QUERY)
    return SqlQuestion(id, database, question, query, _tidy(hint) if isinstance(hint, str) else "")


def _search_question(id: str, record: dict[str, Any]) -> SearchQuestion:
    question, answer = _tidy(_field(record, "question")), _tidy(_field(record, "answer"))
    if record.get("answerable") is False:
        raise _BrokenRecord("marked unanswerable")
    try:
        marked, hops = _musique(record) if record.get("paragraphs") else _hotpot(record)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise _BrokenRecord("malformed paragraphs") from None
    usable = {
        paragraph: supports for paragraph, supports in marked if 0 < len(paragraph.text) < MAX_FIELD_CHARS
    }
    supporting = tuple(paragraph for paragraph, supports in marked if supports)
    if not supporting or not usable.keys() >= set(supporting):
        raise _BrokenRecord("no supporting paragraph")
    distracting = [paragraph for paragraph in usable if paragraph not in supporting][:DISTRACTORS]
    return SearchQuestion(
        id, question, answer, tuple(dict.fromkeys(supporting)), tuple(distracting), tuple(hops)
    )


def _hotpot(record: dict[str, Any]) -> tuple[list[tuple[Paragraph, bool]], list[str]]:
    """Each paragraph with whether it supports the answer, and the entities of 2WikiMultihopQA's evidence."""
    titles = {_tidy(title) for title, _ in _pairs(record["supporting_facts"], "title", "sent_id")}
    marked = []
    for title, text in _pairs(record["context"], "title", "sentences", "content"):
        paragraph = Paragraph(_tidy(title), _tidy(text if isinstance(text, str) else " ".join(text)))
        marked.append((paragraph, paragraph.title in titles))
    if len(titles) > sum(supports for _, supports in marked):
        raise _BrokenRecord("no supporting paragraph")
    triples = _nested(record.get("evidences") or [])
    return marked, [_tidy(triple[2]) for triple in triples if isinstance(triple, list)]


def _musique(record: dict[str, Any]) -> tuple[list[tuple[Paragraph, bool]], list[str]]:
    """Each paragraph with whether it supports the answer, and the answers of the sub-questions."""
    marked = []
    for each in _nested(record["paragraphs"]):
        paragraph = Paragraph(_tidy(each["title"]), _tidy(each["paragraph_text"]))
        marked.append((paragraph, each["is_supporting"] in (True, "true")))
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
    """The first of these fields that holds text or a number."""
    for value in map(record.get, names):
        if type(value) in (str, int, float) and _tidy(text := str(value).strip()):
            if len(text) > MAX_FIELD_CHARS:
                raise _BrokenRecord(f"{names[0]} too long")
            return text.encode(errors="replace").decode()
    raise _BrokenRecord(f"no {names[0]}")


def _tidy(text: str) -> str:
    composed = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    return " ".join(_CONTROLS.sub("", composed).split())
