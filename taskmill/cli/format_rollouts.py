"""Formats what rollouts measured as text for the terminal: pass rates, curation and failures."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from taskmill.cli.terminal import one_line, table

if TYPE_CHECKING:
    from taskmill.schemas.task import Json


def pass_rates(report: "Json") -> Iterator[str]:
    """The table of `pass_rates.signals`, and the group size that it suggests."""
    k, size = report["k"], report["group_size"]

    def row(family: str, level: str, group: "Json") -> tuple[str | int, ...]:
        shares = group["pass_rate"], group["pass_at"][str(k)], group["mixed"], group["signal_coverage"]
        counts = group["tasks"], group["episodes"], group["errors"]
        return family, level, *counts, *map(_share, shares), group["suggested_group_size"] or "-"

    rows = [
        row(name, level, group)
        for name, family in report["families"].items()
        for level, group in [*family["levels"].items(), ("all", family)]
    ]
    counts, shares = ("tasks", "episodes", "errors"), (f"avg@{k}", f"pass@{k}", "mixed", f"signal@{size}")
    yield f"Rollouts of {one_line(report['model'])}"
    yield table(("family", "level", *counts, *shares, "group size"), [*rows, row("all", "all", report)])
    if suggested := report["suggested_group_size"]:
        yield f"Suggested group size: {suggested:,}, for the hardest level that was ever solved."
    elif report["episodes"]:
        yield "No episode succeeded, so no group size can be suggested. `taskmill attribute` says why."
    if report["completion_tokens"]:
        yield f"Tokens: {report['prompt_tokens']:,} in prompts, {report['completion_tokens']:,} in replies."
    yield from cut_off(report)
    if report["cut_off"]:
        floor = report["pass_rate_if_cut_off_fail"]
        yield f"Had they all failed, as under a trainer with the same limit, avg@{k} would be {floor:.1%}."


def cut_off(report: "Json") -> Iterator[str]:
    """How many episodes were left out for a reply that was cut off, what to change, and the bias."""
    from taskmill.schemas.rollout import CUT_OFF

    counts = report["cut_off_by_reason"]
    if counts:
        yield f"Episodes left out as errors, since a reply was cut off: {sum(counts.values()):,}."
        yield from (f"  {reason}: {count:,}. {CUT_OFF[reason]}" for reason, count in counts.items())
        yield "What is left favours short replies and easy tasks, so the model may look better than it is."


def curation(report: "Json") -> Iterator[str]:
    """The figures before and after `curate`, and what it dropped."""
    before, after = report["before"], report["after"]
    counts = {"tasks": "tasks", "rolled_out": "rolled out", "never_solved": "never solved"}
    shares = {"mixed": "groups with mixed outcomes", "signal_coverage": "signal coverage"}
    rows = [(label, before[key], after[key]) for key, label in counts.items()]
    rows += [(label, _share(before[key]), _share(after[key])) for key, label in shares.items()]
    for level, was in before["levels"].items():
        now = after["levels"].get(level, {"tasks": 0, "pass_rate": None})
        rows += [(f"level {level}: tasks", was["tasks"], now["tasks"])]
        rows += [(f"level {level}: pass rate", _share(was["pass_rate"]), _share(now["pass_rate"]))]
    for axis in ("origin", "direction"):
        sides = before[f"{axis}s"].items()
        rows += [(f"{axis} {side}", count, after[f"{axis}s"].get(side, 0)) for side, count in sides]
    yield table(("", "before", "after"), rows)
    yield from (f"Dropped {d['count']:,} for {d['gate']}: {d['reason']}" for d in report["dropped"])
    for axis in ("origins", "directions"):
        if len(after[axis]) == 1:
            yield f"The {axis} could not be balanced: only {next(iter(after[axis]))} tasks are left."
    yield from cut_off(report)
    yield f"Released {report['version']} in {report['folder']}"


def failures(report: "Json") -> Iterator[str]:
    """The tables of `failure_analysis.failures`."""
    yield _failure_table("family", report["families"])
    if report["stages"]:
        yield f"\n{_failure_table('stage', report['stages'])}"
    if report["worst_stage"]:
        yield f"The stage that fails most is {report['worst_stage']}."
    if report["errors"]:
        yield f"Left out, as faults of taskmill or of the endpoint: {report['errors']:,}."
    yield from cut_off(report)


def verdict(judged: "Json") -> str:
    """A paragraph on whether one change is kept, and why."""
    error = "" if judged["standard_error"] is None else f" (standard error {judged['standard_error']:.1f})"
    cut = judged["cut_off_before"], judged["cut_off_after"]
    warning = "\n  Cut off, and in neither score: {:,} episodes before, {:,} after. That may flatter either."
    return (
        f"\n{'Keep' if judged['accepted'] else 'Reject'} {judged['run']}: {judged['reason']}.\n"
        f"  Changed from {judged['against']}: {' and '.join(judged['changed'])}. "
        f"{judged['before']:.1f} to {judged['after']:.1f}{error} on {judged['tasks']:,} paired tasks."
        + (warning.format(*cut) if any(cut) else "")
    )


def _failure_table(label: str, groups: Mapping[str, "Json"]) -> str:
    rows = [
        (
            name,
            group["episodes"],
            group["failed"],
            _share(group["failure_rate"]),
            next(iter(group["causes"]), ""),
        )
        for name, group in groups.items()
    ]
    return table((label, "episodes", "failed", "rate", "leading cause"), rows)


def _share(value: float | None) -> str:
    return f"{'-' if value is None else format(value, '.1%'):>6}"
