"""Reading real servers. It is one file, so that one worker starts them."""

import json
import re
import stat
import traceback
from collections import Counter
from datetime import date, datetime

import pytest
import yaml

from taskmill import InputError, TaskmillError, load
from taskmill.corpora.release.provenance import recipe_record
from taskmill.generators.sources.servers.address import server_url
from taskmill.generators.sources.servers.snapshot import open_snapshot
from taskmill.schemas.recipe import Recipe, Server
from taskmill.schemas.recipe_yaml import load_recipe
from tests import database_servers
from tests.command import error_of, taskmill
from tests.database_servers import PASSWORD, cut_after, free_port
from tests.generators.sources.reading import has_decision, links, read, tables, values, write_sqlite

# {n} is a table of the numbers from 1 to 3,000, in the column n.
SHOP = """
    CREATE TABLE buyers (id INT PRIMARY KEY, email VARCHAR(40) UNIQUE, region VARCHAR(9), gone INT);
    CREATE TABLE orders (id INT PRIMARY KEY, ordered_by VARCHAR(40), status VARCHAR(9), total DECIMAL(8, 2),
        placed DATE, FOREIGN KEY (ordered_by) REFERENCES buyers (email));
    CREATE TABLE items (id INT PRIMARY KEY, sale INT, qty INT, FOREIGN KEY (sale) REFERENCES orders (id));
    INSERT INTO buyers SELECT n, concat('p', n, '@example.org'), concat('zone ', n % 4), n % 5 FROM {n}
        WHERE n <= 100;
    INSERT INTO orders SELECT n, concat('p', 1 + n * 7 % 100, '@example.org'), concat('step ', n * n % 7),
        n * 37 % 900 + 0.25, DATE '2024-01-01' + n % 700 * INTERVAL '1' DAY FROM {n} WHERE n <= 1000;
    INSERT INTO items SELECT n, 1 + n % 1000, 1 + n * 11 % 23 FROM {n}
"""
NUMBERS = {
    "postgresql": "generate_series(1, 3000) AS numbers(n)",
    "mysql": "(SELECT CAST(seq AS SIGNED) AS n FROM seq_1_to_3000) AS numbers",
}
SHOP_KEYS = {"orders(ordered_by) buyers(email)", "items(sale) orders(id)"}


@pytest.fixture(scope="module")
def postgres():
    with database_servers.postgres() as server:
        yield server


@pytest.fixture(scope="module")
def mariadb():
    with database_servers.mariadb() as server:
        yield server


