"""Formats a corpus's statistics and tasks as text for the terminal."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from taskmill.cli.terminal import one_line, table

if TYPE_CHECKING:
    from taskmill.schemas.task import Json, Task

EXAMPLE_CHARS = 300
TABLES_SHOWN = 8  # unless the counts are by environment
OBSTACLES_SHOWN = 12


def summary(stats: "Json", *, reasons: bool = False, examples: int = 0) -> Iterator[str]:
    """The lines for a version's `stats`: each family's funnel, mix and shortfall, then skipped sources.

    `reasons` adds each gate's reasons, with that many `examples` of each.
    """
    for name, family in stats["families"].items():
        yield f"\n{name}: {family['accepted']:,} accepted of {family['proposed']:,} proposed"
        steps = family["gates"]
        rows = [(step["gate"], step["rejected"], step["remaining"], _top_reason([step])) for step in steps]
        yield table(("gate", "rejected", "remaining", "leading reason"), rows)
        mixes = (family["difficulties"], family["splits"], {"skeletons": family["skeletons"]})
        yield f"  {'; '.join(map(counts_text, mixes))}"
        if family["levels"]:
            yield f"\n{_levels(family['levels'])}"
        if reasons or "environments" in family:
            yield from _origins(family, None if "environments" in family else TABLES_SHOWN)
        if "environments" in family:
            yield f"\n{_environments(family['environments'])}"
        for step in steps if reasons else ():
            yield from _reasons(step["gate"], step["reasons"], examples)
        yield from _reasons("crash", family["crash_reasons"], max(examples, 1))
        if shortfall := family["shortfall"]:
            causes = "; ".join(f"{c['gate']}: {c['reason']} ({c['count']:,})" for c in shortfall["reasons"])
            why = f"Leading reasons: {causes}." if causes else "The sources offer nothing more to try."
            yield f"  Shortfall: {shortfall['missing']:,} of {family['wanted']:,} could not be made. {why}"
            yield from _shortfall_causes(shortfall)
    yield ""
    yield from skipped(stats["skipped"])
    yield from stats["splits"]["notes"]


def _levels(levels: "Json") -> str:
    rows = [
        (
            level,
            each["tasks"],
            *each["splits"].values(),
            each["environments"],
            each["beginnings"]["distinct"] or "-",
            counts_text(each["kinds"]),
        )
        for level, each in levels.items()
    ]
    return table(
        ("level", "tasks", "train", "validation", "test", "environments", "beginnings", "kinds"), rows
    )


def _origins(family: "Json", most_tables: int | None) -> Iterator[str]:
    """The variety of beginnings, and the tables that are used most."""
    beginnings, tables = family["beginnings"], family["tables"]
    if commonest := next(iter(beginnings["commonest"]), None):
        share = f"{beginnings['largest_share']:.0%}"
        yield f"  {beginnings['distinct']:,} beginnings. The commonest, with {share}: {one_line(commonest)}"
    rows = [
        (each["environment"], each["table"], each["tasks"], each["main"], f"{each['share']:>4.0%}")
        for each in tables[:most_tables]
    ]
    if rows:
        yield f"\n{table(('environment', 'table', 'tasks', 'as main table', 'share of its source'), rows)}"
    if tables[len(rows) :]:
        yield f"  `taskmill stats --by environment` lists all {len(tables):,} tables."


def _shortfall_causes(shortfall: "Json") -> Iterator[str]:
    missing = {f"of level {level}": count for level, count in shortfall["levels"].items()}
    for counts in (missing, {f"of {kind}": count for kind, count in shortfall["kinds"].items()}):
        if counts:
            yield f"    Missing: {counts_text(counts)}."
    obstacles = shortfall["obstacles"]
    yield from (f"    No more {one_line(each['sentence'])}" for each in obstacles[:OBSTACLES_SHOWN])
    if obstacles[OBSTACLES_SHOWN:]:
        yield f"    `taskmill stats --json` and the report list all {len(obstacles):,} causes."


def skipped(sources: Iterable[Mapping[str, str]]) -> Iterator[str]:
    """A line for each source that could not be used."""
    return (one_line(f"Skipped {source['file']}: {source['reason']}") for source in sources)


def prompt(messages: Iterable["Json"]) -> str:
    """Messages, each under its role in brackets."""
    return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)


def task_text(task: "Task", most_calls: int | None = None) -> str:
    """A task's labels, prompt, rubric and reference. Of a longer reference, the first calls and the last."""
    facts = (task.family, task.kind, f"level {task.level}", task.difficulty, task.environment, task.split)
    calls = [f"{call['tool']}\n{_indented(*call['arguments'].values())}" for call in task.reference]
    if most_calls and len(calls) > most_calls + 1:
        calls[most_calls - 1 : -1] = [f"({len(calls) - most_calls} more calls)"]
    heading = f"{task.id}\n{', '.join(filter(None, facts))}"
    return "\n\n".join([heading, prompt(task.prompt), *_rubric(task), "\n".join(["[reference]", *calls])])


def _rubric(task: "Task") -> Iterator[str]:
    """A table of the rubric's items, if the spec has one. A plugin's spec may use the key for anything."""
    with suppress(KeyError, TypeError):
        rows = [
            (item["id"], item["weight"], str(item["required"]), json_text(item["check"])[:EXAMPLE_CHARS])
            for item in task.spec["rubric"]["items"]
        ]
        yield f"[rubric]\n{table(('item', 'weight', 'required', 'check'), rows)}"


def task_with_evidence(task: "Task") -> Iterator[str]:
    """What `show` prints: the whole task and what its gates measured, or as much as a server sends."""
    if not task.reference:
        yield f"{task.id}\n\n{prompt(task.prompt)}\n\nA server sends no reference or evidence."
        return
    rows = [(gate, json_text(found)) for gate, found in task.evidence.items()]
    yield f"{task_text(task)}\n\n[evidence]\n{table(('gate', 'measured'), rows)}"


def _environments(environments: "Json") -> str:
    rows = []
    for name, funnel in environments.items():
        rejected = sum(step["rejected"] for step in funnel["gates"])
        rows.append((name, funnel["proposed"], funnel["accepted"], rejected, _top_reason(funnel["gates"])))
    return table(("environment", "proposed", "accepted", "rejected", "leading reason"), rows)


def _top_reason(steps: Iterable["Json"]) -> str:
    reasons = [reason for step in steps for reason in step["reasons"]]
    return max(reasons, key=lambda reason: reason["count"])["reason"] if reasons else ""


def _reasons(gate: str, reasons: Iterable["Json"], examples: int) -> Iterator[str]:
    for reason in reasons:
        yield f"\n  {gate}: {reason['reason']} ({reason['count']:,})"
        for example in reason["examples"][:examples]:
            yield f"    {one_line(example['environment'])}: {one_line(example['detail'])}".rstrip(": ")
            if example["candidate"]:
                yield f"      {json_text(example['candidate']):.{EXAMPLE_CHARS}}"


def counts_text(counts: Mapping[str, int]) -> str:
    """Counts on one line: {"train": 1200, "test": 80} -> "1,200 train, 80 test"."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _indented(*texts: str) -> str:
    return textwrap.indent("\n".join(texts), "  ")


def json_text(value: Any) -> str:
    """A value as JSON on one line, with no escapes for letters outside ASCII."""
    return json.dumps(value, ensure_ascii=False)
