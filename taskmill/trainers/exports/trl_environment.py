"""Episodes as environments for TRL's GRPOTrainer. It imports nothing of TRL's."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from taskmill.episodes.episode import Episode
from taskmill.schemas.score import Reward
from taskmill.schemas.task import Json
from taskmill.trainers.exports.export_folder import open_export
from taskmill.trainers.load_corpus import Playable

logger = logging.getLogger(__name__)


class TrlEnvironment:
    """Plays one episode at a time for TRL. `environments` adds a method for each tool.

    TRL hands every public method but `reset` and `get_reward` to the model, so there may be no other.
    """

    _corpus: ClassVar[Playable]
    _reward: ClassVar[Reward]
    _episode: Episode

    def reset(self, task_id: str, max_turns: int, **_: Any) -> None:
        """Starts an episode. TRL passes a dataset row's columns as keywords."""
        if hasattr(self, "_episode"):  # instances are reused, and never told that they are done with
            self._episode.close()
        self._episode = self._corpus.episode(task_id, reward=self._reward, max_turns=max_turns)
        self._in_order = asyncio.Lock()  # TRL starts all the calls of one message at once

    def get_reward(self) -> float | None:
        """Ends the episode, and returns its reward.

        It is None after a fault of ours: TRL then gives no advantage, and leaves it out of the group's mean.
        """
        self._episode.close()
        score = self._episode.score()
        if score.status == "error":
            logger.warning("An episode failed and is masked: %s", score.parts["reason"])
            return None
        return score.reward


def environments(export: str | Path) -> dict[str, type[TrlEnvironment]]:
    """What `environment_factory` takes: a class for each value of the dataset's `environment` column."""
    corpus, record = open_export(export)
    shared = {"_corpus": corpus, "_reward": record["reward"]}
    classes = {}
    for name, tools in record["environments"].items():
        methods = {tool["function"]["name"]: _tool_method(tool["function"]) for tool in tools}
        classes[name] = type(name, (TrlEnvironment,), shared | methods)
    return classes


def _tool_method(tool: Json) -> Callable[..., Any]:
    """A method from whose signature and docstring TRL arrives at the tool's own schema."""

    # It takes any arguments, so that wrong ones are the episode's to answer. Rollouts run side by side.
    async def method(self: TrlEnvironment, /, **arguments: Any) -> str:
        async with self._in_order:
            return await asyncio.to_thread(self._episode.call, tool["name"], **arguments)

    arguments = tool["parameters"]["properties"]
    described = [f"    {name}: {argument['description']}" for name, argument in arguments.items()]
    parameters = [
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=str)
        for name in ("self", *arguments)
    ]
    method.__name__ = method.__qualname__ = tool["name"]
    method.__doc__ = "\n".join([tool["description"], "", "Args:", *described])
    method.__annotations__ = dict.fromkeys(arguments, str)
    method.__dict__["__signature__"] = inspect.Signature(parameters)
    return method
