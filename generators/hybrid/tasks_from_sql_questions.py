"""The three kinds of task that start from a text-to-SQL question, and invent the documents."""

import random
from collections.abc import Iterable
from contextlib import suppress
from itertools import cycle

from taskmill.engines.compare.tables import overlap
from taskmill.engines.compare.word_search import mentions
from taskmill.engines.results.records import Row
from taskmill.gates.hybrid import MIN_OPEN_ANSWERS
from taskmill.generators.hybrid import bridge_values
from taskmill.generators.hybrid.bridge_values import VALUES_PER_TASK, BridgeColumn, mention_of
from taskmill.generators.hybrid.candidate import HybridCandidate, Outcome
from taskmill.generators.hybrid.check_question_wording import as_sentence
from taskmill.generators.hybrid.levels import DocumentLevel
from taskmill.generators.hybrid.query_runner import ValidatedQuestion
from taskmill.generators.hybrid.reference_calls import hop_calls, search_call, sql_calls
from taskmill.generators.hybrid.shuffle_bridge_column import shuffle_column
from taskmill.generators.hybrid.sql_answers import SelectAnswer, select_answer, with_value
from taskmill.generators.hybrid.synthetic_documents import BRIDGE, EntityWriter
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SqlQuestion
from taskmill.schemas.task import Call

TRIED_VALUES = 24  # in `s2sql`, for a bridge and its decoys
LIST_B, NEAR_MISSES = 6, 4  # entities of `parallel`, which together fit one page of hits

# By the number of hops: the attributes that lead on from an entity, and how the question names their end.
_TO_ANSWER = {
    1: (("leader",), "Who led it?"),
    2: (("leader", "birthplace"), "In which town was its leader born?"),
    3: (("leader", "birthplace", "founder"), "Who founded the town in which its leader was born?"),
}
# The same for the way to a bridge, with how the question brings in and names the body that has it.
_TO_BRIDGE = {
    1: ((BRIDGE,), "", "it"),
    2: (("successor", BRIDGE), "", "its successor"),
    3: (("leader", "commission", BRIDGE), "Its leader later chaired a commission. ", "this commission"),
}


def sql2s(sql: ValidatedQuestion, level: DocumentLevel, rng: random.Random) -> HybridCandidate | None:
    """The query's one result picks out an entity in the documents, which leads to the answer.

    Every decoy has an entity that meets the other constraints too, and near misses of its own.
    """
    if not (columns := bridge_values.single_value_columns(sql)):
        return None
    sql, column = shuffle_column(sql, rng.choice(columns), bridge_values.single_value_columns)
    values = _unalike([*column.values, *_random_values(column, sql, rng)], VALUES_PER_TASK)
    attributes, asked = _TO_ANSWER[level.hops]
    # Funder and auditor swap for all values or for none, so as to mark none.
    wording = column.wording
    writer = EntityWriter(level.constraints, attributes, wording, rng, swaps=VALUES_PER_TASK)
    bridge, quoted = values[0], _quoted(sql.original)
    matching = [writer.add([], value, negative="" if value == bridge else "bridge") for value in values]
    for value in values:
        for attribute in writer.wanted:
            writer.add([attribute], value, negative=attribute if value == bridge else "")
    namesakes = sorted((e for e in writer.entities if e.facts[BRIDGE] == bridge), key=lambda e: e.name)
    searches = map(search_call, [bridge, *(entity.name for entity in namesakes)])
    return HybridCandidate(
        question=f"X is the {column.spoken} in the database's answer to this question:\n"
        f"{quoted}\n\nIn the documents, one {writer.noun} {writer.clauses(wording.clause)}. {asked}",
        runner=sql.runner,
        tree=sql.tree,
        column=column.path,
        outcomes=[Outcome(entity.facts[BRIDGE], entity.end, entity.end) for entity in matching],
        entities=writer.entities,
        constraints=writer.constraints | {BRIDGE: [bridge]},
        calls=[*sql_calls(sql.tree, sql.runner, quoted), *searches, *hop_calls(matching[0])],
        open_to_database=len(writer.entities),
        open_to_documents=len(matching),
        negative_answers=[entity.end for entity in namesakes if entity.negative],
    )


def s2sql(sql: ValidatedQuestion, level: DocumentLevel, rng: random.Random) -> HybridCandidate | None:
    """The documents give a string that the query tests for, and the answer is the query with that string.

    It is any value of the tested column, so remembering the source question gives nothing away. Each value
    has two entities, which between them meet every constraint once, so counting matches finds nothing.
    """
    if not (columns := bridge_values.predicate_columns(sql)):
        return None
    column = rng.choice(columns)
    literal = column.values[0]
    values = _with_different_results(sql, literal, _random_values(column, sql, rng))
    bridge, select = _first_select_answer(sql, literal, values)
    decoys = [value for value in values if value != bridge]
    attributes, step, body = _TO_BRIDGE[level.hops]
    wording = column.wording
    writer = EntityWriter(level.constraints, attributes, wording, rng)
    for value, broken in [(bridge, ""), *zip(decoys, cycle(writer.wanted))]:
        writer.add([broken], end=value, negative=broken)
        writer.add([other for other in writer.wanted if other != broken], end=value)
    quoted = _quoted(sql.original, masking=literal)
    queries = sql_calls(select.tree, sql.runner, f"{quoted} {bridge}")
    return HybridCandidate(
        question=f"In the documents, one {writer.noun} {writer.clauses()}. "
        f"{step}X is {wording.asked.format(subject=body)}.\n\n"
        f"X is also a value in the database. Write a SELECT for this request:\n{quoted}\n\n{select.form}",
        runner=sql.runner,
        tree=select.tree,
        column=column.path,
        outcomes=[
            Outcome(v, v, sql.runner.sql(with_value(select.tree, bridge, v))) for v in [bridge, *decoys]
        ],
        entities=writer.entities,
        constraints=writer.constraints,
        calls=[*_constraint_searches(writer), *hop_calls(writer.entities[0]), *queries],
        open_to_database=len(values),
        open_to_documents=len(values),
        select=select,
    )


