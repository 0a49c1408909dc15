"""Listed values get the same stand-ins everywhere and every night, and other words are left alone."""

import json
import re
import subprocess
from datetime import date, datetime

import polars as pl
import pytest

from taskmill.corpora.personal_data.scan import scan_texts
from taskmill.generators.sources import read_sources
from taskmill.generators.sources.privacy.forms import Form
from taskmill.generators.sources.privacy.key import Key
from taskmill.generators.sources.privacy.stand_ins import StandIns
from taskmill.generators.sources.tables import downsample
from taskmill.schemas.errors import InputError
from taskmill.schemas.privacy import KEY_VARIABLE, masked_condition
from taskmill.schemas.recipe import Recipe
from tests.generators.sources.privacy.firm import KEY, columns_of, recipe, replaced, write
from tests.generators.sources.reading import write_sqlite

PEOPLE = {
    "full_name": ["Zoé Okonkwo", "Will Gray", "May de Groot", "田中 太郎", "Austin Eze"],
    "email": ["zoe@example.org", "will.gray@example.org", "may@example.org", "t@example.jp", "a@example.org"],
    "phone": ["+1-201-555-0101", "+49 30 5550123", "020 7946 0958", "+81 90-1234-5678", "+1-201-555-0105"],
    "ssn": ["536-22-1001", "536-22-1002", "536-22-1003", "536-22-1004", "536-22-1005"],
    "address": ["12 Elm Street", "Hauptstraße 5", "1 High Road", "2 Low Road", "3 Mid Road"],
}
# A text, and what it becomes: {email0} is the first person's stand-in, {given0} and {surname0} its words.
MENTIONS = {
    "this is Zoé Okonkwo, hello": "this is {full_name0}, hello",
    "from ZOE OKONKWO.": "from {FULL_NAME0}.",
    "see Okonkwo, Zoé's file": "see {surname0}, {given0}'s file",
    "ask Okonkwo about it": "ask {surname0} about it",
    "by Zo\\u00e9 Okonkwo, and Zo&eacute;": "by {full_name0}, and {given0}",
    "at /u?n=Zo%C3%A9+Okonkwo": "at /u?n={given0}+{surname0}",
    "as ZoeOkonkwo online": "as {given0}{surname0} online",
    "ask Will J. Gray today": "ask {given1} J. {surname1} today",
    "ask May de Groot today": "ask {full_name2} today",
    "Dear May, it will be gray in May": "Dear {given2}, it will be gray in May",
    "Will it come in Gray?": "Will it come in Gray?",
    "the Okonkwos' grayling": "the Okonkwos' grayling",
    "田中太郎様より": "{given3}{surname3}様より",
    "write to ZOE@EXAMPLE.ORG.": "write to {EMAIL0}.",
    "<mailto:will.gray@example.org?subject=x>": "<mailto:{email1}?subject=x>",
    "open /r?to=zoe%40example.org&a=%26": "open /r?to={email0}&a=%26",
    "请联系zoe@example.org谢谢": "请联系{email0}谢谢",
    "it is 'zoe [at] example.org'": "it is '{email0}'",
    "call (201) 555 0101 or 201.555.0101": "call {phone0} or {phone0}",
    "call +12015550101 at 10": "call {phone0} at 10",
    "ruf 030/5550123 oder 0049 (0)30 555 0123": "ruf {phone1} oder {phone1}",
    "ring +44 20 7946 0958 now": "ring {phone2} now",
    "order 12015550101999 of 2015-05-01": "order 12015550101999 of 2015-05-01",
    "her number is 536 22 1001": "her number is {ssn0}",
    "ship to HAUPTSTRASSE 5, please": "ship to {address1}, please",
}


@pytest.fixture(scope="module")
def firm(tmp_path_factory):
    cars = {"colour": ["Gray", "Red", "Blue"], "city": ["Austin", "Lima", "Oslo"], "code": ["Eze", "X", "Y"]}
    orders = {
        "ship_to": [
            json.dumps({"who": "Zoé Okonkwo", "tel": 2015550101, "kg": 1.50, "zoe@example.org": [True]}),
            json.dumps({"who": "Stranger Mbeki", "extra": json.dumps({"cc": ["may@example.org"]})}),
            json.dumps({"who": "Austin Eze"}),
        ],
        "caller": [2015550101, 2015550105, 7],
    }
    tables = {"people": PEOPLE, "notes": {"note": list(MENTIONS)}, "cars": cars, "orders": orders}
    return replaced(tmp_path_factory.mktemp("firm"), ["people.*"], **tables)


