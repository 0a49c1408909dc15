"""The `preview` command, which shows what a recipe would give, and how its columns were understood."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from taskmill.cli import format_corpus
from taskmill.cli.arguments import JsonOption, PathsArgument, SeedOption, WorkersOption, recipe_for
from taskmill.cli.terminal import note, one_line, progress_bar, say_result, table
from taskmill.schemas.errors import TaskmillError

if TYPE_CHECKING:
    from taskmill.flows.preview import Sample
    from taskmill.schemas.source import Sources
    from taskmill.schemas.task import Json, Task

MAX_COLUMNS_SHOWN = 300
MAX_CALLS_SHOWN = 8


def preview(
    inputs: PathsArgument = None,
    workers: WorkersOption = None,
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a few tasks, and the levels and kinds that each source gives, without building."""
    from taskmill.flows.process_pool import Workers, collect_seldom

    collect_seldom()
    recipe, base = recipe_for(inputs, seed)
    with Workers(workers) as pool, progress_bar() as progress:
        from taskmill.engines.processes.skip_pandas_import import keep_arrow_from_pandas
        from taskmill.flows.preview import preview
        from taskmill.generators.builder.obstacles import obstacles
        from taskmill.generators.sources import read_sources
        from taskmill.generators.sources.privacy import check_personal_data
        from taskmill.schemas.levels import levels_text
        from taskmill.schemas.rejection import CRASH

        if recipe.sources is None:  # a user's file may hold nanoseconds, for which Arrow needs pandas
            keep_arrow_from_pandas()
        sources = read_sources(recipe, base)
        warnings = check_personal_data(recipe, base, sources)
        samples = list(preview(recipe, sources, pool, progress))
    tasks, causes = list["Task"](), list["Json"]()
    for family in dict.fromkeys(sample.family for sample in samples):
        own = [sample for sample in samples if sample.family == family]
        tasks += _shown([task for sample in own for task in sample.tasks])
        found = obstacles((sample.environment, *cause) for sample in own for cause in sample.causes)
        causes += [{"family": family, **obstacle.model_dump(mode="json")} for obstacle in found]
    yields = list(map(_yield, samples))
    skipped = [asdict(source) for source in sources.skipped]
    header = ("family", "environment", "proposed", "accepted", "levels", "kinds", "leading reason")
    rows = [row | {"levels": levels_text(row["levels"]), "kinds": ", ".join(row["kinds"])} for row in yields]
    lines = [f"{format_corpus.task_text(task, MAX_CALLS_SHOWN)}\n" for task in tasks]
    roles, role_lines = _columns(sources, yields)
    lines += role_lines
    lines += [table(header, [list(row.values()) for row in rows])]
    notes = [{"environment": each.environment, "note": text} for each in samples for text in each.notes]
    notes += [{"environment": each.name, "note": text} for each in sources.usable for text in each.warnings]
    notes += [{"environment": name, "note": text} for name, text in warnings]
    lines += [one_line(f"{each['environment']}: {each['note']}") for each in notes]
    lines += [one_line(f"{cause['family']} gave no {cause['sentence']}") for cause in causes]
    lines += [one_line(f"{name} gave few tasks. {text}") for name, text in roles["low_yield"].items()]
    document = {"tasks": list(map(asdict, tasks)), "sources": yields, "obstacles": causes, "skipped": skipped}
    say_result(as_json, document | roles | {"notes": notes}, [*lines, *format_corpus.skipped(skipped)])
    crashes = {(r.family, r.reason): r for sample in samples for r in sample.rejections if r.gate == CRASH}
    for crash in crashes.values():
        note(f"{crash.family} crashed with {crash.reason}, as in {crash.environment} at {crash.detail}")
    if not tasks:
        raise TaskmillError("No source gave a task. The lines above give each one's reason.")


def _shown(tasks: Sequence["Task"]) -> list["Task"]:
    """A task of the lowest level, and one of the highest."""
    ordered = sorted(tasks, key=lambda task: task.level)
    return ordered[:1] + ordered[1:][-1:]


def _yield(sample: "Sample") -> "Json":
    reasons = Counter(f"{rejection.gate}: {rejection.reason}" for rejection in sample.rejections)
    return {
        "family": sample.family,
        "environment": sample.environment,
        "proposed": len(sample.tasks) + len(sample.rejections),
        "accepted": len(sample.tasks),
        "levels": sorted({task.level for task in sample.tasks}),
        "kinds": sorted({task.kind for task in sample.tasks}),
        "leading_reason": max(reasons, key=reasons.__getitem__, default=""),
    }


def _columns(sources: "Sources", yields: Sequence["Json"]) -> tuple["Json", list[str]]:
    """Each source's columns and any advice on its yield, as JSON and as lines."""
    from taskmill.corpora.read.column_roles import low_yield_advice

    columns = {
        source.name: found
        for source in sources.usable
        if source.file != "built-in" and (found := source.columns)
    }
    advice = {}
    for name, own in columns.items():
        proposed, accepted = (
            sum(row[key] for row in yields if row["environment"] == name) for key in ("proposed", "accepted")
        )
        if any(row["environment"] == name for row in yields) and (
            text := low_yield_advice(own, proposed, accepted)
        ):
            advice[name] = text
    few = sum(map(len, columns.values())) <= MAX_COLUMNS_SHOWN
    rows = [
        (name, column.table, column.name, column.type, column.role, column.reason)
        for name, own in columns.items()
        for column in own
        if few or name in advice
    ][:MAX_COLUMNS_SHOWN]
    lines = [table(("environment", "table", "column", "type", "role", "because"), rows), ""] if rows else []
    lines += [] if few else ["With --json, every column's type and role is listed.", ""]
    listed = [
        {"environment": name, **c.model_dump(exclude={"paths"})} for name, own in columns.items() for c in own
    ]
    return {"columns": listed, "low_yield": advice}, lines
