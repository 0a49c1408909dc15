"""`keys`, `columns` and `where` on files, keys inferred from values, and `init` and `preview` on them."""

import hashlib
import json
import random
import uuid

import polars as pl
import pytest
import yaml
from pydantic import ValidationError

from taskmill import InputError
from taskmill.generators.sources.tables.describe_columns import name_in
from taskmill.schemas.recipe import TableFile
from tests.command import taskmill
from tests.generators.sources.reading import has_decision, links, read, read_text, tables, values

ALL_KEYS = {"sales.orders(placed_with) crm.people(email)", "sales.lines(header) sales.orders(id)"}


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """Three exports, in which no name says what refers to what."""
    folder, rng = tmp_path_factory.mktemp("data") / "exports", random.Random(0)
    folder.mkdir()
    emails = [f"p{n}@example.org" for n in range(40)]
    ids = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(300)]
    frames = {
        "crm.people": {"email": emails, "is_deleted": ["t", "f", "f", "f"] * 10},
        "sales.orders": {
            "id": ids,
            "placed_with": [emails[n % 40] for n in range(300)],
            "ledger": [4000 + 10 * rng.randrange(40) for _ in ids],
            "desk": [1 + n % 7 for n in range(300)],
        },
        "sales.lines": {"header": ids * 3, "qty": [rng.randrange(1, 30) for _ in range(900)]},
    }
    for name, columns in frames.items():
        pl.DataFrame(columns).write_csv(folder / f"{name}.csv")
    return folder


def shop(exports, **settings):
    (source,) = read(exports, databases=[{"name": "shop", "tables": ".", **settings}]).usable
    return source


def column(source, table, name):
    return next(each for each in tables(source)[table].columns if each.name == name)


def test_keys_are_inferred_from_values_and_followed_in_sampling(exports, monkeypatch):
    monkeypatch.setattr("taskmill.generators.sources.tables.downsample.MAX_ROWS", 120)
    source = shop(exports)
    assert links(source) == ALL_KEYS and not source.warnings
    lines, orders = (tables(source)[name].data.to_pydict() for name in ("sales.lines", "sales.orders"))
    assert len(lines["header"]) == 120 and set(lines["header"]) <= set(orders["id"])


@pytest.mark.parametrize(
    ("name", "numbers", "linked"),
    [
        ("owner_no", [1 + n * 7 % 100 for n in range(300)], True),
        ("sold_by", [1 + n * 7 % 100 for n in range(300)], True),
        ("bay_no", [1 + n % 30 for n in range(300)], False),
        ("points", [1 + n * 7 % 100 for n in range(300)], False),
    ],
)
def test_small_numbers_are_a_key_only_if_they_span_the_ids_under_a_name_that_suits(
    tmp_path, name, numbers, linked
):
    pl.DataFrame({"id": range(1, 101)}).write_csv(tmp_path / "staff.csv")
    pl.DataFrame({name: numbers}).write_csv(tmp_path / "sales.csv")
    assert links(shop(tmp_path)) == ({f"sales({name}) staff(id)"} if linked else set())


def test_digests_of_each_tables_own_numbers_do_not_tie_the_tables(tmp_path):
    def digests(numbers):
        return [hashlib.md5(str(n).encode()).hexdigest() for n in numbers]

    pl.DataFrame({"sk": digests(range(30))}).write_csv(tmp_path / "shops.csv")
    pl.DataFrame({"id": digests(range(50))}).write_csv(tmp_path / "buyers.csv")
    sales = {"id": digests(range(300)), "bought": digests(n % 50 for n in range(300))}
    pl.DataFrame(sales).write_csv(tmp_path / "sales.csv")
    assert links(shop(tmp_path)) == {"sales(bought) buyers(id)"}


@pytest.mark.parametrize(("kinds", "linked"), [(["Item", "Shop::Order"], False), (["gift", "part"], True)])
def test_an_id_beside_the_name_of_its_table_is_no_key_to_one_table(tmp_path, kinds, linked):
    for name in ("items", "orders"):
        pl.DataFrame({"id": range(40)}).write_csv(tmp_path / f"{name}.csv")
    pl.DataFrame({"item_id": [*range(40)] * 2, "item_type": kinds * 40}).write_csv(tmp_path / "versions.csv")
    assert links(shop(tmp_path)) == ({"versions(item_id) items(id)"} if linked else set())