@pytest.mark.parametrize("text", MENTIONS)
def test_a_mention_gets_its_persons_stand_in(firm, text):
    made = {
        f"{name}{row}": value for name, values in firm["people"].items() for row, value in enumerate(values)
    }
    for row, name in enumerate(firm["people"]["full_name"]):
        made |= {f"given{row}": name.split()[0], f"surname{row}": name.split()[-1]}
    made |= {name.upper(): value.upper() for name, value in made.items()}
    assert firm["notes"]["note"][list(MENTIONS).index(text)] == MENTIONS[text].format(**made)


def test_no_listed_value_is_left_and_the_scan_knows_stand_ins(firm):
    assert [value for values in PEOPLE.values() for value in values if value in str(firm["people"])] == []
    assert scan_texts(value for values in firm["people"].values() for value in values) == {}
    assert len(scan_texts(value for values in PEOPLE.values() for value in values)) == 3


def test_colours_and_cities_that_are_also_names_stay(firm):
    assert firm["cars"] == {
        "colour": ["Gray", "Red", "Blue"],
        "city": ["Austin", "Lima", "Oslo"],
        "code": ["Eze", "X", "Y"],
    }


def test_json_stays_json_and_integers_stay_integers(firm):
    people, (first, second, _) = firm["people"], map(json.loads, firm["orders"]["ship_to"])
    phone = int(re.sub(r"\D", "", people["phone"][0]))
    assert first == {"who": people["full_name"][0], "tel": phone, "kg": 1.5, people["email"][0]: [True]}
    assert json.loads(second["extra"]) == {"cc": [people["email"][2]]}
    assert firm["orders"]["caller"][::2] == [phone, 7]


def test_a_stranger_in_a_field_of_listed_names_is_replaced_too(firm):
    assert re.fullmatch(r"[A-Z][a-z]+ (?!Mbeki)[A-Z][a-z]+", json.loads(firm["orders"]["ship_to"][1])["who"])


def test_other_rows_and_their_order_change_no_stand_in(firm, tmp_path):
    night = {name: [values[1], values[0], values[0][:-1] + "7"] for name, values in PEOPLE.items()}
    again = replaced(tmp_path, ["people.*"], people=night)["people"]
    assert {name: values[1::-1] for name, values in again.items()} == {
        n: v[:2] for n, v in firm["people"].items()
    }


def test_names_split_over_columns_match_whole_ones(firm, tmp_path):
    people = {"first_name": ["Will", "Zoé", "伟"], "last_name": ["Gray", "Okonkwo", "王"]}
    notes = {"note": ["Call Will Gray", "it will gray with age", "王伟来了"]}
    got = replaced(tmp_path, ["*_name"], people=people, notes=notes)
    given, surname = got["people"].values()
    assert f"{given[0]} {surname[0]}" == firm["people"]["full_name"][1]
    assert got["notes"]["note"] == [
        f"Call {given[0]} {surname[0]}",
        notes["note"][1],
        f"{surname[2]}{given[2]}来了",
    ]


def test_a_surname_in_a_files_name_is_replaced(tmp_path):
    people = {"last_name": ["Davolio", "Fuller"], "photo": ["staff/davolio.bmp", "staff/none.bmp"]}
    got = replaced(tmp_path, ["last_name"], people=people)["people"]
    assert got["photo"] == [f"staff/{got['last_name'][0].lower()}.bmp", "staff/none.bmp"]


def test_a_name_with_an_initial_is_the_same_in_a_column_that_is_not_listed(tmp_path):
    names = ["J. Smith", "Ann M. O'Hara", "Dr Al Wu"]
    others = [*names, "Blue 1", "Blue 2", "Blue 3", "Blue 4"]
    got = replaced(tmp_path, ["full_name"], people={"full_name": names}, log={"who": others})
    assert got["log"]["who"] == [*got["people"]["full_name"], *others[3:]]
    assert not re.search(r"\b(Smith|Ann|Hara|Al|Wu)\b", str(got))