@pytest.fixture(scope="module", params=["postgres", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def shop(server):
    return new_shop(server)


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr("taskmill.generators.sources.tables.downsample.MAX_ROWS", 300)


def new_shop(server, script=SHOP):
    if server.scheme == "mysql":
        script = script.replace("n % 700 * INTERVAL '1' DAY", "INTERVAL n % 700 DAY")
    return server.database(script.format(n=NUMBERS[server.scheme]))


def read_url(base, url, exclude=None, **keys):
    (source,) = read(base, exclude, databases=[{"name": "shop", "url": url, **keys}]).usable
    return source


def rows(source):
    return {name: table.data.to_pydict() for name, table in tables(source).items()}


def failure(base, url, **keys):
    """The message, once it is known that no traceback or log could show the password."""
    with pytest.raises(TaskmillError) as raised:
        read_url(base, url, **keys)
    assert not re.search("tr0ub4dor|staple", "".join(traceback.format_exception(raised.value)))
    return str(raised.value)


def test_postgres_gives_schemas_views_comments_and_its_own_types(postgres, tmp_path):
    database = postgres.database("""
        CREATE SCHEMA crm; CREATE SCHEMA "Sales %"; CREATE SCHEMA unwanted;
        CREATE TABLE unwanted.t AS SELECT 1 AS a;
        CREATE TYPE tier AS ENUM ('free', 'pro');
        CREATE DOMAIN cents AS numeric(8, 2);
        CREATE TABLE crm.accounts (id uuid PRIMARY KEY, tier tier, mrr_amt cents, seen timestamptz, ends date,
            opens time, tags text[], prefs jsonb, logo bytea, vip boolean, big numeric(30), host inet);
        COMMENT ON TABLE crm.accounts IS 'One row a customer';
        COMMENT ON COLUMN crm.accounts.mrr_amt IS E'Monthly recurring revenue,\\nin USD';
        INSERT INTO crm.accounts VALUES
            ('00000000-0000-0000-0000-00000000000a', 'pro', 1.10, '2024-03-01 01:30+02', 'infinity', '09:15',
             '{a,"b c"}', '{"plan": "year", "seats": {"paid": 3}, "7": 1}', 'x', true, 1e25, '10.0.0.1'),
            ('00000000-0000-0000-0000-00000000000b', 'free', 'NaN', NULL, '2025-01-31', NULL, NULL,
             '{"plan": "month"}', NULL, false, 2, NULL);
        CREATE TABLE "Sales %".accounts ("Owner: Id" uuid REFERENCES crm.accounts, y int)
            PARTITION BY LIST (y);
        CREATE TABLE "Sales %".of_2024 PARTITION OF "Sales %".accounts FOR VALUES IN (2024);
        INSERT INTO "Sales %".accounts SELECT id, 2024 FROM crm.accounts;
        CREATE VIEW crm.paying AS SELECT id, mrr_amt FROM crm.accounts WHERE vip;
        CREATE MATERIALIZED VIEW crm.tiers AS SELECT tier AS plan, count(*) FROM crm.accounts GROUP BY 1
    """)
    source = read_url(tmp_path, postgres.url(database), schemas=["CRM", "Sales %"])
    assert set(tables(source)) == {"crm_accounts", "Sales %_accounts", "paying", "tiers"}
    assert links(source) == {"Sales %_accounts(Owner: Id) crm_accounts(id)", "paying(id) crm_accounts(id)"}
    assert rows(source)["crm_accounts"] == {
        "id": ["00000000-0000-0000-0000-00000000000a", "00000000-0000-0000-0000-00000000000b"],
        "tier": ["pro", "free"],
        "mrr_amt": [1.1, None],
        "seen": [datetime(2024, 2, 29, 23, 30), None],
        "ends": [None, date(2025, 1, 31)],
        "opens": ["09:15:00", None],
        "tags": ['["a","b c"]', None],
        "prefs_plan": ["year", "month"],
        "prefs_seats_paid": [3, None],
        "vip": [True, False],
        "big": ["1" + "0" * 25, "2"],
        "host": ["10.0.0.1", None],
    }
    accounts = tables(source)["crm_accounts"]
    _, tier, revenue, *_ = accounts.columns
    assert (accounts.description, tier.role, tier.reason) == (
        "One row a customer",
        "category",
        "the server declares it an enum",
    )
    assert (revenue.plain_name, revenue.description) == (
        "monthly recurring revenue",
        "Monthly recurring revenue, in USD",
    )
    assert has_decision(source, "logo: dropped, since it holds binary values")
    assert "Did you mean 'crm'" in failure(tmp_path, postgres.url(database), schemas=["crn"])


def test_mariadb_gives_views_comments_and_its_own_types(mariadb, tmp_path):
    database = mariadb.database("""
        SET sql_mode = '', time_zone = '+02:00';
        CREATE TABLE accounts (id BINARY(16) PRIMARY KEY, tier ENUM('free', 'pro'), seen TIMESTAMP NULL,
            mrr_amt DECIMAL(8, 2) COMMENT 'Monthly recurring revenue', ends DATE, opens TIME, prefs JSON,
            vip BIT(1), name VARCHAR(9)) COMMENT 'One row a customer';
        INSERT INTO accounts VALUES
            (unhex(repeat('a', 32)), 'pro', '2024-03-01 01:30', 1.10, '0000-00-00', '09:15',
             '{"plan": "year"}', 1, 'Zoë 🙂'),
            (unhex(repeat('b', 32)), 'free', NULL, 2, '2025-01-31', NULL, NULL, 0, NULL);
        CREATE TABLE calls (owner BINARY(16), FOREIGN KEY (owner) REFERENCES accounts (id));
        INSERT INTO calls SELECT id FROM accounts;
        CREATE VIEW paying AS SELECT tier FROM accounts WHERE vip
    """)
    source = read_url(tmp_path, mariadb.url(database).replace("mysql", "mariadb"))
    assert links(source) == {"calls(owner) accounts(id)"}
    assert rows(source)["paying"] == {"tier": ["pro"]}
    assert rows(source)["accounts"] == {
        "id": ["A" * 32, "B" * 32],
        "tier": ["pro", "free"],
        "seen": [datetime(2024, 2, 29, 23, 30), None],
        "mrr_amt": [1.1, 2],
        "ends": [None, date(2025, 1, 31)],
        "opens": ["09:15:00", None],
        "prefs_plan": ["year", None],
        "vip": [1, 0],
        "name": ["Zoë 🙂", None],
    }
    accounts = tables(source)["accounts"]
    assert (accounts.description, accounts.columns[3].plain_name) == (
        "One row a customer",
        "monthly recurring revenue",
    )


def test_another_dialect_sends_its_rows_to_be_sampled_here(tmp_path, small_limit):
    script = """
        CREATE TABLE t (id INTEGER PRIMARY KEY, day DATE);
        WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 900) INSERT INTO t SELECT i, 'soon' FROM n;
        CREATE VIEW few AS SELECT day FROM t LIMIT 2;
    """
    write_sqlite(tmp_path / "a b.db", script)
    found = rows(read_url(tmp_path, "sqlite:///a b.db", where={"t": "id % 2 = 0", "few": "true"}))
    assert len(found["t"]["id"]) == 300 and not any(id % 2 for id in found["t"]["id"])
    assert found["few"] == {"day": ["soon", "soon"]}
    assert "cannot connect" in failure(tmp_path, "sqlite:///missing.db")
    assert not (tmp_path / "missing.db").exists()


@pytest.mark.parametrize("declared", [True, False])
def test_the_server_samples_whole_families_along_the_keys(server, tmp_path, small_limit, declared):
    script = SHOP if declared else re.sub(r",\s+FOREIGN KEY \(\w+\) REFERENCES \w+ \(\w+\)", "", SHOP)
    url = server.url(new_shop(server, script))
    source = read_url(tmp_path, url, keys={} if declared else {"items.sale": "orders"})
    found = rows(source)
    assert links(source) == SHOP_KEYS and not source.warnings
    assert len(found["buyers"]["id"]) == 100 and 200 < len(found["items"]["id"]) <= 300
    assert set(found["items"]["sale"]) <= set(found["orders"]["id"]) and len(found["orders"]["id"]) < 130
    assert set(Counter(found["items"]["sale"]).values()) == {3}
    assert max(found["orders"]["id"]) > 900
    assert has_decision(source, f"items: sampled {len(found['items']['id'])} of 3,000 rows")
    assert read_url(tmp_path, url, keys={} if declared else {"items.sale": "orders"}).sha256 == source.sha256


def test_a_small_table_keeps_the_rows_it_needs_of_a_huge_one(server, tmp_path, small_limit):
    refunds = "; CREATE TABLE refunds AS SELECT id AS item_id, qty FROM items WHERE id % 100 = 0"
    found = rows(read_url(tmp_path, server.url(new_shop(server, SHOP + refunds))))
    assert len(found["refunds"]["item_id"]) == 30
    assert set(found["refunds"]["item_id"]) <= set(found["items"]["id"])
    assert set(found["items"]["sale"]) <= set(found["orders"]["id"])


def test_a_key_that_names_only_suggest_does_not_empty_a_sample(server, tmp_path, small_limit):
    calls = "; CREATE TABLE calls AS SELECT sale + 5000 AS order_id, qty FROM items"
    source = read_url(tmp_path, server.url(new_shop(server, SHOP + calls)))
    assert len(rows(source)["calls"]["qty"]) > 200
    assert "No parent was found for calls.order_id" in source.warnings[0]


def test_where_takes_the_rows_that_refer_to_those_it_leaves_out(server, shop, tmp_path):
    where = {"buyers": "gone > 0 AND email LIKE 'p%'", "ORDERS": "WHERE status <> 'step 0';"}
    source = read_url(tmp_path, server.url(shop), where=where, exclude={"columns": ["gone"]})
    found = rows(source)
    kept = [n for n in range(1, 1001) if n * n % 7 and (1 + n * 7 % 100) % 5]
    assert (len(found["buyers"]["id"]), found["orders"]["id"]) == (80, kept)
    assert sorted(found["items"]["sale"]) == sorted(kept * 3)
    assert links(source) == SHOP_KEYS and "gone" not in found["buyers"]
    assert "Correct its `where`" in failure(tmp_path, server.url(shop), where={"buyers": "nothing = 1"})
    assert "Did you mean 'buyers'" in failure(tmp_path, server.url(shop), where={"buyer": "gone = 1"})


def test_where_reaches_a_view_by_its_key_and_leaves_out_one_that_has_none(server, tmp_path):
    views = """;
        CREATE VIEW big AS SELECT id, total FROM orders WHERE total > 800;
        CREATE VIEW by_step AS SELECT status, count(*) AS n FROM orders GROUP BY status;
        CREATE VIEW busiest AS SELECT max(n) AS n FROM by_step;
        CREATE VIEW by_sale AS SELECT sale AS id, sum(qty) AS orders FROM items GROUP BY sale
    """
    url = server.url(new_shop(server, SHOP + views))
    assert "big(id) orders(id)" in (found := links(read_url(tmp_path, url)))
    assert "by_sale(id) items(id)" not in found
    source = read_url(tmp_path, url, where={"buyers": "gone > 0", "by_sale": "true"})
    found = rows(source)
    assert set(found) == {"buyers", "orders", "items", "big", "by_sale"}
    assert found["big"]["id"] and set(found["big"]["id"]) <= set(found["orders"]["id"])
    assert [warning.split(":")[0] for warning in source.warnings] == [
        "busiest was left out",
        "by_step was left out",
    ]


def test_where_keeps_rows_that_never_had_a_parent(server, tmp_path):
    visits = (
        "; CREATE TABLE visits AS SELECT id, CASE WHEN id > 95 THEN 0 ELSE id END AS buyer_id FROM buyers"
    )
    found = rows(
        read_url(tmp_path, server.url(new_shop(server, SHOP + visits)), where={"buyers": "gone > 0"})
    )
    assert sorted(found["visits"]["buyer_id"]) == [0] * 5 + [n for n in range(1, 96) if n % 5]


@pytest.mark.parametrize("excluded", ["orders.ordered_by", "orders.*", "buyers.*"])
def test_a_where_that_an_exclusion_cuts_off_is_a_warning(server, shop, tmp_path, excluded):
    source = read_url(
        tmp_path, server.url(shop), where={"buyers": "gone > 0"}, exclude={"columns": [excluded]}
    )
    assert any("`where` of buyers does not reach items" in warning for warning in source.warnings)


def test_a_where_that_leaves_no_row_is_an_error(server, shop, tmp_path):
    assert "leaves no row of buyers" in failure(tmp_path, server.url(shop), where={"buyers": "gone > 9"})


def test_postgres_inheritance_row_security_and_odd_columns(postgres, tmp_path):
    database = postgres.database("""
        CREATE TYPE stars AS ENUM ('1', '2');
        CREATE TABLE sites (id int PRIMARY KEY, spot point, stars stars, meta jsonb, meta_id int);
        CREATE TABLE old_sites () INHERITS (sites);
        INSERT INTO old_sites SELECT n, point(n, 5), '2', '{"id": "a", "app.os": "b"}', 7
            FROM generate_series(1, 2) n;
        CREATE MATERIALIZED VIEW later AS SELECT 1 AS a WITH NO DATA;
        CREATE TABLE notes AS SELECT generate_series(1, 3) AS n;
        ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON notes USING (n = 1)
    """)
    source = read_url(tmp_path, postgres.url(database), where={"sites": "id = 1"})
    site = {
        "id": [1],
        "spot": ["(1,5)"],
        "stars": ["2"],
        "meta_app_os": ["b"],
        "meta_id_2": ["a"],
        "meta_id": [7],
    }
    assert rows(source) == {"notes": {"n": [1]}, "old_sites": site, "sites": site}
    [warning] = source.warnings
    assert warning.startswith("notes: row-level security")


def test_mariadb_keys_in_another_case_floats_years_and_a_password_beyond_latin_1(mariadb, tmp_path):
    database = mariadb.database("""
        CREATE TABLE plans (code VARCHAR(9) PRIMARY KEY, price FLOAT, since YEAR, `a``b` INT);
        CREATE TABLE subs (plan VARCHAR(9), FOREIGN KEY (plan) REFERENCES plans (code));
        INSERT INTO plans VALUES ('Pro', 12345.67, 2020, 1), ('Free', 1.1, 2021, 2), ('Old', 0, 2019, 3);
        INSERT INTO subs VALUES ('PRO'), ('free'), ('pro'), ('OLD')
    """)
    mariadb.run(f"CREATE USER euro IDENTIFIED BY 'p€${{w}}d'; GRANT SELECT ON {database}.* TO euro")
    source = read_url(tmp_path, mariadb.url(database, "euro", "p€${w}d"), where={"plans": "price > 0"})
    assert rows(source) == {
        "plans": {"code": ["Free", "Pro"], "price": [1.1, 12345.67], "since": [2021, 2020], "a`b": [2, 1]},
        "subs": {"plan": ["Free", "Pro", "Pro"]},
    }
    assert tables(source)["plans"].columns[2].role == "year"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://u:p@ss@h/d?application_name=me@corp", ("postgresql+psycopg", "h", "p@ss")),
        ("postgresql+asyncpg://h:5432/d?user=me@corp", ("postgresql+psycopg", "h", None)),
        ("mysql://u:a?b=c/d@h/d", ("mysql+pymysql", "h", "a?b=c/d")),
    ],
)
def test_a_url_is_read_as_people_paste_it(tmp_path, text, expected):
    url = server_url(Server(name="shop", url=text), tmp_path)
    assert (url.drivername, url.host, url.password) == expected