def test_a_prefix_that_all_tables_share_is_no_part_of_their_names(tmp_path):
    for name, text in {
        "posts": "ID\n1\n2\n",
        "users": "ID\n1\n2\n",
        "comments": "comment_post_ID\n2\n2\n",
    }.items():
        (tmp_path / f"wp_{name}.csv").write_text(text)
    assert links(shop(tmp_path)) == {"wp_comments(comment_post_ID) wp_posts(ID)"}


def test_where_keeps_rows_that_never_had_a_parent(tmp_path):
    (tmp_path / "users.csv").write_text("id,gone\n1,0\n2,1\n")
    (tmp_path / "sales.csv").write_text("user_id\n0\n1\n2\n")
    source = shop(tmp_path, where={"users": "gone = 0"}, keys={"sales.user_id": "users.id"})
    assert tables(source)["sales"].data.to_pydict() == {"user_id": [0, 1]}


def test_init_leaves_out_passwords_and_tokens(tmp_path):
    rows = "".join(f"{n},$P${n:030},x{n},{n:x>20},pass,the\n" for n in range(9))
    (tmp_path / "logins.csv").write_text("id,user_pass,encrypted_password,api_key,exam_pass,token\n" + rows)
    taskmill("init", "logins.csv", cwd=tmp_path)
    excluded = yaml.safe_load((tmp_path / "recipe.yaml").read_text())["exclude"]["columns"]
    assert excluded == ["logins.user_pass", "logins.encrypted_password", "logins.api_key"]


def test_sampling_that_orphans_rows_is_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr("taskmill.generators.sources.tables.downsample.MAX_ROWS", 50)
    pl.DataFrame({"id": range(200), "boss": [n // 2 for n in range(200)]}).write_csv(tmp_path / "staff.csv")
    [warning] = shop(tmp_path, keys={"staff.boss": "staff.id"}).warnings
    assert "rows have no parent along staff(boss) -> staff(id), and staff was sampled" in warning


def test_keys_overrule_what_is_inferred(exports):
    assert links(shop(exports, keys={"orders.placed_with": "none"})) == {
        "sales.lines(header) sales.orders(id)"
    }


def test_a_key_may_have_several_columns(tmp_path):
    (tmp_path / "rooms.csv").write_text("site,room\n1,1\n1,2\n2,1\n")
    (tmp_path / "stays.csv").write_text("a,b\n1,2\n2,1\n2,1\n")
    source = shop(tmp_path, keys={"stays.a, stays.b": "rooms.site, rooms.room"})
    assert links(source) == {"stays(a,b) rooms(site,room)"}


def test_columns_overrule_what_is_inferred(exports):
    assert column(shop(exports), "sales.orders", "ledger").role == "measure"
    settings = {
        "*.ledger": {"role": "category"},
        "Sales.Orders.ledger": {"role": "Key", "name": "cost centre", "description": "As in\nSAP"},
    }
    source = shop(exports, columns=settings)
    found = column(source, "sales.orders", "ledger")
    assert (found.role, found.reason, found.additive) == ("key", "the recipe says so", False)
    assert (found.plain_name, found.description) == ("cost centre", "As in SAP")
    assert source.sha256 != shop(exports).sha256


def test_where_takes_the_rows_that_refer_to_those_it_leaves_out(exports):
    source = shop(exports, where={"people": "NOT is_deleted"})
    assert {name: len(table.data) for name, table in tables(source).items()} == {
        "crm.people": 30,
        "sales.orders": 225,
        "sales.lines": 675,
    }
    assert has_decision(source, "30 of 40 rows meet its `where`") and links(source) == ALL_KEYS


def test_a_setting_need_fit_only_one_file_of_its_entry(exports):
    found = read(exports, tables=[{"path": ".", "where": {"lines": "qty > 28"}}]).usable
    assert [len(each.content.tables[0].data) < 40 for each in found] == [False, True, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"where": {"peple": "true"}}, "Did you mean 'people'"),
        ({"where": {"people": "removed IS NULL"}}, "the condition on crm.people fails.*removed"),
        ({"where": {"people": "email > 5"}}, "the condition on crm.people fails"),
        ({"where": {"people": "(SELECT count(*) FROM read_text('/etc/hostname')) > 0"}}, "disabled"),
        ({"where": {"people": "false"}}, "`where` leaves no row"),
        ({"columns": {"orders.legder": {"role": "key"}}}, "Did you mean 'orders.ledger'"),
        (
            {"columns": {"email": {"role": "measure"}}},
            "holds text values, so it cannot have the role measure",
        ),
        ({"keys": {"orders.placed_with": "people.mail"}}, "Did you mean 'people.email'"),
        ({"keys": {"lines.qty": "orders.desk"}}, "the parent's side is not unique"),
        ({"keys": {"lines.header": "people.email"}}, "900 of 900 rows have no parent"),
        ({"keys": {"lines.header, lines.qty": "orders.id"}}, "as many other columns"),
        ({"keys": {"orders.id": "orders.id"}}, "the same column"),
    ],
)
def test_a_mistaken_setting_is_an_error_that_names_it(exports, settings, message):
    with pytest.raises(InputError, match=message) as raised:
        shop(exports, **settings)
    assert "example.org" not in str(raised.value)


