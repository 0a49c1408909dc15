"""A scripted stand-in for an OpenAI-compatible model, on loopback, for the real client to talk to.

    with ChatServer(["Hello", calling("submit", answer="7"), Fault(503)]) as server:
        ChatModel(server.url, "any").complete(...)

A script is a list of replies, given in turn, or a function from a request's JSON to a reply.
"""

import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]


@dataclass(frozen=True)
class Fault:
    """An HTTP answer in place of a completion."""

    status: int
    body: str = '{"error": {"message": "scripted fault"}}'
    retry_after: str = "0.001"  # so that tests of retries do not wait


@dataclass(frozen=True)
class CutOff:
    """A reply that the server ended, after the model had written `message`."""

    finish_reason: str = "length"
    message: str | Json = ""


Reply = str | Json | CutOff | Fault  # the assistant's text or its whole message, if the model finished one
USAGE = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}  # of every completion


def refusal(status: int, message: str, **fields: str) -> Fault:
    """An error in OpenAI's shape, whose `fields` may be `code`, `param` and `type`."""
    return Fault(status, json.dumps({"error": {"message": message, **fields}}))


def reasoning_model(script: Callable[[Json], Reply]) -> Callable[[Json], Reply]:
    """The script behind the checks that OpenAI makes of a request to a reasoning model."""

    def checked(request: Json) -> Reply:
        if "max_tokens" in request:
            words = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
            return refusal(400, words, param="max_tokens", code="unsupported_parameter")
        if request.get("temperature", 1) != 1:
            words = "Only the default (1) value is supported."
            return refusal(400, words, param="temperature", code="unsupported_value")
        return script(request)

    return checked


def in_parts(thought: str, *texts: str) -> list[Json]:
    """Content as Mistral's reasoning models give it."""
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": thought}]}
    return [thinking, *({"type": "text", "text": text} for text in texts)]


def calling(tool: str, /, **arguments: Any) -> Json:
    """An assistant's message that makes one call."""
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}


class ChatServer:
    def __init__(self, script: Iterable[Reply] | Callable[[Json], Reply]) -> None:
        self.requests: list[Json] = []
        self.keys: list[str] = []  # the bearer token of each request
        self._script = script if callable(script) else _in_turn(script)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path: str, key: str, request: Json) -> tuple[int, str, str]:
        self.requests.append(request)
        self.keys.append(key)
        reply = self._script(request) if path == "/v1/chat/completions" else Fault(404)
        if isinstance(reply, Fault):
            return reply.status, reply.body, reply.retry_after
        reason, said = (reply.finish_reason, reply.message) if isinstance(reply, CutOff) else ("", reply)
        message = {"role": "assistant"} | ({"content": said} if isinstance(said, str) else said)
        reason = reason or ("tool_calls" if message.get("tool_calls") else "stop")
        choice = {"index": 0, "message": message, "finish_reason": reason}
        completion = {"id": "chat", "object": "chat.completion", "created": 0, "model": request["model"]}
        return 200, json.dumps(completion | {"choices": [choice], "usage": USAGE}), ""

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                key = self.headers.get("Authorization", "").removeprefix("Bearer ")
                status, body, retry_after = answer(self.path, key, request)
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body.encode())))
                if retry_after:
                    self.send_header("Retry-After", retry_after)
                self.end_headers()
                self.wfile.write(body.encode())

            def handle(self) -> None:
                with suppress(ConnectionError):  # a client that timed out, or was killed
                    super().handle()

            def log_message(self, *_: Any) -> None:
                """Keeps the tests' output clean."""

        return Handler


def _in_turn(replies: Iterable[Reply]) -> Callable[[Json], Reply]:
    waiting = iter(list(replies))
    return lambda _: next(waiting, Fault(400, '{"error": {"message": "the script has run out"}}'))
