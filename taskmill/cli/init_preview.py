"""The commands for starting on new data: `init` writes a recipe, and `preview` shows what it would give."""

import json
import os
import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from taskmill.cli import format_corpus
from taskmill.cli.arguments import JsonOption, PathsArgument, SeedOption, WorkersOption, recipe_for
from taskmill.cli.terminal import note, progress_bar, say, say_result, table
from taskmill.schemas.errors import InputError, TaskmillError

if TYPE_CHECKING:
    from taskmill.generators.base import Shard
    from taskmill.generators.builder.run_shard import ShardResult
    from taskmill.schemas.recipe import Recipe
    from taskmill.schemas.task import Json

SHOWN_PER_FAMILY = 2

_RECIPE = """\
# Try it with `taskmill preview`, then build it with `taskmill build`.
name: {name}
seed: 0  # another seed gives other tasks

# Files, folders or globs, relative to this file. With no `sources`, the built-in worlds.
{sources}

# How many tasks of each family to accept. A family that is not named is not built.
tasks:
{tasks}

# Keep benchmarks and private columns out, by name or glob.
# exclude: {{environments: [spider_*], columns: ["*.email"]}}

# Whole environments are held out. Name them, or leave the choice to taskmill.
# splits: {{validation: [crm], test: [billing]}}

# Push each version to the Hugging Face Hub, as a private dataset.
# publish: {{repo: org/name}}
"""
_NO_SOURCES = "# sources:\n#   databases: [databases/]\n#   tables: [tables/]"


def init(
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH...]", help="Databases and tables.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The recipe to write.")] = Path("recipe.yaml"),
) -> None:
    """Write a commented recipe."""
    from taskmill.generators.builder.default_tasks import with_default_tasks
    from taskmill.generators.sources import recognise
    from taskmill.schemas.recipe import Recipe

    recipe = with_default_tasks(Recipe(sources=recognise(paths) if paths else None))
    text = _recipe_text(recipe, out.resolve().parent)
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{out}: not written ({error.strerror}). Choose another file with --out.") from None
    name = shlex.quote(str(out))
    say(f"Wrote {out}. Next: `taskmill preview {name}`, then `taskmill build {name} --out out`.")


def preview(
    inputs: PathsArgument = None,
    workers: WorkersOption = None,
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a few tasks and each source's yield, without building."""
    from taskmill.flows.process_pool import Workers, collect_seldom

    collect_seldom()
    recipe, base = recipe_for(inputs, seed)
    with Workers(workers) as pool, progress_bar() as progress:
        from taskmill.engines.processes.skip_pandas_import import keep_arrow_from_pandas
        from taskmill.flows.preview import preview
        from taskmill.generators.sources import read_sources
        from taskmill.schemas.rejection import CRASH

        if recipe.sources is None:  # a user's file may hold nanoseconds, for which Arrow needs pandas
            keep_arrow_from_pandas()
        sources = read_sources(recipe, base)
        samples = list(preview(recipe, sources, pool, progress))
    made = [accepted.task for _, result in samples for accepted in result.accepted]
    families = dict.fromkeys(task.family for task in made)
    tasks = [task for name in families for task in [t for t in made if t.family == name][:SHOWN_PER_FAMILY]]
    yields = [_yield(shard, result) for shard, result in samples]
    skipped = [asdict(source) for source in sources.skipped]
    header = ("family", "environment", "proposed", "accepted", "leading reason")
    lines = [f"{format_corpus.task_text(task)}\n" for task in tasks]
    lines += [table(header, [list(row.values()) for row in yields]), *format_corpus.skipped(skipped)]
    say_result(as_json, {"tasks": list(map(asdict, tasks)), "sources": yields, "skipped": skipped}, lines)
    crashes = {(r.family, r.reason): r for _, result in samples for r in result.rejections if r.gate == CRASH}
    for crash in crashes.values():
        note(f"{crash.family} crashed with {crash.reason}, as in {crash.environment} at {crash.detail}")
    if not tasks:
        raise TaskmillError("No source gave a task. The lines above give each one's reason.")


def _yield(shard: "Shard", result: "ShardResult") -> "Json":
    reasons = Counter(f"{rejection.gate}: {rejection.reason}" for rejection in result.rejections)
    return {
        "family": shard.family,
        "environment": shard.environment.name,
        "proposed": len(result.accepted) + len(result.rejections),
        "accepted": len(result.accepted),
        "leading_reason": max(reasons, key=reasons.__getitem__, default=""),
    }


def _recipe_text(recipe: "Recipe", folder: Path) -> str:
    sources = [
        f"  {key}: {_quoted([_relative(Path(entry.path), folder) for entry in entries])}"
        for key, entries in recipe.sources or ()
        if entries
    ]
    return _RECIPE.format(
        name=_quoted(folder.name or recipe.name),
        sources="\n".join(["sources:", *sources]) if sources else _NO_SOURCES,
        tasks="\n".join(f"  {family}: {count}" for family, count in recipe.counts.items()),
    )


def _relative(path: Path, folder: Path) -> str:
    return str(path) if path.is_absolute() else os.path.relpath(path.expanduser(), folder)


def _quoted(value: object) -> str:
    """A value as YAML. JSON is YAML, and keeps a name such as `no` or `a: b` as text."""
    return json.dumps(value, ensure_ascii=False)
