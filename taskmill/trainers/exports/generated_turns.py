"""Turns for trainers that work on a model's raw text, read and answered as `taskmill rollout` does."""

from collections.abc import Sequence

from taskmill.episodes.episode import Episode
from taskmill.schemas.task import Json
from taskmill.trainers.rollouts.tool_call_formats import TextDialogue


def read_tagged_calls(episode: Episode, text: str) -> Json:
    """The episode's message for text whose calls are JSON in `<tool_call>` tags, as Qwen3 writes them.

    The trainers' own parsers drop a malformed call, and verl's runs one that is only thought about.
    """
    dialogue = TextDialogue(episode.messages, episode.tools)
    return dialogue.add_model_message({"role": "assistant", "content": text}, episode.turns + 1)


def as_tool_results(message: Json, replies: Sequence[Json]) -> list[Json]:
    """The episode's replies as results of named tools, which any template for tools can append to its tokens.

    So the reply to a message with no call is one too: a user's message would make some rewrite the past.
    """
    names = [call["function"]["name"] for call in message.get("tool_calls") or ()] or [""]
    return [
        {"role": "tool", "name": name or "unnamed", "content": reply["content"]}
        for name, reply in zip(names, replies, strict=True)
    ]
