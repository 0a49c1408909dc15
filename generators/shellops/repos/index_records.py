"""Finds what can be asked about a tree of code: files, definitions, imports, pins, links and the like."""

import posixpath
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from taskmill.generators.shellops.file_formats import source_code
from taskmill.generators.shellops.file_formats.base import Unclear
from taskmill.generators.shellops.project import (
    PATH,
    Collection,
    Comparison,
    Field,
    Link,
    Project,
    Scene,
    Skip,
)
from taskmill.generators.shellops.repos.languages import LANGUAGES, MARKERS, PACKAGE, WITHIN
from taskmill.schemas.workspace import Workspace, ancestors

_MIN_RECORDS = 3
_CODE_MOTIVES = (
    "I'm sizing up a refactoring.",
    "I'm finding my way round this code.",
    "We're paying down some debt.",
)
_PROSE_MOTIVES = ("I'm auditing the documentation.", "We're about to reorganise the docs.")
_PIN_MOTIVES = ("An install broke again this morning.", "We're getting the dependencies in order.")
_SKIP_SENTENCES = (
    "Leave `{}` out of it.",
    "Ignore `{}`, which someone else is handling.",
    "Don't include `{}`.",
)

# Not the size: the prompt's view of the tree shows that.
_FILE_FIELDS = (
    Field("path", "path", "id"),
    Field("folder", "folder", "category", "directly inside `{}`"),
    Field("lines", "line count", "number", "with {} lines", additive=True),
)


def discover(workspace: Workspace, rng: random.Random) -> Project:
    by_suffix = defaultdict(list)
    for path in workspace.files:
        by_suffix[posixpath.splitext(path)[1]].append(path)
    collections, skips = list(_pins(workspace)), []
    for suffix, paths in by_suffix.items():
        if suffix in LANGUAGES:
            collections += _language(suffix, posixpath.commonpath(map(posixpath.dirname, paths)))
            skips += _skips(paths, rng)
    scene = Scene(workspace, tuple(dict.fromkeys(skips)))
    return Project(scene, tuple(collection for collection in collections if _is_rich(scene, collection)))


def _language(suffix: str, folder: str) -> Iterator[Collection]:
    name, comment = LANGUAGES[suffix]
    about, motives = "What follows is only about {files}.", _CODE_MOTIVES if comment else _PROSE_MOTIVES
    verbs = ("copy", "rename", "stamp") if comment else ("copy", "move", "delete")
    verbs = ("copy", "move", "chmod") if suffix == ".sh" else verbs
    parts = {f"*{suffix}": source_code.FILES}
    files = Collection(
        f"{name} file", f"{name} files", folder, parts, _FILE_FIELDS, about, "", (), verbs, motives
    )
    yield files
    links = (Link(PATH, files, "found in {}"),)
    for one, many, form, fields, note in (*WITHIN.get(suffix, ()), *[MARKERS] * bool(comment)):
        yield Collection(
            one, many, folder, {f"*{suffix}": form}, (*fields, PATH), about, note, links, (), motives
        )


def _pins(workspace: Workspace) -> Iterator[Collection]:
    version = Field("version", "version", "category")
    note = "Only lines of the form `name==version` are pins."
    folder = next((path for path in workspace if posixpath.basename(path) == "requirements"), "")
    parts = {"*.txt" if folder else "*requirements*.txt": source_code.PINS}
    about = "Our dependencies are pinned in {files}."
    pins = Collection(
        "pin", "pins", folder, parts, (PACKAGE, version, PATH), about, note, (), ("drop",), _PIN_MOTIVES
    )
    if "constraints.txt" in workspace:
        fields = (Field("package", "package", "id"), version)
        about = "The agreed versions are the constraints in {files}."
        agreed = Collection(
            "constraint", "constraints", "", {"constraints.txt": source_code.PINS}, fields, about
        )
        differs = Comparison(
            "version", "!=", "version", "whose version differs from the package's constraint"
        )
        pins = replace(pins, links=(Link(PACKAGE, agreed, "covered by {}", differs),))
    yield pins


def _skips(paths: Sequence[str], rng: random.Random) -> list[Skip]:
    """At most one folder or kind of name, which covers a minority of these files."""
    folders = dict.fromkeys(folder for path in paths for folder in ancestors(path))
    names = {f"{folder}/*": f"{folder}/" for folder in folders} | {"*/__init__.py": "__init__.py"}
    skips = [Skip(glob, rng.choice(_SKIP_SENTENCES).format(name)) for glob, name in names.items()]
    minor = [skip for skip in skips if 0 < 2 * sum(map(skip.covers, paths)) < len(paths)]
    return [rng.choice(minor)] if minor and rng.random() < 0.6 else []


def _is_rich(scene: Scene, collection: Collection) -> bool:
    try:
        return len(scene.records(collection)) >= _MIN_RECORDS
    except Unclear:
        return False
