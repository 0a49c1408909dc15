"""`push` and `pull`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from taskmill.cli.arguments import CorpusArgument, JsonOption, OutOption
from taskmill.cli.terminal import say, say_json

if TYPE_CHECKING:
    from taskmill.corpora.hub.push_pull import Pushed


def push(
    corpus: CorpusArgument,
    repo: Annotated[str, typer.Argument(metavar="ORG/NAME", help="A dataset repository on the Hub.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and stop.")] = False,
    public: Annotated[bool, typer.Option("--public", help="Make a new repository public.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Push a version to the Hugging Face Hub, privately unless told otherwise."""
    from taskmill.corpora.hub import push_pull

    pushed = push_pull.push(corpus, repo, public=public, dry_run=dry_run)
    if as_json:
        say_json(asdict(pushed))
        return
    if dry_run:
        for verb, paths in (("upload", pushed.uploaded), ("delete", pushed.deleted)):
            for path in paths:
                say(f"{verb} {path}")
    say(describe_push(pushed))


def pull(corpus: CorpusArgument, out: OutOption, as_json: JsonOption = False) -> None:
    """Copy a version into an output folder, and make it the latest there."""
    from taskmill.corpora.hub import push_pull

    pulled = push_pull.pull(corpus, out.expanduser())
    if as_json:
        say_json(asdict(pulled) | {"folder": str(pulled.folder)})
    else:
        say(f"{'Pulled' if pulled.new else 'Already had'} {pulled.version}, in {pulled.folder}")


def describe_push(pushed: "Pushed") -> str:
    summary = (
        f"{'Pushed' if pushed.commit else 'Would push'} {pushed.location} "
        f"({'private' if pushed.private else 'public'}): "
        f"{len(pushed.uploaded):,} files up, {len(pushed.deleted):,} deleted"
    )
    tagged = [f"With the tag {name}" for name in pushed.tags[1:]]
    left = [
        f"The Hub's tag {name} names another version, and stays. To move it, delete it and push again."
        for name in pushed.tags_elsewhere
    ]
    return "\n".join([summary, *tagged, *left])
