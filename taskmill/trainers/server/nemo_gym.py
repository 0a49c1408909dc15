"""NeMo Gym's resource routes: a session is an episode that is sent one call at a time.

A call does not say which message it came in, so turns cannot be counted while a session is played. Its
episode has room for all the calls that the budget could hold, and its submission is kept ungraded until
/verify brings the transcript, which shows the turns.
"""

import hashlib
import math
import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from cachetools import TTLCache
from fastapi import APIRouter, Cookie, Depends, HTTPException, Request
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator

from taskmill.corpora.read.corpus import Corpus
from taskmill.episodes.episode import FAILED, MAX_CALLS_PER_TURN, OVER, Episode
from taskmill.episodes.parse_tool_calls import MalformedCall, parse_call
from taskmill.schemas.score import Reward, Score
from taskmill.schemas.task import Json, Task
from taskmill.trainers.server.ascii_json import AsciiJson
from taskmill.trainers.server.open_episodes import OpenEpisodes

COOKIE = "taskmill_session"
_LOST = Score(False, 0.0, "error", {"reason": "The session is unknown, closed or expired."})

SessionCookie = Annotated[str, Cookie(alias=COOKIE)]


class SeedRequest(BaseModel):
    """The body of POST /seed_session: an exported row, bare or as the `task_data` of a named session."""

    model_config = ConfigDict(strict=True)

    task_id: str
    max_turns: int | None = Field(None, ge=1)
    reward_type: Reward = "binary"
    resources_session_id: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, body: Any) -> Any:
        nested = isinstance(body, dict) and isinstance(body.get("task_data"), dict)
        return body | body["task_data"] if nested else body


class CloseRequest(BaseModel):
    """The body of POST /close_session."""

    resources_session_id: str


class Transcript(BaseModel):
    """As much of a response of OpenAI's Responses API as grading reads."""

    output: list[dict[str, Any]] = []


class VerifyRequest(BaseModel):
    """The body of POST /verify: the row, and what the model did."""

    task_id: str
    response: Transcript


class GymSession:
    """An open episode that takes single calls, and counts its turns at the end."""

    def __init__(self, corpus: Corpus, episodes: OpenEpisodes, seed: SeedRequest) -> None:
        task = corpus.task(seed.task_id)
        self.task_id = task.id
        self._episodes, self._tools = episodes, task.tools
        self._budget = seed.max_turns or task.spec["max_turns"]
        self._submission: Json | None = None
        self._score: Score | None = None
        self._id = episodes.open(lambda: self._start(corpus, task, seed.reward_type))["id"]

    def call(self, name: str, arguments: str) -> str:
        """Runs one call, and returns the reply."""
        if self._score or self._submission:
            return OVER
        call = _tool_call(name, arguments)
        if _tool_of(call, self._tools) == "submit":
            self._submission = call
            return "Submitted."
        return self._step([call])

    def verify(self, output: Sequence[Json]) -> Score:
        """Ends the session, and scores it as the episode whose turns are those of `output`."""
        if self._submission and not self._score:
            # A transcript that lacks the submission tells nothing, and then each call counts as a turn.
            turns, malformed = _until_submission(output, self._tools) or (self._episode.turns + 1, [])
            if turns > self._budget:
                self._end(Score(False, 0.0, "graded", {"reason": "out of turns"}))
            else:
                self._episode.max_turns, self._episode.turns = self._budget, turns - 1
                # Clients answer a malformed call themselves, yet in some families it voids the task.
                self._step([*malformed[:1], self._submission])
        return self._end(Score(False, 0.0, "graded", {"reason": "no answer"}))

    def close(self) -> None:
        """Frees the episode. A score that it already has stands."""
        self._end(_LOST)

    def _start(self, corpus: Corpus, task: Task, reward: Reward) -> Episode:
        self._episode = corpus.episode(task, reward=reward, max_turns=self._budget * MAX_CALLS_PER_TURN)
        return self._episode

    def _step(self, calls: list[Json]) -> str:
        try:
            played = self._episodes.step(self._id, {"role": "assistant", "tool_calls": calls}, None)
        except HTTPException as refusal:
            self._end(Score(False, 0.0, "error", {"reason": refusal.detail}))
            return FAILED
        if played["score"]:
            self._end(Score(**played["score"]))
        return played["replies"][0]["content"]

    def _end(self, score: Score) -> Score:
        """Frees the episode, and returns the first score that the session was ended with."""
        if not self._score:
            self._score = score
            self._episodes.close(self._id)
            del self._episode  # the session outlives it, to answer a repeated request
        return self._score


