import resource
import shutil
import tracemalloc
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from taskmill import generators
from taskmill.families.shellops import ShellOpsOptions
from taskmill.generators.base import Shard
from taskmill.generators.builder.checkpoints import ShardCheckpoints, code_fingerprint, open_checkpoints
from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.builder.task_selection import TaskSelector
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Sources
from tests.corpora.drafts import flip_a_byte
from tests.generators.builder.toy import FAMILY, Number, Pool, install


@pytest.fixture
def shard(monkeypatch):
    [environment] = install(monkeypatch, {"odd \u2028\x85\x00 é": Pool()})
    return Shard(FAMILY, environment, 0, 7, ShellOpsOptions(count=9), {"easy": 9})


@pytest.fixture
def checkpoints(shard, tmp_path):
    checkpoints = ShardCheckpoints(tmp_path, "code")
    checkpoints.run(shard)
    return checkpoints


def test_a_shard_comes_back_as_it_was_and_its_asset_is_kept_once(checkpoints, shard, tmp_path):
    checkpoints.run(replace(shard, number=1))
    assert checkpoints.has(shard) and checkpoints.result(shard) == replace(run_shard(shard), assets={})
    [asset] = (tmp_path / "assets").iterdir()
    assert checkpoints.asset(asset.name).data == b"shared"


@pytest.mark.parametrize("part", ["shards", "assets"])
@pytest.mark.parametrize("damage", [flip_a_byte, Path.unlink, lambda file: file.write_bytes(b"")])
def test_damage_is_noticed_and_mended(checkpoints, shard, part, damage):
    damage(next((checkpoints.folder / part).iterdir()))
    assert not checkpoints.has(shard)
    checkpoints.run(shard)
    assert checkpoints.has(shard)


def test_any_change_makes_it_another_shard(checkpoints, shard, tmp_path):
    changes = {
        "environment": replace(shard.environment, fingerprint="edited"),
        "number": 1,
        "seed": 8,
        "options": ShellOpsOptions(count=9, tier="pro"),
        "wanted": {"hard": 9},
    }
    assert not any(checkpoints.has(replace(shard, **{name: value})) for name, value in changes.items())
    assert not replace(checkpoints, fingerprint="other code").has(shard)
    llm = {"base_url": "http://127.0.0.1:1/v1", "model": "m"}
    recipes = [Recipe(), Recipe(), Recipe(exclude={"columns": ["email"]}), Recipe(llm=llm)]
    assert len({open_checkpoints(tmp_path, recipe) for recipe in recipes}) == 3


def test_the_fingerprint_follows_the_code_and_not_its_place(tmp_path):
    copy = shutil.copytree(generators.__path__[0], tmp_path / "generators")
    with pytest.MonkeyPatch.context() as patch:
        here = code_fingerprint.__wrapped__()
        patch.setattr(generators, "__path__", [str(copy)])
        assert code_fingerprint.__wrapped__() == here
        (copy / "envlunch" / "walk.py").write_text("# edited")
        assert code_fingerprint.__wrapped__() != here


def test_a_shard_with_a_crash_is_made_again(checkpoints, shard):
    shard = replace(shard, environment=replace(shard.environment, fingerprint="", content=Pool(crashes=0.5)))
    checkpoints.run(shard)
    assert checkpoints.result(shard).accepted and not checkpoints.has(shard)


def test_a_full_disk_says_so_and_loses_nothing(checkpoints, shard):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(TaskmillError, match=r"cannot be written .* Free some space"):
            checkpoints.run(replace(shard, number=1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoints.has(shard) and len(list((checkpoints.folder / "shards").iterdir())) == 1


@dataclass(frozen=True)
class Wordy(Number):
    @property
    def program(self):
        return super().program.ljust(20_000)


def test_ten_times_the_tasks_take_under_twice_the_memory(monkeypatch, tmp_path):
    install(monkeypatch, {"only": Pool()}, gates=(), candidate=Wordy)

    def peak(count):
        tracemalloc.start()
        selector = TaskSelector(Recipe(tasks={FAMILY: count}), Sources(()), ShardCheckpoints(tmp_path, ""))
        while selector.round:
            for shard in selector.round:
                selector.checkpoints.run(shard)
            selector.settle()
        assert sum(1 for _ in selector.contents().tasks) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(400) < 2 * peak(40)