def test_every_type_is_kept_and_every_value_changes(tmp_path):
    people = {
        "dob": [date(1984, 2, 29), date(2001, 12, 31), None],
        "seen_at": [datetime(2024, 5, 1, 9, 30), datetime(2024, 6, 1, 9, 31), None],
        "salary": [52000.5, 61000.25, -3.5],
        "age": [31, 45, 8],
        "badge_id": [1, 2, 170],
        "card": ["4111 1111 1111 1111", "DE89370400440532013000", "c290d64f-40c3-4ff8-8998-2ca026b72e47"],
        "ip": ["81.2.69.160", "2a00:1450:4001::200e", "81.2.69.161"],
        "notes": ["has asthma and asks for a quiet room", "is late", "wrote from bo@x.org"],
    }
    got = replaced(tmp_path, ["people.*"], people=people)["people"]
    for name, values in people.items():
        assert list(map(type, got[name])) == list(map(type, values))
        assert all(new != old for new, old in zip(got[name], values, strict=True) if old)
    assert abs((got["dob"][0] - people["dob"][0]).days) < 1024
    assert [len(str(age)) for age in got["age"]] == [2, 2, 1]
    assert min(got["badge_id"]) > 10**8  # or it would be another person's
    assert re.fullmatch(
        r"(\d{4} ?){4} [A-Z]{2}\d{20} [\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", " ".join(got["card"])
    )
    assert "asthma" not in str(got) and not scan_texts([*got["card"], *got["ip"], *got["notes"]])


def test_linked_columns_follow_and_spellings_of_a_key_stay_apart(tmp_path):
    write_sqlite(
        tmp_path / "firm.db",
        """
        CREATE TABLE users (id INTEGER PRIMARY KEY, login TEXT UNIQUE);
        CREATE TABLE posts (n INTEGER, writer INTEGER REFERENCES users, signed TEXT REFERENCES users (login));
        INSERT INTO users VALUES (1, 'jose'), (2, 'josé'), (3, 'jOSE'), (4, 'Jose');
        INSERT INTO posts VALUES (1, 4, 'Jose'), (2, 2, 'josé'), (3, 3, 'jOSE'), (4, 2, 'josé');
        """,
    )
    settings = {
        "sources": {"databases": ["firm.db"]},
        "privacy": {"pseudonymise": ["users.id", "posts.signed"]},
    }
    got = columns_of(read_sources(Recipe.model_validate(settings), tmp_path))
    users = list(zip(*got["users"].values(), strict=True))
    assert len(set(got["users"]["login"]) - {"jose", "josé", "jOSE", "Jose"}) == 4
    assert list(zip(got["posts"]["writer"], got["posts"]["signed"], strict=True)) == [
        users[n] for n in (3, 1, 2, 1)
    ]


def test_a_stand_in_is_never_somebody_elses_name(firm, tmp_path):
    namesake = firm["people"]["full_name"][0]
    people = {"full_name": ["Zoé Okonkwo", namesake], "kept": [1, 0]}
    got = replaced(tmp_path, ["full_name"], {"where": {"people": "kept = 1"}}, people=people)
    assert set(got["people"]["full_name"][0].split()).isdisjoint([*namesake.split(), "Zoé", "Okonkwo"])


@pytest.mark.parametrize("size", [2, 10, 97, 1000])
def test_the_keyed_order_moves_every_number_to_one_of_its_own(size):
    moved = [Key(b"key").other(index, size) for index in range(size)]
    assert sorted(moved) == list(range(size))
    assert all(new != old for old, new in enumerate(moved))


def test_neighbouring_ids_and_phones_stay_distinct():
    stand_ins = StandIns(Key(b"key"), lambda drawn: set())
    for form, first in (Form.CODE, 0), (Form.PHONE, 2015550000):
        values = pl.Series([str(first + n) for n in range(1200)])
        assert len(set(stand_ins.of(form, values)) - set(values)) == len(values)


