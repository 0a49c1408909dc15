"""Personal data that is left holds a guarded recipe, and no file of a release has a listed person in it."""

import json
import random
import re
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
import yaml

from taskmill import load
from taskmill.corpora.personal_data.scan_corpus import scan_corpus
from taskmill.corpora.release.release_version import release
from taskmill.corpora.report import write_report
from taskmill.generators.builder.checkpoints import drop_exposed_checkpoints
from taskmill.generators.sources import read_sources
from taskmill.generators.sources.privacy import check_personal_data, propose_privacy
from taskmill.generators.sources.privacy.check import changed_key_warnings, require_no_personal_data
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.privacy import KEY_VARIABLE
from taskmill.schemas.recipe import Recipe, Server
from taskmill.trainers.exports.export import export
from taskmill.trainers.exports.export_folder import ExportRequest
from tests.generators.sources.privacy.firm import KEY, columns_of, recipe, write
from tests.stored.make import build_contents

NAMES = [
    f"{a} {b}" for a in ("Ada", "Ben", "Hugo", "Ines", "Farid") for b in ("Brandt", "Costa", "Gray", "Ito")
]
EMAILS = [f"{name.lower().replace(' ', '.')}@example.org" for name in NAMES]
PHONES = [f"+1-201-555-{n:04}" for n in range(len(NAMES))]
LISTED = ["*.email", "*.full_name", "users.phone"]
ENTRY = {"keys": {"orders.buyer": "users.email"}, "where": {"users": f"email <> '{EMAILS[0]}'"}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng = random.Random(0)
    buyers = [rng.randrange(len(NAMES)) for _ in range(120)]
    return write(
        tmp_path_factory.mktemp("firm"),
        users={"email": EMAILS, "full_name": NAMES, "phone": PHONES, "tier": ["free", "pro"] * 10},
        orders={
            "id": range(len(buyers)),
            "buyer": [EMAILS[n] for n in buyers],
            "amount": [rng.randrange(900) for _ in buyers],
            "status": [rng.choice(["paid", "open", "lost"]) for _ in buyers],
            "ship_to": [json.dumps({"name": NAMES[n], "tel": PHONES[n]}) for n in buyers],
        },
        tickets={"body": [f"Hi, this is {who}, call {tel}" for who, tel in zip(NAMES, PHONES, strict=True)]},
    )


def check(recipe, folder):
    return check_personal_data(recipe, folder, read_sources(recipe, folder))


def held(recipe, folder):
    with pytest.raises(TaskmillError, match="Held") as error:
        check(recipe, folder)
    assert not [value for value in NAMES + EMAILS + PHONES if value in str(error.value)]
    return str(error.value)


def mended(message):
    """The recipe with the section that a message gives."""
    return recipe(**yaml.safe_load(re.search(r"^privacy:\n(  .*\n)+", message, re.MULTILINE)[0]))


def test_unlisted_phones_hold_the_build_until_the_given_line_is_added(folder):
    message = held(recipe(LISTED[:2]), folder)
    assert all(
        f"firm: {place}: 20 phones" in message
        for place in ("users.phone", "orders.ship_to.tel", "tickets.body")
    )
    assert "tickets.body" not in mended(message).privacy.pseudonymise  # its phones are all the users'
    assert check(mended(message), folder) == []


def test_a_strangers_email_in_text_holds_the_build_until_it_is_listed_or_harmless(tmp_path):
    write(
        tmp_path, users={"email": EMAILS}, tickets={"body": [f"mail {EMAILS[0]}", "mail bo@x.org", "hello"]}
    )
    assert mended(held(recipe(["email"]), tmp_path)).privacy.pseudonymise == ("email", "tickets.body")
    for harmless in "tickets.body", "firm":
        assert check(recipe(privacy={"pseudonymise": "email", "harmless": harmless}), tmp_path) == []
    with pytest.raises(InputError, match=r"privacy\.harmless: 'bodi' matches nothing"):
        check(recipe(privacy={"harmless": ["bodi"]}), tmp_path)


def test_an_empty_section_or_a_server_holds_and_an_older_recipe_is_warned(folder):
    held(recipe(privacy={}), folder)
    ((environment, note),) = check(recipe(), folder)
    assert environment == "firm" and "orders.buyer (20 emails)" in note
    write(folder / "small", users={"email": EMAILS})
    served = recipe().model_copy(
        update={
            "sources": recipe().sources.model_copy(
                update={"databases": (Server(name="firm", url="sqlite://"),)}
            )
        }
    )
    with pytest.raises(TaskmillError, match=r"users\.email: 20 emails"):
        check_personal_data(served, folder, read_sources(recipe(), folder / "small"))


def test_the_built_in_worlds_get_no_warning(tmp_path):
    assert check(Recipe(), tmp_path) == []


def test_a_proposal_needs_no_key_and_passes_the_scan(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv(KEY_VARIABLE)
        proposed = propose_privacy(recipe(), folder, read_sources(recipe(), folder))
    assert proposed.pseudonymise["users.full_name"] == "20 names"
    assert "tickets.body" not in proposed.pseudonymise
    assert check(recipe(list(proposed.pseudonymise)), folder) == []


@pytest.fixture(scope="module")
def contents(folder):
    tasks = {"envlunch_sql": {"count": 8, "levels": "2-3"}}
    return build_contents(recipe(LISTED, ENTRY, tasks=tasks, splits={"by": "skeleton"}), folder)


@pytest.fixture(scope="module")
def corpus(folder, contents):
    return load(release(contents, folder / "out", verify=lambda _: None).folder)


def decoded(file):
    return (
        str(pq.read_table(file).to_pylist())
        if file.suffix == ".parquet"
        else file.read_text(errors="replace")
    )


def test_nobody_is_in_the_corpus_its_report_checkpoints_or_export(folder, contents, corpus):
    write_report(corpus, folder / "out" / "report.html")
    export(ExportRequest(corpus, corpus.tasks()), "chat", folder / "out" / "chat")
    text = "".join(decoded(f) for top in ("out", "spool") for f in (folder / top).rglob("*") if f.is_file())
    assert [value for value in [*NAMES, *EMAILS, *PHONES, KEY] if value.lower() in text.lower()] == []
    tables = columns_of(contents.sources)
    assert set(tables["orders"]["buyer"]) == set(tables["users"]["email"])
    assert all(email in text for email in tables["users"]["email"])
    assert any(re.search(r"JOIN.*email", json.dumps(each.reference)) for each in corpus.tasks())
    assert scan_corpus(corpus) == []
    require_no_personal_data(corpus, None, contents.sources)


def test_personal_data_that_a_task_brings_in_holds_the_release(contents, tmp_path):
    added = replace(
        next(iter(contents.tasks)), id="x-1", prompt=[{"role": "user", "content": "Ask bo@x.org"}]
    )
    tainted = replace(contents, tasks=[*contents.tasks, added])
    with pytest.raises(TaskmillError, match="firm: 1 email in its tasks"):
        release(
            tainted, tmp_path, verify=lambda at: require_no_personal_data(load(at), None, contents.sources)
        )
    assert not (tmp_path / "LATEST").exists()


def test_what_is_inherited_from_an_unguarded_parent_holds_the_release(contents, tmp_path):
    first, *others = contents.tasks
    tainted = replace(first, prompt=[{"role": "user", "content": "Ask bo@x.org"}])
    unguarded = replace(
        contents, recipe=contents.recipe.model_copy(update={"privacy": None}), tasks=[tainted]
    )
    parent = load(release(unguarded, tmp_path, verify=lambda _: None).folder)
    with pytest.raises(TaskmillError, match=r"1 email in its tasks\n.*taskmill retract"):
        release(
            replace(contents, tasks=others, parent=parent),
            tmp_path,
            verify=lambda at: require_no_personal_data(load(at), parent, contents.sources),
        )
    assert load(tmp_path).version == parent.version


def test_another_key_is_warned_of_and_drops_the_checkpoints(folder, contents, corpus, tmp_path, monkeypatch):
    def survives(recipe, sources):
        (tmp_path / ".spool").mkdir(exist_ok=True)
        (shard := tmp_path / ".spool" / "shard").write_text(EMAILS[0])
        drop_exposed_checkpoints(tmp_path, recipe, sources)
        return shard.exists()

    monkeypatch.setenv(KEY_VARIABLE, "another key altogether")
    other = read_sources(contents.recipe, folder)
    assert changed_key_warnings(corpus, contents.sources) == []
    assert KEY_VARIABLE in dict(changed_key_warnings(corpus, other))["firm"]
    nights = [(contents.recipe, contents.sources)] * 2 + [
        (contents.recipe, other),
        (recipe(["email"]), other),
    ]
    assert [survives(*night) for night in nights] == [False, True, False, False]
