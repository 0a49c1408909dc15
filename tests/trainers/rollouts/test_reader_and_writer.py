import json

import pyarrow.parquet as pq
import pytest

from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.rollout import FORMAT_KEY, Settings, rollout_to_row
from taskmill.trainers.rollouts import writer
from taskmill.trainers.rollouts.reader import JOURNAL, Rollouts
from tests.trainers.policies import episode, episodes, stored


def on_disk(folder):
    return pq.read_table(folder / "episodes").sort_by("sample")["reward"].to_pylist()


def test_a_record_comes_back_as_it_was(tmp_path):
    odd = episode("a", 0, 0.25, [{"content": "\u2028\x85\0\ud800 é \\ud800"}], parts={"x": [None]})
    assert list(stored(tmp_path, [odd])) == [odd]
    assert pq.read_schema(tmp_path / "episodes/00000.parquet").metadata[FORMAT_KEY] == b"1"


def test_a_kill_in_the_middle_of_a_line_or_of_packing_loses_and_repeats_nothing(tmp_path):
    packed, unpacked, torn = episodes("a", "101")
    stored(tmp_path, [packed])
    lines = [json.dumps(rollout_to_row(rollout)) for rollout in (packed, unpacked, torn)]
    (tmp_path / JOURNAL).write_text("\n".join(lines)[:-9])
    assert list(Rollouts(tmp_path)) == [packed, unpacked]
    assert list(stored(tmp_path, [torn])) == [packed, unpacked, torn]
    assert on_disk(tmp_path) == [1, 0, 1]


def test_a_long_run_is_packed_as_it_goes_and_keeps_one_row_an_episode(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "JOURNAL_BYTES", 1)
    stored(tmp_path, episodes("a", "1ee0"))
    assert on_disk(tmp_path) == [1, None, None, 0]
    stored(tmp_path, episodes("a", "11e")[1:])
    assert on_disk(tmp_path) == [1, 1, None, 0]


@pytest.mark.parametrize(
    "change",
    [
        *({"corpus": "v1"}, {"model": "b"}, {"protocol": "text"}, {"sampling": {"temperature": 1}}),
        *({"sampling": {"max_tokens": 99}}, {"judge_sampling": {"temperature": 1}}),
    ],
)
def test_other_settings_are_refused_once_an_episode_has_finished(tmp_path, change):
    stored(tmp_path, episodes("a", "ee"), **change)
    assert len(list(stored(tmp_path, episodes("a", "1")))) == 1
    with pytest.raises(InputError, match=f"played with {next(iter(change))}"):
        stored(tmp_path, [], **change)
    assert on_disk(tmp_path) == [1]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with writer.open_writer(tmp_path, Settings(corpus="v0", model="m")):  # noqa: SIM117
        with pytest.raises(TaskmillError, match="another run"):
            stored(tmp_path, [])


def test_a_folder_of_other_files_is_neither_written_nor_read(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="holds other files"):
        stored(tmp_path, [])
    with pytest.raises(InputError, match="Give a folder that"):
        Rollouts(tmp_path)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("rollouts.json", '{"format": 2}', "Upgrade taskmill"),
        ("rollouts.json", "[", "not the settings"),
        ("episodes/00000.parquet", "PAR1", "00000.parquet: not a Parquet file"),
    ],
)
def test_damage_is_named(tmp_path, file, content, message):
    stored(tmp_path, episodes("a", "1"))
    (tmp_path / file).write_text(content)
    with pytest.raises(TaskmillError, match=message):
        list(Rollouts(tmp_path))
