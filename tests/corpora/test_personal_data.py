"""What the scan finds, and what it takes for harmless."""

import json
import random
import uuid
from dataclasses import replace

import polars as pl
import pyarrow as pa
import pytest

from taskmill import load
from taskmill.corpora.personal_data.fields import fields_of
from taskmill.corpora.personal_data.scan import scan_texts, values_in_field
from taskmill.corpora.personal_data.scan_corpus import scan_corpus
from taskmill.schemas.database import pack_tables
from taskmill.schemas.task import Asset
from taskmill.schemas.workspace import Workspace
from tests.corpora.drafts import recipe, rejection, released, task

TEXTS = {
    "write to ann@example.org.": "email",
    "/r?to=ann%40x.org": "email",
    "ann\\u0040x.org": "email",
    "+1-200-555-0700": "phone",
    "ring +49 (0)30 1234567 12 times": "phone",
    "on (201) 555-0101": "phone",
    "au 01 42 68 53 00": "phone",
    "tel: 2015550101": "phone",
    "paid with 4111 1111 1111 1111": "card number",
    "paid with 4111111111111111": "card number",
    "to DE89 3704 0044 0532 0130 00 EUR": "IBAN",
    "she is 536-22-1001": "national id",
    "DNI 12345678Z": "national id",
    "from 203.0.113.77": "IP address",
    "from 2a00:1450:4001::200e": "IP address",
    "paid with 4111 1111 1111 1112": None,
    "c290d64f-4012-4345-8998-201555010112 at 2024-12-01 18:30:48.61356+00": None,
    "1,234,567.89 and +12345.678901 and 0.4111111111111111": None,
    "SKU-201-555-0101, ISBN 978-0-306-40615-7, on 01-02-2024 10:00": None,
    "logo@2x.png, git@host.org:a/b.git, @decorator.name": None,
    "lib==1.2.3.4 on 127.0.0.1 and 10.0.0.7": None,
    "kzedacy616281@anonmail.example, kz1@anonmail.exa…, call +999-6364-700-4041": None,
}
PEOPLE = ["Ada Abara", "Hugo Brandt", "Ines Costa", "Farid Eze"]
RANDOM = random.Random(0)
COLUMNS = [
    ("t", "c1", PEOPLE, "name"),
    ("t", "c1", ["Abara, Ada", "Brandt, Hugo", "Costa, Ines"], "name"),
    ("t", "Nachname", ["Xqz", "Zzyx"], "name"),
    ("patients", "name", ["Ada", "Hugo"], "name"),
    ("t", "body", ["we spoke to Hugo Brandt about it"], "name"),
    ("t", "mobile_no", [2015550101, 2015550102], "phone"),
    ("t", "tel", [f"+999-6364-700-404{n}" for n in range(9)] + ["5550101"], "phone"),
    ("t", "BirthDate", ["1984-02-29"], "birth date"),
    ("t", "address_line_1", ["Storgatan 5"], "address"),
    ("t", "c1", ["12 Elm Street", "Hauptstraße 5", "4 rue Neuve, 75001 Paris"], "address"),
    ("t", "ssn", [536221001], "national id"),
    ("t", "c1", [4111111111111111, 5555555555554444], "card number"),
    ("t", "c1", [json.dumps({"a": [{"phone": 2015550101}]})], "phone"),
    ("t", "c1", [RANDOM.randrange(4 * 10**15, 5 * 10**15) for _ in range(200)], None),
    ("t", "c1", [str(uuid.UUID(int=RANDOM.getrandbits(128))) for _ in range(500)], None),
    ("t", "city", ["Santa Clara", "San Jose", "Virginia Beach"], None),
    ("accounts", "name", ["Blue Labs", "Iron Systems", "Nova Freight", "Max Router"], None),
    ("t", "customer_name", ["Blue Labs", "Iron Systems"], None),
    ("t", "has_phone", [True, False], None),
    ("t", "mac_address", ["00:1a:2b:3c:4d:5e"], None),
]


@pytest.mark.parametrize("text", TEXTS)
def test_a_text(text):
    assert list(scan_texts([text])) == [TEXTS[text]] * bool(TEXTS[text])


@pytest.mark.parametrize(("table", "name", "values", "kind"), COLUMNS)
def test_a_column(table, name, values, kind):
    fields = fields_of([(table, name)], pl.Series(values))
    assert [found for field in fields for found in values_in_field(field)] == [kind] * bool(kind)


def test_a_key_of_json_that_is_a_person_is_in_no_fields_name():
    cell = json.dumps({"ann@x.org": {"n": 1}, "Hugo Brandt": {"n": 2}})
    assert [field.place for field in fields_of([("t", "c")], pl.Series([cell]))] == [
        "t.c",
        "t.c.*",
        "t.c.*.n",
    ]


def test_every_part_of_a_version_is_scanned_but_for_what_is_harmless(tmp_path):
    users = pa.table({"full_name": PEOPLE, "desk": ["help@x.org"] * 4})
    assets = [pack_tables({"users": users}), Asset(Workspace({"a.csv": "7,+49 30 1234567"}).pack())]
    refs = [{"name": str(n), "sha256": asset.sha256, "file": ""} for n, asset in enumerate(assets)]
    released(
        tmp_path,
        recipe=recipe(privacy={"harmless": ["desk"]}, splits={"by": "skeleton"}),
        tasks=[replace(task("shop", 0, question="Is help@x.org or bo@x.org 536-22-1001?"), assets=refs)],
        asset={asset.sha256: asset for asset in assets}.__getitem__,
        rejections=[rejection("informative", "empty", detail="for cy@x.org")],
    )
    assert [finding.sentence for finding in scan_corpus(load(tmp_path))] == [
        "shop: 4 names in users.full_name",
        "shop: 1 email in its tasks",
        "shop: 1 national id in its tasks",
        "shop: 1 email in its rejections",
        "shop: 1 phone in the file 'a.csv'",
    ]


def test_a_hash_with_the_digits_of_a_card_is_none_but_a_card_in_a_question_is(tmp_path):
    made = task("shop", 0, question="Who paid with 4111111111111111?")
    origin = {"origin": {"selection": "5555555555554444"}}
    released(
        tmp_path,
        recipe=recipe(splits={"by": "skeleton"}),
        tasks=[replace(made, skeleton="2779034330865449", evidence=origin)],
    )
    assert [finding.sentence for finding in scan_corpus(load(tmp_path))] == [
        "shop: 1 card number in its tasks"
    ]
