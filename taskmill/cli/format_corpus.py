"""Stats and tasks as text for people."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from taskmill.cli.terminal import one_line, table

if TYPE_CHECKING:
    from taskmill.schemas.task import Json, Task

EXAMPLE_CHARS = 300


def summary(stats: "Json", *, reasons: bool = False, examples: int = 0) -> Iterator[str]:
    """Each family's funnel, and all that a user should know about the build."""
    for name, family in stats["families"].items():
        yield f"\n{name}: {family['accepted']:,} accepted of {family['proposed']:,} proposed"
        rows = [
            (step["gate"], step["rejected"], step["remaining"], _leading([step])) for step in family["gates"]
        ]
        yield table(("gate", "rejected", "remaining", "leading reason"), rows)
        mixes = (family["difficulties"], family["splits"], {"skeletons": family["skeletons"]})
        yield f"  {'; '.join(map(_counts, mixes))}"
        if "environments" in family:
            yield f"\n{_environments(family['environments'])}"
        for step in family["gates"] if reasons else ():
            yield from _reasons(step["gate"], step["reasons"], examples)
        yield from _reasons("crash", family["crash_reasons"], max(examples, 1))
        if shortfall := family["shortfall"]:
            causes = "; ".join(f"{c['gate']}: {c['reason']} ({c['count']:,})" for c in shortfall["reasons"])
            why = f"Leading reasons: {causes}." if causes else "The sources offer nothing more to try."
            yield f"  Shortfall: {shortfall['missing']:,} of {family['wanted']:,} could not be made. {why}"
    yield ""
    yield from skipped(stats["skipped"])
    yield from stats["splits"]["notes"]


def skipped(sources: Iterable[Mapping[str, str]]) -> Iterator[str]:
    return (one_line(f"Skipped {source['file']}: {source['reason']}") for source in sources)


def prompt(messages: Iterable["Json"]) -> str:
    return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)


def task_text(task: "Task") -> str:
    facts = (task.family, task.kind, task.difficulty, task.environment, task.split)
    calls = "\n".join(f"{call['tool']}\n{_indented(*call['arguments'].values())}" for call in task.reference)
    heading = f"{task.id}\n{', '.join(filter(None, facts))}"
    return "\n\n".join([heading, prompt(task.prompt), *_rubric(task), f"[reference]\n{calls}"])


def _rubric(task: "Task") -> Iterator[str]:
    if "rubric" in task.spec:
        rows = [
            (item["id"], item["weight"], str(item["required"]), _json(item["check"])[:EXAMPLE_CHARS])
            for item in task.spec["rubric"]["items"]
        ]
        yield f"[rubric]\n{table(('item', 'weight', 'required', 'check'), rows)}"


def evidence(task: "Task") -> str:
    rows = [(gate, _json(found)) for gate, found in task.evidence.items()]
    return f"[evidence]\n{table(('gate', 'measured'), rows)}"


def _environments(environments: "Json") -> str:
    rows = [
        (
            name,
            own["proposed"],
            own["accepted"],
            sum(s["rejected"] for s in own["gates"]),
            _leading(own["gates"]),
        )
        for name, own in environments.items()
    ]
    return table(("environment", "proposed", "accepted", "rejected", "leading reason"), rows)


def _leading(steps: Iterable["Json"]) -> str:
    reasons = [reason for step in steps for reason in step["reasons"]]
    return max(reasons, key=lambda reason: reason["count"])["reason"] if reasons else ""


def _reasons(gate: str, reasons: Iterable["Json"], examples: int) -> Iterator[str]:
    for reason in reasons:
        yield f"\n  {gate}: {reason['reason']} ({reason['count']:,})"
        for example in reason["examples"][:examples]:
            yield f"    {one_line(example['environment'])}: {one_line(example['detail'])}".rstrip(": ")
            if example["candidate"]:
                yield f"      {_json(example['candidate']):.{EXAMPLE_CHARS}}"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _indented(*texts: str) -> str:
    return textwrap.indent("\n".join(texts), "  ")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
