"""Finds what each call of a reference uses, and so how early it could have been made."""

import ast
import builtins
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import sqlglot
from sqlglot import exp

from taskmill.engines.bm25_search import terms
from taskmill.engines.compare.word_search import mentions, tokens
from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Call

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_COMMON_KNOWLEDGE = {
    DUCKDB: "0 1 100 information_schema tables columns table_name column_name ordinal_position",
    SQLITE: "0 1 100 sqlite_master name sql",
}
_TIME_FUNCTIONS = ("date", "datetime", "julianday", "strftime", "time", "unixepoch")
_PYTHON_NAMES = frozenset({"pd", "np", *dir(builtins)})


def rounds_of(
    transcript: Sequence[tuple[Call, str]],
    prompt: str,
    coined: Collection[str] = (),
    rests_on: Mapping[int, Collection[int]] | None = None,
    *,
    by_word: bool = False,
    dialect: SqlDialect = DUCKDB,
) -> list[int]:
    """For each call with its reply, the earliest round in which it can be made, counting from 1.

    A call comes after whatever first showed each name and constant in it, but for the names in `coined`,
    and after the calls whose places `rests_on` lists for its own. With `by_word`, a search may join words
    that were shown apart. Raises `Reject` for a call that fails, or that uses what nothing has shown.
    """
    numbers = [str(n) for n, word in enumerate(_NUMBER_WORDS.split()) if word in terms(prompt)]
    shown = [(0, " ".join([_COMMON_KNOWLEDGE[dialect], _without_idle_zeros(prompt), *numbers]))]  # by round
    rounds: list[int] = []

    def first_round(used: str, in_parts: bool) -> int:
        found = next((number for number, text in shown if mentions(text, used)), None)
        if found is None and in_parts:
            return max(first_round(word, False) for word in terms(used))
        if found is None:
            raise Reject("uses what was not shown", used)
        return found

    for place, (call, reply) in enumerate(transcript):
        if is_error(reply):
            raise Reject("a call fails", reply)
        used = {each for each in _used(call, dialect) if tokens(each) and each not in coined}
        after = [first_round(each, in_parts=by_word and call["tool"] == "search") for each in sorted(used)]
        after += [rounds[earlier] for earlier in (rests_on or {}).get(place, ())]
        rounds.append(1 + max(after, default=0))
        shown = sorted([*shown, (rounds[-1], _without_idle_zeros(reply))], key=lambda pair: pair[0])
    return rounds


def is_error(reply: str) -> bool:
    """Whether a tool's reply reports a failed query, a missing document or an exception."""
    return reply.startswith("Error:") or "Traceback (most recent call last)" in reply


def _without_idle_zeros(text: str) -> str:
    """12.50 is 12.5, and 40.00 is 40."""
    return re.sub(r"(?<=\d)(?:\.0+|(\.\d*[1-9])0+)(?!\d)", r"\1", text)


def _used(call: Call, dialect: SqlDialect) -> Iterator[str]:
    """The ids, keywords, names and constants in a call."""
    readers: dict[str, Callable[[str], Iterator[str]]] = {
        "run_sql": lambda script: _used_in_sql(script, dialect),
        "run_python": _used_in_python,
    }
    for value in call["arguments"].values():
        reader = readers.get(call["tool"])
        yield from map(_without_idle_zeros, reader(value) if reader else [value])


def _used_in_sql(script: str, dialect: SqlDialect) -> Iterator[str]:
    trees = [tree for tree in sqlglot.parse(script, dialect=dialect) if tree]
    own = {named.alias.lower() for tree in trees for named in tree.find_all(exp.Alias, exp.CTE)}
    own |= {tree.this.name.lower() for tree in trees if isinstance(tree, exp.Create)}
    deciding = exp.Predicate, exp.Limit, exp.Round, exp.Add, exp.Sub, exp.Mul
    for node in (node for tree in trees for node in tree.find_all(exp.Table, exp.Column, exp.Literal)):
        if isinstance(node, exp.Literal) and not node.find_ancestor(*deciding):
            continue
        if isinstance(node, exp.Literal) and _is_syntax(node):
            yield from re.findall(r"\d+", node.name) if node.is_string else ()  # the 30 of '+30 days'
        elif node.name.lower() not in own and not node.find_ancestor(exp.TimeToStr):
            yield node.name


def _is_syntax(literal: exp.Literal) -> bool:
    """Whether it is a place in a text, or a format, unit or modifier of a date, which no question spells."""
    function = literal.parent
    if isinstance(function, exp.Anonymous) and function.name.lower() in _TIME_FUNCTIONS:
        return literal.is_string and literal.index != int(function.name.lower() == "strftime")
    return (
        isinstance(function, exp.Substring | exp.DateTrunc | exp.TimestampTrunc) and literal.arg_key != "this"
    )


def _used_in_python(code: str) -> Iterator[str]:
    nodes = list(ast.walk(ast.parse(code)))
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    options = {id(node.value) for node in nodes if isinstance(node, ast.keyword)}  # as in how="left"
    for node in nodes:
        if isinstance(node, ast.Name) and node.id not in own and node.id not in _PYTHON_NAMES:
            yield node.id
        elif isinstance(node, ast.Constant) and id(node) not in options:
            if isinstance(node.value, str):
                yield from re.split(r"\.(?!\d)", node.value)  # a column may have its table's name before it
            elif not isinstance(node.value, bool | None):
                yield str(node.value)
