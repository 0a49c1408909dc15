"""`export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from taskmill.cli.arguments import CorpusArgument, JsonOption
from taskmill.cli.terminal import progress_bar, say, say_json
from taskmill.schemas.errors import InputError


def export(
    corpus: CorpusArgument,
    to: Annotated[Literal["trl", "verl", "harbor", "chat"], typer.Option(help="The format.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    family: Annotated[
        list[str] | None, typer.Option(metavar="F", help="Only this family. May be repeated.")
    ] = None,
    split: Annotated[
        list[str] | None, typer.Option(metavar="S", help="Only this split. May be repeated.")
    ] = None,
    reward: Annotated[Literal["binary", "shaped"], typer.Option(help="What episodes give.")] = "binary",
    rollouts: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For chat: these runs, in place of the references.")
    ] = None,
    parsed_arguments: Annotated[
        bool, typer.Option("--parsed-arguments", help="For chat: as Hugging Face's chat templates want them.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write what a trainer reads, with its config, for this version of the corpus."""
    from taskmill.corpora.read.corpus import load
    from taskmill.trainers.exports.export import export
    from taskmill.trainers.exports.export_folder import Export

    if (rollouts or parsed_arguments) and to != "chat":
        option = "--rollouts" if rollouts else "--parsed-arguments"
        raise InputError(f"{option} has no use with --to {to}. Leave it out, or give --to chat.")
    loaded = load(corpus)
    families, splits = (dict.fromkeys(names) if names else [None] for names in (family, split))
    tasks = [task for one in families for part in splits for task in loaded.tasks(one, part)]
    if not tasks:
        raise InputError(f"{corpus}: no task is of that family and split. See `taskmill stats`.")
    with progress_bar() as progress:
        request = Export(
            loaded, tasks, reward, rollouts and rollouts.expanduser(), parsed_arguments, progress
        )
        record = export(request, to, out.expanduser())
    if as_json:
        say_json(record)
        return
    counts = ", ".join(f"{count:,} {name}" for name, count in record["splits"].items())
    say(f"Exported {loaded.version} for {to}, in {out}: {counts}")
    for reason, count in record["left_out"].items():
        say(f"Left out {count:,}: {reason}")
