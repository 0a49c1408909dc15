"""Windows-1252 is read; other legacy encodings are refused, in tables, seeds and logs."""

import json

import pytest

from taskmill.schemas.errors import InputError
from tests.generators.sources.reading import read, read_text, values
from tests.generators.sources.test_saved_records import SEED, messages

WESTERN = [
    *("Núñez", "Conceição", "Camões", "Søren", "Bræstrup", "Þórður", "Hämäläinen", "Giosuè", "Niccolò"),
    *("Nîmes", "Brontë", "Liège", "cœur", "Škoda", "¿Qué?", "5 m³/h", "µg", "£20", "France†", "well…maybe"),
    *("„Gruß“", "«CAFÉ»", "Guðmundur", "Aðalbert", "€€€€"),
]
FOREIGN = [
    ("Wałęsa", "cp1250"),
    ("Dvořák", "cp1250"),
    ("Kovačić", "cp1250"),
    ("Győr", "cp1250"),
    ("Bacău", "cp1250"),
    ("Işık", "cp1254"),  # noqa: RUF001
    ("Bērziņš", "cp1257"),
    ("Уфа", "cp1251"),
    ("Αθήνα", "cp1253"),
    ("東京", "shift_jis"),
    ("北京", "gbk"),
    ("서울", "euc_kr"),
    ("Müller", "cp850"),
]


@pytest.mark.parametrize("word", WESTERN)
def test_western_text_is_read(tmp_path, word):
    assert values(read_text(tmp_path, f"a,b\nx,1\n{word},2\n".encode("cp1252")))["a"] == ["x", word]


@pytest.mark.parametrize(("word", "encoding"), FOREIGN)
def test_other_encodings_are_refused_by_line(tmp_path, word, encoding):
    with pytest.raises(InputError, match=r"line 3 is neither UTF-8 nor Western.*save it as UTF-8"):
        read_text(tmp_path, f"a,b\r\nx,1\r\n{word},2\r\n".encode(encoding))


def test_the_line_is_counted_from_the_start_of_a_long_file(tmp_path):
    with pytest.raises(InputError, match="line 300002 is neither"):
        read_text(tmp_path, ("a,b\n" + "x,1\n" * 300_000 + "Wałęsa,2\n").encode("cp1250"))


def test_foreign_seeds_in_a_folder_are_refused_and_not_passed_over(tmp_path):
    text = json.dumps([SEED | {"question": "Сколько?"}], ensure_ascii=False)
    (tmp_path / "seeds.json").write_bytes(text.encode("cp1251"))
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(tmp_path, text2sql=["."])


def log_with(command):
    return json.dumps(messages("COMMAND")).replace("COMMAND", command)


def test_a_log_in_a_foreign_encoding_is_unfit(tmp_path):
    unfit = read_text(tmp_path, log_with("ls Москва").encode("cp1251"), "run.json").content
    assert unfit.args[0] == "unreadable log"
    assert "save it as UTF-8" in unfit.args[1]


@pytest.mark.parametrize(
    ("data", "command"),
    [
        (log_with("ls 東京 café").encode().replace("é".encode(), b"\xe9"), "ls 東京 café"),
        (log_with("echo „Gruß“").encode("cp1252"), "echo „Gruß“"),
    ],
)
def test_western_bytes_in_a_log_cost_no_other_character(tmp_path, data, command):
    assert read_text(tmp_path, data, "run.json").content.steps[0].command == command