@pytest.mark.parametrize(
    "text", ["u:se/cret@h:5432/d", "u:secret@h", "host=h password=se/cret", "Server=h;Pwd=secret;Database=d"]
)
def test_an_address_in_another_form_is_refused_without_its_password(tmp_path, text):
    with pytest.raises(InputError, match="Write it as postgresql://") as raised:
        read(tmp_path, databases=[text])
    assert "cret" not in str(raised.value)


def test_a_narrow_where_on_a_parent_still_fills_a_childs_sample(server, shop, tmp_path, small_limit):
    found = rows(read_url(tmp_path, server.url(shop), where={"buyers": "id <= 5"}))
    assert (len(found["orders"]["id"]), len(found["items"]["id"])) == (50, 150)


def test_one_snapshot_is_read_and_nothing_can_be_written(server, tmp_path):
    database = new_shop(server)
    url = server.url(database, user="postgres" if server.scheme == "postgresql" else "boss")
    with open_snapshot("shop", server_url(Server(name="shop", url=url), tmp_path)) as snapshot:
        assert snapshot.connection.exec_driver_sql("SELECT count(*) FROM buyers").scalar() == 100
        server.run("DELETE FROM items WHERE id > 10", database)
        assert snapshot.connection.exec_driver_sql("SELECT count(*) FROM items").scalar() == 3000
        with pytest.raises(TaskmillError, match=r"(?i)read.only"), snapshot.reading():
            snapshot.connection.exec_driver_sql("DELETE FROM items")
    assert len(rows(read_url(tmp_path, url))["items"]["id"]) == 10


