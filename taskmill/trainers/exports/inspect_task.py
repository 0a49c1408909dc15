"""A corpus's tasks as a task of Inspect AI. Only Inspect's users import it."""

import json
from dataclasses import asdict
from functools import partial

from anyio import CancelScope, CapacityLimiter, to_thread
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    get_model,
)
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolInfo

from taskmill.episodes.episode import Episode
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.levels import LevelChoice
from taskmill.schemas.score import Reward
from taskmill.schemas.task import Json
from taskmill.trainers.load_corpus import Playable, load

_SCORE = "taskmill_score"  # the key in a sample's store
_LABELS = ("family", "kind", "environment", "split", "difficulty", "level")
_PROMPT_MESSAGES = {"system": ChatMessageSystem, "user": ChatMessageUser}


@task
def episodes(
    corpus: str,
    family: str | None = None,
    split: str | None = None,
    *,
    kind: str | None = None,
    level: LevelChoice | None = None,
    reward: Reward = "binary",
    max_turns: int | None = None,
) -> Task:
    """A sample for each chosen task of a corpus, which may be anything that `taskmill.load` takes.

    A fault of ours, or a reply that was cut off, is a sample's error and not a 0.
    """
    loaded = load(corpus)
    samples = [
        Sample(each.prompt[-1]["content"], id=each.id, metadata={key: getattr(each, key) for key in _LABELS})
        for each in loaded.tasks(family, split, kind=kind, level=level)
    ]
    if not samples:
        raise InputError(f"{corpus}: no task is of that family, split, kind and level. See `taskmill stats`.")
    return Task(
        samples,
        solver=_player(loaded, reward, max_turns),
        scorer=episode_reward(),
        version=loaded.version,
        fail_on_error=False,
    )


def _player(corpus: Playable, reward: Reward, max_turns: int | None) -> Solver:
    @solver
    def play_episode() -> Solver:  # Inspect logs a solver's arguments, which a corpus is unfit for
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            opening = partial(corpus.episode, str(state.sample_id), reward=reward, max_turns=max_turns)
            # A full server keeps an opening waiting, which must not take a thread that turns need.
            episode = await to_thread.run_sync(opening, limiter=CapacityLimiter(1))
            try:
                await _play(episode, state)
            finally:
                with CancelScope(shield=True):  # one of Inspect's limits may have ended the sample
                    await to_thread.run_sync(episode.close)
                state.store.set(_SCORE, asdict(episode.score()))
            if episode.score().status == "error":
                raise TaskmillError(episode.score().parts["reason"])
            return state

        return solve

    return play_episode()


async def _play(episode: Episode, state: TaskState) -> None:
    """Plays until the episode ends or the model's context is full, adding each message to the state."""
    state.messages = [_PROMPT_MESSAGES[part["role"]](content=part["content"]) for part in episode.messages]
    tools = [ToolInfo(**tool["function"]) for tool in episode.tools]
    while not episode.done:
        state.output = await get_model().generate(state.messages, tools)
        message, stop = state.output.message, state.output.stop_reason
        if stop == "model_length" and episode.turns:
            return
        if stop in ("max_tokens", "model_length", "content_filter"):
            raise TaskmillError(f"The model's reply was cut off ({stop}).")
        replies = await to_thread.run_sync(episode.step, _openai_message(message))
        results = [
            ChatMessageTool(content=reply["content"], tool_call_id=call.id, function=call.function)
            for call, reply in zip(message.tool_calls or (), replies, strict=False)
        ]
        state.messages.extend([message, *(results or [ChatMessageUser(content=replies[0]["content"])])])


def _openai_message(message: ChatMessageAssistant) -> Json:
    calls = []
    for call in message.tool_calls or ():
        arguments = "" if call.parse_error else json.dumps(call.arguments)  # Inspect keeps no broken JSON
        calls.append({"id": call.id, "function": {"name": call.function, "arguments": arguments}})
    return {"role": "assistant", "content": message.text, "tool_calls": calls}


@scorer(metrics=[mean(), stderr()])
def episode_reward() -> Scorer:
    """The episode's reward. The score's metadata has its status and parts."""

    async def score(state: TaskState, target: Target) -> Score:
        found = state.store.get(_SCORE)
        return Score(value=found["reward"], metadata=found)

    return score
