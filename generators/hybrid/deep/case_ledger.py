"""Draws which of a subject's records are under review, what each was billed, and to whose account."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent

import numpy as np

from taskmill.engines.results.records import Cell
from taskmill.generators.common.deep.source import DeepSource, choose_subject
from taskmill.generators.common.literals import sql_name
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.base_amounts import BaseAmount, base_amounts
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.sample_conditions import ConditionSampler, round_figure, unlike
from taskmill.generators.common.rules.steps import join_step
from taskmill.generators.common.rules.subject import Subject
from taskmill.generators.common.rules.to_sql import expression_sql, step_sql
from taskmill.schemas.rejection import Reject, Unsupported

MIN_BILLED = 2.5  # nobody keeps a file on less
MIN_ACCOUNTS = 4

# It chooses who reads as a payer. The procedure names the party, so no grade depends on it.
_PAYERS = ("customer", "client", "member", "guest", "patient", "passenger", "account", "tenant", "student")


@dataclass(frozen=True)
class Ledger:
    subject: Subject
    values: Evaluator
    key: x.Field
    party: x.Field
    billed: x.Expression
    money: bool  # or else `billed` is a tariff on a stored quantity
    scope: x.Expression
    by_amount: bool  # the cases are the largest in scope, or else those with the highest keys
    rows: dict[int, int]  # each record's place among the values, by its key
    cases: list[int]
    near_misses: list[int]  # records that a slightly wrong query would take for cases

    def amount(self, record: int) -> float:
        return float(self.values(self.billed)[self.rows[record]])

    def account(self, record: int) -> Cell:
        return self.values.records.name(self.values.records.columns[self.party][self.rows[record]])

    def query(self, select: str, *reading: x.Expression) -> str:
        """A query in which `records` has every record, and `cases` the key, account and `billed` of each."""
        fields = x.fields_in(self.key, self.party, self.billed, self.scope, *reading)
        join = join_step(self.subject, fields)
        key, party = sql_name(self.key.alias), sql_name(self.party.alias)
        order = f"billed DESC, {key}" if self.by_amount else f"{key} DESC"
        cases = (
            f"SELECT {key}, {party}, {expression_sql(self.billed, {})} AS billed\nFROM records\n"
            f"WHERE {expression_sql(self.scope, {})}\nORDER BY {order}\nLIMIT {len(self.cases)}"
        )
        records, cases = indent(step_sql(join, {}), "  "), indent(cases, "  ")
        return f"WITH records AS (\n{records}\n), cases AS (\n{cases}\n)\n{select}"


def draw_ledger(source: DeepSource, count: int, rng: random.Random) -> Ledger:
    """A ledger with this many cases. Raises `Reject` or `Unsupported`."""
    subjects = [each for each in source.all_subjects if _amounts(source, each) and _parties(source, each)]
    if not subjects:
        raise Unsupported("no billable records", "a table needs a whole-number key, an amount and a party")
    subject = choose_subject([each for each in subjects if _is_billed(each)] or subjects, rng)
    values = Evaluator(source.visible.records(subject), {})
    parties, amounts = _parties(source, subject), _amounts(source, subject)
    [party] = rng.choices(parties, [1 / len(each.link.path) ** 2 for each in parties])
    [amount] = rng.choices(amounts, [each.weight**2 for each in amounts])
    billed = amount.expression
    if not amount.money:
        typical = float(np.median(values(billed)))
        tariff = round_figure(rng.uniform(80, 400) / typical) if typical > 0 else 0
        billed = x.Arithmetic("*", billed, x.Constant(tariff))
    conditions = ConditionSampler(subject, values, rng)
    fields = [each for each in subject.fields if each not in x.fields_in(billed)]
    wide = conditions.draw(0.75, fields=fields)
    others = unlike(fields, wide)
    narrow = conditions.draw(0.4, values(wide), others)
    scope = x.all_of(narrow, wide)
    [key] = subject.primary_key
    keys = np.array([values.records.name(code) for code in values(key)])
    by_amount, ranked = _ranked(values(billed), isinstance(billed, x.Field), keys, values(scope), count)
    cases = keys[ranked[:count]].tolist()
    if len(ranked) <= count or (values(billed)[ranked[:count]] < MIN_BILLED).any():
        raise Reject("too few records to review")
    order = np.argsort(-(values(billed) if by_amount else keys), kind="stable")
    missed = [
        *ranked[count:][:3],
        *(row for part in (wide, narrow) for row in order[values(part)[order]][:count]),
    ]
    near = [int(keys[row]) for row in dict.fromkeys(missed) if values(billed)[row] >= MIN_BILLED]
    rows = {int(each): row for row, each in enumerate(keys)}
    near = [each for each in near if each not in cases][:count]
    return Ledger(subject, values, key, party, billed, amount.money, scope, by_amount, rows, cases, near)


def _ranked(
    billed: np.ndarray, exact: bool, keys: np.ndarray, scope: np.ndarray, count: int
) -> tuple[bool, np.ndarray]:
    """Whether amounts can choose the cases, and the records in scope in their order.

    A computed amount is not `exact`, so no tie between two of them may decide a case.
    """
    rows = np.flatnonzero(scope)
    largest = rows[np.lexsort((keys[rows], -billed[rows]))]
    if len(rows) > count and (exact or billed[largest[count - 1]] - billed[largest[count]] > 0.004):
        return True, largest
    return False, rows[np.argsort(-keys[rows])]


def _amounts(source: DeepSource, subject: Subject) -> Sequence[BaseAmount]:
    """Money that is worth a file, or a quantity of something that happened on a date."""
    values = Evaluator(source.visible.records(subject), {})
    stored = [each for each in base_amounts(subject) if each.stored]
    if money := [each for each in stored if each.money]:
        return [each for each in money if np.quantile(values(each.expression), 0.75) >= MIN_BILLED]
    return stored * (subject.dated_by is not None)


def _is_billed(subject: Subject) -> bool:
    return any(each.money for each in base_amounts(subject) if each.stored) and any(
        map(_pays, subject.fields)
    )


def _pays(field: x.Field) -> bool:
    return field.sort == "key" and not field.name and field.noun.endswith(_PAYERS)


def _parties(source: DeepSource, subject: Subject) -> list[x.Field]:
    """The keys of linked tables that every record reaches, if each record has a whole-number key."""
    records = source.visible.records(subject)
    if (
        len(subject.primary_key) != 1
        or type(records.name(records.columns[subject.primary_key[0]][0])) is not int
    ):
        return []
    keys = [each for each in subject.of_sort("key") if each.link.child and not each.link.optional]
    named = [each for each in keys if type(records.name(records.columns[each][0])) in (int, str)]
    many = [each for each in named if len(np.unique(records.columns[each])) >= MIN_ACCOUNTS]
    return [each for each in many if _pays(each)] or [each for each in many if len(each.link.path) == 2]