def test_each_failure_has_its_message_and_none_has_the_password(server, shop, tmp_path):
    assert "cannot connect to the server" in failure(tmp_path, server.url(shop, port=free_port()))
    assert "refused the login" in failure(tmp_path, server.url(shop, password=PASSWORD + "!"))
    assert re.search("no_such.*(database in|its name in)", failure(tmp_path, server.url("no_such")))
    for option in ("ssl=true", "charset=utf-8", "schema=public"):
        assert "refuses an option" in failure(tmp_path, f"{server.url(shop)}?{option}")
    assert "cannot be read" in failure(tmp_path, server.url(shop, port="port"))
    assert "knows no 'pastgres'" in failure(tmp_path, "pastgres://" + server.url(shop).partition("//")[2])
    assert "needs the variable NO_SUCH_URL" in failure(tmp_path, "${NO_SUCH_URL}")
    with cut_after(server, 70_000) as port:
        assert re.search(
            r"connection was lost while \w+\.(items|orders) was read",
            failure(tmp_path, server.url(shop, port=port)),
        )


def test_a_table_without_rights_is_named_and_can_be_left_out(postgres, tmp_path):
    database = new_shop(postgres)
    postgres.run(f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
    postgres.run("GRANT SELECT ON orders TO guest; GRANT SELECT (id, qty) ON items TO guest", database)
    url = postgres.url(database, user="guest")
    assert "no right to read public.buyers" in failure(tmp_path, url)
    source = read_url(tmp_path, url, exclude={"columns": ["public.buyers.*", "items.sale"]})
    assert {name: len(found) for name, found in rows(source).items()} == {"orders": 5, "items": 2}


def test_a_password_may_be_a_variable_of_its_own(server, shop, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    source = read_url(
        tmp_path, server.url(shop, password="${SHOP_PASSWORD}"), exclude={"columns": ["items.*", "orders.*"]}
    )
    assert len(values(source)["id"]) == 100


@pytest.mark.parametrize(
    "entry",
    [
        "tables: [URL]",
        "databases: URL",
        "databases: {url: URL}",
        "databases: [{url: [URL]}]",
        "databases: [{name: a, tables: URL}]",
        "databases: [{name: a, url:URL}]",
        "databases: [{url: “URL”}]",
        "databases: [{url: mysql://u:se,cret@h/d}]",
        "databases: [mysql://u:se,cret,s@h/d]",
        "tables: [u:secret@h/d]",
    ],
)
def test_a_mistaken_recipe_does_not_repeat_a_password(tmp_path, entry):
    text = "sources:\n  " + entry.replace("URL", "mysql://u:secret@h/d")
    (tmp_path / "recipe.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match="line 2") as raised:
        load_recipe(tmp_path / "recipe.yaml")
    assert "cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("postgres://u:secret@h:1/Shop?sslmode=require", {"name": "shop", "url": "withheld"}),
        (
            {"path": "mysql://u:se/cret@h", "schemas": "a, b"},
            {"name": "database", "url": "withheld", "schemas": ["a", "b"]},
        ),
        ("${ACME_URL}", {"name": "acme", "url": "${ACME_URL}"}),
    ],
)
def test_the_manifest_records_a_server_without_its_url(entry, expected):
    recipe = Recipe(sources={"databases": [entry]})
    assert recipe_record(recipe)["sources"]["databases"] == [expected]
    assert "cret@" not in repr(recipe)


def test_the_manifest_records_no_value_that_a_condition_names():
    entry = {"url": "${URL}", "where": {"users": "email <> 'ada@example.org'"}}
    assert "ada" not in json.dumps(recipe_record(Recipe(sources={"databases": [entry]})))


def test_from_a_url_to_a_second_night(postgres, tmp_path):
    database, options = new_shop(postgres), {"cwd": tmp_path, "env": {"TASKMILL_PSEUDONYM_KEY": "k" * 32}}
    runs = [taskmill("init", postgres.url(database), **options)]
    recipe = yaml.safe_load((tmp_path / "recipe.yaml").read_text())
    assert recipe["sources"]["databases"] == [
        {"name": database, "url": f"${{{database.upper()}_URL}}", "schemas": ["public"]}
    ]
    assert recipe["tasks"] == {"envlunch_sql": 400, "hybrid": {"count": 100, "levels": "5-10"}}
    assert recipe["privacy"]["pseudonymise"]
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    (tmp_path / "recipe.yaml").write_text(
        json.dumps(recipe | {"tasks": {"envlunch_sql": {"count": 3, "levels": 2}}})
    )

    runs.append(taskmill("build", "recipe.yaml", "--out", "out", "--workers", 1, **options))
    first = load(tmp_path / "out")
    postgres.run("UPDATE orders SET total = total + 1000", database)
    second = load(extended(tmp_path, options["env"]))
    newest = next(task for task in second.tasks() if task.id not in {each.id for each in first.tasks()})
    with second.episode(newest) as episode:
        assert (
            episode.call("run_sql", query="SELECT min(total) > 1000 AS new FROM orders")
            .lower()
            .endswith("true")
        )

    postgres.run(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
    assert "cannot connect" in error_of("preview", "recipe.yaml", code=1, **options)
    assert load(tmp_path / "out").version == second.version
    written = [file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file()]
    assert not any(
        b"tr0ub4dor" in data for data in (*written, *((run.stdout + run.stderr).encode() for run in runs))
    )


def extended(folder, variables):
    from taskmill.corpora.release.release_version import release
    from tests.stored.make import build_contents

    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        contents = build_contents(load_recipe(folder / "recipe.yaml"), folder, load(folder / "out"))
    return release(contents, folder / "out", verify=lambda _: None, accept=True).folder
