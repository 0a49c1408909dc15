"""Reads a message's `content`, which an endpoint may give as text or as a list of typed parts."""

from typing import Any

from taskmill.schemas.task import Json

_TEXT, _THOUGHT = ("text", "output_text"), ("thinking", "reasoning")


def text_of(content: Any) -> str:
    """What the model said. Its thoughts, and any other part that is no text, are left out."""
    if isinstance(content, list):
        return "".join(map(text_of, content))
    if isinstance(content, dict):
        return text_of(content.get("text")) if content.get("type", "text") in _TEXT else ""
    return "" if content is None else str(content)


def with_text_content(message: Json) -> Json:
    """The message as chat templates take it: `content` as text, and thoughts in `reasoning_content`."""
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    thought = "".join(_thought(part) for part in parts if isinstance(part, dict))
    return ({"reasoning_content": thought} if thought else {}) | message | {"content": text_of(content)}


def _thought(part: Json) -> str:
    if part.get("type") not in _THOUGHT:
        return ""
    if isinstance(summary := part.get("summary"), list):
        return "".join(text_of(each.get("text")) for each in summary if isinstance(each, dict))
    return text_of(part.get(part["type"]) or part.get("text"))
