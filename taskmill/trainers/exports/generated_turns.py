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


def as_tool_results(episode: Episode, message: Json, replies: Sequence[Json]) -> list[Json]:
    """The episode's replies as results of named tools, which any template for tools can append to its tokens.

    So the reply to a message with no call is one too: a user's message would make some rewrite the past.
    """
    # A name that the model made up may be any JSON, and a lone surrogate would stop a tokenizer.
    known = [tool["function"]["name"] for tool in episode.tools]
    names = [call["function"]["name"] for call in message.get("tool_calls") or ()] or [None]
    texts = [reply["content"].encode(errors="replace").decode() for reply in replies]
    return [
        {"role": "tool", "name": name if name in known else "unknown", "content": text}
        for name, text in zip(names, texts, strict=True)
    ]
