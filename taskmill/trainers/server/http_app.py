"""The HTTP server. It sends what an agent may see and the score, never a reference, a spec or an asset."""

import asyncio
import hmac
import json
import resource
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import uvicorn
from anyio import to_thread
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ConfigDict
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from taskmill.corpora.read.corpus import Corpus
from taskmill.engines.processes.worker_pool import CORES
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.score import Reward
from taskmill.trainers.server.open_episodes import Table
from taskmill.trainers.server.protocol import MAX_REQUEST_BYTES, TOKEN_VARIABLE, public

# Agents' commands are timed by the clock, so turns past this many queue instead of slowing each other.
MAX_RUNNING_TURNS = 4 * CORES
STOP_SECONDS = 15  # for turns that are running when the server is told to stop


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Opening(_Body):
    task: str
    reward: Reward = "binary"
    max_turns: int | None = None


class Turn(_Body):
    message: dict[str, Any]
    turn: int | None = None


class Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()  # escaped, since an agent's text need not be valid Unicode


def make_app(corpus: Corpus, table: Table, token: str) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        to_thread.current_default_thread_limiter().total_tokens = MAX_RUNNING_TURNS
        expiry = asyncio.create_task(_keep_expiring(table))
        yield
        expiry.cancel()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    for error in (TaskmillError, HTTPException, RequestValidationError):
        app.add_exception_handler(error, _explain)

    @app.get("/corpus")
    async def describe() -> Reply:
        families = list(corpus.manifest.families)
        return Reply({"version": corpus.version, "families": families, "open_episodes": len(table)})

    @app.get("/tasks")
    def tasks(
        family: str | None = None,
        split: str | None = None,
        kind: str | None = None,
        environment: str | None = None,
        difficulty: str | None = None,
    ) -> Reply:
        found = corpus.tasks(family, split, kind=kind, environment=environment, difficulty=difficulty)
        return Reply([public(task) for task in found])

    @app.get("/tasks/{id:path}")
    def task(id: str) -> Reply:
        return Reply(public(corpus.task(id)))

    @app.post("/episodes")
    def open_episode(body: Opening) -> Reply:
        return Reply(
            table.open(lambda: corpus.episode(body.task, reward=body.reward, max_turns=body.max_turns))
        )

    @app.post("/episodes/{id}/turns")
    def play(id: str, body: Turn) -> Reply:
        return Reply(table.step(id, body.message, body.turn))

    @app.delete("/episodes/{id}")
    def close(id: str) -> Reply:
        table.close(id)
        return Reply({})

    return _guarded(app, token)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise TaskmillError(
            f"{host}:{port}: cannot listen ({cause}). Choose another --port or --host."
        ) from None


def run(app: ASGIApp, listener: socket.socket) -> None:
    # An open sandbox holds several descriptors, and the usual allowance is 1,024.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS refuses its own stated limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=STOP_SECONDS)
    uvicorn.Server(config).run([listener])


async def _keep_expiring(table: Table) -> None:
    while True:
        await asyncio.sleep(min(table.idle_seconds / 4, 30))
        await asyncio.to_thread(table.expire)


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Refuses a request by its headers, on every path, before any of its body is read."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(Headers(scope=scope), token) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send)

    return guard


def _refusal(headers: Headers, token: str) -> Reply | None:
    if not hmac.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
        message = f"The token is missing or wrong. Set {TOKEN_VARIABLE} to the server's."
        return Reply({"error": message}, 401, {"WWW-Authenticate": "Bearer"})
    if "transfer-encoding" in headers:
        return Reply({"error": "A request must state its length. Send a Content-Length header."}, 411)
    if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return Reply({"error": f"A request may hold at most {MAX_REQUEST_BYTES:,} bytes."}, 413)
    return None


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return Reply({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return Reply({"error": f"{first['loc'][-1]}: {first['msg']}"}, 400)
    return Reply({"error": str(error)}, 400 if isinstance(error, InputError) else 500)