@pytest.mark.parametrize("condition", ["a = 1; DROP TABLE t", "1) OR (1", "a = 'x", "a -- b", " "])
def test_a_condition_cannot_leave_its_brackets(condition):
    with pytest.raises(ValidationError, match="one SQL condition"):
        TableFile(path="t.csv", where={"t": condition})
    assert TableFile(path="t.csv", where={"t": "a = ');--'"}).where == {"t": "a = ');--'"}


@pytest.mark.parametrize(
    ("name", "comment", "expected"),
    [
        ("mrr_amt", "Monthly recurring revenue, USD", "monthly recurring revenue"),
        ("rgn_cd", "The sales region: NA, EU", "sales region"),
        ("gl_acct", "GL account number (a code)", ""),
        ("deleted_at", "Soft delete: ignore such rows", ""),
        ("frt", "Filled in by the nightly job if a ticket has a reply", ""),
    ],
)
def test_a_comment_gives_a_plain_name_only_if_the_column_abbreviates_it(name, comment, expected):
    assert name_in(comment, name) == expected


@pytest.mark.parametrize(("cells", "expected"), [("tf", [True, False]), ("mf", ["m", "f"])])
def test_postgres_writes_booleans_as_letters(tmp_path, cells, expected):
    assert values(read_text(tmp_path, f"id,flag\n1,{cells[0]}\n2,{cells[1]}\n"))["flag"] == expected


def test_init_takes_related_exports_for_one_database_and_others_for_tables(exports, tmp_path):
    (tmp_path / "lone").mkdir()
    for name in "ab":
        (tmp_path / f"lone/{name}.csv").write_text("id,size\n1,5\n2,9\n")
    taskmill("init", exports, "lone", cwd=tmp_path)
    text = (tmp_path / "recipe.yaml").read_text()
    assert yaml.safe_load(text)["sources"] == {
        "databases": [{"name": "exports", "tables": str(exports)}],
        "tables": ["lone"],
    }
    assert '#   "crm.people": "is_deleted IS NOT TRUE"' in text
    assert "privacy" not in yaml.safe_load(text) and "people.email" in text


def test_preview_shows_each_role_and_explains_a_low_yield(tmp_path):
    pl.DataFrame({"event_id": range(50), "payload": [f"[{n}, 1]" for n in range(50)]}).write_csv(
        tmp_path / "events.csv"
    )
    shown = json.loads(
        taskmill("preview", "events.csv", "--json", "--workers", 1, cwd=tmp_path, code=1).stdout
    )
    assert [(each["name"], each["type"], each["role"]) for each in shown["columns"]] == [
        ("event_id", "integer", "key"),
        ("payload", "text", "other"),
    ]
    advice = shown["low_yield"]["events"]
    assert (
        "no measure" in advice
        and "events.payload has the role other, as it holds addresses, lists or markup" in advice
    )
