"""Workspaces as values, and the comparison of trees."""

import gzip
import io
import zipfile

import pytest

from taskmill.engines.compare.file_contents import same_content
from taskmill.engines.compare.file_trees import differences
from taskmill.schemas.workspace import FOLDER, Workspace, file, link

TREE = Workspace(
    {
        "a/b c.txt": "text\n",
        "a/conf.json": '{"on": true}',
        "run": file(b"\xff\0\n\n", 0o755),
        "here": link("a/b c.txt"),
        "empty": FOLDER,
        "caf\udce9": "a name that is not UTF-8",
    }
)


def zipped(*members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, text in members:
            archive.writestr(name, text)
    return sink.getvalue()


def test_packing_loses_nothing_and_has_one_form():
    assert Workspace.unpack(TREE.pack()) == TREE
    assert Workspace(dict(reversed(list(TREE.items())))).pack() == TREE.pack()


@pytest.mark.parametrize("path", ["../x", "/x", "a//b", "a/./b", "", "here/x", "run/x"])
def test_a_path_cannot_leave_the_tree(path):
    with pytest.raises(ValueError):
        TREE.changed({path: "x"})


@pytest.mark.parametrize(
    "packed", [b"", TREE.pack()[:-1], TREE.pack() + b"x", TREE.pack().replace(b"link", b"pipe")]
)
def test_a_damaged_pack_is_refused(packed):
    with pytest.raises(ValueError, match="not a packed workspace"):
        Workspace.unpack(packed)


def test_changes_lead_from_one_tree_to_the_other():
    other = TREE.changed({"a": None, "new/file": "x", "run": file("y")})
    assert "a/conf.json" not in other
    assert TREE.changed(other.changes_since(TREE)) == other


@pytest.mark.parametrize(
    ("path", "expected", "actual", "form", "same"),
    [
        ("a.txt", b"x\ny\n", b"x\r\ny", "content", True),
        ("a.txt", b"x\ny\n", b"y\nx\n", "content", False),
        ("a.txt", b"x\ny\n", b"y\nx\n", "unordered", True),
        ("a.txt", b"x\ny\n", b"y\ny\n", "unordered", False),
        ("a.csv", b"team,count\nb,1\na,2\n", b"team,count\na,2\nb,1\n", "unordered", True),
        ("a.csv", b"team,count\nb,1\na,2\n", b"a,2\nb,1\nteam,count\n", "unordered", False),
        ("a.json", b'{"a": 1, "b": [2]}', b'{\n "b": [2.0],\n "a": 1}', "content", True),
        ("a.json", b'{"a": 1}', b'{ "a": 1 }', "lines", False),
        ("a.json", b'{"a": 1}', b'{"a": true}', "content", False),
        ("a.json", b'{"a": 1}', b'{"a": 1,}', "content", False),
        ("a.json", b"[1]", b"[" * 5000, "content", False),
        ("a.yaml", b"a: x\nb: 2\n", b"# note\nb: 2\na: 'x'", "content", True),
        ("a.yaml", b"a: 2\n", b"a: '2'\n", "content", False),
        ("a.yaml", b"a: 2\n", b"[" * 9000, "content", False),
        ("a.toml", b"[s]\na = 'x'\n", b's.a = "x"', "content", True),
        ("a.ini", b"[s]\na = 1\n", b"[s]\r\na=1\r\n\r\n", "content", True),
        ("a.ini", b"[s]\na = 1\n", b"[t]\na = 1\n", "content", False),
        ("a.csv", b'a,b\n1,"x, y"\n', b'"a","b"\r\n"1","x, y"\r\n', "content", True),
        ("a.csv", b'a,b\n1,"x, y"\n', b"a,b\n1,x, y\n", "content", False),
        ("a.md", b"---\na: x\n---\n\nText\n", b'---\na: "x"\n---\nText', "content", True),
        ("a.md", b"---\na: x\n---\nText\n", b"---\na: x\n---\n", "content", False),
        ("a.bin", b"\0\n", b"\0", "content", False),
        ("a.gz", gzip.compress(b"x", mtime=1), gzip.compress(b"x", mtime=2), "content", True),
        ("a.zip", zipped(("a", "1"), ("b", "2")), zipped(("b", "2"), ("a", "1")), "content", True),
        ("a.zip", zipped(("a", "1")), zipped(("a", "2")), "content", False),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_files_are_compared_by_what_they_say(path, expected, actual, form, same):
    assert same_content(path, expected, actual, form) is same


@pytest.mark.parametrize(
    ("changes", "faults"),
    [
        ({}, []),
        ({"scratch.txt": "x", "a/conf.json.bak": "x"}, []),
        ({"a/conf.json": file('{ "on" : false }\n', 0o600)}, []),
        ({"a/conf.json": '{"on": true}'}, [("a/conf.json", "wrong")]),
        ({"a/conf.json": link("/etc/passwd")}, [("a/conf.json", "wrong")]),
        ({"a/b c.txt": "text"}, [("a/b c.txt", "damaged")]),
        ({"run": file(b"\xff\0\n\n")}, [("run", "damaged")]),
        ({"here": TREE["here"]}, [("here", "left")]),
        ({"empty": None}, [("empty", "missing")]),
        ({"out/more": "x"}, [("out/more", "extra")]),
        ({"out": None}, [("out/new", "missing")]),
    ],
)
def test_the_whole_tree_counts(changes, faults):
    expected = TREE.changed({"a/conf.json": '{"on": false}', "here": None, "out/new": "x"})
    assert differences(TREE, expected, expected.changed(changes), closed=["out"]) == faults


def test_a_mode_counts_where_the_task_changes_it():
    before, expected = Workspace({"a": "x"}), Workspace({"a": file("x", 0o755)})
    assert differences(before, expected, before) == [("a", "wrong")]
    assert not differences(before, expected, Workspace({"a": file("x", 0o744)}))
