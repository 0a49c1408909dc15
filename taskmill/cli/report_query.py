"""`report` and `query`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from taskmill.cli.arguments import CorpusArgument, JsonOption, RolloutsOption
from taskmill.cli.terminal import note, one_line, say, say_json, table

CELL_CHARS = 120


def report(
    corpus: CorpusArgument,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="By default, DIR/reports/VERSION.html.")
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
    if as_json:
        say_json({"version": version.version, "file": str(file), "holds": [h.model_dump() for h in holds]})
        return
    for hold in holds:
        note(one_line(f"{version.version} is held: {hold.sentence}"))
    say(str(file))


def query(
    corpus: CorpusArgument,
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One SELECT, in DuckDB's dialect.")],
    as_json: JsonOption = False,
) -> None:
    """Run SQL over a version's two tables, tasks and rejections."""
    from taskmill.corpora.read.corpus import load
    from taskmill.corpora.read.sql_query import query

    columns, rows = query(load(corpus), sql)
    if as_json:
        say_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        say(table(columns, [[_cell(value) for value in row] for row in rows]))


def _cell(value: Any) -> str:
    if value is None:
        return "NULL"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= CELL_CHARS else f"{text[:CELL_CHARS]}…"
