import random
from itertools import combinations

import pytest

import taskmill
from taskmill.generators.common.file_tree_view import best_view, list_entries
from taskmill.schemas.workspace import Workspace, ancestors


def random_tree(rng):
    folders, files = [""], {}
    for number in range(rng.randint(1, 10)):
        path = f"{rng.choice(folders)}{'n' * rng.randint(1, 9)}{number}"
        if rng.random() < 0.35:
            folders.append(f"{path}/")
        else:
            files[path + rng.choice((".py", ".csv", ""))] = "x" * rng.randint(0, 40)
    return Workspace(files)


def worth(view):
    return sum(item.value for item in view)


def is_closed(view):
    paths = {item.path for item in view}
    return all(paths.issuperset(ancestors(path)) for path in paths)


@pytest.mark.parametrize("seed", range(60))
def test_the_view_is_the_best_that_fits(seed):
    rng = random.Random(seed)
    tree, budget = random_tree(rng), rng.randint(0, 200)
    task = f"Run the script on {' and '.join(rng.sample(list(tree), min(2, len(tree))))}."
    listed = list_entries(tree, task)
    views = (view for size in range(len(listed) + 1) for view in combinations(listed, size))
    fitting = [view for view in views if is_closed(view) and sum(len(item.line) for item in view) <= budget]
    view = best_view(listed, budget)
    assert is_closed(view) and worth(view) == pytest.approx(max(map(worth, fitting)))
    assert len(taskmill.reveal(tree, task, budget)) <= budget


@pytest.mark.parametrize(
    ("task", "cited"),
    [
        ("Sum data/raw/sales.csv.", {"data", "data/raw", "data/raw/sales.csv"}),
        ("Sum /workspace/data/raw/sales.csv", {"data", "data/raw", "data/raw/sales.csv"}),
        ("Look in ./data/raw/", {"data", "data/raw"}),
        ("How are sales?", {"data/raw/sales.csv", "old/sales.csv"}),
        ("Open `old/my notes.txt`", {"old", "old/my notes.txt"}),
    ],
)
def test_a_cited_path_counts_for_the_file_and_its_folders(task, cited):
    tree = Workspace({"data/raw/sales.csv": "", "old/sales.csv": "", "old/my notes.txt": ""})
    assert {item.path for item in list_entries(tree, task) if item.value > 4} == cited


def test_a_folder_is_shown_without_its_secrets_or_history(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".env").write_text("NAME=value\n")
    (tmp_path / "a.csv").write_text("id,total\n1,2\n")
    (tmp_path / "up").symlink_to("..")
    assert taskmill.reveal(tmp_path, "") == ".env (11 B)\na.csv (13 B): id,total\nup -> ..\n"


@pytest.mark.parametrize(("folder", "budget"), [("missing", 10), (".", -1), (".", "10")])
def test_bad_input_is_refused(tmp_path, folder, budget):
    with pytest.raises(taskmill.InputError):
        taskmill.reveal(tmp_path / folder, "", budget)
