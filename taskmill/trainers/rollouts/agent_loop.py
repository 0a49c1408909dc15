"""Plays one episode with a chat model, and tells the agent's failures from those of the endpoint or ours."""

import json
import re
import time
from dataclasses import dataclass

from taskmill.engines.llm import ChatModel, EndpointError
from taskmill.episodes.episode import Episode
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.hashing import stream
from taskmill.schemas.rollout import Rollout, Settings
from taskmill.schemas.score import Score
from taskmill.schemas.task import Json, Task
from taskmill.trainers.load_corpus import Playable
from taskmill.trainers.rollouts.tool_call_formats import DIALOGUES, Dialogue, with_system

OUT_OF_CONTEXT = "out of context"
FATAL_STATUSES = (401, 404)  # no other episode would fare better
RESERVED_KEYS = ("model", "messages", "tools", "stream", "n", "api_key")

# Servers agree on neither a status nor a code for this.
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum (model|prompt|sequence) length|max_model_len"
    r"|(prompt|input) is too long|input token count|`inputs` (tokens|must have less)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class RolloutAgent:
    """A model that plays a corpus's tasks with fixed settings. Safe to share between threads."""

    corpus: Playable
    model: ChatModel
    settings: Settings

    def __post_init__(self) -> None:
        for key in set(RESERVED_KEYS) & set(self.settings.sampling):
            raise InputError(f"--sampling may not set {key!r}, which is no sampling setting. Remove it.")

    def play(self, task: Task, sample: int) -> Rollout:
        """Plays episode number `sample` of a task, and returns its record.

        Any fault becomes the status `error`. It raises only if the endpoint refuses the key or the model.
        """
        settings, start = self.settings, time.monotonic()
        messages: list[Json] = []
        shown: list[Json] = []
        try:
            with self.corpus.episode(task, reward=settings.reward, max_turns=settings.max_turns) as episode:
                messages += with_system(episode.messages, settings.system)
                dialogue = DIALOGUES[settings.protocol](messages, episode.tools)
                shown = dialogue.messages
                score = self._play_turns(episode, dialogue, messages, self._sampling(task, sample))
        except Exception as fault:
            if isinstance(fault, EndpointError) and fault.status in FATAL_STATUSES:
                raise
            reason = str(fault) if isinstance(fault, TaskmillError) else f"{type(fault).__name__}: {fault}"
            score = Score(False, 0.0, "error", {"reason": reason})
        graded = score.status != "error"
        return Rollout(
            task_id=task.id,
            sample=sample,
            corpus=settings.corpus,
            model=settings.model,
            family=task.family,
            kind=task.kind,
            environment=task.environment,
            split=task.split,
            difficulty=task.difficulty,
            level=task.level,
            status=score.status,
            success=score.success if graded else None,
            reward=score.reward if graded else None,
            turns=sum(message["role"] == "assistant" for message in messages[len(task.prompt) :]),
            seconds=round(time.monotonic() - start, 3),
            parts=score.parts,
            tools=task.tools,
            messages=messages,
            text_messages=shown if settings.protocol == "text" else None,
        )

    def _play_turns(
        self, episode: Episode, dialogue: Dialogue, messages: list[Json], sampling: Json
    ) -> Score:
        """Plays to the end, and returns the score.

        Adds each turn to `messages`, so that a fault loses none.
        """
        turn = 0
        while not episode.done:
            turn += 1
            try:
                completion = self.model.generate(
                    _encodable(dialogue.messages), dialogue.tools, sampling
                ).message
            except EndpointError as error:
                # If the prompt alone does not fit, the agent has spent nothing, and the server is at fault.
                if turn > 1 and error.status != 429 and _OVERFLOW.search(str(error)):
                    return Score(False, 0.0, "graded", {"reason": OUT_OF_CONTEXT})
                raise
            message = dialogue.add_model_message(completion | {"role": "assistant"}, turn)
            replies = episode.step(message)
            dialogue.add_replies(replies)
            messages += [message, *replies]
        return episode.score()

    def _sampling(self, task: Task, sample: int) -> Json:
        """The sampling settings, with a seed of this episode's own: one for all would make episodes alike."""
        sampling = self.settings.sampling
        if "seed" not in sampling:
            return sampling
        return sampling | {"seed": stream(sampling["seed"], task.id, sample).getrandbits(31)}


def _encodable(messages: list[Json]) -> list[Json]:
    """The messages without lone surrogates, which a model can write but cannot be sent back."""
    return json.loads(json.dumps(messages, ensure_ascii=False).encode(errors="replace"))
