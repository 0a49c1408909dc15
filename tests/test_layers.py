"""Imports run one way, families keep to themselves, and the heavy libraries stay where they belong."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from taskmill.schemas.family_registry import family_entry_points

ROOT = Path(__file__).parent.parent
LAYERS = [
    ["taskmill/cli"],
    ["flows"],
    ["generators", "taskmill/trainers"],
    ["corpora", "gates"],
    ["taskmill/families"],
    ["taskmill/episodes"],
    ["taskmill/engines"],
    ["schemas"],
]
DEPTH = {Path(folder).name: depth for depth, folders in enumerate(LAYERS) for folder in folders}
FOLDERS = [folder for folders in LAYERS for folder in folders]
SOURCE = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*.py")]
# Each has a folder in generators/, and a module in gates/ and in taskmill/families/.
FAMILIES = {file.stem for file in (ROOT / "taskmill/families").glob("[a-z]*.py")}


def imports(file: Path, annotations: bool = False) -> list[list[str]]:
    """Each dotted name that a file imports, inside functions too. Those for annotations alone, if asked."""
    tree = ast.parse(file.read_bytes())
    if not annotations:
        tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING:")]
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{file}: relative imports hide their layer"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            found += [f"{prefix}{alias.name}".split(".") for alias in node.names]
    return found


def imports_under(folder: str) -> list[tuple[str, list[str]]]:
    found = [(str(file), name) for file in (ROOT / folder).rglob("*.py") for name in imports(file)]
    assert found
    return found


def family_of_file(file: Path) -> str | None:
    return next((part for part in file.relative_to(ROOT).with_suffix("").parts if part in FAMILIES), None)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_layer_imports_only_itself_and_those_below(folder):
    own = Path(folder).name
    allowed = {own} | {name for name, depth in DEPTH.items() if depth > DEPTH[own]}
    ours = [(file, name[1]) for file, name in imports_under(folder) if name[0] == "taskmill" and name[1:]]
    assert [(file, layer) for file, layer in ours if layer in DEPTH and layer not in allowed] == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_only_flows_imports_prefect(folder):
    assert any(name[0].startswith("prefect") for _, name in imports_under(folder)) == (folder == "flows")


def test_only_a_family_imports_its_insides():
    """Another family may import what the family's package itself offers, and no other code even that."""
    faults = []
    for file in SOURCE:
        own = family_of_file(file)
        for name in imports(file, annotations=True):
            if name[0] == "taskmill" and name[2:] and name[2] in FAMILIES - {own}:
                is_module = (ROOT / "generators").joinpath(*name[2:4]).with_suffix(".py").exists()
                if not own or name[1] != "generators" or len(name) != 4 or is_module:
                    faults.append((file, ".".join(name)))
    assert faults == []


def test_no_code_outside_a_family_holds_its_name():
    names = re.compile("|".join(map(re.escape, family_entry_points().keys() | FAMILIES)))
    found = {
        (file, node.value)
        for file in SOURCE
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and names.fullmatch(node.value)
    }
    assert found
    assert [(file, name) for file, name in found if not name.startswith(family_of_file(file) or "?")] == []


@pytest.mark.parametrize("family", sorted(FAMILIES))
def test_every_family_has_the_same_entry_files(family):
    entries = [f"generators/{family}/{name}.py" for name in ("generator", "candidate", "prompt")]
    assert [entry for entry in (*entries, f"gates/{family}.py") if not (ROOT / entry).is_file()] == []


PLAY = """
import sys, taskmill
corpus = taskmill.load(sys.argv[1])
for family in corpus.manifest.families:
    task = corpus.tasks(family)[0]
    with corpus.episode(task) as episode:
        for call in task.reference:
            episode.call(call["tool"], **call["arguments"])
        assert episode.score().success
"""
HEAVY = {"prefect", "great_expectations"}


@pytest.mark.parametrize(
    ("code", "banned"),
    [
        ("import taskmill.cli.app", HEAVY | {"pyarrow", "pydantic", "numpy"}),
        (
            "import taskmill.flows.process_pool",
            HEAVY | {"numpy", "polars"},
        ),  # before their threads are limited
        ("import taskmill.flows.preview, taskmill.flows.build", HEAVY),
        (PLAY, HEAVY | {"taskmill.generators", "polars", "faker"}),
    ],
    ids=["command line", "worker's start", "shards", "playing"],
)
def test_heavy_libraries_are_left_alone(built, code, banned):
    script = f"{code}\nimport sys; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, built / "out"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert not banned.intersection(run.stdout.split())
