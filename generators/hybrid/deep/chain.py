"""The kind `chain`: an audit goes from unit to unit. A notice gives each query, and that the next unit."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from taskmill.engines.results.records import Row
from taskmill.engines.sql.dialects import SQLITE, SqlDialect
from taskmill.episodes.document_tools import DOCUMENTS
from taskmill.episodes.tool_schemas import call
from taskmill.generators.common.deep.candidate import DeepKind, Draft
from taskmill.generators.common.deep.dictionary import add_dictionary
from taskmill.generators.common.deep.graded_report import same_rows
from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.deep.loaded_data import batch_means_sql, in_cents
from taskmill.generators.common.deep.source import VISIBLE, DeepSource
from taskmill.generators.common.literals import number_text, sql_literal, sql_name, sql_rows
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.steps import join_step
from taskmill.generators.common.rules.to_sql import expression_sql, query_sql
from taskmill.generators.hybrid.deep.audit_units import Rule, Unit, Units, counted_by
from taskmill.generators.hybrid.deep.chain_documents import (
    Notice,
    add_notice,
    add_policy,
    add_variation,
    notice_title,
)
from taskmill.generators.hybrid.deep.drafts import STATED, deep_brief, deep_spec, deep_tools, run_sql
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Call

_TRIES = 12  # at a rule for one unit
_EVERY_RECORD = x.Comparison(">=", x.ONE, x.ONE)
_IN_FORCE, _REPLACED, _FUTURE = (-400, -45), (-1000, -500), (1, 90)  # days from the planning date


@dataclass(frozen=True)
class Level:
    units: int  # that are reviewed
    least_chain: int
    rates: bool = True  # a unit's hours may depend on its records
    other_notices: float = 0  # the chance that a unit also has a notice that is not in force
    variations: float = 0  # the chance that the notice in force has been varied
    dirt: bool = False  # the tables are as a careless loader left them


LEVELS = {
    5: Level(3, 9, rates=False),
    6: Level(4, 12),
    7: Level(5, 15, other_notices=0.4),
    8: Level(7, 21, other_notices=0.5, variations=0.25),
    9: Level(8, 24, other_notices=0.5, variations=0.3, dirt=True),
    10: Level(10, 30, other_notices=0.6, variations=0.35, dirt=True),
}

_REASONS = ("a complaint", "a failed spot check", "an unexplained variance", "a whistleblower's report")
_QUESTIONS = (
    "After {why}, Internal Audit has {hours} hours for a review that starts with the {first} and follows the "
    "largest exposures from there. The planning date is {date}. Which units will it cover, and with how many "
    "hours each? {how} Give {columns}.",
    "{how} Please draw up the audit plan for the planning date {date}: {hours} hours, "
    "beginning with the {first}, "
    "where we had {why}. It needs {columns}.",
    "The audit committee wants the {first} reviewed after {why}, with follow-up reviews as "
    "far as {hours} hours "
    "will go. {how} With {date} as the planning date, work out the schedule: {columns}.",
)
_HOW = (
    "Follow-up reviews follow {policy}, and {dictionary} describes the tables.",
    "See {policy} for the audit manual and {dictionary} for the data.",
)
_COLUMNS = "one row for each unit that is reviewed, with its code and its hours"


class ChainPlan:
    def __init__(self, source: DeepSource, level: Level, rng: random.Random, dialect: SqlDialect) -> None:
        self._dialect = dialect
        self._level, self._rng = level, rng
        self._hours = rng.randrange(24, 90) * 10
        self._units = Units(source, level.units, self._hours, level.dirt, rng)
        self._path, self._rules = [self._units.first()], dict[Unit, Rule]()
        for _ in range(4 * level.units):
            if len(self._path) < level.units and not self._extend():
                self._path[-1:] = [] if self._path[1:] else [self._units.first()]
                self._rules.pop(self._path[-1], None)
        if len(self._path) < level.units:
            raise Reject("no rule leads on from a unit")
        on_path = self._rules.values()
        fields = x.fields_in(*(part for rule in on_path for part in (rule.to, rule.driver, rule.condition)))
        self.tables = [link.table for link in join_step(self._units.subject, fields).links]
        self.outline = [f"{rule.takes} {rule.to.alias} {type(rule.condition).__name__}" for rule in on_path]
        self._threshold = self._between(*self._arriving()[-2:])
        others = [each for each in self._units.all if each not in self._rules]
        self._rules |= {each: self._units.rule(each, level.rates) for each in others}

    def _extend(self) -> bool:
        """Tries to give the last unit a rule with a clear winner, who needs its condition to win."""
        units, unit = self._units, self._path[-1]
        for _ in range(_TRIES):
            rule = units.rule(unit, self._level.rates)
            winner = units.next(unit, rule, self._path)
            if winner and units.next(unit, replace(rule, condition=_EVERY_RECORD), self._path) not in (
                winner,
                None,
            ):
                self._rules[unit] = rule
                self._path.append(winner)
                return True
        return False

    def _taken(self, unit: Unit, rule: Rule, amount: float) -> float:
        if rule.takes == "rate":
            return float(rule.figure * self._units.count(unit, rule))
        return float(rule.figure * (amount / 100 if rule.takes == "percent" else 1))

    def _arriving(self) -> list[float]:
        """The hours that are left at each unit on the path."""
        amounts = [float(self._hours)]
        for unit in self._path[:-1]:
            amounts.append(amounts[-1] - self._taken(unit, self._rules[unit], amounts[-1]))
        return amounts

    def _between(self, high: float, low: float) -> int:
        """The roundest threshold that ends the audit at the last unit, and not before."""
        for step in (100, 50, 10, 5, 1):
            if 0 < low + 1 < (threshold := int((high - 1) // step) * step):
                return threshold
        raise Reject("no round threshold ends the chain")

    def _traced(self, rules: Mapping[Unit, Rule]) -> list[tuple[Unit, float]]:
        """Each unit that is reviewed under these rules, with its hours."""
        reviewed, taken, amount = self._path[:1], [], float(self._hours)
        while amount >= self._threshold:
            unit = reviewed[-1]
            if not (ranking := self._units.ranking(unit, rules[unit], reviewed)):
                break
            taken.append(self._taken(unit, rules[unit], amount))
            amount -= taken[-1]
            reviewed.append(ranking[0][0])
        return list(zip(reviewed, [*taken, amount], strict=True))

    def omissions(self) -> Iterator[tuple[str, bool]]:
        right = self._traced(self._rules)
        for unit in self._path[:-1]:
            for part, rule in self._slips(unit).items():
                yield f"{part} at {unit}", same_rows(right, self._traced(self._rules | {unit: rule}))

    def _slips(self, unit: Unit) -> dict[str, Rule]:
        rule = self._rules[unit]
        return {
            "the condition": replace(rule, condition=_EVERY_RECORD),
            "the hours": replace(rule, figure=0),
        }

    def write(self) -> Draft:
        units, rng = self._units, self._rng
        library = Library(units.subject, units.values.records, rng)
        policy = add_policy(
            library, units, self._threshold, self._level.other_notices > 0, self._level.variations > 0
        )
        on_data = add_dictionary(library, units.subject, units.staging)
        codes = {unit: library.number("AU") for unit in units.all}
        notices = {unit: self._add_notices(library, unit, codes[unit]) for unit in units.all}

        def rows(rules: Mapping[Unit, Rule]) -> list[Row]:
            return [(codes[unit], taken) for unit, taken in self._traced(rules)]

        calls, rests_on = self._reference([policy, *on_data], notices)
        slips = [(f"without {part}", c, r) for c in self._path[:-1] for part, r in self._slips(c).items()]
        slips += [
            ("a notice not in force", c, n.rule)
            for c in self._path[:-1]
            for n in notices[c]
            if n.rule != self._rules[c]
        ]
        wrong = {f"{name} at {c}": rows(self._rules | {c: r}) for name, c, r in rng.sample(slips, 4)}
        how = rng.choice(_HOW).format(policy=policy, dictionary=on_data[0])
        facts = {"hours": self._hours, "why": rng.choice(_REASONS), "first": self._path[0], "how": how}
        return Draft(
            brief=deep_brief(STATED, self._dialect),
            question=rng.choice(_QUESTIONS).format(**facts, date=library.reporting_date, columns=_COLUMNS),
            tools=deep_tools(self._dialect),
            assets={VISIBLE: units.visible.asset, DOCUMENTS: library.packed()},
            spec=deep_spec(units.visible, {VISIBLE: rows(self._rules)}, self._dialect),
            calls=calls,
            answer=self._schedule([codes[unit] for unit in self._path]),
            trial=run_sql,
            needed=[
                policy,
                *on_data,
                *(notices[unit][0].number for unit in self._path),
                *self._variations(notices),
            ],
            traps={
                name: sql_rows(each, self._dialect)
                for name, each in wrong.items()
                if not same_rows(each, rows(self._rules))
            },
            rests_on=rests_on,
        )

    def _add_notices(self, library: Library, unit: Unit, code: str) -> list[Notice]:
        """Adds the unit's notices, and returns them with the one in force first."""
        dated = [(self._rules[unit], _IN_FORCE)]
        if self._rng.random() < self._level.other_notices:
            dated.append((self._units.rule(unit, self._level.rates), self._rng.choice([_REPLACED, _FUTURE])))
        notices = [Notice(library.number("RN"), rule) for rule, _ in dated]
        if self._rng.random() < self._level.variations:
            right = self._rules[unit]
            if (earlier := self._units.condition(unit, right.to)) != right.condition:
                notices[0] = Notice(
                    notices[0].number, replace(right, condition=earlier), library.number("RN")
                )
                add_variation(library, self._units.subject.noun, notices[0], right.condition)
        for notice, (_, days) in zip(notices, dated, strict=True):
            add_notice(library, self._units.subject.noun, unit, code, notice, days, self._rng)
        return notices

    def _variations(self, notices: Mapping[Unit, Sequence[Notice]]) -> list[str]:
        return [number for unit in self._path[:-1] if (number := notices[unit][0].variation)]

    def _reference(
        self, first: Sequence[str], notices: Mapping[Unit, Sequence[Notice]]
    ) -> tuple[list[Call], dict[int, list[int]]]:
        """The calls, and what decides them: a notice its unit's queries, and those the next search."""
        calls = [call("open_document", id=number) for number in first]
        for cleaning in in_cents(self._units.staging):
            if self._dialect is SQLITE:  # where scaling one column means naming all the others
                calls.append(run_sql(f"SELECT * FROM {sql_name(cleaning.table)} LIMIT 1"))
            calls.append(run_sql(batch_means_sql(cleaning)))
        rests_on: dict[int, list[int]] = {}
        deciding: list[int] = []
        for place, unit in enumerate(self._path):
            opens = [call("open_document", id=n) for n in sorted(each.number for each in notices[unit])]
            notice, queries = notices[unit][0], list(self._queries(place))
            opens += [call("search", query=notice.number)] * bool(queries and self._level.variations)
            varied = [call("open_document", id=notice.variation)] * bool(queries and notice.variation)
            for step in filter(None, ([call("search", query=notice_title(unit))], opens, varied, queries)):
                places = list(range(len(calls), len(calls) + len(step)))
                rests_on |= dict.fromkeys(places, deciding)
                calls, deciding = [*calls, *step], places
        return calls, rests_on

    def _queries(self, place: int) -> Iterator[Call]:
        """The reference's queries at one unit: its ranking, and the count that a rate needs."""
        if place == len(self._path) - 1:
            return
        unit, subject, dialect = self._path[place], self._units.subject, self._dialect
        rule, reviewed = self._rules[unit], self._path[: place + 1]

        def query(columns: Sequence[x.Expression], where: x.Expression, ending: str = "") -> Call:
            join = join_step(subject, x.fields_in(*columns, where), self._units.staging)
            tables = {link.table for link in join.links}
            staging = [step for step in self._units.staging if step.table in tables]
            shown = ", ".join(expression_sql(column, {}, dialect) for column in columns)
            test = expression_sql(where, {}, dialect)
            select = f"SELECT {shown}\nFROM {sql_name(join.name)}\nWHERE {test}{ending}"
            return run_sql(
                query_sql([*staging, join], {}, select, dialect=dialect, tables=self._units.visible.tables)
            )

        skipped = tuple(each.value for each in reviewed if each.field is rule.to)
        where = x.all_of(counted_by(unit, rule), *[x.Not(x.OneOf(rule.to, skipped))] * bool(skipped))
        where = x.all_of(where, x.Not(x.Missing(rule.to))) if rule.to.nullable else where
        yield query([rule.to, x.Total(rule.driver, None, rule.to)], where, "\nGROUP BY 1\nORDER BY 2 DESC")
        if rule.takes == "rate":
            yield query([x.Total(x.ONE, None, unit.field)], x.all_of(unit.test, rule.condition))

    def _schedule(self, codes: Sequence[str]) -> str:
        """The answer: a step for each unit, which works out its hours and those that are left."""
        hours = f"CAST({self._hours} AS REAL)" if self._dialect is SQLITE else f"{self._hours}::DOUBLE"
        steps = [f"step_0 AS (SELECT {hours} AS rest)"]
        for place, unit in enumerate(self._path[:-1]):
            rule = self._rules[unit]
            figure, count = number_text(rule.figure), self._units.count(unit, rule)
            taken = {"percent": f"rest * {figure} / 100", "sum": figure, "rate": f"{figure} * {count}"}[
                rule.takes
            ]
            steps.append(
                f"step_{place + 1} AS (SELECT {taken} AS taken, rest - {taken} AS rest FROM step_{place})"
            )
        lines = [
            f"SELECT {sql_literal(code)} AS code, taken FROM step_{n}" for n, code in enumerate(codes[:-1], 1)
        ]
        lines.append(f"SELECT {sql_literal(codes[-1])}, rest FROM step_{len(codes) - 1}")
        return "WITH " + ",\n".join(steps) + "\n" + "\nUNION ALL ".join(lines)


CHAIN = DeepKind("chain", LEVELS, ChainPlan)
