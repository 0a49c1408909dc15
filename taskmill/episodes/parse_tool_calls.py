"""Reads the tool calls in an assistant's message, and says what is wrong with a malformed one."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from taskmill.schemas.task import Call, Json

MAX_ARGUMENT_CHARS = 100_000


class MalformedCall(Exception):
    """A call that cannot be run. The message is for the agent to read."""


def parse_call(tool_call: Any, tools: Sequence[Json]) -> Call:
    """An OpenAI tool call as a `Call` of one of these tools. Raises `MalformedCall` if it is none."""
    function = tool_call.get("function") if isinstance(tool_call, Mapping) else None
    if not isinstance(function, Mapping):
        raise MalformedCall("a tool call needs a function with a name and arguments")
    expected = {tool["function"]["name"]: tool["function"]["parameters"]["required"] for tool in tools}
    name = function.get("name")
    if not isinstance(name, str) or name not in expected:
        raise MalformedCall(f"there is no tool {name!r:.80}; the tools are {', '.join(expected)}")
    arguments = _decoded(function.get("arguments"))
    if set(arguments) != set(expected[name]):
        raise MalformedCall(f"{name} takes exactly these arguments: {', '.join(expected[name]) or 'none'}")
    return {"tool": name, "arguments": {key: _text(key, value) for key, value in arguments.items()}}


def _decoded(arguments: Any) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            raise MalformedCall("the arguments are not valid JSON") from None
    if not isinstance(arguments, Mapping):
        raise MalformedCall("the arguments must be a JSON object")
    return arguments


def _text(name: str, value: Any) -> str:
    # Models often leave the quotes off a numeric answer.
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str):
        raise MalformedCall(f"{name} must be a string")
    if len(value) > MAX_ARGUMENT_CHARS:
        raise MalformedCall(f"{name} is longer than {MAX_ARGUMENT_CHARS:,} characters")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise MalformedCall(f"{name} is not valid Unicode") from None
    return value
