"""Looks for secrets in all that a version is about to release. It says where one lies, never what it is."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from taskmill.corpora.read.asset_parts import asset_parts, strings_in
from taskmill.corpora.release.secret_patterns import IN_A_SETTING, find_secret
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Rejection
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Asset, Task

FINDINGS_SHOWN = 3


def require_no_secrets(
    tasks: Iterable[Task], asset: Callable[[str], Asset], recipe: Recipe, sources: Sources
) -> None:
    """Raises if a task or an asset seems to hold a secret, unless `allow_secrets` lists its environment."""
    findings: dict[str, str] = {}
    seen: set[str] = set()
    for task in tasks:
        name = task.environment
        if name in findings or any(name == glob or fnmatchcase(name, glob) for glob in recipe.allow_secrets):
            continue
        unseen = [ref["sha256"] for ref in task.assets if ref["sha256"] not in seen]
        seen.update(unseen)
        found = (finding for sha256 in unseen for finding in _in_asset(asset(sha256).data))
        if finding := next(found, None) or _in_task(task):
            findings[name] = finding
    if findings:
        files = {source.name: f"{source.name} ({source.file})" for source in sources.usable}
        named = [f"{files.get(name, name)} seems to hold {finding}" for name, finding in findings.items()]
        more = f"; and so do {len(named) - FINDINGS_SHOWN} more" if named[FINDINGS_SHOWN:] else ""
        raise TaskmillError(
            f"Nothing was released: {'; '.join(named[:FINDINGS_SHOWN])}{more}.\n"
            "Remove it, leave it out under `exclude`, or list the source in `allow_secrets` if harmless."
        )


def without_secrets(rejection: Rejection) -> Rejection:
    """The rejection, without its detail and example if they seem to hold a secret. It still counts."""
    example = _text(json.loads(rejection.candidate)) if rejection.candidate else ""
    if what := find_secret(f"{rejection.detail}\n{example}"):
        return replace(rejection, detail=f"withheld, as it seemed to hold {what}", candidate=None)
    return rejection


def _in_task(task: Task) -> str | None:
    what = find_secret(_text(vars(task)))
    # A query that filters on a column named `password` or `token` reads like a setting.
    return f"{what}, in the task {task.id}" if what and what != IN_A_SETTING else None


def _in_asset(data: bytes) -> Iterator[str]:
    return (f"{what}, in {part.place}" for part in asset_parts(data) if (what := find_secret(part.content)))


def _text(value: object) -> str:
    return "\n".join(strings_in(value))
