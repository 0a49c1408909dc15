"""The HTTP server. It sends what an agent may see and the score, never a reference, a spec or an asset."""

import asyncio
import hmac
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import uvicorn
from anyio import to_thread
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from taskmill.corpora.read.corpus import Corpus
from taskmill.engines.sandbox.launch import allow_many_descriptors
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.score import Reward
from taskmill.trainers.server.ascii_json import AsciiJson
from taskmill.trainers.server.nemo_gym import gym_routes
from taskmill.trainers.server.open_episodes import OpenEpisodes
from taskmill.trainers.server.protocol import CLIENT_HEADER, MAX_REQUEST_BYTES, TOKEN_VARIABLE, to_public

_SPARE_THREADS = 64
STOP_SECONDS = 15  # for turns that are running when the server is told to stop


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class OpenRequest(_Body):
    """The body of POST /episodes."""

    task: str
    reward: Reward = "binary"
    max_turns: int | None = None


class TurnRequest(_Body):
    """The body of POST /episodes/ID/turns."""

    message: dict[str, Any]
    turn: int | None = None


def make_app(corpus: Corpus, episodes: OpenEpisodes, token: str) -> ASGIApp:
    """The routes of docs/training.md over one corpus, for requests that bear `token`."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Every episode may have a thread. The engines queue the work, and know which calls only sleep.
        to_thread.current_default_thread_limiter().total_tokens = episodes.max_episodes + _SPARE_THREADS
        expiry = asyncio.create_task(_keep_expiring(episodes))
        yield
        expiry.cancel()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    for error in (TaskmillError, HTTPException, RequestValidationError):
        app.add_exception_handler(error, _error_response)

    @app.get("/corpus")
    async def describe() -> AsciiJson:
        families = list(corpus.manifest.families)
        return AsciiJson({"version": corpus.version, "families": families, "open_episodes": len(episodes)})

    @app.get("/tasks")
    def tasks(
        family: str | None = None,
        split: str | None = None,
        kind: str | None = None,
        environment: str | None = None,
        difficulty: str | None = None,
        level: str | None = None,
    ) -> AsciiJson:
        found = corpus.tasks(
            family, split, kind=kind, environment=environment, difficulty=difficulty, level=level
        )
        return AsciiJson([to_public(task) for task in found])

    @app.get("/tasks/{id:path}")
    def task(id: str) -> AsciiJson:
        return AsciiJson(to_public(corpus.task(id)))

    @app.post("/episodes")
    def open_episode(body: OpenRequest, request: Request) -> AsciiJson:
        start = partial(corpus.episode, body.task, reward=body.reward, max_turns=body.max_turns)
        return AsciiJson(episodes.open(start, request.headers.get(CLIENT_HEADER)))

    @app.post("/clients/{id}")
    async def heartbeat(id: str) -> AsciiJson:
        episodes.heard_from(id)
        return AsciiJson({})

    @app.post("/episodes/{id}/turns")
    def play(id: str, body: TurnRequest) -> AsciiJson:
        return AsciiJson(episodes.step(id, body.message, body.turn))

    @app.delete("/episodes/{id}")
    def close(id: str) -> AsciiJson:
        episodes.close(id)
        return AsciiJson({})

    app.include_router(gym_routes(corpus, episodes))
    return _with_header_checks(app, token)


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 takes a free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise TaskmillError(
            f"{host}:{port}: cannot listen ({cause}). Choose another --port or --host."
        ) from None


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serves the app on the socket until the process is told to stop."""
    allow_many_descriptors()
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=STOP_SECONDS)
    uvicorn.Server(config).run([listener])


async def _keep_expiring(episodes: OpenEpisodes) -> None:
    while True:
        await asyncio.sleep(min(episodes.idle_seconds / 4, 30))
        await asyncio.to_thread(episodes.expire)


def _with_header_checks(app: ASGIApp, token: str) -> ASGIApp:
    """Refuses a request by its headers, on every path, before any of its body is read."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(Headers(scope=scope), token) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send)

    return guard


def _refusal(headers: Headers, token: str) -> AsciiJson | None:
    if not hmac.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
        message = f"The token is missing or wrong. Set {TOKEN_VARIABLE} to the server's."
        return AsciiJson({"error": message}, 401, {"WWW-Authenticate": "Bearer"})
    if "transfer-encoding" in headers:
        return AsciiJson({"error": "A request must state its length. Send a Content-Length header."}, 411)
    if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return AsciiJson({"error": f"A request may hold at most {MAX_REQUEST_BYTES:,} bytes."}, 413)
    return None


def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return AsciiJson({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return AsciiJson({"error": f"{first['loc'][-1]}: {first['msg']}"}, 400)
    return AsciiJson({"error": str(error)}, 400 if isinstance(error, InputError) else 500)
