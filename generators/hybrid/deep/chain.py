"""The kind `chain`: a cost is recharged from centre to centre. A notice gives each query, and it the next."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from taskmill.engines.results.records import Row
from taskmill.episodes.document_tools import DOCUMENTS
from taskmill.generators.common.deep.candidate import DeepKind, Draft, call
from taskmill.generators.common.deep.dictionary import add_dictionary
from taskmill.generators.common.deep.graded_report import same_rows
from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.deep.loaded_data import batch_means_sql, in_cents
from taskmill.generators.common.deep.source import VISIBLE, DeepSource
from taskmill.generators.common.literals import number_text, sql_literal, sql_name, sql_rows
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.steps import join_step
from taskmill.generators.common.rules.to_sql import expression_sql, query_sql
from taskmill.generators.hybrid.deep.chain_documents import (
    Notice,
    add_notice,
    add_policy,
    add_variation,
    notice_title,
)
from taskmill.generators.hybrid.deep.cost_centres import Centre, Centres, Rule, counted_by
from taskmill.generators.hybrid.deep.drafts import STATED, TOOLS, deep_spec, run_sql
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Call

_TRIES = 12  # at a rule for one centre
_EVERY_RECORD = x.Comparison(">=", x.ONE, x.ONE)
_IN_FORCE, _REPLACED, _FUTURE = (-400, -45), (-1000, -500), (1, 90)  # days from the posting date


@dataclass(frozen=True)
class Level:
    centres: int  # that the cost reaches
    least_chain: int
    rates: bool = True  # what a centre keeps may depend on its records
    other_notices: float = 0  # the chance that a centre also has a notice that is not in force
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

_COSTS = (
    "a system outage",
    "the insurance premium",
    "a software licence",
    "a legal settlement",
    "the audit fee",
)
_QUESTIONS = (
    "A cost of {cost} for {what} was posted to the cost centre of the {first} on {date}. Which cost centres "
    "end up bearing it, and "
    "how much does each? {how} Give {columns}.",
    "{how} Please prepare the recharge journal for {what}: {cost}, posted on {date} to the cost centre of "
    "the {first}. It needs "
    "{columns}.",
    "The cost centre of the {first} was charged {cost} for {what}, with the posting date {date}. Its manager "
    "asks where the cost "
    "finally lands. {how} Trace it, and give {columns}.",
)
_HOW = (
    "Recharges follow {policy}, and {dictionary} describes the tables.",
    "See {policy} for the policy and {dictionary} for the data.",
)
_COLUMNS = "one row for each centre that it reaches, with its code and the amount that it keeps"


class ChainPlan:
    def __init__(self, source: DeepSource, level: Level, rng: random.Random) -> None:
        self._level, self._rng = level, rng
        self._cost = rng.randrange(120, 960) * 500
        self._centres = Centres(source, level.centres, self._cost, level.dirt, rng)
        self._path, self._rules = [rng.choice(self._centres.all)], dict[Centre, Rule]()
        for _ in range(4 * level.centres):
            if len(self._path) < level.centres and not self._extend():
                self._path[-1:] = [] if self._path[1:] else [rng.choice(self._centres.all)]
                self._rules.pop(self._path[-1], None)
        if len(self._path) < level.centres:
            raise Reject("no rule leads on from a centre")
        on_path = self._rules.values()
        fields = x.fields_in(*(part for rule in on_path for part in (rule.to, rule.driver, rule.condition)))
        self.tables = [link.table for link in join_step(self._centres.subject, fields).links]
        self.outline = [f"{rule.keeps} {rule.to.alias} {type(rule.condition).__name__}" for rule in on_path]
        self._threshold = self._between(*self._arriving()[-2:])
        others = [each for each in self._centres.all if each not in self._rules]
        self._rules |= {each: self._centres.rule(each, level.rates) for each in others}

    def _extend(self) -> bool:
        """Tries to give the last centre a rule with a clear winner, who needs its condition to win."""
        centres, centre = self._centres, self._path[-1]
        for _ in range(_TRIES):
            rule = centres.rule(centre, self._level.rates)
            winner = centres.next(centre, rule, self._path)
            if winner and centres.next(centre, replace(rule, condition=_EVERY_RECORD), self._path) not in (
                winner,
                None,
            ):
                self._rules[centre] = rule
                self._path.append(winner)
                return True
        return False

    def _kept(self, centre: Centre, rule: Rule, amount: float) -> float:
        units = {"percent": amount / 100, "sum": 1, "rate": self._centres.count(centre, rule)}
        return float(rule.figure * units[rule.keeps])

    def _arriving(self) -> list[float]:
        """What reaches each centre on the path."""
        amounts = [float(self._cost)]
        for centre in self._path[:-1]:
            amounts.append(amounts[-1] - self._kept(centre, self._rules[centre], amounts[-1]))
        return amounts

    def _between(self, high: float, low: float) -> int:
        """The roundest threshold that stops the cost at the last centre, and not before."""
        for step in (50_000, 10_000, 5_000, 1_000):
            if 0 < low + 1 < (threshold := int((high - 1) // step) * step):
                return threshold
        raise Reject("no round threshold ends the chain")

    def _traced(self, rules: Mapping[Centre, Rule]) -> list[tuple[Centre, float]]:
        """Each centre that the cost reaches under these rules, with what it keeps."""
        charged, kept, amount = self._path[:1], [], float(self._cost)
        while amount >= self._threshold:
            centre = charged[-1]
            if not (ranking := self._centres.ranking(centre, rules[centre], charged)):
                break
            kept.append(self._kept(centre, rules[centre], amount))
            amount -= kept[-1]
            charged.append(ranking[0][0])
        return list(zip(charged, [*kept, amount], strict=True))

    def omissions(self) -> Iterator[tuple[str, bool]]:
        right = self._traced(self._rules)
        for centre in self._path[:-1]:
            for part, rule in self._slips(centre).items():
                yield f"{part} at {centre}", same_rows(right, self._traced(self._rules | {centre: rule}))

    def _slips(self, centre: Centre) -> dict[str, Rule]:
        rule = self._rules[centre]
        return {
            "the condition": replace(rule, condition=_EVERY_RECORD),
            "the retention": replace(rule, figure=0),
        }

    def write(self) -> Draft:
        centres, rng = self._centres, self._rng
        library = Library(centres.subject, centres.values.records, rng)
        policy = add_policy(
            library, centres, self._threshold, self._level.other_notices > 0, self._level.variations > 0
        )
        on_data = add_dictionary(library, centres.subject, centres.staging)
        codes = {centre: library.number("CC") for centre in centres.all}
        notices = {centre: self._add_notices(library, centre, codes[centre]) for centre in centres.all}

        def rows(rules: Mapping[Centre, Rule]) -> list[Row]:
            return [(codes[centre], kept) for centre, kept in self._traced(rules)]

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
        facts = {"cost": self._cost, "what": rng.choice(_COSTS), "first": self._path[0], "how": how}
        return Draft(
            brief=STATED,
            question=rng.choice(_QUESTIONS).format(**facts, date=library.reporting_date, columns=_COLUMNS),
            tools=TOOLS,
            assets={VISIBLE: centres.visible.asset, DOCUMENTS: library.packed()},
            spec=deep_spec(centres.visible, {VISIBLE: rows(self._rules)}),
            calls=calls,
            answer=self._journal([codes[centre] for centre in self._path]),
            trial=run_sql,
            needed=[
                policy,
                *on_data,
                *(notices[centre][0].number for centre in self._path),
                *self._variations(notices),
            ],
            traps={
                name: sql_rows(each) for name, each in wrong.items() if not same_rows(each, rows(self._rules))
            },
            rests_on=rests_on,
        )

    def _add_notices(self, library: Library, centre: Centre, code: str) -> list[Notice]:
        """Adds the centre's notices, and returns them with the one in force first."""
        dated = [(self._rules[centre], _IN_FORCE)]
        if self._rng.random() < self._level.other_notices:
            dated.append(
                (self._centres.rule(centre, self._level.rates), self._rng.choice([_REPLACED, _FUTURE]))
            )
        notices = [Notice(library.number("RN"), rule) for rule, _ in dated]
        if self._rng.random() < self._level.variations:
            right = self._rules[centre]
            if (earlier := self._centres.condition(centre, right.to)) != right.condition:
                notices[0] = Notice(
                    notices[0].number, replace(right, condition=earlier), library.number("RN")
                )
                add_variation(library, self._centres.subject.noun, notices[0], right.condition)
        for notice, (_, days) in zip(notices, dated, strict=True):
            add_notice(library, self._centres.subject.noun, centre, code, notice, days, self._rng)
        return notices

    def _variations(self, notices: Mapping[Centre, Sequence[Notice]]) -> list[str]:
        return [number for centre in self._path[:-1] if (number := notices[centre][0].variation)]

    def _reference(
        self, first: Sequence[str], notices: Mapping[Centre, Sequence[Notice]]
    ) -> tuple[list[Call], dict[int, list[int]]]:
        """The calls, and what decides them: a notice its centre's queries, and those the next search."""
        calls = [call("open_document", id=number) for number in first]
        calls += [run_sql(batch_means_sql(step)) for step in in_cents(self._centres.staging)]
        rests_on: dict[int, list[int]] = {}
        deciding: list[int] = []
        for place, centre in enumerate(self._path):
            opens = [call("open_document", id=n) for n in sorted(each.number for each in notices[centre])]
            notice, queries = notices[centre][0], list(self._queries(place))
            opens += [call("search", query=notice.number)] * bool(queries and self._level.variations)
            varied = [call("open_document", id=notice.variation)] * bool(queries and notice.variation)
            for step in filter(None, ([call("search", query=notice_title(centre))], opens, varied, queries)):
                places = list(range(len(calls), len(calls) + len(step)))
                rests_on |= dict.fromkeys(places, deciding)
                calls, deciding = [*calls, *step], places
        return calls, rests_on

    def _queries(self, place: int) -> Iterator[Call]:
        """The reference's queries at one centre: its ranking, and the count that a rate needs."""
        if place == len(self._path) - 1:
            return
        centre, subject = self._path[place], self._centres.subject
        rule, charged = self._rules[centre], self._path[: place + 1]

        def query(columns: Sequence[x.Expression], where: x.Expression, ending: str = "") -> Call:
            join = join_step(subject, x.fields_in(*columns, where), self._centres.staging)
            tables = {link.table for link in join.links}
            staging = [step for step in self._centres.staging if step.table in tables]
            shown = ", ".join(expression_sql(column, {}) for column in columns)
            select = f"SELECT {shown}\nFROM {sql_name(join.name)}\nWHERE {expression_sql(where, {})}{ending}"
            return run_sql(query_sql([*staging, join], {}, select))

        skipped = tuple(each.value for each in charged if each.field is rule.to)
        where = x.all_of(counted_by(centre, rule), *[x.Not(x.OneOf(rule.to, skipped))] * bool(skipped))
        where = x.all_of(where, x.Not(x.Missing(rule.to))) if rule.to.nullable else where
        yield query([rule.to, x.Total(rule.driver, None, rule.to)], where, "\nGROUP BY 1\nORDER BY 2 DESC")
        if rule.keeps == "rate":
            yield query([x.Total(x.ONE, None, centre.field)], x.all_of(centre.test, rule.condition))

    def _journal(self, codes: Sequence[str]) -> str:
        """The answer: a step for each centre, which works out what it keeps and what is left."""
        steps = [f"step_0 AS (SELECT {self._cost}::DOUBLE AS rest)"]
        for place, centre in enumerate(self._path[:-1]):
            rule = self._rules[centre]
            figure, count = number_text(rule.figure), self._centres.count(centre, rule)
            kept = {"percent": f"rest * {figure} / 100", "sum": figure, "rate": f"{figure} * {count}"}[
                rule.keeps
            ]
            steps.append(
                f"step_{place + 1} AS (SELECT {kept} AS kept, rest - {kept} AS rest FROM step_{place})"
            )
        lines = [
            f"SELECT {sql_literal(code)} AS code, kept FROM step_{n}" for n, code in enumerate(codes[:-1], 1)
        ]
        lines.append(f"SELECT {sql_literal(codes[-1])}, rest FROM step_{len(codes) - 1}")
        return "WITH " + ",\n".join(steps) + "\n" + "\nUNION ALL ".join(lines)


CHAIN = DeepKind("chain", LEVELS, ChainPlan)
