"""Shows the form of a file in a prompt, by a few of its records or with its values masked."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from taskmill.episodes.rubrics.file_match import NUMBER
from taskmill.episodes.rubrics.records import Records
from taskmill.episodes.rubrics.text import tokens
from taskmill.generators.common.markdown import fenced
from taskmill.generators.vera.recorded.data_values import with_nines
from taskmill.generators.vera.recorded.recording import Recording, vocabulary
from taskmill.schemas.rejection import Reject

MAX_SHOWN_LINES, MAX_SHOWN_CHARS = 24, 2_000
T = TypeVar("T")

MAX_EXAMPLES = 5
_LEGEND = "where 9 stands for a digit and x for a letter, and values may be of any length"


def examples_of(items: Sequence[T], features: Callable[[T], set[Hashable]]) -> list[T]:
    """The first few items that have between them every feature of all."""
    shown, seen = list[T](), set[Hashable]()
    for each in items:
        if (own := features(each)) - seen or not shown:
            shown.append(each)
            seen |= own
    return shown


def shape_of(recording: Recording, path: str, records: Records, header: bool) -> str:
    """A few records as they are, if most stay hidden. Otherwise the whole form, with its values masked."""
    texts = records.texts or [json.dumps(each, ensure_ascii=False, default=str) for each in records.items]
    head, body = texts[:header], list(zip(texts, records.items, strict=True))[header:]
    shown = examples_of(body, lambda pair: {*recording.labels(pair[0]), *_sorts_of_value(pair[1], records)})
    notation = " (as JSON)" if records.layout == "values" and not path.endswith((".json", ".jsonl")) else ""
    if is_uniform(records) and 2 * len(shown) <= len(body) and len(shown) <= MAX_EXAMPLES:
        opening = "is a list, and " * (records.layout == "values" and not path.endswith(".jsonl"))
        what = (
            "starts with this header, and has these among its rows"
            if header
            else "has these among its entries"
        )
        return f"{opening}{what}{notation}:\n{block(path, [*head, *(text for text, _ in shown)])}\n"
    if records.layout != "values" and is_by_hand(recording, [text for text, _ in body]):
        raise Reject(
            "deliverable is in the agent's own words",
            f"{path} was typed out, and is too short to show a part of; give `check`",
        )
    if records.layout == "values":
        outline = _outline(recording, records.items if records.is_list else records.items[0])
        lines = json.dumps(outline, ensure_ascii=False).replace('"true|false"', "true|false").splitlines()
    else:
        lines = [*head, *dict.fromkeys(masked(recording, text) for text, _ in (shown if header else body))]
    return f"has this form{notation}, {_LEGEND}; like entries are shown once:\n{block(path, lines)}\n"


def is_uniform(records: Records) -> bool:
    """False for a text such as a report, in which a line may be the only one of its sort."""
    sizes = Counter(len(each) for each in records.items) if records.layout == "text" else Counter[int]()
    return len(sizes) <= 1 or len(records.items) > MAX_SHOWN_LINES


def _sorts_of_value(record: Any, records: Records) -> set[Hashable]:
    """Which of a record's fields are empty, numbers or text, since each may be written in its own way."""
    if records.layout == "text":
        return {tuple(token for token in dict.fromkeys(tokens(" ".join(record))) if token in "#*:|=")}
    fields = (
        record.items()
        if isinstance(record, dict)
        else enumerate(record if isinstance(record, list) else [record])
    )
    return {
        (
            key,
            "number" if NUMBER.fullmatch(str(value)) else "text" if value else repr(value),
            type(value) is str,
        )
        for key, value in fields
        if not isinstance(value, bool)
    }


def masked(recording: Recording, text: str) -> str:
    """A text without what the work has to find out."""
    if text.strip() in recording.typed:
        return text
    parts, rest = [], text
    for token in tokens(text):
        before, _, rest = rest.partition(token)
        word = token.casefold()
        fixed = word in recording.request_words or (word in recording.typed_words and not word.isdigit())
        letters = (
            "9" if each.isdigit() else "X" if each.isupper() else "x" if each.isalpha() else each
            for each in token
        )
        parts += [before, token if fixed and not (word.isdigit() and len(word) < 4) else "".join(letters)]
    return "".join(parts)


def _outline(recording: Recording, value: Any) -> Any:
    if isinstance(value, dict):
        return {
            str(key)
            if vocabulary([str(key)]) <= recording.typed_words | recording.request_words
            else _blank(str(key)): _outline(recording, each)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [
            _outline(recording, each)
            for each in examples_of(value, lambda each: set(recording.labels(str(each))))
        ]
    if isinstance(value, bool):
        return "true|false"
    if isinstance(value, int | float):
        return 9 if isinstance(value, int) else 9.9
    return value if value is None or recording.labels(str(value)) else _blank(str(value))


def _blank(text: str) -> str:
    """Figures keep their form, as a date's matters. Words do not."""
    return "x" if any(map(str.isalpha, text.replace("T", "").replace("Z", ""))) else with_nines(text)


def is_by_hand(recording: Recording, lines: Sequence[str]) -> bool:
    return 2 * sum(line.strip() in recording.typed for line in lines) >= len(lines)


def block(path: str, lines: Sequence[str]) -> str:
    if len(lines) > MAX_SHOWN_LINES or sum(map(len, lines)) > MAX_SHOWN_CHARS:
        raise Reject("deliverable's form is too long to state", f"{path}; give `check`")
    return fenced("\n".join(lines))
