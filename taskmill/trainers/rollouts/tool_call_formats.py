"""The two ways to offer tools to a model: the endpoint's own tool calls, or plain text."""

import json
import re
from collections.abc import Sequence
from typing import Any, Protocol

from taskmill.schemas.task import Json

CALL, RESPONSE = "<tool_call>", "<tool_response>"
INSTRUCTIONS = f"""You work by calling tools. These are the tools:

{{tools}}

To call one, end your message with its name and arguments as JSON, like this:

{CALL}
{{example}}
</tool_call>

Then stop. The result comes in the next message, inside {RESPONSE} tags. Call a tool in every message."""

# A chat template may supply the opening tag. A closing one that no call follows may be part of a call.
_THOUGHT = re.compile(rf"\s*<think>.*?(</think>|\Z)|.*?</think>(?=.*{CALL})", re.DOTALL)
_NAME = re.compile(r'"name"\s*:\s*"(\w+)"')
_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings


class Dialogue(Protocol):
    """An episode as the endpoint is shown it."""

    messages: list[Json]
    tools: Sequence[Json]

    def hear(self, message: Json, turn: int) -> Json:
        """Takes the model's message, and gives it in the form that an episode plays."""

    def tell(self, replies: Sequence[Json]) -> None: ...


class NativeDialogue:
    def __init__(self, prompt: Sequence[Json], tools: Sequence[Json]) -> None:
        self.messages, self.tools = list(prompt), tools

    def hear(self, message: Json, turn: int) -> Json:
        calls = message.get("tool_calls", [])
        calls = _identified(calls if isinstance(calls, list) else [calls], turn)
        self.messages.append(_with_calls(message, [_sendable(call) for call in calls]))
        return _with_calls(message, calls)

    def tell(self, replies: Sequence[Json]) -> None:
        self.messages += replies


class TextDialogue:
    tools: Sequence[Json] = ()

    def __init__(self, prompt: Sequence[Json], tools: Sequence[Json]) -> None:
        functions = [tool["function"] for tool in tools]
        first = functions[0]
        example = {"name": first["name"], "arguments": dict.fromkeys(first["parameters"]["required"], "...")}
        text = INSTRUCTIONS.format(tools="\n".join(map(json.dumps, functions)), example=json.dumps(example))
        self.messages = with_system(prompt, text)

    def hear(self, message: Json, turn: int) -> Json:
        text = str(message["content"])
        words, functions = _read_calls(text)
        self.messages.append({"role": "assistant", "content": text})
        calls = _identified([{"function": function} for function in functions], turn)
        return _with_calls({"role": "assistant", "content": words}, calls)

    def tell(self, replies: Sequence[Json]) -> None:
        """As one message, since many chat templates insist that the roles alternate."""
        texts = [
            f"{RESPONSE}\n{reply['content']}\n</tool_response>"
            if reply["role"] == "tool"
            else reply["content"]
            for reply in replies
        ]
        self.messages.append({"role": "user", "content": "\n".join(texts)})


def with_system(prompt: Sequence[Json], text: str | None) -> list[Json]:
    """Adds to the system message: many chat templates allow only one."""
    if not text:
        return list(prompt)
    if prompt[0]["role"] != "system":
        return [{"role": "system", "content": text}, *prompt]
    return [{"role": "system", "content": f"{prompt[0]['content']}\n\n{text}"}, *prompt[1:]]


def _with_calls(message: Json, calls: list[Json]) -> Json:
    return message | {"tool_calls": calls} if calls else message


def _identified(calls: Sequence[Any], turn: int) -> list[Json]:
    """Some servers give a call no id, and then refuse a result that has none."""
    objects = [call if isinstance(call, dict) else {} for call in calls]
    return [
        call | {"id": str(call.get("id") or f"call_{turn}_{place}"), "type": "function"}
        for place, call in enumerate(objects, 1)
    ]


def _sendable(call: Json) -> Json:
    """Servers refuse a history that holds a malformed call, which would make the agent's slip an error."""
    function = call["function"] if isinstance(call.get("function"), dict) else {}
    arguments = given = function.get("arguments")
    if isinstance(given, str):
        try:
            arguments = json.loads(given)
        except (ValueError, RecursionError):
            arguments = None
    if not isinstance(arguments, dict):
        given = {"malformed": given}
    name = re.sub(r"[^\w-]", "_", str(function.get("name") or "unnamed"), flags=re.ASCII)[:64]
    return call | {
        "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
    }


def _read_calls(text: str) -> tuple[str, list[Json]]:
    """The opening words, and the calls. None counts in a thought or after an imagined result."""
    thought = _THOUGHT.match(text)
    start = first = text.find(CALL, thought.end() if thought else 0)
    functions = []
    while start >= 0:
        function, end = _read_call(text, start + len(CALL))
        functions.append(function)
        start = text.find(CALL, end)
        if RESPONSE in text[end:start]:
            break
    return (text[:first].rstrip() if functions else text), functions


def _read_call(text: str, start: int) -> tuple[Json, int]:
    rest = re.sub(r"\A\s*(```\w*\s*)?", "", text[start:])
    try:
        call, length = _DECODER.raw_decode(rest)
        arguments = call["arguments"]
        function = {
            "name": call["name"],
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        return function, len(text) - len(rest) + length
    except (ValueError, RecursionError, LookupError, TypeError):
        body = rest.partition("</tool_call>")[0]
        name = _NAME.search(body)
        return {"name": name[1] if name else "", "arguments": body}, len(text) - len(rest) + len(body)
