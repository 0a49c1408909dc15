from dataclasses import replace

import pyarrow as pa
import pytest

from taskmill import load
from taskmill.corpora.release.secret_scan import require_no_secrets
from taskmill.schemas.database import pack_tables
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Asset
from taskmill.schemas.workspace import Workspace
from tests.corpora import drafts

KEY = "AKIA" + "Q7" * 8
SETTING = 'user: ann\npassword: "k3Jd81mZq0"'


def scan(asset, question="Count them.", **keys):
    task = replace(drafts.task("shop", 1, question=question), assets=[{"name": "a", "sha256": asset.sha256}])
    require_no_secrets([task], lambda _: asset, drafts.recipe(**keys), drafts.sources())


def cells(**columns):
    return pack_tables({"staff": pa.table(columns)})


@pytest.mark.parametrize(
    ("asset", "question", "place"),
    [
        (cells(id=[1, 2], notes=[None, KEY]), "Count.", "an AWS key, in the column staff.notes"),
        (cells(notes=[SETTING]), "Count.", "in a setting, in the column staff.notes"),
        (Asset(Workspace({"etc/app.yml": SETTING}).pack()), "Count.", "in the file 'etc/app.yml'"),
        (Asset(f'[["d1", "Title", "{KEY}"]]'.encode()), "Count.", "in its documents"),
        (Asset(b"\xff" + KEY.encode()), "Count.", "in its data"),
        (cells(id=[1]), f"Who has {KEY}?", "in the task envlunch_sql-"),
    ],
)
def test_a_secret_is_placed_but_never_shown(asset, question, place):
    with pytest.raises(TaskmillError, match=r"shop \(shop.db\) seems to hold") as error:
        scan(asset, question)
    assert place in str(error.value) and KEY not in str(error.value) and "k3Jd" not in str(error.value)
    scan(asset, question, allow_secrets=["sh*"])


def test_a_password_column_is_data_like_any_other():
    scan(cells(password=["k3Jd81mZq0"], token=["9f8e7d6c5b4a"]), "... where password = 'k3Jd81mZq0'")


def test_a_release_stops_for_a_task_and_withholds_a_rejection(tmp_path):
    with pytest.raises(TaskmillError, match="Nothing was released"):
        drafts.released(tmp_path, tasks=[drafts.task("shop", 1, question=KEY)])
    assert not list(tmp_path.glob("[Lv]*"))
    plain = drafts.rejection("informative", "empty", detail="no rows")
    drafts.released(
        tmp_path, rejections=[replace(plain, detail=KEY), replace(plain, candidate=f'["{KEY}"]'), plain]
    )
    details = load(tmp_path).rejections().select(["detail", "candidate"]).to_pylist()
    assert details[:2] == [{"detail": "withheld, as it seemed to hold an AWS key", "candidate": None}] * 2
    assert details[2]["detail"] == "no rows"
