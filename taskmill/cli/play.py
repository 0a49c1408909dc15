"""The `play` command: solve a task yourself, typed or piped, seeing only what an agent sees."""

import itertools
import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import taskmill
from taskmill.cli import format_corpus
from taskmill.cli.arguments import CorpusArgument, JsonOption, TaskArgument
from taskmill.cli.terminal import note, say, say_result
from taskmill.schemas.errors import TaskmillError

if TYPE_CHECKING:
    from taskmill.schemas.task import Json

END_OF_BLOCK = "."
_JSON_CALL = '{"tool": ..., "arguments": ...}'
_INSTRUCTIONS = (
    "Type a tool's name and then its argument. For several lines, type the name alone, then the lines, "
    f"then `{END_OF_BLOCK}`. `quit` gives up."
)


def play(
    corpus: CorpusArgument,
    task_id: TaskArgument,
    reward: Annotated[Literal["binary", "shaped"], Option(help="How the answer is scored.")] = "binary",
    as_json: JsonOption = False,
) -> None:
    """Solve a task yourself, seeing only what an agent sees."""
    show = note if as_json else say
    with taskmill.load(corpus).episode(task_id, reward=reward) as episode:
        functions = [tool["function"] for tool in episode.tools]
        arguments = {function["name"]: function["parameters"]["required"] for function in functions}
        show(f"{format_corpus.prompt(episode.messages)}\n\n[tools]")
        for function in functions:
            usage = " ".join([function["name"], *map(str.upper, arguments[function["name"]])])
            show(f"{usage}: {function['description']}")
        show(f"\n{_INSTRUCTIONS} You have {episode.max_turns} turns.")
        for call in _calls(_input_lines(), arguments):
            tool_call = {"id": f"call_{episode.turns + 1}", "type": "function", "function": call}
            [reply] = episode.step({"role": "assistant", "content": "", "tool_calls": [tool_call]})
            show(f"\n[turn {episode.turns}: {call['name']}]\n{reply['content']}")
            if episode.done:
                break
        score, ended = episode.score(), episode.done
    verdict = "Solved" if score.success else "Not solved" if ended else "Left unanswered"
    lines = [f"\n{verdict}: reward {score.reward:g}, {score.status}", format_corpus.json_text(score.parts)]
    say_result(as_json, asdict(score) | {"turns": episode.turns}, lines)
    if score.status == "error":
        raise TaskmillError(f"{task_id}: the environment failed: {score.parts['reason']}")


def _input_lines() -> Iterator[str]:
    typed = sys.stdin.isatty() and sys.stdout.isatty()
    if typed:
        with suppress(ImportError):
            import readline  # noqa: F401  (gives `input` line editing and history)
    with suppress(EOFError):
        while True:
            yield input("> " if typed else "").removeprefix("\ufeff").removesuffix("\r")


def _calls(lines: Iterator[str], arguments: Mapping[str, list[str]]) -> Iterator["Json"]:
    """The tool calls in the user's lines. `arguments` names each tool's arguments. Other lines get a hint."""
    for line in filter(str.strip, lines):
        name, *rest = line.split(maxsplit=1)
        if name in ("quit", "exit"):
            return
        if len(arguments.get(name, ())) > 1:
            note(f"{name} takes several arguments, so give {_JSON_CALL} on one line.")
        elif name in arguments:
            block = itertools.takewhile(lambda line: line.rstrip() != END_OF_BLOCK, lines)
            yield {"name": name, "arguments": {key: "\n".join(rest or block) for key in arguments[name]}}
        elif call := _json_call(line):
            yield call
        else:
            note(f"Start with {' or '.join(arguments)}, or give {_JSON_CALL} on one line.")


def _json_call(line: str) -> "Json | None":
    try:
        call = json.loads(line)
        return {"name": call["tool"], "arguments": call["arguments"]}
    except (ValueError, RecursionError, KeyError, TypeError):
        return None
