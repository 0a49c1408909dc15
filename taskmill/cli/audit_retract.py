"""The commands for signing a corpus off: `audit`, and `retract` for what it finds."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from taskmill.cli.arguments import CorpusArgument, JsonOption, open_corpus
from taskmill.cli.terminal import one_line, progress_bar, say_result

if TYPE_CHECKING:
    from taskmill.corpora.history.retract import Retraction
    from taskmill.schemas.task import Json

LINES_SHOWN = 60  # of each list
TEXT_SHOWN = 100  # characters of a benchmark's item


def audit(
    corpus: CorpusArgument,
    against: Annotated[
        list[str] | None, Option(metavar="FILE", help="A benchmark's file or folder. May be repeated.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Look for personal data, twins across splits and overlap with a benchmark, and list the licences."""
    from taskmill.corpora.audit.audit import audit
    from taskmill.generators.sources.benchmarks import read_benchmark

    loaded = open_corpus(corpus)
    benchmarks = {written: read_benchmark(written) for written in against or ()}
    with progress_bar() as progress:
        found = audit(loaded, benchmarks, progress)
    say_result(as_json, found, _audit_lines(found))
    if not found["passed"]:
        raise Exit(1)


def retract(
    corpus: Annotated[str, Argument(metavar="CORPUS", help="The folder that holds the versions.")],
    environment: Annotated[
        list[str] | None, Option(metavar="E", help="An environment or a source. May be repeated.")
    ] = None,
    task: Annotated[list[str] | None, Option(metavar="ID", help="A task's id. May be repeated.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a new latest version without some environments or tasks, and the assets that only they used."""
    from taskmill.corpora.history.retract import retract

    done = retract(corpus, environment or (), task or ())
    say_result(as_json, asdict(done), _retraction_lines(done))


def _audit_lines(found: "Json") -> Iterator[str]:
    from taskmill.schemas.manifest import some_names

    yield f"Audit of {found['version']}, with {found['tasks']:,} tasks"
    yield from _section("Personal data", [finding["sentence"] for finding in found["personal_data"]])
    twins = [
        f"{some_names(each['tasks'] or each['environments'])} ({', '.join(each['splits'])}): {each['reason']}"
        for each in found["twins"]
    ]
    yield from _section("Twins across splits", twins)
    if found["splits_by"] == "skeleton":
        yield "  Splits go by skeleton, so the same data is seen in all of them."
    for overlap in found["overlap"]:
        compared = ", ".join(f"{kind}: {count:,}" for kind, count in overlap["compared"].items())
        matches = [
            f"{each['kind']} {each['item']} ({' '.join(each['text'].split()):.{TEXT_SHOWN}}): {each['how']}"
            + (f" of {some_names(each['tasks'])}" if each["tasks"] else "")
            for each in overlap["matches"]
        ]
        yield from _section(f"Overlap with {overlap['benchmark']} ({compared})", matches)
        yield from _indented([f"Warning: {warning}" for warning in overlap["warnings"]])
    if not found["overlap"]:
        yield "\nOverlap with a benchmark: not checked. Give one with --against FILE."
    licences = found["licences"]
    yield f"\nLicences: the corpus's is {licences['corpus']}"
    yield from _indented(
        [f"{name}: {licence or 'not stated'}" for name, licence in licences["sources"].items()]
    )
    if licences["built_in"]:
        yield f"  built in, and made up by taskmill: {some_names(licences['built_in'])}"
    if licences["unstated"]:
        yield from _indented(
            [f"Warning: the recipe states no `licence` for {some_names(licences['unstated'])}."]
        )
    yield from _indented([f"Warning: {conflict}" for conflict in licences["conflicts"]])
    yield "\nPassed." if found["passed"] else "\nFailed. `taskmill retract` takes environments and tasks out."


def _section(title: str, lines: Sequence[str]) -> Iterator[str]:
    yield f"\n{one_line(title)}: {f'{len(lines):,}' if lines else 'none'} found"
    yield from _indented(lines)


def _indented(lines: Sequence[str]) -> Iterator[str]:
    yield from (f"  {one_line(line)}" for line in lines[:LINES_SHOWN])
    if lines[LINES_SHOWN:]:
        yield f"  and {len(lines) - LINES_SHOWN:,} more, which --json lists"


def _retraction_lines(done: "Retraction") -> Iterator[str]:
    from taskmill.corpora.history.left_out import retract_command
    from taskmill.corpora.history.tags import TAGS
    from taskmill.schemas.manifest import some_names

    out, repo = Path(done.folder).parent, done.repo or "org/name"
    lost = ", ".join(f"{name} ({count:,})" for name, count in done.environments.items())
    yield one_line(f"Retracted {done.removed:,} of {done.removed + done.remaining:,} tasks: {lost}")
    yield f"Released {done.version}, with {done.remaining:,} tasks, in {done.folder}"
    if not done.remaining:
        extend = shlex.join(["taskmill", "build", "RECIPE", "--out", str(out), "--extend"])
        yield f"No task is left. Mend the recipe, and fill the corpus again:\n  {extend}"
    if done.same_data:
        holders = ", ".join(f"{name} ({count:,})" for name, count in done.same_data.items())
        yield one_line(
            f"The same data, or part of it, is still in the tasks of {holders}. To take it out too:"
        )
        yield f"  {retract_command(out, done.same_data)}"
    if done.same_seed:
        yield f"Made from the same source question, and still there: {some_names(done.same_seed)}"
    yield "\nWhat was retracted remains in:"
    tagged = f", tagged {some_names(done.tags)}" if done.tags else ""
    yield f"- {some_names(done.older_versions)}{tagged}, and their reports. This deletes every older version:"
    if done.tags:
        yield f"    {shlex.join(['rm', *(str(out / TAGS / tag) for tag in done.tags)])}"
    yield f"    {shlex.join(['taskmill', 'prune', str(out), '--keep', '0'])}"
    yield "- exports, rollouts, curated corpora and copies made from those. Delete them, and make them again."
    yield "- the Hub, if one was pushed. A push clears the branch, but the old tags and commits stay."
    yield "  This deletes the repository, with its settings and discussions, and makes it again as private:"
    yield f"    {shlex.join(['hf', 'repos', 'delete', repo, '--repo-type', 'dataset'])}"
    yield f"    {shlex.join(['taskmill', 'push', str(out), repo])}"
    yield "  docs/audit.md has a way that keeps the repository."
