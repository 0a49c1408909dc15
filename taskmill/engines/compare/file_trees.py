"""Compares the files that an agent left in a workspace with those that it should have left."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from taskmill.engines.compare.file_contents import Form, same_content
from taskmill.schemas.workspace import Entry, Workspace, ancestors


class Difference(NamedTuple):
    """One path at which a workspace is not as expected."""

    path: str
    # `missing`; `wrong` content; `damaged`, where it should have been left alone; `left`, where it should be
    # gone; or `extra`, for a new file in a closed folder.
    fault: str


def differences(
    before: Workspace,
    expected: Workspace,
    actual: Workspace,
    *,
    forms: Mapping[str, Form] | None = None,
    closed: Collection[str] = (),
) -> list[Difference]:
    """Where `actual` falls short of `expected`, for a task that started from `before`. Empty if nowhere.

    What the task does not change must keep its bytes and its mode. What it does change is compared by
    content, or as `forms` says, and its mode counts only where the task makes it executable or stops that.
    Other new files are scratch, except under the `closed` folders. A folder counts only where it is meant
    to be empty, and was not emptied by the task.
    """
    found = list(_expected_entry_faults(before, expected, actual, forms or {}))
    for path, entry in actual.items():
        if path in expected or entry.kind == "folder":
            continue
        if path in before:
            found.append(Difference(path, "left"))
        elif any(folder in closed for folder in ancestors(path)):
            found.append(Difference(path, "extra"))
    return sorted(found)


def _expected_entry_faults(
    before: Workspace, expected: Workspace, actual: Workspace, forms: Mapping[str, Form]
) -> Iterator[Difference]:
    filled = {path.rpartition("/")[0] for path in (*before, *expected)}
    for path, wanted in expected.items():
        original, found = before.get(path), actual.get(path)
        if wanted.kind == "folder":
            if path not in filled and (found is None or found.kind != "folder"):
                yield Difference(path, "missing")
        elif wanted == original:
            if found != wanted:
                yield Difference(path, "damaged")
        elif found is None:
            yield Difference(path, "missing")
        elif not _entry_matches(path, original, wanted, found, forms.get(path, "content")):
            yield Difference(path, "wrong")


def _entry_matches(path: str, original: Entry | None, wanted: Entry, found: Entry, form: Form) -> bool:
    if "link" in (wanted.kind, found.kind) or found.kind == "folder":
        return found == wanted
    if original and original.executable != wanted.executable != found.executable:
        return False
    return same_content(path, wanted.data, found.data, form)
