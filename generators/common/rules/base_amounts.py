"""Finds the amounts of a record that a business would add up: a fee, a quantity times its price."""

import random
from dataclasses import dataclass, replace

from taskmill.generators.common.column_names import head_word, word_set, words
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.sample_conditions import round_figure
from taskmill.generators.common.rules.subject import Subject, is_money, price_of

FLAT_CHARGE = 40

_OUTGOINGS = word_set("cost discount refund")
_MINOR = word_set("discount tax refund")
_TARIFFS = {
    "duration": "time charge",
    "hour": "service charge",
    "distance mile km": "mileage charge",
    "weight": "duty",
    "point": "entry fee",
    "attendance": "gate levy",
    "credit": "teaching fee",
    "degree enrollment enrolment fte": "funding",
}
_SALES = word_set("sales revenue")
_ESTIMATES = word_set("clv lifetime ltv")
_IDLE_WORDS = word_set("total net gross")


@dataclass(frozen=True)
class BaseAmount:
    """A number that every record has."""

    expression: x.Expression
    noun: str
    money: bool
    weight: float  # how readily it is chosen
    cost: x.Expression | None = None  # another of the record's amounts, which may be taken off it

    @property
    def stored(self) -> bool:
        return not isinstance(self.expression, x.Constant)

    @property
    def is_sales(self) -> bool:
        return self.money and not _SALES.isdisjoint(words(self.noun))

    @property
    def is_estimate(self) -> bool:
        """Whether it is a worth that nobody is billed for, as a lifetime value is."""
        return not _ESTIMATES.isdisjoint(words(self.noun))


def base_amounts(subject: Subject) -> list[BaseAmount]:
    """The subject's amounts, or a flat charge for each record if it has none."""
    costs = [each for each in subject.amounts if is_money(each) and _OUTGOINGS & set(words(each.column))]
    cost = _present(costs[0]) if costs else None
    found = []
    for field in subject.amounts:
        noun = " ".join(word for word in field.name.split() if word not in _IDLE_WORDS) or "amount"
        money, minor = is_money(field), _MINOR & set(words(field.column)) or head_word(field.name) == "price"
        income = money and field not in costs and not minor
        amount = BaseAmount(_present(field), noun, money, 1, cost if income else None)
        found.append(
            replace(amount, weight=0.1 if minor else 12 if money else 4 if tariff_name(amount) else 1)
        )
        if price := price_of(field, subject):
            value = x.Arithmetic("*", _present(field), _present(price))
            found.append(BaseAmount(value, "sales value", True, 24, cost))
    prices = [each for each in subject.of_sort("number") if each.link is subject.own and is_money(each)]
    if not found and prices:
        noun, weight = ("sales value", 12) if subject.dated_by else ("price", 1)
        return [BaseAmount(_present(prices[0]), noun, True, weight)]
    found = [each for each in found if each.weight > 1] or found  # goals and pages, only for want of better
    return found or [BaseAmount(x.Constant(FLAT_CHARGE), "handling charge", True, 1)]


def tariff_name(amount: BaseAmount) -> str | None:
    """What a charge on a quantity is called, if it is one that organisations charge for."""
    names = (name for counted, name in _TARIFFS.items() if word_set(counted) & set(words(amount.noun)))
    return None if amount.money else next(names, None)


def priced(amount: BaseAmount, typical: float, rng: random.Random) -> BaseAmount:
    """The charge on a quantity of this typical size, or the amount itself if it has no tariff."""
    if (name := tariff_name(amount)) is None:
        return amount
    rate = round_figure(rng.uniform(80, 400) / max(typical, 1))
    rate = round(rate) if rate >= 2 else max(0.25, round(rate * 4) / 4)  # floats hold quarters exactly
    value = x.Arithmetic("*", amount.expression, x.Constant(1.5 if rate == 1 else rate))
    return BaseAmount(value, name, True, amount.weight)


def _present(field: x.Field) -> x.Expression:
    return x.OrZero(field) if field.nullable else field
