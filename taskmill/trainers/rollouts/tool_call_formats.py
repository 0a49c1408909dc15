"""The two ways to offer tools to a model: the endpoint's own tool calls, or plain text."""

import json
import re
from collections.abc import Sequence
from typing import Any

from taskmill.engines.llm_content import with_text_content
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


class Dialogue:
    """An episode's `messages` and `tools` as the endpoint is sent them, with its own native tool calls."""

    def __init__(self, prompt: Sequence[Json], tools: Sequence[Json]) -> None:
        self.messages, self.tools = list(prompt), tools

    def add_model_message(self, message: Json, turn: int) -> Json:
        """Adds the model's message, and returns it in the form that `Episode.step` takes and rollouts store.

        Content in parts goes back to the endpoint as it came, and is returned as text.
        """
        calls = message.get("tool_calls", [])
        calls = _with_ids(calls if isinstance(calls, list) else [calls], turn)
        self.messages.append(_with_calls(message, [_sendable(call) for call in calls]))
        return _with_calls(with_text_content(message), calls)

    def add_replies(self, replies: Sequence[Json]) -> None:
        """Adds what the episode answered."""
        self.messages += replies


class TextDialogue(Dialogue):
    """A dialogue for an endpoint with no tool calls: tools are listed in the prompt, and called in tags."""

    def __init__(self, prompt: Sequence[Json], tools: Sequence[Json]) -> None:
        functions = [tool["function"] for tool in tools]
        first = functions[0]
        example = {"name": first["name"], "arguments": dict.fromkeys(first["parameters"]["required"], "...")}
        text = INSTRUCTIONS.format(tools="\n".join(map(json.dumps, functions)), example=json.dumps(example))
        super().__init__(with_system(prompt, text), tools=())

    def add_model_message(self, message: Json, turn: int) -> Json:
        said = with_text_content(message)
        words, functions = _read_calls(said["content"])
        self.messages.append({"role": "assistant", "content": said["content"]})
        thoughts = {key: said[key] for key in ("reasoning", "reasoning_content") if key in said}
        calls = _with_ids([{"function": function} for function in functions], turn)
        return _with_calls({"role": "assistant", "content": words} | thoughts, calls)

    def add_replies(self, replies: Sequence[Json]) -> None:
        """Adds the replies as one user message, since many chat templates insist that the roles alternate."""
        texts = [
            f"{RESPONSE}\n{reply['content']}\n</tool_response>"
            if reply["role"] == "tool"
            else reply["content"]
            for reply in replies
        ]
        self.messages.append({"role": "user", "content": "\n".join(texts)})


DIALOGUES = {"native": Dialogue, "text": TextDialogue}  # by `--protocol`


def with_system(prompt: Sequence[Json], text: str | None) -> list[Json]:
    """The prompt with `text` at the end of its system message: many chat templates allow only one."""
    if not text:
        return list(prompt)
    if prompt[0]["role"] != "system":
        return [{"role": "system", "content": text}, *prompt]
    return [{"role": "system", "content": f"{prompt[0]['content']}\n\n{text}"}, *prompt[1:]]


def _with_calls(message: Json, calls: list[Json]) -> Json:
    return message | {"tool_calls": calls} if calls else message


def _with_ids(calls: Sequence[Any], turn: int) -> list[Json]:
    """The calls, each with an id. Some servers give none, and then refuse a result that has none."""
    objects = [call if isinstance(call, dict) else {} for call in calls]
    return [
        call | {"id": str(call.get("id") or f"call_{turn}_{number}"), "type": "function"}
        for number, call in enumerate(objects, 1)
    ]


def _sendable(call: Json) -> Json:
    """The call with a valid name and JSON arguments.

    Servers refuse a history that holds a malformed call, which would make the agent's slip an error.
    """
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
    return call | {"function": _function(name, given)}


def _function(name: str, arguments: object) -> Json:
    """A call's `function` in OpenAI's shape, which holds the arguments as JSON text."""
    return {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}


def _read_calls(text: str) -> tuple[str, list[Json]]:
    """The text before the first call, and the calls. None counts in a thought or after an imagined result."""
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
    """The call that follows a tag at `start`, and where it ends. Malformed JSON is kept as the arguments."""
    rest = re.sub(r"\A\s*(```\w*\s*)?", "", text[start:])
    try:
        call, length = _DECODER.raw_decode(rest)
        return _function(call["name"], call["arguments"]), len(text) - len(rest) + length
    except (ValueError, RecursionError, LookupError, TypeError):
        body = rest.partition("</tool_call>")[0]
        name = _NAME.search(body)
        return _function(name[1] if name else "", body), len(text) - len(rest) + len(body)
