import hashlib
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from taskmill import load
from taskmill.corpora.verify import batches, check_files, check_tasks
from taskmill.engines.sql.dialects import DUCKDB
from taskmill.families.envlunch import SPEC_VERSION, sql_tools
from taskmill.schemas.database import pack_tables
from taskmill.schemas.task import draft_task, submit
from tests.corpora.drafts import PACK, SHARD, SQL, edit_manifest, flip_a_byte, released


def test_every_damaged_missing_and_stray_file_is_listed(folder):
    assert check_files(load(folder)) == []
    stray = SHARD.replace("00000", "00007")
    shutil.copy(folder / SHARD, folder / stray)
    flip_a_byte(folder / SHARD)
    (folder / PACK).unlink()
    (folder / ".DS_Store").touch()
    assert {problem.subject for problem in check_files(load(folder))} == {SHARD, PACK, stray}


@pytest.mark.parametrize(
    ("path", "edit", "cause"),
    [
        (SHARD, lambda rows: rows[0].update(spec="{}"), "does not match its id"),
        (SHARD, lambda rows: rows[0].update(spec="{"), "JSON cannot be read"),
        (SHARD, lambda rows: rows[0].update(difficulty="expert"), "digest is not that of the tasks"),
        (SHARD, lambda rows: rows[0].update(split="test"), "another family or split"),
        (SHARD, lambda rows: rows[0]["assets"][0].update(file=PACK), "lacks its asset"),
        (SHARD, lambda rows: rows.append(rows[0]), "is there 2 times"),
        (SHARD, lambda rows: rows.pop(), "counts of tasks"),
        (SHARD, lambda rows: rows.pop(), "other tasks than the manifest lists"),
        (PACK, lambda rows: rows[0].update(data=b"other"), "does not match its hash"),
    ],
)
def test_an_edit_is_found_even_if_the_checksum_was_made_to_fit(folder, path, edit, cause):
    table = pq.read_table(folder / path)
    edit(rows := table.to_pylist())
    pq.write_table(pa.Table.from_pylist(rows, table.schema), folder / path)
    data = (folder / path).read_bytes()
    entry = {"sha256": hashlib.sha256(data).hexdigest(), "bytes": len(data)}
    edit_manifest(folder, lambda manifest: manifest["files"][path].update(entry))
    assert cause in "\n".join(map(str, check_files(load(folder))))


def test_batches_cover_every_task_and_keep_to_one_environment(original):
    corpus = load(original)
    groups = batches(corpus, size=3)
    assert sorted(name for ids in groups for name in ids) == sorted(task.id for task in corpus.tasks())
    assert all(len(ids) <= 3 and len({task.environment for task in corpus.find(ids)}) == 1 for ids in groups)


DATASETS = {
    name: pack_tables({"t": pa.table({"n": values})}) for name, values in [("data", [1, 2]), ("copy", [5])]
}
RIGHT = "SELECT sum(n) FROM t"


def playable(reference, cheat):
    return draft_task(
        family=SQL,
        kind="group",
        environment="shop",
        difficulty="easy",
        skeleton="sum",
        prompt=[{"role": "user", "content": f"Find a query that gives 3 ({len(reference)})."}],
        tools=sql_tools(DUCKDB),
        reference=[submit(reference)],
        assets=DATASETS,
        spec={
            "version": SPEC_VERSION,
            "max_turns": 16,
            "expected": [[[3]], [[5]]],
            "cheats": {"echo": cheat},
        },
    )


def test_tasks_are_replayed_and_played_from_parquet(tmp_path):
    tasks = sound, unsolved, cheated = [
        playable(RIGHT, "SELECT 3"),
        playable("SELECT 4", "SELECT 3"),
        playable(RIGHT, RIGHT),
    ]
    released(tmp_path, tasks=tasks, asset={asset.sha256: asset for asset in DATASETS.values()}.__getitem__)
    problems = check_tasks(tmp_path, [task.id for task in tasks], trusted=False)
    assert [problem.subject for problem in problems] == [unsolved.id, cheated.id]
    assert "reference fails" in problems[0].message and "'echo' succeeds" in problems[1].message

    with load(tmp_path).episode(sound.id, reward="shaped", max_turns=2) as episode:
        episode.call("submit", answer=RIGHT)
        assert episode.score().reward == pytest.approx(1.25 / 1.5)