@dataclass
class _Slot:
    """What is known under one cookie."""

    session: GymSession | None = None
    closed: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


def gym_routes(corpus: Corpus, episodes: OpenEpisodes) -> APIRouter:
    """The routes. They end with one that takes any POST, so they go after all others."""
    router, slots_lock = APIRouter(), threading.Lock()
    slots: TTLCache[str, _Slot] = TTLCache(math.inf, episodes.idle_seconds)

    def slot_of(cookie: str, *, keep: bool = False) -> _Slot:
        with slots_lock:
            slot = slots.get(cookie) or _Slot()
            if keep or slot.session:
                slots[cookie] = slot  # which also restarts its time to live
            return slot

    @router.post("/seed_session")
    def seed_session(body: SeedRequest) -> AsciiJson:
        name = body.resources_session_id
        cookie = _cookie_of(name or secrets.token_hex(16))
        with (slot := slot_of(cookie, keep=True)).lock:
            if slot.closed or (slot.session and slot.session.task_id != body.task_id):
                raise HTTPException(409, "This session was closed, or is of another task. Name a new one.")
            slot.session = slot.session or GymSession(corpus, episodes, body)
        reply = AsciiJson({"resources_session_id": name} if name else {})
        reply.set_cookie(COOKIE, cookie)
        return reply

    @router.post("/close_session")
    def close_session(body: CloseRequest) -> AsciiJson:
        with (slot := slot_of(_cookie_of(body.resources_session_id), keep=True)).lock:
            slot.closed = True
            if slot.session:
                slot.session.close()
        return AsciiJson(body.model_dump())

    @router.post("/verify")
    def verify(
        body: VerifyRequest, sent: Annotated[Json, Depends(_json)], cookie: SessionCookie
    ) -> AsciiJson:
        with (slot := slot_of(cookie)).lock:
            # NeMo Gym would send a model's call of `verify` here too, but a model is not told its task's id.
            if slot.session and slot.session.task_id != body.task_id:
                raise HTTPException(409, "The session is of another task. Send the row that seeded it.")
            score = slot.session.verify(body.response.output) if slot.session else _LOST
        verdict: Json = {"reward": score.reward, "success": score.success, "status": score.status}
        verdict["mask_sample"] = score.status == "error"
        if score.status == "error":
            verdict |= {"failure_kind": "taskmill:error", "failure_reason": score.parts["reason"]}
        return AsciiJson(sent | verdict)

    @router.post("/{tool}")
    @router.post("/tools/{tool:path}")  # where no name that a model makes up can reach another route
    def call(tool: str, arguments: Annotated[str, Depends(_text)], cookie: SessionCookie = "") -> Any:
        if not cookie:
            raise HTTPException(404, "There is no such route. A tool's needs the cookie of /seed_session.")
        with (slot := slot_of(cookie)).lock:
            reply = slot.session.call(tool, arguments) if slot.session else FAILED
        return PlainTextResponse(reply.encode(errors="replace"))

    return router


async def _json(request: Request) -> Any:
    return await request.json()


async def _text(request: Request) -> str:
    """The body as it came, since malformed arguments are the episode's to answer."""
    return (await request.body()).decode(errors="surrogateescape")


def _cookie_of(session_name: str) -> str:
    return hashlib.sha256(ascii(session_name).encode()).hexdigest()


def _tool_call(name: object, arguments: object) -> Json:
    return {"id": "", "type": "function", "function": {"name": name, "arguments": arguments}}


def _tool_of(call: Json, tools: Sequence[Json]) -> str | None:
    """The tool that a call would run, or None if it is malformed."""
    try:
        return parse_call(call, tools)["tool"]
    except MalformedCall:
        return None


def _until_submission(output: Sequence[Json], tools: Sequence[Json]) -> tuple[int, list[Json]] | None:
    """The turns that a transcript took to submit, and its malformed calls until then. None if it never did.

    Calls with no reply between them are one turn, or several if they are more than a turn may hold.
    """
    turns = place = 0
    malformed: list[Json] = []
    for item in output:
        if item.get("type") == "function_call_output":
            place = 0
        elif item.get("type") == "function_call":
            turns += place % MAX_CALLS_PER_TURN == 0
            place += 1
            call = _tool_call(item.get("name"), item.get("arguments"))
            if (tool := _tool_of(call, tools)) == "submit":
                return turns, malformed
            if tool is None:
                malformed.append(call)
    return None
