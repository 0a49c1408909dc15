"""`rollout`."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import taskmill
from taskmill.cli import format_rollouts
from taskmill.cli.arguments import CorpusArgument, JsonOption
from taskmill.cli.terminal import one_line, progress_bar, say, say_json
from taskmill.schemas.errors import InputError, TaskmillError

MAX_SAMPLES, MAX_CONCURRENCY = 1_024, 512


def rollout(
    corpus: CorpusArgument,
    base_url: Annotated[str, typer.Option(metavar="URL", help="Such as http://localhost:8000/v1.")],
    model: Annotated[str, typer.Option(metavar="M", help="The model's name at that endpoint.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one to resume.")],
    samples: Annotated[int, typer.Option("-n", min=1, max=MAX_SAMPLES, help="Episodes for each task.")] = 8,
    family: Annotated[str | None, typer.Option(help="Only this family.")] = None,
    split: Annotated[str | None, typer.Option(help="Only this split.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many tasks, drawn at random.")] = None,
    protocol: Annotated[
        Literal["native", "text"], typer.Option(help="text is for a model or server with no tool calls.")
    ] = "native",
    reward: Annotated[Literal["binary", "shaped"], typer.Option(help="The reward to record.")] = "binary",
    max_turns: Annotated[int | None, typer.Option(min=1, help="In place of each task's budget.")] = None,
    system: Annotated[str | None, typer.Option(help="Text to add to the system message.")] = None,
    temperature: Annotated[float | None, typer.Option(min=0, max=2, help="By default, the server's.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="For each turn.")] = None,
    sampling: Annotated[str, typer.Option(metavar="JSON", help="Other fields for each request.")] = "{}",
    concurrency: Annotated[int, typer.Option(min=1, max=MAX_CONCURRENCY, help="Episodes at once.")] = 8,
    retries: Annotated[int, typer.Option(min=0, help="For each request.")] = 5,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds for each request.")] = 300,
    as_json: JsonOption = False,
) -> None:
    """Play tasks with a model behind an OpenAI-compatible endpoint. Its key is read from TASKMILL_API_KEY."""
    from taskmill.engines.llm import JUDGE_MODEL, ChatModel
    from taskmill.schemas.rollout import Settings
    from taskmill.trainers.rollouts.agent_loop import Player
    from taskmill.trainers.rollouts.reader import Rollouts
    from taskmill.trainers.rollouts.run_concurrently import roll_out, sample_of
    from taskmill.trainers.signals.pass_rates import signals

    chat = ChatModel(base_url, model, retries=retries, seconds=timeout)
    version = taskmill.load(corpus)
    tasks = sample_of(version.tasks(family, split), limit)
    if not tasks:
        raise InputError(f"{corpus}: it has no such tasks. `taskmill stats` counts them by family and split.")
    settings = Settings(
        corpus=version.version,
        model=model,
        protocol=protocol,
        reward=reward,
        max_turns=max_turns,
        sampling=_sampling(sampling, temperature=temperature, max_tokens=max_tokens),
        system=system,
        judge=os.environ.get(JUDGE_MODEL) or None,
    )
    player, out = Player(version, chat, settings), out.expanduser()
    with progress_bar() as progress:
        causes = roll_out(player, tasks, samples, out, concurrency=concurrency, progress=progress)
    report = signals(Rollouts(out), {task.id for task in tasks})
    if as_json:
        say_json(report)
    else:
        say("\n".join(format_rollouts.pass_rates(report)))
    if causes:
        raise TaskmillError(
            f"{one_line(Counter(causes).most_common(1)[0][0])}\nEpisodes that ended in an error, and are in "
            f"no rate: {len(causes):,}. The same command plays them again."
        )


def _sampling(text: str, **named: float | None) -> dict[str, Any]:
    try:
        fields = json.loads(text) | {name: value for name, value in named.items() if value is not None}
        json.dumps(fields, allow_nan=False)
    except (ValueError, TypeError, RecursionError):
        raise InputError('--sampling must be a JSON object, such as {"top_p": 0.95}.') from None
    return fields
