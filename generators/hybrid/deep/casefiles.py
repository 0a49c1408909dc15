"""The kind `casefiles`: a query finds the open cases, and documents hold what has since happened to each."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from taskmill.engines.results.records import Row
from taskmill.engines.sql.dialects import SqlDialect
from taskmill.episodes.document_tools import DOCUMENTS
from taskmill.episodes.tool_schemas import call
from taskmill.generators.common.deep.candidate import DeepKind, Draft
from taskmill.generators.common.deep.dictionary import add_dictionary
from taskmill.generators.common.deep.graded_report import same_rows
from taskmill.generators.common.deep.library import Library
from taskmill.generators.common.deep.source import VISIBLE, DeepSource
from taskmill.generators.common.english import plural
from taskmill.generators.common.literals import sql_literal, sql_name
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.steps import join_step
from taskmill.generators.common.rules.to_sql import expression_sql
from taskmill.generators.hybrid.deep import case_documents
from taskmill.generators.hybrid.deep.case_events import BILLED, Event, EventKind, in_force, settle
from taskmill.generators.hybrid.deep.case_ledger import draw_ledger
from taskmill.generators.hybrid.deep.case_sampler import CaseSampler
from taskmill.generators.hybrid.deep.drafts import STATED, deep_brief, deep_spec, deep_tools, run_sql
from taskmill.schemas.task import Call


@dataclass(frozen=True)
class Level:
    cases: int
    lengths: tuple[int, ...]  # of a file, in documents
    kinds: tuple[EventKind, ...]
    least_chain: int
    late: bool = True  # some documents are dated after the reporting date
    lenient: bool = False  # a fee is void after a payment
    limits: bool = True  # a credit needs an approver with a high enough limit


_PLAIN: tuple[EventKind, ...] = ("payment", "credit", "fee", "note")
_UNDOING: tuple[EventKind, ...] = (*_PLAIN, "returned", "waiver", "revoked")
_FORKING: tuple[EventKind, ...] = (*_UNDOING, "transfer", "correction", "conditional")
LEVELS = {
    5: Level(5, (1, 2), _PLAIN, 5, late=False, limits=False),
    6: Level(8, (1, 2, 3), _UNDOING, 6, limits=False),
    7: Level(12, (2, 3), (*_UNDOING, "transfer"), 6),
    8: Level(16, (2, 3, 4, 4), _FORKING, 7),
    9: Level(18, (3, 4), (*_FORKING, "misapplied", "repeat"), 7, lenient=True),
    10: Level(20, (3, 4, 5), (*_FORKING, "misapplied", "repeat"), 8, lenient=True),
}

_QUESTIONS = (
    "What is still owed on each of the open cases at {date}, the reporting date, and on whose account? {how} "
    "Give {columns}.",
    "Credit control needs the schedule of {records} under review, with {date} as the "
    "reporting date. {how} It "
    "has {columns}.",
    "{how} Please work through the open cases for the reporting date {date}, and give me {columns}.",
    "We are closing the books at {date}, which is the reporting date. Bring the balances on the disputed "
    "{records} up to date from their files: {columns}. {how}",
)
_HOW = (
    "The review follows {procedure}, and {dictionary} describes the tables.",
    "See {procedure} for the procedure and {dictionary} for the data.",
)


class CasefilesPlan:
    def __init__(self, source: DeepSource, level: Level, rng: random.Random, dialect: SqlDialect) -> None:
        self._dialect = dialect
        self._source, self._level, self._rng = source, level, rng
        self._ledger = ledger = draw_ledger(source, level.cases, rng, dialect)
        self._library = Library(ledger.subject, ledger.values.records, rng)
        self._sampler = CaseSampler(
            ledger,
            self._library,
            level.kinds,
            rng,
            limits=level.limits,
            late=level.late,
            lenient=level.lenient,
        )
        self._files = self._sampler.files(ledger.cases, level.lengths)
        self._events = [event for events in self._files.values() for event in events]
        self._date = self._library.reporting_date
        self._terms = {BILLED.name: x.Term(BILLED.name, "value", ledger.billed)}
        self._values = Evaluator(ledger.values.records, self._terms)
        fields = x.fields_in(ledger.party, ledger.billed, ledger.scope)
        self.tables = [link.table for link in join_step(ledger.subject, fields).links]
        self.outline = sorted(" ".join(event.kind for event in events) for events in self._files.values())

    def omissions(self) -> Iterator[tuple[str, bool]]:
        right = self._rows(self._events)
        for event in in_force(self._events, self._date):
            others = [each for each in self._events if each.number != event.number]
            yield f"the {event.kind} in {event.number}", same_rows(right, self._rows(others))

    def write(self) -> Draft:
        ledger, library, rng = self._ledger, self._library, self._rng
        approvers = self._sampler.approvers
        limits = (
            case_documents.add_limits(library, approvers, self._sampler.limits_since) if approvers else ""
        )
        procedure = case_documents.add_procedure(
            library, ledger, self._level.kinds, limits, self._level.lenient
        )
        [dictionary] = add_dictionary(library, ledger.subject)
        decoys = self._sampler.files(ledger.near_misses, self._level.lengths)
        for events in (*self._files.values(), *decoys.values()):
            case_documents.add_file(library, ledger, events, rng)
        opened = [number for number in (procedure, dictionary, limits) if number]
        holder = "that" if ledger.party_is_account else "whose account"
        columns = (
            f"one row for each case, with the {ledger.subject.noun}'s `{sql_name(ledger.key.column)}`, the "
            f"`{sql_name(ledger.party.link.table)}.{sql_name(ledger.party.column)}` of the "
            f"{ledger.party.noun} {holder} it is on, and its balance"
        )
        how = rng.choice(_HOW).format(procedure=procedure, dictionary=dictionary)
        records = plural(ledger.subject.noun)
        return Draft(
            brief=deep_brief(STATED, self._dialect),
            question=rng.choice(_QUESTIONS).format(
                date=self._date, records=records, how=how, columns=columns
            ),
            tools=deep_tools(self._dialect),
            assets={VISIBLE: self._source.visible.asset, DOCUMENTS: library.packed()},
            spec=deep_spec(self._source.visible, {VISIBLE: self._rows(self._events)}, self._dialect),
            calls=[*(call("open_document", id=number) for number in opened), *self._reading()],
            answer=self._sql(self._events),
            trial=run_sql,
            needed=[*opened, *(event.number for event in self._events)],
            traps=self._traps(),
        )

    def _reading(self) -> Iterator[Call]:
        ledger = self._ledger
        key, party = sql_name(ledger.key.alias), sql_name(ledger.party.alias)
        yield run_sql(ledger.query("SELECT * FROM cases"))
        for case, events in self._files.items():
            yield call("search", query=case_documents.file_query(ledger, case))
            yield from (call("open_document", id=event.number) for event in events)
        if records := [sql_literal(event.record) for event in self._events if event.kind == "transfer"]:
            yield run_sql(
                ledger.query(f"SELECT {key}, {party} FROM records WHERE {key} IN ({', '.join(records)})")
            )
        for event in self._events:
            if event.condition:
                own = f"{party} = {sql_literal(ledger.account(event.case))}"
                test = expression_sql(event.condition, {}, self._dialect)
                count = f"SELECT count(*) FROM records WHERE {own} AND {test}"
                yield run_sql(ledger.query(count, event.condition))

    def _traps(self) -> dict[str, str]:
        events, right = self._events, self._rows(self._events)
        naive = {
            "first documents only": [each[0] for each in self._files.values()],
            "late documents count": [replace(each, day=date.min) for each in events],
            "every credit counts": [replace(each, valid=True) for each in events],
            "nothing is undone": [each for each in events if not each.about],
            "promises count": [replace(e, kind="payment") if e.kind == "note" else e for e in events],
            "repeats count": [replace(e, kind="payment") if e.kind == "repeat" else e for e in events],
            "payments only": [each for each in events if each.kind == "payment"],
            "no files": [],
        }
        return {
            name: self._sql(each) for name, each in naive.items() if not same_rows(right, self._rows(each))
        }

    def _rows(self, events: Sequence[Event]) -> list[Row]:
        ledger = self._ledger
        return [
            (case, ledger.account(each.account_of), float(self._values(each.balance)[ledger.rows[case]]))
            for case, each in settle(ledger.cases, events, self._date).items()
        ]

    def _sql(self, events: Sequence[Event]) -> str:
        ledger, settled = self._ledger, settle(self._ledger.cases, events, self._date)
        key, account = sql_name(ledger.key.alias), sql_name(ledger.party.alias)
        moves = [
            f"\n    WHEN {sql_literal(case)} THEN {sql_literal(ledger.account(each.account_of))}"
            for case, each in settled.items()
            if each.account_of != case
        ]
        account = f"CASE {key}{''.join(moves)}\n    ELSE {account} END" if moves else account
        sums = [
            f"\n    WHEN {sql_literal(case)} THEN {expression_sql(e.balance, self._terms, self._dialect)}"
            for case, e in settled.items()
        ]
        balance = f"CASE {key}{''.join(sums)}\n  END"
        return ledger.query(f"SELECT {key},\n  {account} AS account,\n  {balance} AS balance\nFROM cases")


CASEFILES = DeepKind("casefiles", LEVELS, CasefilesPlan)
