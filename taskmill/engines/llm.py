"""The one client for an optional model behind an OpenAI-compatible endpoint.

The key is read from the environment when the first request is made, so no record can hold it.
"""

import json
import os
import random
import re
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from cachetools import LRUCache
from pydantic import BaseModel, ValidationError

from taskmill.engines.llm_content import text_of
from taskmill.schemas.errors import EngineError, InputError
from taskmill.schemas.hashing import digest, to_json
from taskmill.schemas.recipe import Endpoint
from taskmill.schemas.rollout import CUT_OFF
from taskmill.schemas.sampling import parse_sampling
from taskmill.schemas.task import Json

if TYPE_CHECKING:
    import openai

KEY_VARIABLES = ("TASKMILL_API_KEY", "OPENAI_API_KEY")
JUDGE_URL, JUDGE_MODEL = "TASKMILL_JUDGE_URL", "TASKMILL_JUDGE_MODEL"
JUDGE_SAMPLING = "TASKMILL_JUDGE_SAMPLING"
CACHED_REPLIES = 4_096
MAX_BACKOFF_SECONDS, MAX_RETRY_AFTER_SECONDS = 8, 120

_FENCE = re.compile(r"\A```(?:json)?(.*)```\Z", re.DOTALL)
# Servers agree on neither a status, a code nor a wording for this. OpenAI's code is context_length_exceeded.
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum (model|prompt|sequence) length|max_model_len"
    r"|(prompt|input) is too long|input token count|input tokens exceed|`inputs` (tokens|must have less)",
    re.IGNORECASE,
)
# Mistral's and DeepSeek's own names for finish reasons.
_FINISH_REASONS = {"model_length": "length", "insufficient_system_resource": "abort"}

Shape = TypeVar("Shape", bound=BaseModel)


class EndpointError(EngineError):
    """The endpoint gave no completion, even after retries. This says nothing about the model."""

    def __init__(self, message: str, status: int | None = None, cause: str = "") -> None:
        super().__init__(message)
        self.status = status  # the HTTP status, if the endpoint answered at all
        self._cause = cause  # the error's code, type, parameter and message, in the endpoint's words

    @property
    def overflow(self) -> bool:
        """Whether the request did not fit the model's context."""
        return self.status != 429 and bool(_OVERFLOW.search(self._cause))

    def names(self, field: str) -> bool:
        """Whether the request was refused as invalid, in words that name this field."""
        return self.status in (400, 422) and not self.overflow and field in re.findall(r"\w+", self._cause)


class EndpointTimeout(EndpointError):
    """The endpoint took the request, and did not finish its reply in time."""


class BadReply(EngineError):
    """The model answered, but not in the form that was asked for."""


@dataclass(frozen=True)
class Completion:
    """An assistant's message as the endpoint gave it, why it ended, and its token counts, if given."""

    message: Json
    finish_reason: str | None
    usage: Json | None

    @property
    def cut_off(self) -> bool:
        """Whether something other than the model ended the reply."""
        return self.finish_reason in CUT_OFF


