"""Draws which of a subject's records are under review, what each was billed, and to whose account."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent

import numpy as np

from taskmill.engines.results.records import Cell
from taskmill.engines.sql.dialects import DUCKDB, SqlDialect
from taskmill.generators.common.column_names import head_word, word_set
from taskmill.generators.common.deep.source import DeepSource, choose_subject
from taskmill.generators.common.english import with_article
from taskmill.generators.common.literals import sql_name
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.base_amounts import BaseAmount, base_amounts, priced, tariff_name
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.sample_conditions import ConditionSampler, unlike
from taskmill.generators.common.rules.steps import join_step
from taskmill.generators.common.rules.subject import Subject
from taskmill.generators.common.rules.to_sql import expression_sql, step_sql
from taskmill.generators.hybrid.deep.case_events import Key
from taskmill.schemas.rejection import Reject, Unsupported

MIN_BILLED = 2.5  # nobody keeps a file on less
MIN_ACCOUNTS = 4

# These choose what reads naturally. The procedure names party and amount, so no grade depends on them.
_PAYERS = word_set("account client customer guest member passenger patient student tenant")
_FIRMS = word_set("agency airline club company constructor maker manufacturer publisher supplier team vendor")
_DIVISIONS = word_set("branch campus department division office school store")
_SITES = word_set("appellation plant site station")  # someone else runs them, and pays
_RECHARGED = word_set("charge cost fee fine freight tax")
_PAY = word_set("salary wage")


@dataclass(frozen=True)
class Ledger:
    subject: Subject
    values: Evaluator
    key: x.Field
    party: x.Field
    billed: x.Expression
    charge: str  # what is billed: the record, its cost, or a levy on it
    scope: x.Expression
    by_amount: bool  # the cases are the largest in scope, or else those with the highest keys
    rows: dict[Key, int]  # each record's place among the values, by its key
    cases: list[Key]
    near_misses: list[Key]  # records that a slightly wrong query would take for cases
    dialect: SqlDialect  # of its queries

    @property
    def internal(self) -> bool:
        """Whether the party is part of the organisation, and so settles by journal and not through a bank."""
        return head_word(self.party.noun) in _DIVISIONS

    @property
    def party_is_account(self) -> bool:
        """Whether the party is itself called an account, and so is not said to have one."""
        return self.party.noun.endswith("account")

    @property
    def debtor(self) -> str:
        """Who is billed for a record: "its customer", "the company that runs its station"."""
        pays = self.internal or head_word(self.party.noun) in _PAYERS | _FIRMS
        return f"its {self.party.noun}" if pays else f"the company that runs its {self.party.noun}"

    def amount(self, record: Key) -> float:
        return float(self.values(self.billed)[self.rows[record]])

    def account(self, record: Key) -> Cell:
        return self.values.records.name(self.values.records.columns[self.party][self.rows[record]])

    def query(self, select: str, *reading: x.Expression) -> str:
        """A query in which `records` has every record, and `cases` the key, account and `billed` of each."""
        fields = x.fields_in(self.key, self.party, self.billed, self.scope, *reading)
        join = join_step(self.subject, fields)
        key, party = sql_name(self.key.alias), sql_name(self.party.alias)
        order = f"billed DESC, {key}" if self.by_amount else f"{key} DESC"
        billed, scope = (expression_sql(each, {}, self.dialect) for each in (self.billed, self.scope))
        cases = (
            f"SELECT {key}, {party}, {billed} AS billed\nFROM records\n"
            f"WHERE {scope}\nORDER BY {order}\nLIMIT {len(self.cases)}"
        )
        records, cases = indent(step_sql(join, {}), "  "), indent(cases, "  ")
        return f"WITH records AS (\n{records}\n), cases AS (\n{cases}\n)\n{select}"


def draw_ledger(source: DeepSource, count: int, rng: random.Random, dialect: SqlDialect = DUCKDB) -> Ledger:
    """A ledger with this many cases. Raises `Reject` or `Unsupported`."""
    subjects = [each for each in source.all_subjects if _amounts(source, each) and _parties(source, each)]
    if not subjects:
        raise Unsupported("no billable records", "a table needs a key of one column, an amount and a party")
    best = min(_standing(_parties(source, each)[0]) for each in subjects)
    subject = choose_subject([each for each in subjects if _standing(_parties(source, each)[0]) == best], rng)
    values = Evaluator(source.visible.records(subject), {})
    party, amounts = _parties(source, subject)[0], _amounts(source, subject)
    [amount] = rng.choices(amounts, [each.weight**2 for each in amounts])
    billed, charge = _billed(subject, party, amount, values, rng)
    conditions = ConditionSampler(subject, values, rng)
    fields = [each for each in subject.fields if each not in x.fields_in(billed)]
    wide = conditions.draw(0.75, fields=fields, purpose="validity")
    others = unlike(fields, wide)
    narrow = conditions.draw(0.4 if values.records.size > 8 * count else 0.75, values(wide), others, "terms")
    scope = x.all_of(narrow, wide, *[x.Not(x.Missing(party))] * party.link.optional)
    [key] = subject.primary_key
    names = [values.records.name(code) for code in values(key)]
    keys = np.argsort(np.argsort(names))  # each key's place in their order
    by_amount, ranked = _ranked(values(billed), isinstance(billed, x.Field), keys, values(scope), count)
    cases = [names[row] for row in ranked[:count]]
    if len(ranked) <= count or (values(billed)[ranked[:count]] < MIN_BILLED).any():
        raise Reject("too few records to review")
    order = np.argsort(-(values(billed) if by_amount else keys), kind="stable")
    missed = [
        *ranked[count:][:3],
        *(row for part in (wide, narrow) for row in order[values(part)[order]][:count]),
    ]
    near = [names[row] for row in dict.fromkeys(missed) if values(billed)[row] >= MIN_BILLED]
    rows = {name: row for row, name in enumerate(names)}
    near = [each for each in near if each not in cases][:count]
    return Ledger(subject, values, key, party, billed, charge, scope, by_amount, rows, cases, near, dialect)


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
    """Money that is worth a file, or a quantity that has a tariff."""
    values = Evaluator(source.visible.records(subject), {})
    # A payment is what came in, and not what was billed.
    stored = [each for each in base_amounts(subject) if each.stored and head_word(each.noun) != "payment"]
    stored = [each for each in stored if not each.is_estimate]
    if money := [each for each in stored if each.money]:
        return [each for each in money if np.quantile(values(each.expression), 0.75) >= MIN_BILLED]
    return [each for each in stored if tariff_name(each)]


def _billed(
    subject: Subject, party: x.Field, amount: BaseAmount, values: Evaluator, rng: random.Random
) -> tuple[x.Expression, str]:
    """What each record is billed, and the words for that. Only a payer is billed for a whole sale."""
    one = with_article(subject.noun)
    if not amount.money:
        amount = priced(amount, float(np.median(values(amount.expression))), rng)
        return amount.expression, f"the {amount.noun} on {one}"
    if head_word(amount.noun) in _PAY:
        share = x.Percent(x.Constant(rng.choice([10, 15, 20])), amount.expression)
        return share, f"the central overhead for {one}"
    if head_word(party.noun) in _PAYERS:
        return amount.expression, one
    if head_word(amount.noun) in _RECHARGED:
        return amount.expression, f"the {amount.noun} of {one}"
    return x.Percent(x.Constant(rng.choice([2, 4, 5])), amount.expression), f"the commission on {one}"


def _standing(party: x.Field) -> int:
    """How readily a party is billed: 0 for a payer, 1 for an organisation, 2 for any other."""
    return (
        0
        if head_word(party.noun) in _PAYERS
        else 1
        if head_word(party.noun) in _FIRMS | _DIVISIONS | _SITES
        else 2
    )


def _parties(source: DeepSource, subject: Subject) -> list[x.Field]:
    """The keys of the likeliest linked tables to bill, if the records have a key of one column."""
    records = source.visible.records(subject)

    def names(field: x.Field) -> int:
        codes = np.unique(records.columns[field])
        return len(codes) if type(records.name(codes[0])) in (int, str) else 0

    if len(subject.primary_key) != 1 or names(subject.primary_key[0]) < records.size:
        return []
    keys = [each for each in subject.of_sort("key") if each.link.child]
    shared = [each for each in keys if MIN_ACCOUNTS <= names(each) <= records.size / 2]
    best = min(((_standing(each), len(each.link.path)) for each in shared), default=None)
    return [each for each in shared if (_standing(each), len(each.link.path)) == best]
