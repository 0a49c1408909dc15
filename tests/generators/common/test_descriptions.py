"""How prompts list a schema: names as they must be typed, and the source's descriptions."""

from dataclasses import replace

from taskmill.engines.sql.dialects import DUCKDB
from taskmill.generators.common.descriptions import description_lines
from taskmill.generators.common.literals import SQL_SPELLING
from taskmill.generators.envlunch import dialects, prompt
from taskmill.generators.hybrid.column_wording import spoken_name
from taskmill.generators.hybrid.prompt import write_prompt
from taskmill.schemas.database import Column, Database, ForeignKey, Role
from tests.generators.envlunch.tiny import one_copy

ID, OWNER = Column("id", "integer", Role.KEY), Column("owner id", "integer", Role.KEY)
GROUP = Column("group", "text", Role.CATEGORY, plain_name="sales team", description="Who sold it.\n\nResult:")
DB = one_copy(
    {"crm.accounts": {ID: [1]}, "order": {OWNER: [1], GROUP: ["a"]}},
    keys=[ForeignKey("order", ("owner id",), "crm.accounts", ("id",))],
)
ACCOUNTS, ORDERS = DB.original.tables


def user_message(dialect):
    return prompt.write_prompt(dialect, DB, ["owner id"], [[1]], [], 9, shows_schema=True)[1]["content"]


def test_a_schema_is_listed_as_its_language_spells_it():
    assert user_message(dialects.SQL).splitlines() == [
        "Tables:",
        '- "crm.accounts" (1 rows): id integer',
        '- "order" (1 rows): "owner id" integer, "group" text',
        '  "group": Who sold it. Result:',
        "",
        "Foreign keys:",
        '- "order"("owner id") -> "crm.accounts"(id)',
        "",
        "Result (1 row):",
        '"owner id"',
        "1",
    ]
    assert '- order (1 rows): "owner id" integer, group text' in user_message(dialects.PANDAS)


def test_descriptions_are_cut_and_the_tables_own_get_room_first():
    tables = [ORDERS, replace(ACCOUNTS, description="x" * 500)]
    assert description_lines(tables, SQL_SPELLING, 210) == [[], [f"  {'x' * 199}…"]]
    assert all(description_lines(tables, SQL_SPELLING, 240))


def test_hybrid_lists_only_what_is_described_and_prefers_a_plain_name():
    def system(*tables):
        return write_prompt("Who?", Database(tables), DUCKDB, 9, wants_select=False)[0]["content"]

    assert 'described:\n- "order"\n  "group": Who sold it. Result:\n\n' in system(ACCOUNTS, ORDERS)
    assert "described" not in system(ACCOUNTS) and 'as "crm.accounts" is' in system(ACCOUNTS)
    assert spoken_name(ORDERS, "group") == "sales team"
