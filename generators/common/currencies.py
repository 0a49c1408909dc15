"""Finds the amounts of money that are in another currency from row to row, and so cannot be compared."""

from taskmill.generators.common.column_names import head_word, singular, word_set, words
from taskmill.generators.common.plain_names import called
from taskmill.schemas.database import Role, Table

# It chooses what reads naturally. A task always names its column, so no grade depends on it.
MONEY = word_set("""
    amount balance budget charge cost fare fee fine freight income payment premium price profit revenue salary
    sale spend subsidy tax total value wage
""")
_CONVERTED = word_set("base reporting usd eur gbp")


def currency_columns(table: Table) -> dict[str, str]:
    """For each amount whose currency varies, the column that gives it."""
    for column in table.columns:
        if column.role is Role.CATEGORY and column.type == "text" and "currency" in words(called(column)):
            return {
                each.name: column.name
                for each in table.columns
                if each.role is Role.MEASURE
                and singular(head_word(called(each))) in MONEY
                and _CONVERTED.isdisjoint(words(called(each)))
            }
    return {}
