"""Imports run one way, and the heavy libraries stay where they belong."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    ["taskmill/cli"],
    ["flows"],
    ["generators", "taskmill/trainers"],
    ["corpora", "gates"],
    ["taskmill/episodes"],
    ["taskmill/engines"],
    ["schemas"],
]
DEPTH = {Path(folder).name: depth for depth, folders in enumerate(LAYERS) for folder in folders}
FOLDERS = [folder for folders in LAYERS for folder in folders if (ROOT / folder).is_dir()]


def imports(folder: str) -> list[tuple[str, list[str]]]:
    """Each file with each dotted name that it imports, inside functions too."""
    found = []
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{file}: relative imports hide their layer"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                found += [(str(file), f"{prefix}{alias.name}".split(".")) for alias in node.names]
    assert found
    return found


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_layer_imports_only_itself_and_those_below(folder):
    own = Path(folder).name
    allowed = {own} | {name for name, depth in DEPTH.items() if depth > DEPTH[own]}
    ours = [(file, name[1]) for file, name in imports(folder) if name[0] == "taskmill" and name[1:]]
    assert [(file, layer) for file, layer in ours if layer in DEPTH and layer not in allowed] == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_only_flows_imports_prefect(folder):
    assert any(name[0].startswith("prefect") for _, name in imports(folder)) == (folder == "flows")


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
        ("import taskmill.flows.preview, taskmill.flows.build_run", HEAVY),
        (PLAY, HEAVY),
    ],
    ids=["command line", "worker's start", "shards", "playing"],
)
def test_heavy_libraries_are_left_alone(built, code, banned):
    script = f"{code}\nimport sys; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, built / "out"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert not banned.intersection(run.stdout.split())
