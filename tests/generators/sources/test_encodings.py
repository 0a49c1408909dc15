"""Tables, question files and logs in legacy encodings read as their UTF-8 twins do."""

import csv
import gzip
import io
import json
from random import Random

import pytest
from faker import Faker

from taskmill.generators.base import Shard, generator_of
from taskmill.generators.builder.run_shard import run_shard
from taskmill.schemas.errors import InputError
from taskmill.schemas.manifest import SourceRecord
from taskmill.schemas.recipe import FamilyOptions
from tests.generators.sources.reading import has_decision, read, read_text, values
from tests.generators.sources.test_saved_records import QUESTION, messages

HEADERS = {
    "pl_PL": "Imię i nazwisko;Miejscowość;Ilość;Wartość",
    "cs_CZ": "Jméno;Město;Počet;Částka",
    "ru_RU": "Покупатель;Город;Количество;Сумма",
    "ja_JP": "氏名;市区町村;数量;金額",
    "zh_CN": "姓名;城市;数量;金额",
    "tr_TR": "Müşteri;Şehir;Adet;Tutar",
    "de_DE": "Käufer;Ort;Stück;Betrag",
}
ASCII_ROWS = "name,n\n" + "Ann Lee,1\n" * 150_000
POLISH = "imię,miasto\nMałgorzata Wałęsa,Łódź\nPaweł Dąbrowski,Gdańsk\nŻaneta Woźniak,Białystok\n"


def orders(locale, rows):
    fake, random, text = Faker(locale), Random(0), io.StringIO()
    fake.seed_instance(0)
    cities = [fake.city() for _ in range(5)]
    writer = csv.writer(text, delimiter=";")
    writer.writerow(HEADERS[locale].split(";"))
    for _ in range(rows):
        writer.writerow([fake.name(), random.choice(cities), random.randint(1, 40), random.randint(5, 9000)])
    return text.getvalue()


def tasks_from(folder, data):
    (folder / "orders.csv").write_bytes(data)
    generator, options = generator_of("envlunch_pandas"), FamilyOptions(count=4)
    (environment,) = generator.environments(read(folder, tables=["orders.csv"]), options)
    shard = Shard("envlunch_pandas", environment, 0, 7, options, dict.fromkeys(generator.target_names[:2], 2))
    return [accepted.task for accepted in run_shard(shard).accepted]


@pytest.mark.parametrize(
    ("locale", "encoding"),
    [("pl_PL", "cp1250"), ("ru_RU", "cp1251"), ("ja_JP", "shift_jis"), ("zh_CN", "gbk")],
)
def test_a_table_gives_the_same_tasks_as_its_utf_8_twin(tmp_path, locale, encoding):
    text = orders(locale, 80)
    tasks = tasks_from(tmp_path, text.encode(encoding))
    assert len(tasks) == 4 and not str(tasks[0].prompt).isascii()
    assert tasks == tasks_from(tmp_path, text.encode())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("locale", "encoding", "recorded"),
    [
        ("cs_CZ", "cp1250", "cp1250"),
        ("tr_TR", "cp1254", "cp1254"),
        ("de_DE", "cp1252", "cp1252"),
        ("pl_PL", "iso8859_2", "iso8859-2"),
        ("ru_RU", "koi8_r", "koi8-r"),
        ("ja_JP", "shift_jis", "cp932"),
        ("ja_JP", "utf-16", "utf-16"),
        ("ru_RU", "utf-16-be", "utf-16-be"),
        ("zh_CN", "utf-8-sig", "utf-8-sig"),
    ],
)
def test_a_short_table_is_read_and_its_encoding_recorded(tmp_path, locale, encoding, recorded, pack):
    text = orders(locale, 12).replace("\r\n", "~\\x\r\n", 1)  # some Shift-JIS codecs change these two
    source = read_text(tmp_path, pack(text.encode(encoding)))
    assert values(source) == values(read_text(tmp_path, text))
    assert SourceRecord.model_validate(source).encoding == recorded
    assert has_decision(source, "give its `encoding`") != encoding.startswith("utf")


