"""What earlier releases stored still opens, and is graded as it was. Mend the code, never these folders."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import taskmill
from taskmill.corpora.history.parent_version import open_parent, programs_of
from taskmill.corpora.release.provenance import recipe_record
from taskmill.corpora.release.release_version import release as release_version
from taskmill.corpora.verify import check_files
from taskmill.episodes.episode import replay
from taskmill.episodes.rubrics.version1 import session
from taskmill.episodes.rubrics.version1.rubric import Rubric
from taskmill.schemas import manifest, rollout
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.recipe_yaml import load_recipe
from taskmill.trainers.rollouts.reader import Rollouts
from tests.chat_server import ChatServer
from tests.stored.make import build_contents, build_model, write_sources

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_every_format_that_is_written_now_is_stored_here():
    corpora = [taskmill.load(release / "corpus") for release in RELEASES]
    assert manifest.FORMAT in {corpus.manifest.format for corpus in corpora}
    assert rollout.FORMAT in {Rollouts(release / "rollouts").settings.format for release in RELEASES}
    specs = {(task.family, task.spec["version"]) for corpus in corpora for task in corpus.tasks()}
    families = installed_families().items()
    assert specs == {(name, version) for name, family in families for version in family.spec_versions}


@each_release
def test_the_corpus_is_sound_and_its_recipe_means_what_it_did(release):
    corpus = open_parent(release / "corpus")  # which works out every id and the digest afresh
    assert len(set(programs_of(corpus))) == len(corpus.tasks())
    recorded = Recipe.model_validate(corpus.manifest.recipe)
    assert recipe_record(load_recipe(release / "recipe.yaml")) == recipe_record(recorded)


@each_release
def test_each_rollout_played_again_gets_the_score_that_it_had(release):
    corpus, rollouts = taskmill.load(release / "corpus"), list(Rollouts(release / "rollouts"))
    outcomes = {(task.id, success) for task in corpus.tasks() for success in (True, False)}
    assert {(stored.task_id, stored.success) for stored in rollouts} == outcomes
    for stored in rollouts:
        task = corpus.task(stored.task_id)
        with taskmill.Episode(task, corpus.assets(task), trusted=True) as episode:
            for message in stored.messages:
                if message["role"] == "assistant":
                    episode.step(message)
        score = episode.score()
        assert (score.status, score.reward) == (stored.status, stored.reward), task.id


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    write_sources(folder := tmp_path_factory.mktemp("sources"))
    return folder


@each_release
def test_the_corpus_extends_with_its_own_recipe(release, sources, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    out, file = shutil.copytree(release / "corpus", tmp_path / "corpus"), tmp_path / "recipe.yaml"
    shutil.copytree(sources, tmp_path, symlinks=True, dirs_exist_ok=True)
    parent = open_parent(out)
    with ChatServer(build_model) as server:
        text = re.sub(r"http://[\d.:]+/v1", server.url, (release / "recipe.yaml").read_text())
        file.write_text(text.replace(": 600", ": 2"))
        draft = build_contents(load_recipe(file), tmp_path, parent)
    released = release_version(draft, out, verify=lambda _: None)
    child = taskmill.load(out)
    assert (released.holds, child.manifest.parent, check_files(child)) == ((), parent.version, [])
    assert set(child.tasks()) > set(parent.tasks())
    for family in child.manifest.families:
        splits = datasets.load_dataset(str(released.folder), family, cache_dir=str(tmp_path / "cache"))
        levels = {row["id"]: row["level"] for rows in splits.values() for row in rows}
        assert levels == {task.id: task.level for task in child.tasks(family)}


def test_a_check_may_gain_a_field_and_a_stored_rubric_may_not_change(monkeypatch):
    corpus = taskmill.load(RELEASES[0] / "corpus")
    [task] = corpus.tasks("vera")
    assets = corpus.assets(task)

    class LaterRubric(Rubric):
        basis: str = "executed"

    monkeypatch.setattr(session, "Rubric", LaterRubric)
    assert replay(task, assets, task.reference, trusted=True).success
    edited = replace(task, spec=task.spec | {"rubric": {"items": task.spec["rubric"]["items"][::-1]}})
    assert replay(edited, assets, task.reference, trusted=True).status == "error"


def test_a_family_reads_each_of_its_spec_versions_and_no_other():
    corpus = taskmill.load(RELEASES[0] / "corpus")
    [task] = corpus.tasks("envlunch_sql")
    first, second, later = (replace(task, spec=task.spec | {"version": number}) for number in (1, 2, 4))
    for known in (first, second):
        assert replay(known, corpus.assets(task), task.reference, trusted=True).success
    with pytest.raises(taskmill.TaskmillError, match="spec version 4"):
        taskmill.Episode(later, corpus.assets(task))
