"""`stats` and `show`."""

from dataclasses import asdict
from typing import Annotated, Literal

import typer

import taskmill
from taskmill.cli import format_corpus, format_rollouts
from taskmill.cli.arguments import CorpusArgument, JsonOption, RolloutsOption, TaskArgument
from taskmill.cli.terminal import say, say_json


def stats(
    corpus: CorpusArgument,
    by: Annotated[Literal["environment"] | None, typer.Option(help="Break the counts down.")] = None,
    gate: Annotated[str | None, typer.Option(metavar="G", help="One gate alone, with more examples.")] = None,
    rollouts: RolloutsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count what was proposed, accepted and rejected, by gate and reason."""
    from taskmill.corpora.read.corpus import load
    from taskmill.corpora.read.stats import EXAMPLES_OF_ONE_GATE, stats
    from taskmill.trainers.signals.pass_rates import corpus_signals

    version = load(corpus)
    report = stats(version, by_environment=by is not None, gate=gate)
    if rollouts:
        report["rollouts"] = corpus_signals(version, rollouts)
    if as_json:
        say_json(report)
        return
    say(f"{report['name']} {report['version']}: {report['accepted']:,} tasks")
    lines = format_corpus.summary(
        report, reasons=bool(gate or not by), examples=EXAMPLES_OF_ONE_GATE if gate else 1
    )
    say("\n".join(lines).rstrip())
    if rollouts:
        say("\n".join(["", *format_rollouts.pass_rates(report["rollouts"])]))


def show(corpus: CorpusArgument, task_id: TaskArgument, as_json: JsonOption = False) -> None:
    """Show one task, with its reference and its evidence."""
    task = taskmill.load(corpus).task(task_id)
    if as_json:
        say_json(asdict(task))
    elif not task.reference:
        say(f"{task.id}\n\n{format_corpus.prompt(task.prompt)}\n\nA server sends no reference or evidence.")
    else:
        say(f"{format_corpus.task_text(task)}\n\n{format_corpus.evidence(task)}")