class ChatModel:
    """A chat model at one endpoint, with retries and a timeout. Safe to share between threads.

    `sampling` is the user's settings for `complete` and `ask`. Those two keep their replies in the folder
    `cache`, if there is one.
    """

    def __init__(
        self,
        base_url: str,
        name: str,
        *,
        sampling: Json | None = None,
        retries: int = 3,
        seconds: float = 300,
        cache: Path | None = None,
    ) -> None:
        self.base_url, self.name = _checked_url(base_url), name
        self._sampling, self._retries, self._seconds = sampling or {}, retries, seconds
        self._refused: frozenset[str] = frozenset()  # fields that a request succeeded only without
        self._replies = LRUCache[str, str](CACHED_REPLIES)
        self._cache, self._lock = cache, threading.Lock()

    def generate(
        self, messages: Sequence[Json], tools: Sequence[Json], sampling: Json, defaults: Json | None = None
    ) -> Completion:
        """Sends the messages, and returns the completion, even if it was cut off. Raises EndpointError.

        `sampling` goes into the request, over `defaults`. A default that the endpoint refuses is left out.
        `max_tokens` becomes `max_completion_tokens` only when refused, since many servers ignore that name.
        """
        request: Json = {"messages": list(messages)} | ({"tools": list(tools)} if tools else {})
        refused = self._refused
        while True:
            optional = {k: v for k, v in (defaults or {}).items() if k not in sampling and k not in refused}
            fields = optional | sampling
            if "max_tokens" in refused and "max_tokens" in fields:
                fields.setdefault("max_completion_tokens", fields.pop("max_tokens"))
            try:
                body = self._post(request, fields)
            except EndpointError as error:
                named = set(filter(error.names, optional))
                if "max_tokens" in fields and error.names("max_completion_tokens"):
                    named.add("max_tokens")
                if not named:
                    raise
                refused |= named
            else:
                with self._lock:
                    self._refused |= refused
                return self._completion(body)

    def complete(self, messages: Sequence[Json], tools: Sequence[Json] = (), **defaults: Any) -> Json:
        """Sends a judge's or a writer's messages, and returns the assistant's message with any tool calls.

        `defaults` is the sampling that suits the job. Raises EndpointError, also if the reply was cut off.
        """
        sampling = {key: value for key, value in self._sampling.items() if value is not None}
        defaults = {key: value for key, value in defaults.items() if key not in self._sampling}
        kept = self._cache and self._cache / digest(self.name, messages, tools, sampling, defaults)
        if kept:
            with suppress(OSError, ValueError):
                return dict(json.loads(kept.read_bytes()))
        completion = self.generate(messages, tools, sampling, defaults)
        if completion.cut_off:
            fix = f" Raise max_tokens in the recipe's `sampling`, or for a judge in {JUDGE_SAMPLING}."
            raise EndpointError(
                f"{self.base_url} cut the reply off ({completion.finish_reason})."
                + (fix if completion.finish_reason == "length" else "")
            )
        if kept:
            with suppress(OSError):  # a shared cache may be read-only
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(completion.message))
        return completion.message

    def ask(self, messages: Sequence[Json], shape: type[Shape], **defaults: Any) -> Shape:
        """Like `complete`, but parses the reply as one JSON object of `shape`.

        Raises BadReply otherwise. Only replies that parse are cached.
        """
        key = digest(messages, defaults)
        with self._lock:
            text = self._replies.get(key)
        if text is None:
            text = text_of(self.complete(messages, **defaults)["content"])
        reply = parsed(text, shape)
        with self._lock:
            self._replies[key] = text
        return reply

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        # The library insists on a key, though local servers need none.
        key = next(filter(None, map(os.environ.get, KEY_VARIABLES)), "no-key-was-set")
        # Its own retries cannot spare a request that timed out, which would be generated again each time.
        return openai.OpenAI(base_url=self.base_url, api_key=key, max_retries=0, timeout=self._seconds)

    def _post(self, request: Json, fields: Json) -> str:
        """The body of the endpoint's answer. Tries again after a fault that may pass."""
        import openai  # slow to import, and most runs have no model

        create = self._client.chat.completions.with_raw_response.create
        attempt, backoff = 0, 0.5
        while True:
            try:
                return str(create(model=self.name, extra_body=fields, **request).text)
            except openai.APIStatusError as error:
                fault, asked = self._refusal(error), _retry_after(error.response.headers)
                passing = error.status_code in (408, 409, 429) or error.status_code >= 500
            except openai.APIError as error:
                # By name, since openai 2 and 3 take the class from different libraries.
                if type(error.__cause__).__name__ == "ReadTimeout":
                    raise EndpointTimeout(f"{self.base_url} timed out after {self._seconds:g} s.") from None
                message = f"{self.base_url} did not answer ({error.message}) Check that the server is up."
                fault, asked, passing = EndpointError(message), None, True
            if attempt >= self._retries or not passing or fault.overflow:
                raise fault
            time.sleep(asked or backoff * random.uniform(0.75, 1))
            attempt, backoff = attempt + 1, min(2 * backoff, MAX_BACKOFF_SECONDS)

    def _completion(self, body: str) -> Completion:
        try:
            document = json.loads(body)
            choice = document["choices"][0]
            reason = str(choice.get("finish_reason") or "")
            reason = _FINISH_REASONS.get(reason, reason)
            given = choice.get("message") or {} if reason in CUT_OFF else choice["message"]
            message = {key: value for key, value in given.items() if value is not None}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise EndpointError(
                f"{self.base_url} gave no chat completion. Check the address; most end in /v1."
            ) from None
        if not message.get("tool_calls"):
            message.pop("tool_calls", None)  # some servers send an empty list, which others refuse
        message |= {"role": "assistant", "content": message.get("content") or ""}
        usage = document.get("usage")
        return Completion(message, reason or None, usage if isinstance(usage, dict) else None)

    def _refusal(self, error: "openai.APIStatusError") -> EndpointError:
        body = error.body if isinstance(error.body, dict) else {"message": error.body}
        words = str(body.get("message", body)).replace(self._client.api_key, "[key]")
        reason, status = " ".join(words.split())[:200].rstrip("."), error.status_code
        fixes = dict.fromkeys((401, 403), f" Set {KEY_VARIABLES[0]} to a valid key.")
        fixes[404] = f" Check the address, and the model's name, {self.name!r}."
        cause = " ".join([*(str(body.get(key, "")) for key in ("code", "type", "param")), reason])
        return EndpointError(
            f"{self.base_url} answered {status}: {reason}.{fixes.get(status, '')}", status, cause
        )


