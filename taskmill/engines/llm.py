"""The one client for an optional model behind an OpenAI-compatible endpoint.

The key is read from the environment when the first request is made, so no record can hold it.
"""

import json
import os
import re
import threading
from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from cachetools import LRUCache
from pydantic import BaseModel, ValidationError

from taskmill.schemas.errors import EngineError, InputError
from taskmill.schemas.hashing import digest
from taskmill.schemas.recipe import Endpoint
from taskmill.schemas.task import Json

if TYPE_CHECKING:
    import openai

KEY_VARIABLES = ("TASKMILL_API_KEY", "OPENAI_API_KEY")
JUDGE_URL, JUDGE_MODEL = "TASKMILL_JUDGE_URL", "TASKMILL_JUDGE_MODEL"
CACHED_REPLIES = 4_096

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCE = re.compile(r"\A```(?:json)?(.*)```\Z", re.DOTALL)

Shape = TypeVar("Shape", bound=BaseModel)


class EndpointError(EngineError):
    """The endpoint gave no completion, even after retries. This says nothing about the model."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # the HTTP status, if the endpoint answered at all


class BadReply(EngineError):
    """The model answered, but not in the form that was asked for."""


class ChatModel:
    """A chat model at one endpoint, with retries and a timeout. Safe to share between threads."""

    def __init__(self, base_url: str, name: str, *, retries: int = 3, seconds: float = 300) -> None:
        self.base_url, self.name = _checked_url(base_url), name
        self._retries, self._seconds = retries, seconds
        self._replies = LRUCache[str, str](CACHED_REPLIES)
        self._lock = threading.Lock()

    def complete(self, messages: Sequence[Json], tools: Sequence[Json] = (), **sampling: Any) -> Json:
        """Sends the messages, and returns the assistant's message with any tool calls.

        `sampling` goes into the request as it is. Raises EndpointError.
        """
        import openai  # slow to import, and most runs have no model

        request: Json = {"messages": list(messages)} | ({"tools": list(tools)} if tools else {})
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name, extra_body=sampling, **request
            )
        except openai.APIStatusError as error:
            raise EndpointError(self._error_message(error), error.status_code) from None
        except openai.APIError as error:
            raise EndpointError(
                f"{self.base_url} did not answer ({error.message}) Check that the server is up."
            ) from None
        return self._message(response.text)

    def ask(self, messages: Sequence[Json], shape: type[Shape], **sampling: Any) -> Shape:
        """Sends the messages, and parses the reply as one JSON object of `shape`.

        Raises BadReply otherwise. Only replies that parse are cached.
        """
        key = digest(messages, sampling)
        with self._lock:
            text = self._replies.get(key)
        if text is None:
            text = self.complete(messages, **sampling)["content"]
        reply = parsed(text, shape)
        with self._lock:
            self._replies[key] = text
        return reply

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        # The library insists on a key, though local servers need none.
        key = next(filter(None, map(os.environ.get, KEY_VARIABLES)), "no-key-was-set")
        return openai.OpenAI(
            base_url=self.base_url, api_key=key, max_retries=self._retries, timeout=self._seconds
        )

    def _message(self, body: str) -> Json:
        try:
            message = {k: v for k, v in json.loads(body)["choices"][0]["message"].items() if v is not None}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise EndpointError(
                f"{self.base_url} gave no chat completion. Check the address; most end in /v1."
            ) from None
        if not message.get("tool_calls"):
            message.pop("tool_calls", None)  # some servers send an empty list, which others refuse
        return {"role": "assistant", "content": ""} | message

    def _error_message(self, error: "openai.APIStatusError") -> str:
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        reason = " ".join(str(body).replace(self._client.api_key, "[key]").split())[:200].rstrip(".")
        fixes = dict.fromkeys((401, 403), f" Set {KEY_VARIABLES[0]} to a valid key.")
        fixes[404] = f" Check the address, and the model's name, {self.name!r}."
        return f"{self.base_url} answered {error.status_code}: {reason}.{fixes.get(error.status_code, '')}"


@cache
def shared_model(base_url: str, name: str) -> ChatModel:
    """The process's one client for this model, so that all callers share its cache."""
    return ChatModel(base_url, name)


def model_at(endpoint: Endpoint | None) -> ChatModel | None:
    """The client for a recipe's `llm` section, if it has one."""
    return shared_model(endpoint.base_url, endpoint.model) if endpoint else None


def configured_judge() -> ChatModel | None:
    """The judge that TASKMILL_JUDGE_URL and TASKMILL_JUDGE_MODEL name, or None if neither is set."""
    url, name = os.environ.get(JUDGE_URL), os.environ.get(JUDGE_MODEL)
    if bool(url) != bool(name):
        raise InputError(f"A judge needs both {JUDGE_URL} and {JUDGE_MODEL}. Set both, or neither.")
    return shared_model(url, name) if url and name else None


def _checked_url(base_url: str) -> str:
    try:
        parts = urlsplit(base_url)
    except ValueError:
        parts = urlsplit("")
    if "@" in base_url or parts.query:
        raise InputError(f"A model's address may hold no password or query. Put a key in {KEY_VARIABLES[0]}.")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError(f"{base_url!r} is no model's address. Give one such as http://localhost:8000/v1.")
    return base_url


def parsed(text: object, shape: type[Shape]) -> Shape:
    """Parses a reply as one JSON object of `shape`, after any `<think>` block and inside any code fence.

    Anything else raises BadReply, so that JSON quoted in prose is never taken for the answer.
    """
    bare = _FENCE.sub(r"\1", _THINKING.sub("", str(text)).strip())
    try:
        return shape.model_validate_json(bare, strict=True)
    except ValidationError:
        raise BadReply(
            f"The model's reply is not the JSON object that was asked for: {text!r:.200}"
        ) from None
