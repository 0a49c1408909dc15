"""Plays one episode with a chat model, and tells the agent's failures from those of the endpoint or ours."""

import json
import time
from dataclasses import dataclass

from taskmill.engines.llm import ChatModel, Completion, EndpointError, EndpointTimeout
from taskmill.episodes.episode import Episode
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.hashing import stream
from taskmill.schemas.rollout import CUT_OFF, Rollout, Settings
from taskmill.schemas.sampling import token_count, token_limit
from taskmill.schemas.score import Score
from taskmill.schemas.task import Json, Task
from taskmill.trainers.load_corpus import Playable
from taskmill.trainers.rollouts.tool_call_formats import DIALOGUES, Dialogue, with_system

OUT_OF_CONTEXT = "out of context"
FATAL_STATUSES = (401, 404)  # no other episode would fare better


@dataclass(frozen=True)
class RolloutAgent:
    """A model that plays a corpus's tasks with fixed settings. Safe to share between threads."""

    corpus: Playable
    model: ChatModel
    settings: Settings

    def play(self, task: Task, sample: int) -> Rollout:
        """Plays episode number `sample` of a task, and returns its record.

        Any fault becomes the status `error`, as does a reply that was cut off. It raises only if the endpoint
        refuses the key or the model.
        """
        settings, start = self.settings, time.monotonic()
        messages: list[Json] = []
        shown: list[Json] = []
        completions: list[Completion] = []
        try:
            with self.corpus.episode(task, reward=settings.reward, max_turns=settings.max_turns) as episode:
                messages += with_system(episode.messages, settings.system)
                dialogue = DIALOGUES[settings.protocol](messages, episode.tools)
                shown = dialogue.messages
                score = self._play_turns(
                    episode, dialogue, messages, completions, self._sampling(task, sample)
                )
        except Exception as fault:
            if isinstance(fault, EndpointError) and fault.status in FATAL_STATUSES:
                raise
            reason = str(fault) if isinstance(fault, TaskmillError) else f"{type(fault).__name__}: {fault}"
            score = _error(reason)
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
            turns=len(completions),
            seconds=round(time.monotonic() - start, 3),
            parts=score.parts,
            tools=task.tools,
            messages=messages,
            text_messages=shown if settings.protocol == "text" else None,
            finish_reason=completions[-1].finish_reason if completions else None,
            max_tokens=token_limit(settings.sampling),
            prompt_tokens=_total(completions, "prompt_tokens"),
            completion_tokens=_total(completions, "completion_tokens"),
            usage=[completion.usage for completion in completions],
        )

    def _play_turns(
        self,
        episode: Episode,
        dialogue: Dialogue,
        messages: list[Json],
        completions: list[Completion],
        sampling: Json,
    ) -> Score:
        """Plays to the end, and returns the score.

        Adds each turn to `messages` and `completions`, so that a fault loses none.
        """
        while not episode.done:
            try:
                completion = self.model.generate(_encodable(dialogue.messages), dialogue.tools, sampling)
            except EndpointTimeout as error:
                return _error(f"{error} Raise --timeout, or lower --concurrency.")
            except EndpointError as error:
                # If the prompt alone does not fit, the agent has spent nothing, and the server is at fault.
                if completions and error.overflow:
                    return Score(False, 0.0, "graded", {"reason": OUT_OF_CONTEXT})
                raise
            completions.append(completion)
            message = dialogue.add_model_message(completion.message, len(completions))
            messages.append(message)
            # Not even a whole call in it is run: to count such a reply only when it does well would flatter.
            if (reason := completion.finish_reason or "") in CUT_OFF:
                return _error(f"A reply was cut off ({reason}). {CUT_OFF[reason]}")
            replies = episode.step(message)
            dialogue.add_replies(replies)
            messages += replies
        return episode.score()

    def _sampling(self, task: Task, sample: int) -> Json:
        """The sampling settings, with a seed of this episode's own: one for all would make episodes alike."""
        sampling = self.settings.sampling
        if "seed" not in sampling:
            return sampling
        return sampling | {"seed": stream(sampling["seed"], task.id, sample).getrandbits(31)}


def _error(reason: str) -> Score:
    return Score(False, 0.0, "error", {"reason": reason})


def _total(completions: list[Completion], name: str) -> int | None:
    """The sum of one token count, or None unless the endpoint gave it with every reply."""
    counts = [token_count((completion.usage or {}).get(name)) for completion in completions]
    return sum(filter(None, counts)) if counts and None not in counts else None


def _encodable(messages: list[Json]) -> list[Json]:
    """The messages without lone surrogates, which a model can write but cannot be sent back."""
    return json.loads(json.dumps(messages, ensure_ascii=False).encode(errors="replace"))