@pytest.mark.parametrize("how", ["sampling", "where", "excluded column", "excluded environment"])
def test_people_whose_rows_were_left_out_are_replaced_in_text(firm, tmp_path, monkeypatch, how):
    write(tmp_path, notes={"note": ["; ".join(PEOPLE["full_name"]), "none of them"]})
    listed, own = ["full_name"], {"people": PEOPLE}
    if how == "sampling":
        monkeypatch.setattr(downsample, "MAX_ROWS", 2)
    elif how == "excluded environment":
        pl.DataFrame(own.pop("people")).write_csv(tmp_path / "staff.csv")
    settings = {
        "sampling": {},
        "where": {"entry": {"where": {"people": "email LIKE 'zoe%'"}}},
        "excluded column": {"exclude": {"columns": listed}},
        "excluded environment": {
            "sources": {"tables": ["staff.csv"]},
            "exclude": {"environments": ["staff"]},
        },
    }[how]
    got = columns_of(read_sources(recipe(listed, **settings), write(tmp_path, **own)))
    assert len(got.get("people", {}).get("full_name", ())) <= 2
    assert "; ".join(firm["people"]["full_name"]) in got["notes"]["note"]


def test_seeds_descriptions_and_repositories_are_in_step_with_the_tables(firm, tmp_path):
    seeds = [
        ("What is May's email?", "SELECT email FROM people WHERE full_name LIKE 'May %'"),
        ("Who lives in Austin?", "SELECT full_name FROM people WHERE city = 'Austin'"),
    ]
    (tmp_path / "seeds.json").write_text(
        json.dumps([{"db_id": "firm", "question": q, "query": s} for q, s in seeds])
    )
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool" / "run.py").write_text("# By Will Gray <will.gray@example.org>\nokonkwo = 1\n")
    subprocess.run(["git", "init", "-q", tmp_path / "tool"], check=True)
    subprocess.run(["git", "-C", tmp_path / "tool", "add", "."], check=True)
    entry = {"columns": {"people.city": {"description": "ask Zoé Okonkwo"}}}
    both = recipe(["full_name", "email"], entry, {"text2sql": ["seeds.json"], "repos": ["tool"]})
    tables, questions, tool = read_sources(
        both, write(tmp_path, people=PEOPLE | {"city": ["Austin"] * 5})
    ).usable
    names, may = firm["people"]["full_name"], firm["people"]["full_name"][2].split()[0]
    assert [(seed.question, seed.query) for seed in questions.content] == [
        tuple(text.replace("May", may) for text in seed) for seed in seeds
    ]
    assert tables.columns[-1].description == f"ask {names[0]}"
    assert tool.content["run.py"].text == f"# By {names[1]} <{firm['people']['email'][1]}>\nokonkwo = 1\n"


def test_the_key_and_the_section_change_the_hash_and_the_key_may_be_in_a_file(tmp_path, monkeypatch):
    def read(*listed):
        return read_sources(recipe(listed), tmp_path).usable[0]

    write(tmp_path, people=PEOPLE)
    first, wider = read("email"), read("email", "phone")
    monkeypatch.delenv(KEY_VARIABLE)
    (tmp_path / ".env").write_text(f"{KEY_VARIABLE}='{KEY}'\n")
    assert read("email").sha256 == first.sha256
    monkeypatch.setenv(KEY_VARIABLE, "another key altogether")
    other = read("email")
    assert len({first.sha256, wider.sha256, other.sha256, read().sha256}) == 4
    assert first.key_fingerprint == wider.key_fingerprint != other.key_fingerprint
    assert set(other.content.tables[0].data["email"]).isdisjoint(first.content.tables[0].data["email"])


@pytest.mark.parametrize(("key", "fault"), [("", "is not set"), ("hunter2", "under 8 characters")])
def test_a_missing_or_short_key_is_refused(tmp_path, monkeypatch, key, fault):
    monkeypatch.setenv(KEY_VARIABLE, key)
    with pytest.raises(InputError, match=f"{fault}.*openssl rand") as error:
        read_sources(recipe(["email"]), tmp_path)
    assert "hunter2" not in str(error.value)


def test_a_pattern_that_matches_nothing_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'people\.emial' matches nothing.*'people\.email'"):
        replaced(tmp_path, ["people.emial"], people=PEOPLE)


def test_a_condition_is_recorded_without_its_people():
    condition = (
        "name <> 'O''Hara' AND tel <> 2015550101 AND n > 5 AND made >= '2024-01-01' AND dob <> '1984-02-29'"
    )
    assert masked_condition(condition) == (
        "name <> '***' AND tel <> '***' AND n > 5 AND made >= '2024-01-01' AND dob <> '***'"
    )