@cache
def _shared_model(base_url: str, name: str, sampling: str, cache: Path | None = None) -> ChatModel:
    """The process's one client for this model, so that all callers share its cache. `sampling` is JSON."""
    return ChatModel(base_url, name, sampling=json.loads(sampling), cache=cache)


def model_at(endpoint: Endpoint | None, cache: Path | None = None) -> ChatModel | None:
    """The client for a recipe's `llm` section, if it has one."""
    return (
        _shared_model(endpoint.base_url, endpoint.model, to_json(endpoint.sampling), cache)
        if endpoint
        else None
    )


def configured_judge() -> ChatModel | None:
    """The judge that TASKMILL_JUDGE_URL and TASKMILL_JUDGE_MODEL name, or None if neither is set."""
    url, name = os.environ.get(JUDGE_URL), os.environ.get(JUDGE_MODEL)
    if bool(url) != bool(name):
        raise InputError(f"A judge needs both {JUDGE_URL} and {JUDGE_MODEL}. Set both, or neither.")
    return _shared_model(url, name, to_json(judge_sampling())) if url and name else None


def judge_sampling() -> Json:
    """The settings in TASKMILL_JUDGE_SAMPLING, if there is a judge."""
    text = os.environ.get(JUDGE_MODEL) and os.environ.get(JUDGE_SAMPLING)
    return parse_sampling(text or "{}", JUDGE_SAMPLING)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks a client to wait, up to a limit. None if it does not say."""
    seconds = 0.0
    with suppress(ValueError):
        seconds = parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    with suppress(ValueError):
        seconds = float(headers.get("retry-after", ""))
    with suppress(ValueError):  # OpenAI's and Azure's
        seconds = float(headers.get("retry-after-ms", "")) / 1000
    return min(seconds, MAX_RETRY_AFTER_SECONDS) if seconds > 0 else None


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


def parsed(content: object, shape: type[Shape]) -> Shape:
    """Parses a reply's content as one JSON object of `shape`, after any thought and inside any code fence.

    Anything else raises BadReply, so that JSON quoted in prose is never taken for the answer.
    """
    text = text_of(content)
    # A chat template may supply the opening tag, and the thought or the answer may quote the closing one.
    for start in (0, *(tag.end() for tag in re.finditer("</think>", text))):
        with suppress(ValidationError):
            return shape.model_validate_json(_FENCE.sub(r"\1", text[start:].strip()), strict=True)
    raise BadReply(f"The model's reply is not the JSON object that was asked for: {text!r:.200}")
