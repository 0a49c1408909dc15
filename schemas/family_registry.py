"""Finds the installed families, built-in or not, through the entry-point group `taskmill.families`."""

import logging
import re
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import TypeVar

from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.family import BUILT_IN, Family
from taskmill.schemas.task import Task

T = TypeVar("T")

GROUP = "taskmill.families"

_NAME = re.compile(r"[a-z][a-z0-9_]*")  # it becomes a folder, a Hub config and the start of each task's id


@cache
def family_entry_points() -> dict[str, list[EntryPoint]]:
    """By family name, the entry points that claim it. Nothing is imported."""
    found: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=GROUP):
        claims = found.setdefault(entry.name, [])
        if all(other.value != entry.value for other in claims):  # both of our distributions may be installed
            claims.append(entry)
    return found


def family_named(name: str) -> Family:
    """Imports one family's record. Raises if it is not installed, or its package is at fault."""
    if name not in family_entry_points():
        raise TaskmillError(f"No family {name!r} is installed. Install its package, or upgrade taskmill.")
    entry, *others = family_entry_points()[name]
    if others:
        values = " and ".join(sorted(each.value for each in (entry, *others)))
        raise InputError(f"The family {name!r} is claimed by {values}. Uninstall one, or rename it.")
    if not _NAME.fullmatch(name):
        raise InputError(f"The family {name!r} needs a name of small letters, digits and underscores.")
    return load_from_plugin(name, entry.value, Family)


def load_from_plugin(family: str, reference: str, expected: type[T]) -> T:
    """Imports `module:name`. Raises `InputError`, naming the family, unless that gives an `expected`."""
    where = f"The {expected.__name__} of {family!r}, at {reference},"
    try:
        found = resolve_name(reference)
    except Exception as fault:  # importing a stranger's module can raise anything
        raise InputError(f"{where} cannot be loaded ({type(fault).__name__}: {fault}). Mend it.") from fault
    if not isinstance(found, expected):
        raise InputError(f"{where} is not a taskmill.plugin.{expected.__name__}. Mend it.")
    return found


@cache
def installed_families() -> dict[str, Family]:
    """Every family by name, the largest default build first. A broken one costs only a warning."""
    found = {}
    for name in sorted(family_entry_points()):
        try:
            found[name] = family_named(name)
        except InputError as fault:
            logging.getLogger(__name__).warning("%s", fault)
    return dict(sorted(found.items(), key=lambda each: -each[1].default_counts.get(BUILT_IN, 0)))


def family_of(task: Task) -> Family:
    """The family that grades a task. Refuses a spec from a newer release, which it might mark wrongly."""
    family, version = family_named(task.family), task.spec.get("version")
    if version not in family.spec_versions:
        raise TaskmillError(
            f"{task.id}: this taskmill cannot grade {task.family} tasks of spec version {version}. "
            "Upgrade taskmill, or the family's own package."
        )
    return family
