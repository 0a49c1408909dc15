import pytest

from taskmill.families.shellops import ShellOpsOptions
from taskmill.generators.base import Environment, Shard
from taskmill.generators.builder.run_shard import run_shard
from taskmill.schemas.workspace import Workspace, file

CODE = b"x = 1\n"
ODD = {f"módulo [{number}].py": CODE for number in range(5)}


@pytest.mark.parametrize(
    ("files", "reason", "detail"),
    [
        (ODD, "most files have paths with more than ASCII", "5 have paths"),
        (ODD | {"main.py": CODE}, "most files have paths with more than ASCII", "1 can be used"),
        (
            {"a.py": CODE * 9_000, "b.py": CODE * 9_000, "c.py": b"\xff"},
            "most files are over 40",
            "1 are not",
        ),
        ({"main.py": CODE}, "too few files or records", ""),
        ({"photo é.png": CODE}, "no file that a task can be about", ""),
    ],
)
def test_a_repository_that_gives_no_task_says_why(files, reason, detail):
    repository = Environment("repo", "0", Workspace({path: file(data) for path, data in files.items()}))
    result = run_shard(Shard("shellops", repository, 0, 7, ShellOpsOptions(count=1), {"lookup 1": 1}))
    [unfilled] = result.unfilled
    assert unfilled.reason.startswith(reason) and detail in result.rejections[0].detail