def parallel(sql: ValidatedQuestion, level: DocumentLevel, rng: random.Random) -> HybridCandidate | None:
    """The query gives one list and the documents another, and the answer is the one value on both.

    Other values of the query's list have entities too, which each miss by one constraint.
    """
    if not (columns := bridge_values.many_value_columns(sql)):
        return None
    sql, column = shuffle_column(sql, rng.choice(columns), bridge_values.many_value_columns)
    values, quoted = _random_values(column, sql, rng), _quoted(sql.original)
    inside = _unalike([value for value in values if value in column.values], 1 + NEAR_MISSES)
    others = (value for value in values if not any(_alike(value, member) for member in column.values))
    outside = _unalike(others, LIST_B - 1)
    if min(len(inside), len(outside) + 1) < MIN_OPEN_ANSWERS:
        raise Reject("too few peers", gate="membership")
    wording = column.wording
    writer = EntityWriter(level.constraints, (), wording, rng)
    list_b = [writer.add([], inside[0]), *(writer.add([], value, negative="bridge") for value in outside)]
    for value, broken in zip(inside[1:], cycle(writer.wanted)):
        writer.add([broken], value, negative=broken)
    searches = [*_constraint_searches(writer), *map(search_call, sorted(entity.name for entity in list_b))]
    return HybridCandidate(
        question=f"List A holds each {column.spoken} in the database's answer to this question:"
        f"\n{quoted}\n\nTake every {writer.noun} in the documents that {writer.clauses()}. "
        f"List B holds, for each, {wording.asked.format(subject='it')}.\n\nWhich one value is on both lists?",
        runner=sql.runner,
        tree=sql.tree,
        column=column.path,
        outcomes=[Outcome(entity.end, entity.end, entity.end) for entity in writer.entities],
        entities=writer.entities,
        constraints=writer.constraints | {BRIDGE: column.values},
        calls=[*sql_calls(sql.tree, sql.runner, quoted), *searches],
        open_to_database=len(column.values),
        open_to_documents=len(list_b),
    )


def _first_select_answer(sql: ValidatedQuestion, literal: str, values: list[str]) -> tuple[str, SelectAnswer]:
    """The first value that makes a fair answer in place of the query's literal, and that answer."""
    last = Reject("too few peers", gate="membership")
    for value in values:
        try:
            return value, select_answer(sql.runner, with_value(sql.tree, literal, value), value, sql.ordered)
        except Reject as reject:
            last = reject
    raise last


def _with_different_results(sql: ValidatedQuestion, literal: str, values: list[str]) -> list[str]:
    """The first few values that each give a result of their own in place of the query's literal."""
    results: dict[str, list[Row]] = {}
    for value in _unalike(values, TRIED_VALUES):
        with suppress(Reject):
            rows = sql.runner.expected(with_value(sql.tree, literal, value), sql.ordered)["rows"]
            if all(overlap(rows, other) < 1 for other in results.values()):
                results[value] = rows
        if len(results) == VALUES_PER_TASK:
            break
    if len(results) < MIN_OPEN_ANSWERS:
        raise Reject("too few peers", gate="membership")
    return list(results)


def _unalike(values: Iterable[str], most: int) -> list[str]:
    """The first few values of which none could be taken for another."""
    kept: list[str] = []
    for value in values:
        if not any(_alike(value, other) for other in kept):
            kept.append(value)
        if len(kept) == most:
            break
    return kept


def _alike(one: str, other: str) -> bool:
    return mentions(one, other) or mentions(other, one)


def _random_values(column: BridgeColumn, sql: ValidatedQuestion, rng: random.Random) -> list[str]:
    values = bridge_values.usable_values(column, sql)
    return rng.sample(values, len(values))


def _constraint_searches(writer: EntityWriter) -> list[Call]:
    """A search for each constraint's value. Of an organisation's name, only the first word is its own."""
    return [search_call(value.split()[0]) for value in writer.wanted.values()]


def _quoted(original: SqlQuestion, masking: str = "") -> str:
    """The source question and its hint as a block quote, with X in place of the value `masking`."""
    lines = [as_sentence(original.question, "."), *([f"Hint: {original.hint}"] if original.hint else [])]
    text = "\n".join(f"> {line}" for line in lines)
    return mention_of(masking).sub("X", text) if masking else text
