"""The `rollout` command, and those that analyse its folder: `curate`, `advantages` and `attribute`."""

import math
import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import taskmill
from taskmill.cli import format_rollouts
from taskmill.cli.arguments import (
    CorpusArgument,
    DifficultyOption,
    JsonOption,
    KindOption,
    LevelOption,
    OutOption,
    narrowed,
    open_corpus,
)
from taskmill.cli.terminal import one_line, progress_bar, say_result
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.sampling import parse_sampling

MAX_SAMPLES, MAX_CONCURRENCY = 1_024, 512
_ROLLOUTS_HELP = "A folder that `rollout` wrote."
RolloutsArgument = Annotated[Path, Argument(metavar="ROLLOUTS", help=_ROLLOUTS_HELP)]


def rollout(
    corpus: CorpusArgument,
    base_url: Annotated[str, Option(metavar="URL", help="Such as http://localhost:8000/v1.")],
    model: Annotated[str, Option(metavar="M", help="The model's name at that endpoint.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or one to resume.")],
    samples: Annotated[int, Option("-n", min=1, max=MAX_SAMPLES, help="Episodes for each task.")] = 8,
    family: Annotated[str | None, Option(help="Only this family.")] = None,
    split: Annotated[str | None, Option(help="Only this split.")] = None,
    level: LevelOption = None,
    kind: KindOption = None,
    difficulty: DifficultyOption = None,
    limit: Annotated[int | None, Option(min=1, help="Only this many tasks, drawn at random.")] = None,
    protocol: Annotated[
        Literal["native", "text"], Option(help="text is for a model or server with no tool calls.")
    ] = "native",
    reward: Annotated[Literal["binary", "shaped"], Option(help="The reward to record.")] = "binary",
    max_turns: Annotated[int | None, Option(min=1, help="In place of each task's budget.")] = None,
    system: Annotated[str | None, Option(help="Text to add to the system message.")] = None,
    temperature: Annotated[float | None, Option(min=0, max=2, help="By default, the server's.")] = None,
    max_tokens: Annotated[int | None, Option(min=1, help="For each turn, thinking included.")] = None,
    sampling: Annotated[str, Option(metavar="JSON", help="Other fields for each request.")] = "{}",
    concurrency: Annotated[int, Option(min=1, max=MAX_CONCURRENCY, help="Episodes at once.")] = 8,
    retries: Annotated[int, Option(min=0, help="For each request.")] = 5,
    timeout: Annotated[float, Option(min=0.1, help="Seconds for each request.")] = 300,
    as_json: JsonOption = False,
) -> None:
    """Play tasks with a model behind an OpenAI-compatible endpoint. Its key is read from TASKMILL_API_KEY."""
    from taskmill.engines.llm import JUDGE_MODEL, ChatModel, judge_sampling
    from taskmill.schemas.rollout import CUT_OFF, Settings
    from taskmill.trainers.rollouts.agent_loop import RolloutAgent
    from taskmill.trainers.rollouts.reader import Rollouts
    from taskmill.trainers.rollouts.run_concurrently import choose_tasks, roll_out
    from taskmill.trainers.signals.pass_rates import signals

    chat = ChatModel(base_url, model, retries=retries, seconds=timeout)
    version = taskmill.load(corpus)
    if isinstance(version, taskmill.Corpus):  # a server has checked its own
        version.check()
    tasks = choose_tasks(narrowed(version.tasks(family, split), level, kind, difficulty), limit)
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
        judge_sampling=judge_sampling(),
    )
    agent, out = RolloutAgent(version, chat, settings), out.expanduser()
    with progress_bar() as progress:
        causes = roll_out(agent, tasks, samples, out, concurrency=concurrency, progress=progress)
    report = signals(Rollouts(out), {task.id for task in tasks})
    say_result(as_json, report, format_rollouts.pass_rates(report))
    if causes:
        raise TaskmillError(
            f"{one_line(Counter(causes).most_common(1)[0][0])}\nEpisodes that ended in an error, and are in "
            f"no rate: {len(causes):,}. The same command plays them again."
        )
    if not report["episodes"]:
        fixes = " ".join(CUT_OFF[reason] for reason in report["cut_off_by_reason"])
        raise TaskmillError(f"Every episode was cut off, so there is no pass rate. {fixes}")


def _sampling(text: str, **named: float | None) -> dict[str, Any]:
    """The fields of --sampling, under those that flags of their own give."""
    given = {name: value for name, value in named.items() if value is not None}
    if math.isnan(given.get("temperature", 0)):
        raise InputError("--temperature must be a number from 0 to 2.")
    return parse_sampling(text, "--sampling") | given


def curate(
    corpus: CorpusArgument,
    rollouts: Annotated[Path, Option(metavar="DIR", help=_ROLLOUTS_HELP)],
    out: OutOption,
    as_json: JsonOption = False,
) -> None:
    """Make a corpus of the tasks that a model can learn from, judging by its rollouts."""
    from taskmill.trainers.curate import curate
    from taskmill.trainers.rollouts.reader import Rollouts

    report = curate(open_corpus(corpus), Rollouts(rollouts), out.expanduser())
    say_result(as_json, report, format_rollouts.curation(report))


def advantages(
    rollouts: RolloutsArgument,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="By default, advantages.parquet in ROLLOUTS.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compute A3's advantage for each turn of the shell episodes, into a Parquet file."""
    from taskmill.corpora.atomic_io import write_atomically
    from taskmill.corpora.parquet_bytes import to_parquet
    from taskmill.trainers.rollouts.reader import EPISODES, Rollouts
    from taskmill.trainers.signals.advantage_table import advantage_table
    from taskmill.trainers.signals.pass_rates import cut_off_by_reason

    file = (out or rollouts / "advantages.parquet").expanduser()
    if file.suffix != ".parquet" or file.is_dir():
        raise InputError(f"{file}: this cannot be a Parquet file. Give a file's name that ends in .parquet.")
    played = Rollouts(rollouts)
    if file.resolve().parent == (played.folder / EPISODES).resolve():
        raise InputError(f"{file}: Parquet files in that folder are read as episodes. Give another --out.")
    turns = advantage_table(played)
    write_atomically(file, to_parquet(turns))
    tasks = len(turns["task_id"].unique())
    line = f"Wrote the advantages of {len(turns):,} turns, on {tasks:,} tasks, to {file}"
    report = {
        "file": str(file),
        "tasks": tasks,
        "turns": len(turns),
        "cut_off_by_reason": cut_off_by_reason(played),
    }
    say_result(as_json, report, [line, *format_rollouts.cut_off(report)])


def attribute(
    rollouts: RolloutsArgument,
    candidates: Annotated[
        list[Path] | None,
        Argument(metavar="[CANDIDATE...]", help="Rollouts after each change of one round, in order."),
    ] = None,
    changed: Annotated[
        Literal["model", "harness"] | None,
        Option(help="What changed behind the endpoint, where the stored settings cannot show it."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Say where a model fails, and which changes to keep. Exits with 1 if there are some and none is kept."""
    from taskmill.trainers.failure_analysis import failures, verdicts
    from taskmill.trainers.rollouts.reader import Rollouts

    baseline = Rollouts(rollouts)
    judged = list(verdicts(baseline, [Rollouts(folder) for folder in candidates or ()], changed))
    report = failures(baseline)
    lines = [*format_rollouts.failures(report), *map(format_rollouts.verdict, judged)]
    say_result(as_json, report | {"verdicts": judged}, lines)
    if judged and not any(verdict["accepted"] for verdict in judged):
        raise TaskmillError(f"No change is accepted, so {rollouts} stays the baseline.")
