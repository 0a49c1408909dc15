"""Stores a recipe, a task of each kind that it gives, and their rollouts, as this release writes them.

Run `python -m tests.stored.make tests/stored/NAME [RECIPE]` for a new family, kind, spec version or format.
RECIPE is YAML text, by default that for every family. It may name the files of `write_sources`.
The tests build it again, so keep its counts small. Never remake a folder.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from taskmill import Corpus, load
from taskmill.corpora.release.release_version import VersionContents, release
from taskmill.engines.llm import ChatModel
from taskmill.generators.builder.checkpoints import ShardCheckpoints
from taskmill.generators.builder.task_selection import TaskSelector
from taskmill.generators.sources import read_sources
from taskmill.generators.sources.synthetic import built_in_worlds
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.recipe_yaml import load_recipe
from taskmill.schemas.rollout import Settings
from taskmill.trainers.rollouts.agent_loop import RolloutAgent
from taskmill.trainers.rollouts.run_concurrently import roll_out
from tests.chat_server import ChatServer, Reply
from tests.generators.hybrid.samples import FILM
from tests.generators.shellops.whole.repositories import site_paths
from tests.generators.vera.recording import record
from tests.generators.vera.runs import RUNS
from tests.generators.vera.scripted_writer import REPORT, writer
from tests.trainers.policies import Policy

RECIPE = """\
name: stored
seed: 1
sources:
  databases: [{path: library.sqlite, name: library, licence: CC0-1.0}]
  search: [films.json]
  trajectories:
    - {path: runs/raise-prices/run.json, name: raise-prices}
    - {path: runs/fix-a-bug/run.json, name: fix-a-bug}
    - {path: runs/answer-two-questions/run.json, name: answer-two-questions}
    - {path: runs/write-a-script/run.json, name: write-a-script}
    - {path: runs/unpack-an-archive/run.json, name: unpack-an-archive}
exclude: {environments: [], columns: ["*.email"]}
tasks:
  envlunch_sql: {count: 600, levels: 1-4}
  envlunch_pandas: {count: 600, levels: 1-4}
  hybrid: {count: 10, closed_book: {base_url: "URL", model: m}}
  shellops: {count: 8, tier: standard}
  vera: {count: 30, writer: {base_url: "URL", model: m}}
splits: {by: skeleton}
"""
CUTS = """
DELETE FROM books WHERE rowid > 50;
DELETE FROM members WHERE rowid > 60;
DELETE FROM loans WHERE book_id NOT IN (SELECT book_id FROM books)
    OR member_id NOT IN (SELECT member_id FROM members);
DELETE FROM authors WHERE author_id NOT IN (SELECT author_id FROM books);
"""


def make(folder: Path, work: Path, recipe: str = RECIPE) -> None:
    write_sources(work)
    with ChatServer(build_model) as server:
        (work / "recipe.yaml").write_text(recipe.replace("URL", server.url).strip() + "\n")
        draft = build_contents(load_recipe(work / "recipe.yaml"), work)
    corpus = load(release(_one_of_each_kind(draft), work / "corpus", verify=lambda _: None).folder)
    with ChatServer(Policy(corpus.tasks(), passes=lambda _: 1)) as server:
        agent = RolloutAgent(corpus, ChatModel(server.url, "m"), Settings(corpus=corpus.version, model="m"))
        roll_out(agent, corpus.tasks(), 2, work / "rollouts", concurrency=1)
    ignored = shutil.ignore_patterns(".*", "*.sqlite", "films.json", "runs", "site", "spool", "trajectories")
    shutil.copytree(work, folder, ignore=ignored)


def build_contents(recipe: Recipe, work: Path, parent: Corpus | None = None) -> VersionContents:
    selector = TaskSelector(recipe, read_sources(recipe, work), ShardCheckpoints(work / "spool", ""), parent)
    while selector.round:
        for shard in selector.round:
            selector.checkpoints.run(shard)
        selector.settle()
    return selector.contents()


def _one_of_each_kind(draft: VersionContents) -> VersionContents:
    """EnvLunch's rarest kinds take hundreds of tasks to turn up, and one of each is enough to store."""
    kept = {(task.family, task.kind, task.spec["version"]): task for task in draft.tasks}
    print("Storing", ", ".join(f"{family} {kind} (spec {version})" for family, kind, version in kept))
    reasons = {(each.family, each.gate, each.reason): each for each in draft.rejections}
    counts = Counter(task.family for task in kept.values())
    return replace(draft, tasks=list(kept.values()), rejections=list(reasons.values()), wanted=counts)


def build_model(request: dict) -> Reply:
    """A scripted model for builds: a wrong closed-book guess, and a rubric for one of the recorded runs."""
    if "no tools" in request["messages"][-1]["content"]:
        return json.dumps({"answer": "no idea"})
    return writer()(request)


def write_sources(folder: Path) -> None:
    """Writes the database, questions, repository and recorded runs that the stored recipes name."""
    [world] = [source for source in built_in_worlds() if source.name == "library"]
    with closing(sqlite3.connect(folder / "library.sqlite")) as copy:
        for table in world.content.tables:
            table.data.to_pandas().to_sql(table.name, copy, index=False)
        copy.executescript(CUTS)
    (folder / "films.json").write_text(json.dumps([FILM]))
    site_paths(folder / "site", "unittest")
    for name, run in (RUNS | {"write a report": REPORT}).items():
        record(run, folder / "runs" / name.replace(" ", "-"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), Path(scratch), *sys.argv[2:])
