"""Stores a recipe, a tiny corpus and its rollouts, as this release writes them.

Run `python -m tests.stored.make tests/stored/VERSION` for a new family or format. Never remake a folder.
"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from taskmill import load
from taskmill.corpora.release import release
from taskmill.engines.chat import ChatModel
from taskmill.generators.ledger import Ledger
from taskmill.generators.sources import read_sources
from taskmill.generators.sources.worlds import built_in_worlds
from taskmill.generators.spool import Spool
from taskmill.schemas.recipe_file import load_recipe
from taskmill.schemas.rollout import Settings
from taskmill.trainers.rollouts.player import Player
from taskmill.trainers.rollouts.run import roll_out
from tests.chat_server import ChatServer
from tests.trainers.policies import Policy

RECIPE = """\
name: stored
seed: 1
sources:
  databases: [{path: library.sqlite, name: library, licence: CC0-1.0}]
exclude: {environments: [], columns: ["*.email"]}
tasks: {envlunch_sql: 1, envlunch_pandas: 1, hybrid: 2, shellops: {count: 2, tier: standard}, vera: 1}
splits: {by: skeleton}
"""
CUTS = """
DELETE FROM books WHERE rowid > 50;
DELETE FROM members WHERE rowid > 60;
DELETE FROM loans WHERE book_id NOT IN (SELECT book_id FROM books)
    OR member_id NOT IN (SELECT member_id FROM members);
DELETE FROM authors WHERE author_id NOT IN (SELECT author_id FROM books);
"""


def make(folder: Path, work: Path) -> None:
    _small_library(work / "library.sqlite")
    (work / "recipe.yaml").write_text(RECIPE)
    recipe = load_recipe(work / "recipe.yaml")
    ledger = Ledger(recipe, read_sources(recipe, work), Spool(work / "spool", ""))
    while ledger.round:
        for shard in ledger.round:
            ledger.spool.run(shard)
        ledger.settle()
    corpus = load(release(ledger.draft(), work / "corpus", verify=lambda _: None).folder)
    with ChatServer(Policy(corpus.tasks(), passes=lambda _: 1)) as server:
        player = Player(corpus, ChatModel(server.url, "m"), Settings(corpus=corpus.version, model="m"))
        roll_out(player, corpus.tasks(), 2, work / "rollouts", concurrency=1)
    shutil.copytree(work, folder, ignore=shutil.ignore_patterns(".*", "*.sqlite", "spool", "trajectories"))


def _small_library(file: Path) -> None:
    [world] = [source for source in built_in_worlds() if source.name == "library"]
    with closing(sqlite3.connect(file)) as copy:
        for table in world.content.tables:
            table.data.to_pandas().to_sql(table.name, copy, index=False)
        copy.executescript(CUTS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), Path(scratch))
