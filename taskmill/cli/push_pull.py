"""The `push` and `pull` commands, which copy a version to and from the Hugging Face Hub."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from taskmill.cli.arguments import CorpusArgument, JsonOption, OutOption
from taskmill.cli.terminal import say_result

if TYPE_CHECKING:
    from taskmill.corpora.hub.push_pull import Pushed


def push(
    corpus: CorpusArgument,
    repo: Annotated[str, Argument(metavar="ORG/NAME", help="A dataset repository on the Hub.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would change, and stop.")] = False,
    public: Annotated[bool, Option("--public", help="Make a new repository public.")] = False,
    licence: Annotated[
        str | None, Option("--licence", "--license", metavar="ID", help="The card's licence, such as mit.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Push a version to the Hugging Face Hub, privately unless told otherwise."""
    from taskmill.corpora.hub import push_pull

    pushed = push_pull.push(corpus, repo, public=public, dry_run=dry_run, licence=licence)
    changes = [f"upload {path}" for path in pushed.uploaded] + [f"delete {path}" for path in pushed.deleted]
    say_result(as_json, asdict(pushed), [*(changes if dry_run else ()), *describe_push(pushed)])


def pull(corpus: CorpusArgument, out: OutOption, as_json: JsonOption = False) -> None:
    """Copy a version into an output folder, and make it the latest there."""
    from taskmill.corpora.hub import push_pull

    pulled = push_pull.pull(corpus, out.expanduser())
    line = f"{'Pulled' if pulled.new else 'Already had'} {pulled.version}, in {pulled.folder}"
    say_result(as_json, asdict(pulled) | {"folder": str(pulled.folder)}, [line])


def describe_push(pushed: "Pushed") -> Iterator[str]:
    """The lines that say what a push did, or would do."""
    verb, visibility = "Pushed" if pushed.commit else "Would push", "private" if pushed.private else "public"
    files = f"{len(pushed.uploaded):,} files up, {len(pushed.deleted):,} deleted"
    yield f"{verb} {pushed.location} ({visibility}): {files}"
    if pushed.licence:
        yield f"With the licence {pushed.licence}"
    yield from (f"With the tag {name}" for name in pushed.tags[1:])
    for name in pushed.tags_elsewhere:
        yield f"The Hub's tag {name} names another version, and stays. To move it, delete it and push again."
