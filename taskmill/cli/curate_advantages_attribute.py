"""`curate`, `advantages` and `attribute`: the commands that read rollouts."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from taskmill.cli import format_rollouts
from taskmill.cli.arguments import CorpusArgument, JsonOption, OutOption
from taskmill.cli.terminal import say, say_json
from taskmill.schemas.errors import InputError, TaskmillError

_ROLLOUTS = "A folder that `rollout` wrote."
RolloutsArgument = Annotated[Path, typer.Argument(metavar="ROLLOUTS", help=_ROLLOUTS)]


def curate(
    corpus: CorpusArgument,
    rollouts: Annotated[Path, typer.Option(metavar="DIR", help=_ROLLOUTS)],
    out: OutOption,
    as_json: JsonOption = False,
) -> None:
    """Make a corpus of the tasks that a model can learn from, judging by its rollouts."""
    from taskmill.corpora.read.corpus import load
    from taskmill.trainers.curate import curate
    from taskmill.trainers.rollouts.reader import Rollouts

    report = curate(load(corpus), Rollouts(rollouts), out.expanduser())
    if as_json:
        say_json(report)
    else:
        say("\n".join(format_rollouts.curation(report)))


def advantages(
    rollouts: RolloutsArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, advantages.parquet in ROLLOUTS.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compute A3's advantage for each turn of the shell episodes, into a Parquet file."""
    from taskmill.corpora.atomic_io import write_whole
    from taskmill.corpora.parquet_bytes import to_parquet
    from taskmill.trainers.rollouts.reader import EPISODES, Rollouts
    from taskmill.trainers.signals.advantage_table import credit_table

    file = (out or rollouts / "advantages.parquet").expanduser()
    if file.suffix != ".parquet" or file.is_dir():
        raise InputError(f"{file}: this cannot be a Parquet file. Give a file's name that ends in .parquet.")
    played = Rollouts(rollouts)
    if file.resolve().parent == (played.folder / EPISODES).resolve():
        raise InputError(f"{file}: Parquet files in that folder are read as episodes. Give another --out.")
    credits = credit_table(played)
    write_whole(file, to_parquet(credits))
    tasks = len(credits["task_id"].unique())
    if as_json:
        say_json({"file": str(file), "tasks": tasks, "turns": len(credits)})
    else:
        say(f"Wrote the advantages of {len(credits):,} turns, on {tasks:,} tasks, to {file}")


def attribute(
    rollouts: RolloutsArgument,
    candidates: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CANDIDATE...]", help="Rollouts after each change of one round, in order."),
    ] = None,
    changed: Annotated[
        Literal["model", "harness"] | None,
        typer.Option(help="What changed behind the endpoint, where the stored settings cannot show it."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Say where a model fails, and which changes to keep. Exits with 1 if there are some and none is kept."""
    from taskmill.trainers.failure_analysis import failures, verdicts
    from taskmill.trainers.rollouts.reader import Rollouts

    baseline = Rollouts(rollouts)
    judged = list(verdicts(baseline, [Rollouts(folder) for folder in candidates or ()], changed))
    report = failures(baseline)
    if as_json:
        say_json(report | {"verdicts": judged})
    else:
        say(
            "\n".join(
                [*format_rollouts.failures(report), *(f"\n{format_rollouts.verdict(own)}" for own in judged)]
            )
        )
    if judged and not any(own["accepted"] for own in judged):
        raise TaskmillError(f"No change is accepted, so {rollouts} stays the baseline.")
