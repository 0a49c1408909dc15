"""Finds the amounts of money that are in another currency from row to row, and so cannot be compared."""

from taskmill.generators.common.column_names import head_word, singular, word_set, words
from taskmill.generators.common.plain_names import called
from taskmill.schemas.database import Database, Role, Table

# It chooses what reads naturally. A task always names its column, so no grade depends on it.
MONEY = word_set("""
    amount balance budget charge cost fare fee fine freight income payment premium price profit revenue salary
    sale spend subsidy tax total value wage
""")
_CONVERTED = word_set("base reporting usd eur gbp")


def currency_columns(database: Database, table: Table) -> dict[str, tuple[str, str]]:
    """For each of a table's amounts whose currency varies, the table and the column that give it.

    An order's lines are in the order's currency. A country's is not its customers', as it has no amounts.
    """
    parents = {key.parent for key in database.foreign_keys if key.table == table.name}
    for owner in (table, *(each for each in database.tables if each.name in parents and _amounts(each))):
        for column in owner.columns:
            if column.role is Role.CATEGORY and column.type == "text" and "currency" in words(called(column)):
                return dict.fromkeys(_amounts(table), (owner.name, column.name))
    return {}


def _amounts(table: Table) -> list[str]:
    """Its columns of money that name no one currency."""
    return [
        each.name
        for each in table.columns
        if each.role is Role.MEASURE
        and singular(head_word(called(each))) in MONEY
        and _CONVERTED.isdisjoint(words(called(each)))
    ]
