"""Amounts of money, and the ways to round them."""

from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, ROUND_UP, Decimal

from taskmill.generators.vera.built_in.data_jobs.records import Option

ROUNDING = (
    Option("rounded to the nearest cent, half a cent going up", "ROUND_HALF_UP", ROUND_HALF_UP),
    Option("rounded down to a whole cent", "ROUND_DOWN", ROUND_DOWN),
    Option("rounded up to a whole cent", "ROUND_UP", ROUND_UP),
)
# It differs from the first of those on few values, so it serves only where every row is rounded.
TO_EVEN = Option("rounded to the nearest cent, a half to the even cent", "ROUND_HALF_EVEN", ROUND_HALF_EVEN)


def from_cents(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def rounded(amount: Decimal, rounding: str) -> Decimal:
    return amount.quantize(from_cents(1), rounding)
