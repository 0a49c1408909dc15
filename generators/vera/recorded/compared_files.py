"""The requirement on the deliverables that are compared with the recorded ones."""

import posixpath
from collections.abc import Hashable, Sequence

from taskmill.episodes.rubrics.text import tokens
from taskmill.generators.vera.job import item
from taskmill.generators.vera.recorded.file_examples import examples_of
from taskmill.generators.vera.recorded.file_forms import MAX_AUTHORED, form_of
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.generators.vera.wording import quoted
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Compared, Item

_MAX_NAMED, _MAX_STATED = 6, 3


def compared_item(recording: Recording, paths: Sequence[str]) -> Item:
    """Raises `Reject` if one of the files cannot fairly be compared."""
    start, end = recording.start, recording.end
    forms = {path: form_of(recording, path, start.get(path), end.get(path)) for path in paths}
    unnamed = [path for path in paths if not recording.spells(recording.request, path)]
    # Choosing among the files that the request points to is part of the job.
    unasked = [path for path in unnamed if path in start and not recording.covers(recording.request, path)]
    lines = ["The files are as the request asks."]
    if gone := [path for path in unasked if path not in end]:
        lines.append(f"What moves or goes includes {_some(gone)}.")
    if edited := [path for path in unasked if path in end]:
        lines.append(f"What changes includes {_some(edited)}.")
    if new := [path for path in unnamed if path not in start]:
        lines.append(_names(recording, new))
    stated = {path: form.statement for path, form in forms.items() if form.statement}
    shown = list(stated)
    if len(stated) > _MAX_STATED or any(form.file.front_matter for form in forms.values()):
        shown = examples_of(
            shown, lambda path: {*recording.labels(stated[path]), *_name_shape(path), path in start}
        )
        if len(shown) > _MAX_NAMED:
            raise Reject(
                "deliverable's form is too long to state", f"{len(stated)} files differ in form; give `check`"
            )
    lines += [f"`{path}` {stated[path]}".replace("\n; it", "\nIt").rstrip("\n") for path in shown]
    lines += ["The other files of their sort have the same form."] * (len(shown) < len(stated))
    return item(
        "files", "\n  ".join(lines), Compared(files={path: form.file for path, form in forms.items()})
    )


def _names(recording: Recording, paths: Sequence[str]) -> str:
    shown = examples_of(paths, lambda path: {*recording.labels(path), *_name_shape(path)})
    if len(shown) > MAX_AUTHORED:
        raise Reject(
            "file names are the agent's own", f"{', '.join(shown[:3])} and more; give `check` or `scratch`"
        )
    return f"New files {'are' if len(shown) == len(paths) else 'are named like'} {quoted(shown)}."


def _name_shape(path: str) -> set[Hashable]:
    marks = frozenset(token for token in tokens(path) if not token.isalnum() and len(token) == 1)
    return {(path.count("/"), posixpath.splitext(path)[1], marks)}


def _some(paths: Sequence[str]) -> str:
    return quoted(paths[:_MAX_NAMED]) + ", among others" * (len(paths) > _MAX_NAMED)
