"""The commands that inspect one version: `stats`, `show`, `report` and `query`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import taskmill
from taskmill.cli import format_corpus, format_rollouts
from taskmill.cli.arguments import CorpusArgument, JsonOption, RolloutsOption, TaskArgument, open_corpus
from taskmill.cli.terminal import note, one_line, say, say_json, say_result, table

CELL_CHARS = 120


def stats(
    corpus: CorpusArgument,
    by: Annotated[Literal["environment"] | None, Option(help="Break the counts down.")] = None,
    gate: Annotated[str | None, Option(metavar="G", help="One gate alone, with more examples.")] = None,
    rollouts: RolloutsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count what was proposed, accepted and rejected, by gate and reason."""
    from taskmill.corpora.read.stats import EXAMPLES_OF_ONE_GATE, stats
    from taskmill.trainers.signals.pass_rates import corpus_signals

    version = open_corpus(corpus)
    counts = stats(version, by_environment=by is not None, gate=gate)
    examples = EXAMPLES_OF_ONE_GATE if gate else 1
    funnels = "\n".join(format_corpus.summary(counts, reasons=bool(gate or not by), examples=examples))
    lines = [f"{counts['name']} {counts['version']}: {counts['accepted']:,} tasks", funnels.rstrip()]
    if rollouts:
        counts["rollouts"] = corpus_signals(version, rollouts)
        lines += ["", *format_rollouts.pass_rates(counts["rollouts"])]
    say_result(as_json, counts, lines)


def show(
    corpus: CorpusArgument,
    task_id: TaskArgument,
    sqlite: Annotated[
        Path | None,
        Option(
            "--sqlite", metavar="FILE", help="Also write the task's visible data to this new SQLite file."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show one task, with its reference and its evidence."""
    task = taskmill.load(corpus).task(task_id)
    if sqlite:
        from taskmill.corpora.atomic_io import write_atomically
        from taskmill.episodes.sqlite_file import sqlite_file

        if (file := sqlite.expanduser()).exists():
            raise taskmill.InputError(f"{file} exists already. Give --sqlite the name of a new file.")
        write_atomically(file, sqlite_file(task, open_corpus(corpus).assets(task)))
    say_result(as_json, asdict(task), format_corpus.task_with_evidence(task))


def report(
    corpus: CorpusArgument,
    out: Annotated[
        Path | None, Option("--out", metavar="FILE", help="By default, DIR/reports/VERSION.html.")
    ] = None,
    rollouts: RolloutsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write one HTML page that explains a version and its rejections. Of a held build, if the last was."""
    from taskmill.corpora.history.versions_and_diff import newest
    from taskmill.corpora.report import write_report
    from taskmill.trainers.signals.pass_rates import corpus_signals

    version = newest(corpus)
    signals = corpus_signals(version, rollouts) if rollouts else None
    file = write_report(version, out and out.expanduser(), signals)
    holds = version.manifest.holds
    for hold in () if as_json else holds:
        note(one_line(f"{version.version} is held: {hold.sentence}"))
    document = {"version": version.version, "file": str(file), "holds": [hold.model_dump() for hold in holds]}
    say_result(as_json, document, [str(file)])


def query(
    corpus: CorpusArgument,
    sql: Annotated[str, Argument(metavar="SQL", help="One SELECT, in DuckDB's dialect.")],
    as_json: JsonOption = False,
) -> None:
    """Run SQL over a version's two tables, tasks and rejections."""
    from taskmill.corpora.read.sql_query import query

    columns, rows = query(open_corpus(corpus), sql)
    if as_json:
        say_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        say(table(columns, [[_cell(value) for value in row] for row in rows]))


def _cell(value: Any) -> str:
    if value is None:
        return "NULL"
    text = value if isinstance(value, str) else format_corpus.json_text(value)
    return text if len(text) <= CELL_CHARS else f"{text[:CELL_CHARS]}…"
