"""The commands for a corpus's history: `versions`, `diff` and `prune`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from taskmill.cli.arguments import CorpusArgument, JsonOption, open_corpus
from taskmill.cli.terminal import one_line, say_result, table
from taskmill.schemas.errors import InputError

if TYPE_CHECKING:
    from taskmill.corpora.history.versions_and_diff import Version
    from taskmill.schemas.task import Json

YIELD_ROWS = 20


def versions(corpus: CorpusArgument, as_json: JsonOption = False) -> None:
    """List the versions, oldest first, with their tags and any that were held."""
    from taskmill.corpora.history import versions_and_diff

    found = [_facts(version) for version in versions_and_diff.versions(corpus)]
    columns = ("version", "created", "parent", "tasks", "added")
    rows = [[*("" if each[key] is None else each[key] for key in columns), _marks(each)] for each in found]
    lines = [table((*columns, "marks"), rows)]
    for facts in found:
        lines += [one_line(f"{facts['version']} is held: {hold['sentence']}") for hold in facts["holds"]]
        if facts["problem"]:
            lines.append(facts["problem"])
    say_result(as_json, found, lines)


def diff(
    old: CorpusArgument,
    new: Annotated[
        str | None,
        Argument(metavar="[NEWER]", help="Without it, CORPUS is compared with the version before it."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two versions: tasks, yields by environment and gate, sources and recipe."""
    from taskmill.corpora.history import versions_and_diff

    after = open_corpus(new) if new else versions_and_diff.newest(old)
    before = open_corpus(old) if new else versions_and_diff.previous(after, versions_and_diff.versions(old))
    if before is None:
        raise InputError(f"{old}: there is no version before {after.version}. Give two corpora to compare.")
    changes = versions_and_diff.diff(before, after)
    say_result(as_json, changes, _diff_lines(changes))


def prune(
    out: Annotated[Path, Argument(metavar="DIR", help="The folder that holds the versions.")],
    keep: Annotated[int, Option(min=0, metavar="N", help="Spare the newest N as well.")] = 7,
    dated: Annotated[
        bool, Option("--dated", help="A tag that is a date, as a night's is, spares nothing.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be deleted, and stop.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete old versions, sparing LATEST and those with a tag."""
    from taskmill.corpora.history.prune import prune

    pruned = prune(out.expanduser(), keep, dated=dated, dry_run=dry_run)
    lines = [f"keep   {name}  ({reason})" for name, reason in pruned.kept.items()]
    lines += [f"delete {name}" for name in reversed(pruned.deleted)]
    verb, count = "Would delete" if dry_run else "Deleted", len(pruned.deleted)
    total = count + len(pruned.kept)
    lines.append(f"{verb} {count:,} of {total:,} versions, freeing {pruned.freed / 1e6:,.1f} MB.")
    say_result(as_json, asdict(pruned) | {"dry_run": dry_run}, lines)


def _facts(version: "Version") -> "Json":
    manifest = version.manifest
    return {
        "version": version.name,
        "location": version.location,
        "created": manifest and manifest.created,
        "parent": manifest and manifest.parent,
        "tasks": manifest and manifest.rows(manifest.shards()),
        "added": manifest and (manifest.rows(manifest.own("tasks/")) if manifest.removed is None else 0),
        "retracted": manifest and manifest.removed,
        "latest": version.latest,
        "tags": version.tags,
        "holds": [hold.model_dump() for hold in manifest.holds] if manifest else [],
        "problem": version.problem,
    }


def _marks(facts: "Json") -> str:
    states = {"LATEST": facts["latest"], "HELD": facts["holds"], "DAMAGED": facts["problem"]}
    states |= {"RETRACTION": facts["retracted"] is not None}
    return ", ".join([*(state for state in states if states[state]), *facts["tags"]])


def _diff_lines(changes: "Json") -> Iterator[str]:
    tasks = changes["tasks"]
    yield f"{changes['old']} -> {changes['new']}: {tasks['added']:,} added, {tasks['removed']:,} removed"
    yield from (one_line(f"{changes['new']} is held: {hold['sentence']}") for hold in changes["holds"])
    rows = [(family, *counts.values()) for family, counts in tasks["families"].items()]
    yield "\n" + table(("family", "added", "removed", "kept", "changed split"), rows)
    if moved := [change for change in changes["yields"] if change["change"]]:
        yield "\nAccepted of proposed, among each version's own candidates, the steepest fall first:"
        header = ("family", "environment", "before", "after", "gate that moved most", "source")
        yield table(header, [_yield_row(change) for change in moved[:YIELD_ROWS]])
        if moved[YIELD_ROWS:]:
            yield f"  and {len(moved) - YIELD_ROWS:,} more, which --json lists"
    yield "\nSources:" + ("" if changes["sources"] else " unchanged")
    yield from (f"  {one_line(f'{name}: {change}')}" for name, change in changes["sources"].items())
    for part in ("recipe", "tools"):
        yield f"{part.title()}:" + ("" if changes[part] else " unchanged")
        for key, values in changes[part].items():
            yield f"  {key}: {json.dumps(values['old'])} -> {json.dumps(values['new'])}"


def _yield_row(change: "Json") -> list[str]:
    sides, gate = (change["old"], change["new"]), change["gate"]
    accepted = [f"{_share(side['accepted'], side)} of {side['proposed']:,}" for side in sides]
    shares = " -> ".join(_share(side["rejections"].get(gate, 0), side) for side in sides)
    moved = f"{gate} {shares}" if gate else ""
    source = (change["source"] or "").partition(":")[0]  # why one was skipped is given below the table
    return [change["family"], change["environment"], *accepted, moved, source]


def _share(count: int, side: "Json") -> str:
    return f"{count / max(side['proposed'], 1):.0%}"