@pytest.mark.parametrize("name", ["José", "Müller", "Peña and Søren", "O\u2019Brien", "Conceição"])
def test_one_or_two_accents_in_windows_1252(tmp_path, name):
    text = "customer name,orders\n" + "Ann Lee,1\nRobert Smith,2\n" * 10 + f"{name},3\n"
    assert values(read_text(tmp_path, text.encode("cp1252")))["customer name"][-1] == name


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250", "utf-16-le"])
def test_the_first_accent_may_come_after_a_megabyte(tmp_path, encoding):
    (tmp_path / "q.jsonl").write_bytes(
        ((" " * 1000 + "\n") * 1101 + json.dumps(QUESTION | {"question": POLISH}, ensure_ascii=False)).encode(
            encoding
        )
    )
    (question,) = read(tmp_path, text2sql=["q.jsonl"]).usable[0].content
    assert question.question.split() == POLISH.split()


@pytest.mark.parametrize("cell", ["+AGE-", "~{<:~}", "\x1b$B0!\x1b(B", "\x1b[31mé", "<meta charset=koi8-r>é"])
def test_utf_8_that_resembles_another_encoding_stays_as_it_is(tmp_path, cell):
    assert values(read_text(tmp_path, f"a,b\nx,1\n{cell},2\n"))["a"] == ["x", cell]


def test_the_key_overrides_detection_and_changes_the_checksum(tmp_path):
    (tmp_path / "t.csv").write_bytes("a,b\nx,1\nè,2\n".encode("cp1252"))
    western, czech = (
        read(tmp_path, tables=[{"path": "t.csv", "encoding": name}]).usable[0]
        for name in ("Windows-1252", "cp1250")
    )
    assert (values(western)["a"][1], western.encoding) == ("è", "cp1252")
    assert (values(czech)["a"][1], czech.encoding) == ("č", "cp1250")
    assert len({western.sha256, czech.sha256, read(tmp_path, tables=["t.csv"]).usable[0].sha256}) == 3
    assert not has_decision(czech, "encoding")


def test_a_folder_of_tables_records_each_encoding_or_takes_one(tmp_path):
    (tmp_path / "old.csv").write_bytes(POLISH.encode("cp1250"))
    (tmp_path / "new.csv").write_bytes(POLISH.encode())
    (detected,) = read(tmp_path, databases=[{"name": "crm", "tables": "."}]).usable
    new, old = detected.content.tables
    assert old.data == new.data and detected.encoding == "cp1250, utf-8"
    (given,) = read(tmp_path, databases=[{"name": "crm", "tables": ".", "encoding": "utf8"}]).usable
    assert given.encoding == "utf-8" and has_decision(given, "Left out old.csv: line 1 is not utf-8 text")


@pytest.mark.parametrize("given", [{}, {"encoding": "cp1251"}])
def test_questions_and_logs_in_a_folder(tmp_path, given):
    words = "Сколько заказов пришло из Москвы"
    question = json.dumps([QUESTION | {"question": words}], ensure_ascii=False)
    (tmp_path / "q.json").write_bytes(question.encode("cp1251"))
    (tmp_path / "run.json").write_bytes(
        json.dumps(messages("WORDS")).replace("WORDS", words).encode("cp1251")
    )
    entries = [{"path": ".", **given}]
    questions, log = read(tmp_path, text2sql=entries, trajectories=entries).usable
    assert questions.content[0].question == log.content.steps[0].command == words
    assert questions.encoding == log.encoding == "cp1251"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_bytes_that_the_given_encoding_lacks_are_refused_by_line(tmp_path, line_end):
    (tmp_path / "t.csv").write_bytes((ASCII_ROWS[:30_007] + POLISH).replace("\n", line_end).encode("cp1250"))
    with pytest.raises(InputError, match=r"line 3002 is not utf-8 text, as the recipe's `encoding` says"):
        read(tmp_path, tables=[{"path": "t.csv", "encoding": "utf-8"}])


def test_a_long_file_that_changes_its_encoding_is_refused_by_line(tmp_path):
    with pytest.raises(InputError, match=r"line 150002 is not utf-8 text.*`encoding`"):
        read_text(tmp_path, ASCII_ROWS.replace("Ann", "Zoë").encode() + "José,2\n".encode("cp1252"))


def test_a_log_that_does_not_decode_is_rejected_and_one_cut_short_is_truncated(tmp_path):
    data = json.dumps(messages("WORDS")).replace("WORDS", "ls 東京").encode()
    (tmp_path / "run.json").write_bytes(data)
    (log,) = read(tmp_path, trajectories=[{"path": "run.json", "encoding": "ascii"}]).usable
    assert log.content.reason == "unreadable log" and "`encoding`" in log.content.detail
    assert (
        read_text(tmp_path, data[: data.index("京".encode()) + 1], "run.json").content.reason
        == "truncated log"
    )
