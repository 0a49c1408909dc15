"""Dumps and backups, which hold tables that only their database can read."""

import gzip
import io
import tarfile

import pytest

from taskmill.generators.sources import recognise
from taskmill.schemas.errors import InputError
from tests.generators.sources.reading import read, read_text, values


def tar_of(name):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(name))
    return packed.getvalue() + b"1\tEly\n2\tRye\n"


SQL = "CREATE TABLE t (a int, b text);\nINSERT INTO t VALUES (1, 'x'), (2, 'y');\n"
DUMPS = {
    "shop.dump": b"PGDMP\x01\x0e\0\x04\x08\x01SET a = 1;\nid, name\n",
    "shop.tar": tar_of("toc.dat"),
    "shop.tar.gz": gzip.compress(tar_of("toc.dat")),
    "shop.bak": b"TAPE\0\0\x03\0a,b\n",
    "pg.sql": b"--\n-- PostgreSQL database dump\n--\n\n\\restrict k3y\n\nSET statement_timeout = 0;\n",
    "maria.dump": b"/*M!999999\\- sandbox */ \n-- dump\n/*!40101 SET @A=@@B */;\nDROP TABLE IF EXISTS `t`;\n",
    "lite.txt": b"PRAGMA foreign_keys=OFF;\n" + SQL.encode(),
    "shop.sql.gz": gzip.compress(SQL.encode()),
    "named.csv": SQL.encode(),
    "windows.sql": ("USE [shop]\r\nGO\r\n" + SQL).encode("utf-16"),
}


@pytest.mark.parametrize("name", DUMPS)
def test_a_dump_is_refused_with_the_advice_to_restore_it(tmp_path, name):
    (tmp_path / name).write_bytes(DUMPS[name])
    with pytest.raises(InputError, match="restore it, and give the server's URL"):
        recognise([tmp_path / name])
    for key in ("tables", "databases"):
        with pytest.raises(InputError, match="restore it, and give the server's URL"):
            read(tmp_path, **{key: [name]})


def test_a_dumps_folder_and_other_binary_data_are_no_tables_but_a_backed_up_table_is(tmp_path):
    (tmp_path / "toc.dat").write_bytes(DUMPS["shop.dump"])
    with pytest.raises(InputError, match="Postgres dump"):
        recognise([tmp_path])
    (tmp_path / "t.bak").write_bytes(bytes(range(256)) * 9)
    with pytest.raises(InputError, match="nothing that can be read"):
        recognise([tmp_path / "t.bak"])
    text = "set name,use case\nAnn,create table t (a)\nBo,x\n"
    for data in (text, text.encode("utf-16")):
        assert values(read_text(tmp_path, data, "t.bak"))["set name"] == ["Ann", "Bo"]
