from collections import Counter
from itertools import pairwise

import pytest

from taskmill import InputError, load
from taskmill.corpora.release.assign_splits import assign_splits
from taskmill.schemas.source import SkippedSource, Sources
from tests.corpora.drafts import NAMES, draft, recipe, released, sources


def numbered(count, stem="db"):
    return [f"{stem}{number}" for number in range(count)]


def assigned(given, **splits):
    return assign_splits(recipe(splits=splits), given).environments


@pytest.mark.parametrize("count", [3, 4, 5, 6, 11, 24, 200])
def test_train_has_most_environments_and_the_others_have_some(count):
    for stem in "abcdefgh":
        sizes = Counter(assigned(sources(numbered(count, stem))).values())
        assert sizes["train"] > count / 2 and sizes["test"] > 0
        assert (sizes["validation"] > 0) == (count >= 5)


def test_each_kind_of_source_is_in_every_split():
    mixed = Sources(sources(numbered(40)).usable + sources(numbered(5, "csv"), "table").usable)
    assert {assigned(mixed)[name] for name in numbered(5, "csv")} == {"train", "validation", "test"}


def test_neither_the_seed_nor_the_count_moves_an_environment(original, tmp_path):
    released(tmp_path, recipe=recipe(seed=99), tasks=draft().tasks[:3])
    assert load(tmp_path).manifest.splits.environments == load(original).manifest.splits.environments
    corpus = load(original)
    assert {(t.environment, t.split) for t in corpus.tasks()} == set(
        corpus.manifest.splits.environments.items()
    )


def test_a_new_source_seldom_moves_another():
    steps = [assigned(sources(numbered(count))).items() for count in range(5, 106)]
    assert sum(not before <= after for before, after in pairwise(steps)) <= 10


def test_kin_share_a_split():
    pairs = tuple(zip(numbered(10), numbered(10, "copy"), strict=True))
    splits = assigned(sources(numbered(10) + numbered(10, "copy"), duplicates=pairs))
    assert all(splits[one] == splits[other] for one, other in pairs)
    assert len(set(splits.values())) == 3


def test_named_environments_take_their_kin_and_no_others():
    splits = assigned(
        sources(duplicates=(("farm", "shop"), ("shop", "clinic"))), test=["farm"], validation=["bank"]
    )
    assert [name for name in NAMES if splits[name] == "test"] == ["clinic", "farm", "shop"]
    assert [name for name in NAMES if splits[name] == "validation"] == ["bank"]
    assert assigned(sources("ab"), test=["a"]) == {"a": "test", "b": "train"}


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ({"test": ["shopp"]}, "splits.test: there is no environment 'shopp'. Did you mean 'shop'"),
        ({"validation": ["old"]}, r"'old' cannot be used \(truncated\)"),
        ({"test": ["bank"], "validation": ["bank"]}, "'bank' cannot be in both"),
        ({"test": ["farm"], "validation": ["shop"]}, "'farm' and 'shop' hold the same data"),
        ({"test": ["bank"], "by": "skeleton"}, "`by` is skeleton"),
    ],
)
def test_splits_that_cannot_be_honoured_are_refused(splits, message):
    given = sources(duplicates=(("farm", "shop"),), skipped=(SkippedSource("old", "old.db", "truncated"),))
    with pytest.raises(InputError, match=message):
        assign_splits(recipe(splits=splits), given)


def test_too_few_environments_are_split_by_skeleton_and_it_is_said(tmp_path):
    version = released(tmp_path, names=["bank", "shop"], each=60)
    tasks = load(tmp_path).tasks()
    assert len({(task.skeleton, task.split) for task in tasks}) == 60
    sizes = Counter(task.split for task in tasks)
    assert len(sizes) == 3 and sizes["train"] > len(tasks) / 2
    assert "too few unrelated environments" in (version.folder / "README.md").read_text()


def test_an_empty_split_is_said(tmp_path):
    released(tmp_path, names=NAMES[:3])
    assert "envlunch_sql has no validation tasks" in " ".join(load(tmp_path).manifest.splits.notes)
